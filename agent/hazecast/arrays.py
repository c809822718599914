"""Array types, and statistics of series in which NaN stands for a missing value."""

from types import EllipsisType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Float32Array = NDArray[np.floating[Any]]  # NumPy's types lose the width in arithmetic, so it is not spelled out
Key = int | slice | Ints | Bools | EllipsisType | None


class Stacked:
    """A base for dataclasses whose arrays share their first axes. Indexing one indexes all of its arrays."""

    def __getitem__(self, key: Key | tuple[Key, ...]) -> Self:
        names = self.__dataclass_fields__  # type: ignore[attr-defined]
        parts = ((name, getattr(self, name)) for name in names)
        return type(self)(**{name: part[key] if isinstance(part, _INDEXED) else part for name, part in parts})


_INDEXED = (np.ndarray, Stacked)


def present(values: Float32Array) -> Float32Array:
    """Return 1 for each value and 0 for each NaN, in the values' own type."""
    return np.asarray(values == values, values.dtype)


def zero_filled(values: Float32Array) -> Float32Array:
    """Return the values with 0 in place of NaN."""
    return np.where(np.isnan(values), 0, values)


def nan_median(values: Float32Array) -> Float32Array:
    """Return the median along the last axis. On short rows this is many times quicker than `np.nanmedian`."""
    width = values.shape[-1]
    rows = np.sort(values)  # NaN sorts last
    counts = (present(rows).reshape(-1, width) @ np.ones(width, rows.dtype)).astype(int)
    starts = np.arange(0, rows.size, width)
    middle = rows.take(starts + np.maximum(counts - 1, 0) // 2) + rows.take(starts + counts // 2)
    return np.asarray(middle / 2).reshape(rows.shape[:-1])


@np.errstate(invalid="ignore")
def running_mean(series: Float32Array, count: int, step: int = 1, needed: float = 1) -> Float32Array:
    """Return at each place of the last axis the mean of `count` values `step` apart, of which its own is the last.

    It is NaN where fewer than `needed` are present, and where the window would begin before the series does.
    """
    parts = np.array([zero_filled(series), present(series)], order="C")
    sums = parts.copy()
    # One long row adds up quickest. The first places of each series then reach into another, and are dropped.
    flat_parts, flat_sums = parts.ravel(), sums.ravel()
    for lag in range(step, count * step, step):
        flat_sums[lag:] += flat_parts[:-lag]
    means: Float32Array = sums[0] / sums[1]
    means[..., : (count - 1) * step] = np.nan
    if needed > 1:
        means[sums[1] < needed] = np.nan
    return means
