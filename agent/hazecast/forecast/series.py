"""Statistics of hourly series with gaps. Time is the last axis; NaN is missing, going in and coming out."""

import numpy as np
from numpy.typing import NDArray

from hazecast.air.quantities import Ints

Singles = NDArray[np.float32]

MAX_AGE = 2  # hours for which the last observation may stand in for a missing one


def earlier(series: Singles, lag: int) -> Singles:
    """At each hour, the value of `lag` hours before."""
    moved = np.empty_like(series)
    moved[..., :lag] = np.nan
    moved[..., lag:] = series[..., :-lag]
    return moved


def carried_forward(series: Singles) -> Singles:
    for _ in range(MAX_AGE):
        series = np.where(np.isnan(series), earlier(series, 1), series)
    return series


def zeroed(values: Singles) -> Singles:
    """With 0 for NaN."""
    return np.fmax(values, 0) + np.fmin(values, 0)


def weighted_means(values: Singles, weights: Singles) -> Singles:
    """[..., mean] from values [..., place] and weights [place, mean]."""
    flat = values.reshape(-1, values.shape[-1])
    means = (zeroed(flat) @ weights) / ((flat == flat).astype(np.float32) @ weights)
    return means.reshape(*values.shape[:-1], -1)


def median(values: Singles) -> Singles:
    ordered = np.sort(values, axis=-1).ravel()  # NaN sorts last
    size = values.shape[-1]
    counts = ((values == values).astype(np.float32).reshape(-1, size) @ np.ones(size, np.float32)).astype(int)
    starts = np.arange(0, ordered.size, size)
    middle = ordered[starts + np.maximum(counts - 1, 0) // 2] + ordered[starts + counts // 2]
    return np.asarray(middle / 2).reshape(values.shape[:-1])


def running_mean(series: Singles, count: int, step: int = 1) -> Singles:
    """At each hour, the mean of `count` values `step` hours apart, the last of which is its own."""
    parts = np.stack([zeroed(series), series == series])
    sums = parts.copy()
    for lag in range(step, count * step, step):
        sums[..., lag:] += parts[..., :-lag]
    return np.asarray(sums[0] / sums[1])


def looking_back(series: Singles, rows: Ints, lags: Ints) -> Singles:
    """[series, row, *lags.shape]: the values that many hours before each row."""
    return np.take(series, rows.reshape(-1, *[1] * lags.ndim) - lags, axis=-1)
