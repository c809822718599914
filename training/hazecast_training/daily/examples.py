"""Stations' days laid out for training the outlook, and the pinball loss on them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hazecast.air.hours import DAY, Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.aqi.daily import daily_values
from hazecast.aqi.standards import Standard
from hazecast.arrays import Float32Array, Ints
from hazecast.forecasting.daily.features import INPUTS, daily_inputs, last_closed_date, on_dates, to_logs
from hazecast.forecasting.daily.outlook import DAYS_AHEAD, QUANTILES
from hazecast.forecasting.daily.rnn import STEPS, Rnn
from hazecast_training.daily.descent import Batch

# Tomorrow matters most, and so do the pollutants that usually set an index.
LEAD_WEIGHTS = np.array([1, 0.5, 0.5], np.float32)
POLLUTANT_WEIGHTS = np.array([1 if name in ("pm25", "pm10", "o3") else 0.5 for name in POLLUTANTS], np.float32)

# Ranges fitted to hold 80% held 78% on days never seen, so they are fitted to hold 82%.
_QUANTILES = np.tile(np.array([0.09, 0.5, 0.91], np.float32), DAYS_AHEAD)
_WINDOW = np.arange(1 - STEPS, 1)[:, None]
_ROWS_AT_ONCE = 1024
_DAYS_APART = 2**20  # more than any span has, so that no two spans share a day's number


@dataclass(frozen=True, eq=False)
class Span:
    """The origins from the date `first` on, whose targets lie within `hours`. Earlier hours are history."""

    hours: Hours
    standard: Standard
    first: int | None = None


@dataclass(frozen=True, eq=False)
class Examples:
    """A row for each day of each series, one series after another."""

    inputs: Float32Array  # [row, input]
    targets: Float32Array  # [row, lead]: in the network's units; 0 where the weight is 0
    weights: Float32Array  # [row, lead]: 0 where the day was not observed
    keys: Ints  # [row, 2]: a number for the station's day, and the pollutant
    origins: Ints  # the rows that have a target

    def batch(self, rows: Ints, rate: float) -> Batch:
        """Return the windows that end at `rows`. Every step has a target, which gives ten times as many at no cost."""
        window = rows + _WINDOW
        targets = self.targets.take(window, 0).repeat(len(QUANTILES), -1)
        weights = (self.weights.take(window, 0) / window.size).repeat(len(QUANTILES), -1)

        def slopes(outputs: Float32Array) -> Float32Array:
            return np.asarray(((outputs > targets) - _QUANTILES) * weights)

        return Batch(self.inputs.take(window, 0), slopes, rate)

    def errors(self, network: Rnn) -> Float32Array:
        """Return the target less the forecast, as [origin, lead, quantile]."""
        chunks = np.array_split(self.origins, len(self.origins) // _ROWS_AT_ONCE + 1)
        outputs = np.concatenate([network.predict(self.inputs[rows + _WINDOW]) for rows in chunks])
        return self.targets[self.origins, :, None] - outputs.reshape(-1, DAYS_AHEAD, len(QUANTILES))

    def loss(self, network: Rnn) -> float:
        errors = self.errors(network)
        pinball = np.maximum(QUANTILES * errors, (QUANTILES - 1) * errors).mean(axis=-1)
        return float(np.average(pinball, weights=self.weights[self.origins]))


def gather(spans: Iterable[Span]) -> Examples:
    """Return the examples of all the spans."""
    empty = np.empty((0, DAYS_AHEAD), np.float32)
    parts = [(np.empty((0, INPUTS), np.float32), empty, empty, np.empty((0, 2), np.int64))]
    for number, span in enumerate(spans):
        parts += _series(span, number)
    inputs, targets, weights, keys = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return Examples(inputs, targets, weights, keys, np.flatnonzero(weights.any(axis=1)))


def _series(span: Span, number: int) -> list[tuple[Float32Array, Float32Array, Float32Array, Ints]]:
    first = int(span.hours.local_times[0] // DAY) if span.first is None else span.first
    if first > last_closed_date(span.hours):
        return []
    daily, days = daily_inputs(span.standard, span.hours, first), daily_values(span.standard, span.hours)
    later = on_dates(days.values, days.dates, daily.dates[:, None] + np.arange(1, DAYS_AHEAD + 1))
    targets = np.full((len(daily.inputs), *later.shape[1:]), np.nan, np.float32)
    level = np.where(daily.usable, daily.level, np.nan)
    targets[STEPS - 1 :] = (to_logs(later, daily.columns) - level[:, None]) / daily.spread[:, None]
    known, day_numbers = ~np.isnan(targets), number * _DAYS_APART + np.arange(len(targets))
    return [
        (
            daily.inputs[:, series].copy(),
            np.nan_to_num(targets[..., series]),
            known[..., series] * LEAD_WEIGHTS * POLLUTANT_WEIGHTS[column],
            np.column_stack([day_numbers, np.full(len(targets), column)]),
        )
        for series, column in enumerate(daily.columns)
        if known[..., series].any()
    ]
