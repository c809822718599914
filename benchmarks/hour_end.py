"""Measures PM2.5 forecasts from files of samples, with and without the hour's end; or fits the adjustment to them.

python benchmarks/hour_end.py [--fit] FILE...
"""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from hazecast.air.quality import check
from hazecast.forecasting.bundle import load_bundle
from hazecast.forecasting.distribution import LEADS, LEVELS, Q10, Q50, Q90
from hazecast.forecasting.forecaster import Forecaster
from hazecast.forecasting.hourly.hour_end import CONSTANTS, adjust, hour_ends
from hazecast.forecasting.hourly.outputs import observed_after
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import read_hours

# A few sensors' large rises are mostly puffs, but elsewhere they are smoke: so a rise always lifts the forecast and
# its upper range, and a fall is never overshot.
LEAST = np.array([[0, 0, 0], [0, 0, 0], [0.3, 0.15, 0.05], [0, 0, 0], [0, 0, 0], [0.7, 0.7, 0.5], [0, 0, 0]])
MOST = np.array([[1], [1], [1], [1], [2], [2], [2]])
FORECASTER = Forecaster(load_bundle())


def cases(path):
    """Return a file's hours, its origins, and for each the hour's mean, its end and the six hours that followed."""
    hours = check(read_hours(Path(path), FileOptions()).hours).hours
    rows = np.flatnonzero(~np.isnan(hours["pm25"]))
    mean, end = np.maximum(hours["pm25"][rows], 0), hour_ends(hours, rows)[:, 0]
    return hours, rows, mean, end, observed_after(hours, rows)[:, 0]


def scores(low, median, high, mean, observed):
    """Return the skill at lead 1 and over all leads, then the coverage of the same, in percent."""
    skill = 1 - np.nanmean(abs(median - observed), 0) / np.nanmean(abs(mean[:, None] - observed), 0)
    coverage = ((low <= observed) & (observed <= high)).sum(0) / np.isfinite(observed).sum(0)
    return 100 * np.array([skill[0], skill.mean(), coverage[0], coverage.mean()])


def measure(paths):
    results = {}
    for path in paths:
        hours, rows, mean, end, observed = cases(path)
        repeated = np.where(np.isnan(end), mean, end)[:, None]
        found = {"the end, repeated": scores(np.nan, repeated, np.nan, mean, observed) * [1, 1, np.nan, np.nan]}
        for name, given in (("hourly means alone", replace(hours, details=None)), ("with the hour's end", hours)):
            quantiles = FORECASTER.forecast(given, rows).quantiles[:, 0, :LEADS]
            found[name] = scores(*np.moveaxis(quantiles[..., [Q10, Q50, Q90]], -1, 0), mean, observed)
        results[Path(path).name] = found
    results["mean"] = {name: np.mean([each[name] for each in results.values()], 0) for name in found}
    print(f"{'':50}skill 1     1-6 cover 1     1-6")
    for (file, each), name in product(results.items(), found):
        print(f"{file:28}{name:21}", *(f"{figure:7.1f}" for figure in each[name]))


def fit(paths):
    """Search the constants, one at a time and within their bounds, for the least pinball loss."""
    parts = []
    for path in paths:
        hours, rows, *rest = cases(path)
        parts.append((FORECASTER._stages(replace(hours, details=None), None, rows)[0, :, 0], *rest))
    quantiles, mean, end, observed = map(np.concatenate, zip(*parts, strict=True))
    whole = np.isfinite(end + observed.sum(axis=1))
    quantiles, mean, end, observed = quantiles[None, whole], mean[whole], end[whole], observed[whole]
    naive = abs(mean[:, None] - observed).mean(axis=0)

    def loss(constants):
        misses = observed[..., None] - adjust(quantiles, mean, end, constants)[0, :, :LEADS]
        return ((misses * (LEVELS - (misses < 0))).mean(axis=(0, 2)) / naive).sum()

    constants = CONSTANTS.clip(LEAST, MOST)
    best = loss(constants)
    for step, place, sign in product((0.2, 0.1, 0.1, 0.05, 0.05), list(np.ndindex(CONSTANTS.shape)), (1, -1)):
        while True:
            trial = constants.copy()
            trial[place] = round(trial[place] + sign * step, 2)
            trial = trial.clip(LEAST, MOST)
            if (found := loss(trial)) >= best:
                break
            constants, best = trial, found
    print(constants.tolist())


if __name__ == "__main__":
    fit(sys.argv[2:]) if sys.argv[1] == "--fit" else measure(sys.argv[1:])
