"""Cases paired with what followed them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS, Bools, Floats, Ints
from hazecast.forecast.distribution import LEADS
from hazecast.forecast.features import describe
from hazecast.forecast.series import Singles

CHUNK = 192  # origins whose features are built at once


@dataclass(frozen=True, eq=False)
class Examples:
    inputs: NDArray[np.float16]  # [case, WIDTH]
    level: Singles  # [case], as in Cases
    scale: Singles
    observed: Singles  # [case, lead or PEAK]
    weights: Singles  # 1 / the MAE of persistence, so that every series counts alike; 0 where unobserved
    pollutant: Ints  # [case]: a place in POLLUTANTS

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, cases: Ints | Bools | slice) -> "Examples":
        return Examples(*(getattr(self, field.name)[cases] for field in fields(self)))

    def of(self, pollutant: str) -> "Examples":
        return self[self.pollutant == POLLUTANTS.index(pollutant)]


def joined(parts: Iterable[Examples]) -> Examples:
    parts = list(parts)
    return Examples(*(np.concatenate([getattr(p, field.name) for p in parts]) for field in fields(Examples)))


def examples_at(hours: Hours, rows: Ints) -> Examples:
    """The cases at rising `rows` that have a forecast and a later observation within `hours`."""
    weights = 1 / _persistence_errors(hours)
    chunks = np.array_split(rows, -(-len(rows) // CHUNK))
    return joined(_examples(hours, chunk, weights) for chunk in chunks)


def observed_after(hours: Hours, rows: Ints) -> Floats:
    """[origin, pollutant, lead]"""
    later = hours.rows(int(rows[0]) + 1, int(rows[-1]) + LEADS + 1).values[:, : len(POLLUTANTS)]
    return np.asarray(np.lib.stride_tricks.sliding_window_view(later, LEADS, axis=0)[rows - rows[0]])


def _examples(hours: Hours, rows: Ints, weights: Floats) -> Examples:
    cases = describe(hours, rows)
    observed = observed_after(hours, rows).swapaxes(0, 1)
    observed = np.concatenate([observed, observed.max(axis=-1, keepdims=True)], axis=-1, dtype=np.float32)
    seen = ~np.isnan(observed)
    usable = ~np.isnan(cases.level) & seen.any(axis=-1)
    return Examples(
        cases.inputs[usable].astype(np.float16),
        cases.level[usable],
        cases.scale[usable],
        np.nan_to_num(observed[usable]),
        (seen * weights[:, None])[usable].astype(np.float32),
        np.nonzero(usable)[0],
    )


def _persistence_errors(hours: Hours) -> Floats:
    """[pollutant, lead or PEAK], with a floor that keeps a flat series from outweighing all others."""
    values = hours.values[:, : len(POLLUTANTS)]

    def mean_size(series: Floats) -> Floats:
        return np.asarray(np.nansum(np.abs(series), axis=0) / np.maximum((~np.isnan(series)).sum(axis=0), 1))

    errors = [mean_size(values[lead:] - values[:-lead]) for lead in (*range(1, LEADS + 1), LEADS - 2)]
    return np.asarray((np.stack(errors) + 0.01 * mean_size(values) + 0.001).T)
