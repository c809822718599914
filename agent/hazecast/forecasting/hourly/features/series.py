"""The series from which features are made. Arrays have the station first and time last, and NaN is missing."""

from dataclasses import dataclass

import numpy as np

from hazecast.arrays import Float32Array, Ints, nan_median, present, running_mean, zero_filled

MAX_AGE = 2  # hours for which the last observation may stand in for a missing one

Blocks = dict[str, Float32Array]  # inputs by name, each [station, pollutant, origin, ...]


@dataclass(frozen=True, eq=False)
class RootSeries:
    """The square roots of concentrations, as [station, pollutant, hour], and the origins among those hours."""

    roots: Float32Array
    filled: Float32Array  # with short gaps bridged by the last value
    diurnal: Float32Array  # the mean at the same hour of the seven days before
    rows: Ints
    last: Float32Array  # [station, pollutant, origin, 1]: `filled` at each origin

    @classmethod
    def of(cls, concentrations: Float32Array, rows: Ints) -> "RootSeries":
        filled = roots = np.sqrt(np.maximum(concentrations, 0))
        for _ in range(MAX_AGE):
            filled = np.where(np.isnan(filled), lagged(filled, 1), filled)
        return cls(roots, filled, lagged(running_mean(filled, 7, step=24), 24), rows, filled[..., rows, None])

    def moves(self, series: Float32Array, lags: Ints, scale: Float32Array) -> Float32Array:
        """Return the values that many hours before each origin, less its last value, in units of `scale`."""
        spread = (..., *[None] * (lags.ndim - 1))
        return (values_before(series, self.rows, lags) - self.last[spread]) / scale[spread]


def lagged(series: Float32Array, lag: int) -> Float32Array:
    """Return at each hour the value of `lag` hours before."""
    moved = np.empty_like(series)
    moved[..., :lag] = np.nan
    moved[..., lag:] = series[..., :-lag]
    return moved


def values_before(series: Float32Array, rows: Ints, lags: Ints) -> Float32Array:
    """Return the values that many hours before each row, as [..., row, *lags.shape]."""
    return series.take(rows.reshape(-1, *[1] * lags.ndim) - lags, axis=-1)


def weighted_means(values: Float32Array, weights: Float32Array) -> Float32Array:
    """Return the means [..., mean] of values [..., place] under weights [place, mean].

    Each station has a matrix product of its own, so that its rounding does not depend on the rest of the batch.
    """
    flat = values.reshape(len(values), -1, values.shape[-1])
    return np.asarray((zero_filled(flat) @ weights) / (present(flat) @ weights)).reshape(*values.shape[:-1], -1)


def medians(values: Float32Array, *sizes: int) -> list[Float32Array]:
    """Return, for each size, the median of that many first places."""
    return [nan_median(values[..., :size]) for size in sizes]
