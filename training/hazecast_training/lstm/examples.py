"""Cases paired with what followed them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS, Bools, Floats, Ints
from hazecast.forecast.distribution import LEADS
from hazecast.forecast.features import HISTORY, describe
from hazecast.forecast.features.series import Singles
from hazecast.forecast.outputs import observed_after
from hazecast_training.lstm.roughen import roughened, thinned

STRETCH = 768  # hours whose features are built at once
DRAWN = 192  # origins taken from a stretch that was drawn at random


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


@dataclass(frozen=True)
class Span:
    """The origins from row `first` on. Earlier hours are only history, and nothing after the last is known."""

    hours: Hours
    first: int = 0

    @property
    def cases(self) -> int:
        return int((~np.isnan(self.hours.values[self.first :, : len(POLLUTANTS)])).sum())


def joined(parts: Iterable[Examples]) -> Examples:
    parts = list(parts)
    return Examples(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Examples)))


def shuffled(examples: Examples, size: int, random: Generator) -> Iterator[Examples]:
    """Batches of one size without end, from pass after pass in a new order."""
    size = min(size, len(examples))
    while True:
        order = random.permutation(len(examples))
        yield from (examples[batch] for batch in order[: len(order) // size * size].reshape(-1, size))


def measured(spans: Sequence[Span], most: int) -> Examples:
    """The spans as they were measured: every origin, or so few that there are about `most` cases."""
    share, random = most / sum(span.cases for span in spans), np.random.default_rng(0)
    chosen = ((span, np.flatnonzero(random.random(len(span.hours) - span.first) < share)) for span in spans)
    return joined(examples_at(span.hours, span.first + rows) for span, rows in chosen if len(rows))


def drawn(stations: Sequence[Hours], count: int, rough_share: float, random: Generator) -> Examples:
    """About `count` cases from random stretches, some with fewer sensors and `rough_share` with made-up faults."""
    # Long records count for more, but not so much that they drown out the other places.
    chances = np.array([Span(hours).cases for hours in stations]) ** 0.75

    def stretch() -> Hours:
        hours = stations[random.choice(len(stations), p=chances / chances.sum())]
        first = int(random.integers(len(hours))) - STRETCH // 2
        return hours.rows(first - HISTORY, first + STRETCH + LEADS)

    parts = []
    while count > 0:
        hours = roughened(stretch(), stretch(), random) if random.random() < rough_share else stretch()
        rows = HISTORY + np.sort(random.choice(STRETCH, DRAWN, replace=False))
        parts.append(examples_at(thinned(hours, random), rows))
        count -= max(len(parts[-1]), DRAWN // 4)  # so that a record of mostly gaps ends too
    return joined(parts)


def examples_at(hours: Hours, rows: Ints) -> Examples:
    """The cases at rising `rows` that have a forecast and a later observation within `hours`."""
    weights = 1 / _persistence_errors(hours)
    stretches = np.split(rows, np.flatnonzero(np.diff((rows - rows[0]) // STRETCH)) + 1)
    return joined(_examples(hours, stretch, weights) for stretch in stretches)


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
