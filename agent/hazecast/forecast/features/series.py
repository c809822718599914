"""Statistics of hourly series with gaps. Time is the last axis; NaN is missing, going in and coming out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hazecast.air.quantities import Ints

Singles = NDArray[np.floating[Any]]  # 32 bits, at twice the speed; NumPy's types lose the width in arithmetic

MAX_AGE = 2  # hours for which the last observation may stand in for a missing one


@dataclass(frozen=True, eq=False)
class Past:
    """The square roots of a station's concentrations, as [pollutant, hour], and the origins among them."""

    roots: Singles
    filled: Singles  # with short gaps bridged by the last value
    cycle: Singles  # the mean at the same hour of the seven days before
    rows: Ints
    level: Singles  # [pollutant, origin, 1]: `filled` at each origin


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


def known(values: Singles) -> Singles:
    """1 for a value, 0 for NaN."""
    return np.asarray(values == values, np.float32)


def zeroed(values: Singles) -> Singles:
    return np.where(np.isnan(values), 0, values)


def weighted_means(values: Singles, weights: Singles) -> Singles:
    """[..., mean] from values [..., place] and weights [place, mean]."""
    flat = values.reshape(-1, values.shape[-1])
    return np.asarray((zeroed(flat) @ weights) / (known(flat) @ weights)).reshape(*values.shape[:-1], -1)


def medians(values: Singles, *sizes: int) -> Singles:
    """[size, ...]: of that many first places. Many times quicker than `np.nanmedian` on short rows."""
    width = max(sizes)
    rows = np.full((len(sizes), *values.shape[:-1], width), np.nan, np.float32)
    for place, size in enumerate(sizes):
        rows[place, ..., :size] = values[..., :size]
    rows.sort()  # NaN sorts last
    counts = (known(rows).reshape(-1, width) @ np.ones(width, np.float32)).astype(int)
    starts = np.arange(0, rows.size, width)
    middle = rows.take(starts + np.maximum(counts - 1, 0) // 2) + rows.take(starts + counts // 2)
    return np.asarray(middle / 2).reshape(rows.shape[:-1])


def running_mean(series: Singles, count: int, step: int = 1) -> Singles:
    """At each hour, the mean of `count` values `step` hours apart, the last of which is its own."""
    parts = np.array([zeroed(series), known(series)])
    sums = parts.copy()
    # One long row adds up quickest. The first hours of each series then reach into another, and are dropped.
    flat_parts, flat_sums = parts.ravel(), sums.ravel()
    for lag in range(step, count * step, step):
        flat_sums[lag:] += flat_parts[:-lag]
    sums[..., : (count - 1) * step] = np.nan
    return np.asarray(sums[0] / sums[1])


def looking_back(series: Singles, rows: Ints, lags: Ints) -> Singles:
    """[series, row, *lags.shape]: the values that many hours before each row."""
    return series.take(rows.reshape(-1, *[1] * lags.ndim) - lags, axis=-1)


def moves(past: Past, series: Singles, lags: Ints, scale: Singles) -> Singles:
    """The values that many hours before each origin, as moves from its level in units of `scale`."""
    spread = (..., *[None] * (lags.ndim - 1))
    return (looking_back(series, past.rows, lags) - past.level[spread]) / scale[spread]
