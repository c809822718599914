"""The daily outlook: each pollutant's daily value on the next three days, and the index that follows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.aqi.daily import daily_index
from hazecast.aqi.standards import Standard
from hazecast.arrays import Bools, Floats, Ints, Stacked
from hazecast.errors import InputError
from hazecast.forecasting.daily.features import (
    HISTORY_DAYS,
    INPUTS,
    DailyInputs,
    daily_inputs,
    from_logs,
    last_closed_date,
)
from hazecast.forecasting.daily.rnn import STEPS, Rnn, Shape

FORMAT = 1  # of the file, and of the inputs that its weights expect
MAX_FILE_BYTES = 1_000_000  # bytes, unpacked
OUTLOOK_WINDOW = 24 * (HISTORY_DAYS + 2)  # hours; with room for an open day and for windows that cross midnight
DAYS_AHEAD = 3
QUANTILES = np.array([0.1, 0.5, 0.9])
OUTPUTS = DAYS_AHEAD * len(QUANTILES)

# The index is the worst of the pollutants, so its quantiles come from scenarios of all of them together.
SCENARIOS = 65  # with this many, each of QUANTILES is exactly one scenario
_PLACES = (QUANTILES * SCENARIOS).astype(np.int64)
_SHARES = (np.arange(SCENARIOS) + 0.5) / SCENARIOS
_SCORES = np.log(_SHARES / (1 - _SHARES)) / np.log(9)  # logistic, with -1 at q10 and 1 at q90
_IN_STEP = np.arange(SCENARIOS).repeat(len(POLLUTANTS)).reshape(SCENARIOS, -1)
_ORIGINS_AT_ONCE = 32

# Persistence's quantiles [lead, quantile], in units of the usual change from one day to the next.
_PERSISTENCE = np.outer([1.35, 1.8, 2.0], [-1, 0, 1])


@dataclass(frozen=True, eq=False)
class OutlookModel:
    """The outlook's network, and how the pollutants' errors go together."""

    network: Rnn
    ranks: Ints  # [scenario, pollutant]: each column is a shuffle, and they rise together as errors do

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            units, ranks = self.network.shape.units, self.ranks.astype(np.uint8)
            np.savez(file, format=FORMAT, units=units, weights=self.network.weights, ranks=ranks)


def load_outlook(path: Path) -> OutlookModel:
    """Load an outlook model from its file."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            assert arrays.zip is not None
            if sum(member.file_size for member in arrays.zip.infolist()) > MAX_FILE_BYTES:
                raise ValueError(f"it holds over {MAX_FILE_BYTES} bytes")
            if int(arrays["format"]) != FORMAT:
                raise ValueError(f"its format is {arrays['format']}, and this version reads {FORMAT}")
            shape = Shape(INPUTS, OUTPUTS, int(arrays["units"]))
            weights, ranks = arrays["weights"].astype(np.float32), arrays["ranks"].astype(np.int64)
        if weights.shape != (shape.size,) or not np.isfinite(weights).all():
            raise ValueError("its weights are damaged")
        if not np.array_equal(np.sort(ranks, axis=0), _IN_STEP):
            raise ValueError("its scenarios are damaged")
    except (OSError, BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a usable outlook model: {error}; copy or train it again") from None
    return OutlookModel(Rnn(shape, weights), ranks)


@dataclass(frozen=True, eq=False)
class Outlooks(Stacked):
    """Outlooks from one closed day or many. NaN stands for no forecast."""

    origins: Ints  # [origin]: the closed day, in days since 1970
    values: Floats  # [origin, lead, quantile, series]: the standard's daily statistics
    index: Floats  # [origin, lead, quantile]
    category: Ints  # [origin, lead]: the place of the median index in the standard's levels; -1 for none
    primary: Ints  # [origin, lead]: the likeliest primary pollutant; -1 where the standard names none
    indicative: Bools  # [origin, lead]
    missing: Bools  # [origin, pollutant]: expected in the index, and without a forecast
    method: Literal["rnn", "persistence"]


def forecast_days(
    model: OutlookModel | None,
    hours: Hours,
    standard: Standard,
    expected: Bools,
    first: int | None = None,
) -> Outlooks:
    """Return the outlook from the last closed local day, or from each since the date `first`.

    `expected` is [pollutant], or has a row for each origin. With no model, the outlook is persistence.
    """
    last = last_closed_date(hours)
    if first is None or first > last:
        first, hours = last, hours.rows(len(hours) - OUTLOOK_WINDOW, len(hours))
    daily = daily_inputs(standard, hours, first)
    logs = log_quantiles(model, daily)
    scores = _SCORES[_IN_STEP if model is None else model.ranks][:, daily.columns]
    expected = np.broadcast_to(expected, (len(logs), len(POLLUTANTS)))
    chunks = [slice(start, start + _ORIGINS_AT_ONCE) for start in range(0, len(logs), _ORIGINS_AT_ONCE)]
    parts = [_index_quantiles(logs[some], scores, standard, expected[some, None, None]) for some in chunks]
    index, shares, indicative, missing = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    median = index[..., 1]
    return Outlooks(
        origins=daily.dates,
        values=from_logs(logs, daily.columns),
        index=index,
        category=standard.category_of(median),
        primary=np.where(median > standard.rules.primary_above, shares.argmax(axis=-1), -1),
        indicative=indicative & ~np.isnan(median),
        missing=missing,
        method="persistence" if model is None else "rnn",
    )


def log_quantiles(model: OutlookModel | None, daily: DailyInputs) -> Floats:
    """Return the quantiles of the daily values' logarithms, as [origin, lead, quantile, series]."""
    if model is None:
        centre, scale, outputs = daily.latest, daily.change, _PERSISTENCE[..., None]
    else:
        windows = daily.inputs[np.arange(STEPS)[:, None] + np.arange(len(daily.dates))]
        flat = model.network.predict(windows.reshape(STEPS, -1, INPUTS))
        outputs = np.sort(flat.reshape(*daily.level.shape, DAYS_AHEAD, len(QUANTILES))).transpose(0, 2, 3, 1)
        centre, scale = daily.level, daily.spread
    return np.asarray(np.where(daily.usable, centre, np.nan)[:, None, None] + scale[:, None, None] * outputs)


def _index_quantiles(
    logs: Floats, scores: Floats, standard: Standard, expected: Bools
) -> tuple[Floats, Floats, Bools, Bools]:
    """Return the index's quantiles, each pollutant's share as the primary one, `indicative` and `missing`."""
    low, middle, high = logs[:, :, :1], logs[:, :, 1:2], logs[:, :, 2:]
    scenarios = middle + scores * np.where(scores < 0, middle - low, high - middle)
    index = daily_index(standard, from_logs(scenarios, standard.daily.columns), expected)
    # China's 2026 rules give an index with a pollutant missing only when it is high: the median decides.
    withheld = np.isnan(index.value).sum(axis=-1, keepdims=True) > SCENARIOS // 2
    return (
        np.where(withheld, np.nan, np.sort(index.worst)[..., _PLACES]),
        index.primary.sum(axis=2) / SCENARIOS,
        (index.indicative.sum(axis=-1) > SCENARIOS // 2) | standard.rules.daily_indicative,
        index.missing[:, 0, _PLACES[1]],
    )
