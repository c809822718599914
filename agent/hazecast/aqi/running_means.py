"""Running averages of whole numbers, without rounding error."""

from fractions import Fraction
from math import floor

import numpy as np

from hazecast.aqi.scales import AVERAGE_HOURS, Scales
from hazecast.arrays import Bools, Ints

NOWCAST_HOURS = AVERAGE_HOURS["nowcast"]


def running_means(scales: Scales, values: Ints, present: Bools) -> tuple[Ints, Ints, Bools]:
    """Return totals, counts and completeness of each scale's average, from hours laid out [scale, hour, path].

    The first `scales.memory` hours are only history, and have no result.
    """
    memory, stop = scales.memory, values.shape[1]
    totals, counts = values[:, memory:].copy(), present[:, memory:].astype(np.int64)
    for number, average in enumerate(scales.averages):
        if average in ("8h", "24h"):
            hours, sums = AVERAGE_HOURS[average], np.zeros((2, stop + 1, values.shape[2]), np.int64)
            sums[0, 1:], sums[1, 1:] = values[number], present[number]
            sums = sums.cumsum(axis=1)
            totals[number], counts[number] = sums[:, memory + 1 :] - sums[:, memory + 1 - hours : -hours]
    if weighted := [number for number, average in enumerate(scales.averages) if average == "nowcast"]:
        ages = np.arange(memory, stop) - np.arange(NOWCAST_HOURS)[:, None]
        place = (np.array(weighted)[:, None], ages[:, None])
        totals[weighted], counts[weighted] = nowcast(values[place], present[place])
    return totals, counts, counts >= np.array(scales.needs)[:, None, None]


def nowcast(values: Ints, present: Bools) -> tuple[Ints, Bools]:
    """Return the EPA's PM NowCast, rounded down, and whether it is valid. The first axis is the age, from 0 to 11."""
    valid = present[:3].sum(axis=0) >= 2
    hours = np.where(present, values, np.nan)
    least, most = np.fmin.reduce(hours), np.fmax.reduce(hours)
    ratio = np.where(most > 0, np.maximum(least / np.maximum(most, 1), 0.5), 1)
    ages = np.arange(NOWCAST_HOURS).reshape(-1, *[1] * ratio.ndim)
    weights = ratio**ages * present
    rise = (weights * (values - least)).sum(axis=0) / np.maximum(weights.sum(axis=0), 0.1)
    whole = np.where(valid, least + np.floor(rise), 0).astype(np.int64)
    # Doubles settle all but the few results that land within their error of a whole number.
    doubtful = valid & (np.abs(rise - np.rint(rise)) < 1e-14 * (most - least))
    for case in zip(*doubtful.nonzero(), strict=True):
        whole[case] = _exact_nowcast(values[:, *case].tolist(), present[:, *case].tolist())
    return whole, valid


def _exact_nowcast(values: list[int], present: list[bool]) -> int:
    hours = {age: value for age, value in enumerate(values) if present[age]}
    least, most = min(hours.values()), max(hours.values())
    ratio = max(Fraction(least, most), Fraction(1, 2)) if most > 0 else Fraction(1)
    return floor(sum(ratio**age * value for age, value in hours.items()) / sum(ratio**age for age in hours))
