"""Builds the outlook network's inputs for each day. Training, backtests and the agent all use this.

All pollutants share the network, so every input is a logarithm taken against the station's own last weeks. A day's
inputs use no hour after its midnight.
"""

from dataclasses import dataclass
from functools import cache
from math import log
from typing import NamedTuple

import numpy as np

from hazecast.air.hours import HOUR, Hours, local_date
from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.aqi.daily import Series, daily_values
from hazecast.aqi.standards import Standard
from hazecast.arrays import Bools, Float32Array, Floats, Ints, nan_median
from hazecast.forecasting.daily.rnn import STEPS

MEMORY_DAYS = 28  # days behind "usual"
HISTORY_DAYS = STEPS + MEMORY_DAYS  # days that can change an outlook
INPUTS = 48

# Added before a logarithm: about an instrument's noise, so that clean air does not look volatile.
FLOORS = np.array([2, 3, 1, 2, 0.05, 4])

_COUNT = len(POLLUTANTS)
_WEATHER = [COLUMN[quantity] for quantity in ("temperature", "humidity", "pressure", "wind_speed")]
_WEATHER_SWINGS = np.array([5, 20, 6, 0.5])  # from one day to the next; the wind's is of its logarithm
_USUAL_CHANGE = 0.27  # of a daily value's logarithm, until the station has shown its own
_MIN_CHANGE = 0.03

# Weights of the hours in each part of a day. None is zero, so a missing hour falls back on its neighbours.
_PARTS = np.array(
    [
        np.exp(-np.abs(np.arange(24) - hour) / reach)
        for hour, reach in [(0, np.inf), (23, 0.6), (23, 2), (23, 5), (15, 1.5), (8, 2), (0, 2)]
    ]
)
_WHOLE, _EVENING, _AFTERNOON = 0, 2, 4  # rows of _PARTS
# Weights of the days in the usual level, last week's, the last days', and the latest value alone.
_SPANS = np.exp(-np.arange(MEMORY_DAYS)[::-1] / np.array([[20], [5], [1.5], [0.05]]))


@dataclass(frozen=True, eq=False)
class DailyInputs:
    """The network forecasts (log(value + floor) - level) / spread. Fields are [origin, series]."""

    dates: Ints  # [origin]: days since 1970
    columns: Ints  # [series]: the pollutant of each of the standard's daily statistics
    inputs: Float32Array  # [STEPS - 1 earlier days and then the origins, series, input]
    level: Floats
    spread: Floats
    latest: Floats  # the logarithm of the last complete day
    change: Floats  # the usual size of its step from one day to the next
    usable: Bools  # observed on that day or the one before, with a complete day in the last MEMORY_DAYS


def to_logs(values: Floats, columns: Ints | slice) -> Floats:
    """Return the logarithms of concentrations, above each pollutant's floor."""
    return np.asarray(np.log(np.maximum(values, 0) + FLOORS[columns]))


def from_logs(logs: Floats, columns: Ints) -> Floats:
    """Return the concentrations that `to_logs` makes these logarithms of."""
    return np.asarray(np.maximum(np.exp(logs) - FLOORS[columns], 0))


def last_closed_date(hours: Hours) -> int:
    """Return the last local date that `hours` reaches the end of."""
    return local_date(hours.time(len(hours)), hours.zone) - 1


def daily_inputs(standard: Standard, hours: Hours, first: int) -> DailyInputs:
    """Return the inputs for each origin from the date `first`, which must be closed, to the last closed one."""
    dates, columns = np.arange(first + 1 - HISTORY_DAYS, last_closed_date(hours) + 1), standard.daily.columns
    days = daily_values(standard, hours, at_midnight=True)
    logs = to_logs(on_dates(days.values, days.dates, dates), columns)
    parts = _day_parts(hours, dates)
    past = _usual_values(logs, parts)

    level, unusual, usual = past.levels[:, 0], parts[MEMORY_DAYS:] - past.parts, past.parts[..., columns]
    # Calm and wild stations look more alike in these units. The root did better than the change itself.
    spread = np.sqrt(past.changes[:, 0] / _USUAL_CHANGE)
    own, usual_mean = unusual[..., columns], usual[:, [_WHOLE]]
    incomplete = np.isnan(logs[MEMORY_DAYS:, None])
    today = np.where(incomplete, level[:, None] + own[:, [_WHOLE]], logs[MEMORY_DAYS:, None])
    recent = np.concatenate([today, _week_medians(logs)[:, None], past.levels[:, 1:3]], axis=1)
    inputs = _assemble(
        [
            (recent - level[:, None]) / spread[:, None],
            own / spread[:, None],  # each part of the day, against its usual value
            usual[:, [_EVENING, _AFTERNOON]] - usual_mean,  # the station's daily cycle
            level[:, None] - usual_mean,  # how far the statistic lies above a day's mean
            np.log(past.changes / _USUAL_CHANGE),
            incomplete,
            1 / (1 + past.days[:, None]),  # how short the history is
        ],
        _identities(days.series),
        _shared_inputs(unusual, dates[MEMORY_DAYS:]),
    )
    origins, observed = np.s_[STEPS - 1 :], ~np.isnan(parts[HISTORY_DAYS - 2 :, _WHOLE, columns])
    return DailyInputs(
        dates=dates[HISTORY_DAYS - 1 :],
        columns=columns,
        inputs=inputs,
        level=level[origins],
        spread=spread[origins],
        latest=past.levels[origins, -1],
        change=past.changes[origins, 0],
        usable=(observed[1:] | observed[:-1]) & ~np.isnan(level[origins]),
    )


