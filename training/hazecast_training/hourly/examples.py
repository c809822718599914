"""Cases paired with what followed them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Bools, Float32Array, Floats, Ints, Stacked
from hazecast.forecasting.distribution import LEADS, LEVELS, Q50
from hazecast.forecasting.hourly.features import HISTORY_HOURS, FeatureBatch, build_features
from hazecast.forecasting.hourly.outputs import observed_after
from hazecast_training.hourly.augmentation import add_sensor_faults, mask_inputs

SEGMENT_HOURS = 768  # hours whose features are built at once
ORIGINS_A_SEGMENT = 192  # origins taken from a stretch that was drawn at random

# Of each quantile level in the loss. The median is what people read, and the outer levels have small losses by nature.
LEVEL_WEIGHTS = np.where(np.minimum(LEVELS, 1 - LEVELS) < 0.05, 1.5, 1.0).astype(np.float32)
LEVEL_WEIGHTS[Q50] = 4
LEVEL_WEIGHTS *= 2 / LEVEL_WEIGHTS.sum()


@dataclass(frozen=True, eq=False)
class Examples(Stacked):
    """The inputs and targets of some cases."""

    inputs: NDArray[np.float16]  # [case, WIDTH]
    last: Float32Array  # [case], as in FeatureBatch
    scale: Float32Array
    observed: Float32Array  # [case, lead or PEAK]
    weights: Float32Array  # 1 / the MAE of persistence, so that every series counts alike; 0 where unobserved
    pollutant: Ints  # [case]: a place in POLLUTANTS

    def __len__(self) -> int:
        return len(self.inputs)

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


def concatenate(parts: Iterable[Examples]) -> Examples:
    """Return all the examples as one set."""
    parts = list(parts)
    return Examples(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Examples)))


def shuffled(examples: Examples, size: int, random: Generator) -> Iterator[Examples]:
    """Yield batches of one size without end, from pass after pass in a new order."""
    size = min(size, len(examples))
    while True:
        order = random.permutation(len(examples))
        yield from (examples[batch] for batch in order[: len(order) // size * size].reshape(-1, size))


def observed_examples(spans: Sequence[Span], most: int) -> Examples:
    """Return the spans as they were measured: every origin, or so few that there are about `most` cases."""
    share, random = most / sum(span.cases for span in spans), np.random.default_rng(0)
    chosen = ((span, np.flatnonzero(random.random(len(span.hours) - span.first) < share)) for span in spans)
    return concatenate(examples_at(span.hours, span.first + rows) for span, rows in chosen if len(rows))


def sample_examples(
    stations: Sequence[Hours],
    count: int,
    faulty_fraction: float,
    random: Generator,
    shares: Sequence[float] | None = None,
) -> Examples:
    """Return about `count` cases from random segments, `faulty_fraction` of them with made-up faults."""
    # Long records count for more, but not so much that they drown out the other places.
    chances = np.array([Span(hours).cases for hours in stations]) ** 0.75 * np.array(shares or 1)

    def stretch() -> Hours:
        hours = stations[random.choice(len(stations), p=chances / chances.sum())]
        first = int(random.integers(len(hours))) - SEGMENT_HOURS // 2
        return hours.rows(first - HISTORY_HOURS, first + SEGMENT_HOURS + LEADS)

    parts = []
    while count > 0:
        hours = add_sensor_faults(stretch(), stretch(), random) if random.random() < faulty_fraction else stretch()
        rows = HISTORY_HOURS + np.sort(random.choice(SEGMENT_HOURS, ORIGINS_A_SEGMENT, replace=False))
        parts.append(examples_at(mask_inputs(hours, random), rows))
        count -= max(len(parts[-1]), ORIGINS_A_SEGMENT // 4)  # so that a record of mostly gaps ends too
    return concatenate(parts)


def examples_at(hours: Hours, rows: Ints) -> Examples:
    """Return the cases at rising `rows` that have a forecast and a later observation within `hours`."""
    weights = loss_weights(hours)
    stretches = np.split(rows, np.flatnonzero(np.diff((rows - rows[0]) // SEGMENT_HOURS)) + 1)
    return concatenate(_examples(hours, stretch, weights) for stretch in stretches)


def _examples(hours: Hours, rows: Ints, weights: Floats) -> Examples:
    return label_cases(build_features(hours, rows), hours, rows, weights)[0]


def label_cases(cases: FeatureBatch, hours: Hours, rows: Ints, weights: Floats) -> tuple[Examples, Bools]:
    """Return the cases that have a forecast and a later observation, and which those are, as [pollutant, origin]."""
    observed = targets(hours, rows).swapaxes(0, 1).astype(np.float32)
    seen = ~np.isnan(observed)
    usable = ~np.isnan(cases.last) & seen.any(axis=-1)
    examples = Examples(
        cases.inputs[usable].astype(np.float16),
        cases.last[usable],
        cases.scale[usable],
        np.nan_to_num(observed[usable]),
        (seen * weights[:, None])[usable].astype(np.float32),
        np.nonzero(usable)[0],
    )
    return examples, usable


def targets(hours: Hours, rows: Ints) -> Floats:
    """Return what followed each of `rows`, as [origin, pollutant, lead or PEAK]."""
    observed = observed_after(hours, rows)
    return np.concatenate([observed, observed.max(axis=-1, keepdims=True)], axis=-1)


def loss_weights(hours: Hours) -> Floats:
    """Return 1 / the MAE of persistence, as [pollutant, lead or PEAK], with a floor under a flat series' error."""
    values = hours.pollutant_values

    def mean_size(series: Floats) -> Floats:
        return np.asarray(np.nansum(np.abs(series), axis=0) / np.maximum((~np.isnan(series)).sum(axis=0), 1))

    errors = [mean_size(values[lead:] - values[:-lead]) for lead in (*range(1, LEADS + 1), LEADS - 2)]
    return np.asarray(1 / (np.stack(errors) + 0.01 * mean_size(values) + 0.001).T)
