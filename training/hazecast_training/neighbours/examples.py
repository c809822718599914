"""Cases of the neighbour network: a station's own forecast and its neighbours' tokens, paired with what followed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from hazecast.air.hours import Hours
from hazecast.air.positions import Position
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Bools, Ints
from hazecast.forecasting.distribution import LEADS
from hazecast.forecasting.hourly.features import HISTORY_HOURS, build_features
from hazecast.forecasting.hourly.network import OUTPUT_SHAPE, TfliteNetwork
from hazecast.forecasting.neighbours.features import build_tokens, network_inputs, present_neighbours
from hazecast.forecasting.neighbours.selection import Candidates, Neighbours
from hazecast_training.hourly.examples import Examples, Span, concatenate, label_cases, loss_weights
from hazecast_training.neighbours.augmentation import thinned, vary_network

SEGMENT_HOURS, ORIGINS_A_SEGMENT = 480, 96
KEPT_SHARES = np.array([1, 0.3, 0.15, 0.25, 0.2, 0.25])  # of each pollutant's cases: PM2.5 raises most alerts


@dataclass(frozen=True)
class NetworkSpan:
    """The hours of a network from `start` to `end`. Earlier hours are only history, and later ones are unknown."""

    positions: Mapping[str, Position]
    hours: Mapping[str, Hours]  # after quality control
    start: int
    end: int

    def cases(self) -> Ints:
        """Return how many values each station has."""
        return np.array(
            [Span(hours.rows(hours.row(self.start), hours.row(self.end))).cases for hours in self.hours.values()]
        )


def sample_examples(
    spans: Sequence[NetworkSpan], lstms: Mapping[str, TfliteNetwork], random: Generator, *, varied: bool
) -> Iterator[Examples]:
    """Yield without end the cases of random segments, as measured or `varied`. `lstms` make the stations' forecasts."""
    cases = [span.cases() for span in spans]
    chances = np.array([each.sum() for each in cases]) ** 0.3  # so that large networks do not drown out the rest
    while True:
        number = random.choice(len(spans), p=chances / chances.sum())
        span = spans[number]
        station = list(span.hours)[random.choice(len(span.hours), p=cases[number] / cases[number].sum())]
        whole = span.hours[station]
        lowest, stop = max(whole.row(span.start), 0), min(whole.row(span.end), len(whole))
        first = int(random.integers(lowest - SEGMENT_HOURS // 2, stop - SEGMENT_HOURS // 4))
        rows = first + np.sort(random.choice(SEGMENT_HOURS, ORIGINS_A_SEGMENT, replace=False))
        rows = rows[(rows >= lowest) & (rows < stop)] - (first - HISTORY_HOURS)
        hours = whole.rows(first - HISTORY_HOURS, min(first + SEGMENT_HOURS + LEADS, stop))
        others = thinned(span.positions, random) if varied else span.positions
        if len(rows) and (offsets := Candidates.of(others).nearest(station, span.positions[station])):
            neighbours = Neighbours.of(hours, offsets, span.hours.__getitem__)
            if varied:
                hours, neighbours = vary_network(hours, neighbours, random)
            kept = random.random((len(POLLUTANTS), len(rows))) < KEPT_SHARES[:, None]
            yield _examples(hours, neighbours, rows, kept, lstms)


def take(parts: Iterator[Examples], count: int) -> Examples:
    """Return the next `count` examples, or a few more."""
    taken = []
    while count > 0:
        taken.append(next(parts))
        count -= max(len(taken[-1]), 1)
    return concatenate(taken)


def _examples(
    hours: Hours, neighbours: Neighbours, rows: Ints, kept: Bools, lstms: Mapping[str, TfliteNetwork]
) -> Examples:
    features = build_features(hours, rows)
    tokens = build_tokens(hours, neighbours, rows, features.scale)
    wanted = replace(features, last=np.where(kept & present_neighbours(tokens).any(axis=-1), features.last, np.nan))
    examples, usable = label_cases(wanted, hours, rows, loss_weights(hours))
    own_inputs, moves = features.inputs[usable], np.empty((len(examples), *OUTPUT_SHAPE), np.float32)
    for column, pollutant in enumerate(POLLUTANTS):
        moves[examples.pollutant == column] = lstms[pollutant](own_inputs[examples.pollutant == column])
    return replace(examples, inputs=network_inputs(own_inputs, moves, tokens[usable]).astype(np.float16))