def on_dates(values: Floats, dates: Ints, wanted: Ints) -> Floats:
    """Return the rows of `values` on the `wanted` dates, NaN where there is none."""
    places = np.minimum(dates.searchsorted(wanted), len(dates) - 1)
    rows = values[places]
    rows[dates[places] != wanted] = np.nan
    return rows


def _day_parts(hours: Hours, dates: Ints) -> Floats:
    """Return the means [day, part, column] of the pollutants' logarithms, and then of the weather."""
    day, clock = np.divmod(hours.local_times // HOUR - 24 * dates[0], 24)
    rows = slice(*day.searchsorted([0, len(dates)]))
    weather = hours.values[rows, _WEATHER]
    weather[:, -1] = np.log(np.maximum(weather[:, -1], 0) + 0.3)
    grid = np.full((24, len(dates), _COUNT + len(_WEATHER)), np.nan)
    # Of the two hours that share a name when the clock goes back, the later one stays.
    grid[clock[rows], day[rows]] = np.hstack(
        [to_logs(hours.values[rows, :_COUNT], np.s_[:]), weather / _WEATHER_SWINGS]
    )
    by_hour = grid.reshape(24, -1)
    seen = ~np.isnan(by_hour)
    with np.errstate(invalid="ignore"):
        means = (_PARTS @ np.where(seen, by_hour, 0)) / (_PARTS @ seen)
    return np.asarray(means.reshape(len(_PARTS), len(dates), -1).swapaxes(0, 1))


class _Usual(NamedTuple):
    levels: Floats  # [day, span, series]
    changes: Floats  # [day, first two spans, series]: the mean size of a step from one day to the next
    days: Floats  # [day, series]: the weight of the complete days behind the usual level
    parts: Floats  # [day, part, column]: the usual ones


def _usual_values(logs: Floats, parts: Floats) -> _Usual:
    """Return weighted means over MEMORY_DAYS days, in one pass, for each day that the network reads."""
    count = logs.shape[1]
    values = np.hstack([logs[1:], np.abs(logs[1:] - logs[:-1]), parts[1:].reshape(len(logs) - 1, -1)])
    seen = ~np.isnan(values)
    days = np.ascontiguousarray(np.hstack([np.where(seen, values, 0), seen]))
    # Not sliding_window_view: each call uses up a slot in Python's table of interned strings, which then doubles.
    shape = (len(days) - MEMORY_DAYS + 1, MEMORY_DAYS, days.shape[1])
    sums = _SPANS @ np.ndarray(shape, days.dtype, days, strides=(days.strides[0], *days.strides))
    totals, weights = sums[..., : values.shape[1]], sums[..., values.shape[1] :]
    with np.errstate(invalid="ignore"):
        means = totals / weights
    steps = np.s_[:, :2, count : 2 * count]
    return _Usual(
        levels=means[..., :count],
        changes=(totals[steps] + _USUAL_CHANGE) / (weights[steps] + 1) + _MIN_CHANGE,
        days=weights[:, 0, :count],
        parts=means[:, 0, 2 * count :].reshape(-1, *parts.shape[1:]),
    )


def _week_medians(logs: Floats) -> Floats:
    """Return the median of the seven days up to each day, a level that one extreme day does not move."""
    return np.asarray(nan_median(logs[np.arange(MEMORY_DAYS, len(logs))[:, None] - np.arange(7)].mT))


@cache
def _identities(series: tuple[Series, ...]) -> Floats:
    """Return [series, input]: which pollutant each is, and how much of a peak, from 0 (the mean) to 1 (an hour)."""
    return np.array([[*(one.pollutant == name for name in POLLUTANTS), 1 - log(one.hours, 24)] for one in series])


def _shared_inputs(unusual: Floats, dates: Ints) -> Floats:
    """Return the inputs [day, input] that all series share: the other pollutants, the weather and the weekend."""
    whole, evening = unusual[:, _WHOLE], unusual[:, _EVENING]
    weekend = dates[:, None] % 7 == [1, 2, 3]  # Friday to Sunday, as 1970 began on a Thursday
    return np.hstack([whole, evening[:, :_COUNT], (evening - whole)[:, _COUNT:], weekend])


def _assemble(own: list[Floats | Bools], identities: Floats, shared_inputs: Floats) -> Float32Array:
    """Return the inputs [day, series, input], from the parts of `own` [day, input, series] and the rest."""
    inputs = np.empty((len(shared_inputs), len(identities), INPUTS), np.float32)
    shared = INPUTS - shared_inputs.shape[1]
    inputs[..., : shared - identities.shape[1]] = np.concatenate(own, axis=1).swapaxes(1, 2)
    inputs[..., shared - identities.shape[1] : shared] = identities
    inputs[..., shared:] = shared_inputs[:, None]
    inputs[np.isnan(inputs)] = 0  # "as usual": these are departures, never concentrations
    return inputs.clip(-3, 3, out=inputs)
