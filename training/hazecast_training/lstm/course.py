"""How a network is trained: onward from the starter or from scratch, on all pollutants and then on each."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

from numpy.random import default_rng

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast_training.lstm.examples import Examples, Span, drawn, joined, measured, shuffled
from hazecast_training.lstm.learner import Learner
from hazecast_training.search.space import Settings, Space
from hazecast_training.search.trial import Weights

SCRATCH_SPACE: Space = {
    "lstm_layers": (1, 2, 3),
    "lstm_units": (8, 16, 24, 32, 48),
    "dense_layers": (1, 2, 3, 4),
    "dense_units": (64, 96, 128, 160, 192),
    "batch_size": (256, 512, 1024, 2048),
    "dropout": (0.0, 0.05, 0.1, 0.2),
    "recurrent_dropout": (0.0, 0.1, 0.2),
    "learning_rate": (0.001, 0.0015, 0.002, 0.003, 0.005),
}
TUNING_SPACE: Space = {
    "batch_size": (128, 256, 512, 1024),
    "dropout": (0.0, 0.05, 0.1, 0.15, 0.2, 0.3),
    "recurrent_dropout": (0.0, 0.1, 0.2),
    "learning_rate": (0.0002, 0.0003, 0.0005, 0.0007, 0.001, 0.0015, 0.002, 0.003),
}
TUNING_START: dict[str, Any] = {"batch_size": 256, "dropout": 0.15, "learning_rate": 0.0007}
TUNING_PASSES, TUNED_SHARE = 3, 0.6
REHEARSED_SHARE = 0.2  # of a site's examples have made-up faults and gaps, so that the network still copes with those
SPECIAL_RATE = 0.3  # of the learning rate, when each pollutant goes its own way
EPOCHS = 6  # times that a trial is scored
VALIDATION_CASES = 60_000
ROUGH_SHARE = 0.55  # of the examples, from scratch
MEMORY, NOISE = 0.5, 0.25  # for runs that repeat their data: the passes in which weights decay, and the most blur
HELD = 1_200_000  # examples in memory at once, at 1.2 kB each
LOT, LOTS = 300_000, 3  # a longer run holds this many lots of fresh examples, and learns from each that often


@dataclass(frozen=True)
class Course:
    """What a network learns from. The hours travel to a search's workers, which build the far larger examples."""

    stations: list[Hours]
    later: list[Span]  # scores the trials
    count: int  # examples to learn from, repeats included
    seed: int
    start: Weights | None = None

    @cached_property
    def examples(self) -> Examples:
        random = default_rng(self.seed)
        if self.start is None:
            return drawn(self.stations, min(self.count, HELD), ROUGH_SHARE, random)
        real = measured([Span(hours) for hours in self.stations], min(self.count, HELD))
        return joined([real, drawn(self.stations, int(REHEARSED_SHARE * len(real)) + 1, ROUGH_SHARE, random)])

    @cached_property
    def validation(self) -> Examples:
        return measured(self.later, VALIDATION_CASES)

    def learner(self, settings: Settings, seed: int) -> Learner:
        """Slow inputs, such as the track record, betray the date, so hours that come again would be known by heart."""
        cases = sum(Span(hours).cases for hours in self.stations)
        if self.start is not None:
            return Learner(settings, seed, self.start, noise=NOISE)
        if self.count <= cases:
            return Learner(settings, seed)
        steps_remembered = max(MEMORY * cases / settings.batch_size, 200)
        return Learner(settings, seed, decay=1 / (settings.learning_rate * steps_remembered), noise=NOISE)

    def tempered(self, weights: Weights) -> Weights:
        """Part of the way back to the start, which takes out more of a site's noise than of its habits."""
        if self.start is None:
            return weights
        return [TUNED_SHARE * new + (1 - TUNED_SHARE) * old for new, old in zip(weights, self.start, strict=True)]

    def batches(self, size: int) -> Iterator[Examples]:
        random = default_rng(self.seed)
        if self.start is not None or self.count <= HELD:
            yield from shuffled(self.examples, size, random)
        # Building an example costs about as much as learning from it, so each serves more than once.
        lots = deque((drawn(self.stations, LOT, ROUGH_SHARE, random) for _ in range(LOTS - 1)), LOTS)
        while True:
            lots.append(drawn(self.stations, LOT, ROUGH_SHARE, random))
            yield from islice(shuffled(pool := joined(lots), size, random), max(len(pool) // size, 1))


def trial(course: Course, settings: Settings, seed: int) -> Iterator[tuple[float, Weights]]:
    """A search's objective."""
    learner = course.learner(settings, seed)
    for _ in learner.learn(course.batches(settings.batch_size), course.count, stops=EPOCHS):
        weights = course.tempered(learner.weights)
        yield learner.loss(course.validation, weights), weights


def lengthened(settings: Settings, tried: Course, final: Course) -> Settings:
    """A longer run than the trial that chose the settings wants less noisy steps, and larger batches are quicker."""
    times = max(final.count / tried.count, 1)
    batch_size = settings.batch_size * 2 ** round(math.log2(times) / 3)
    return replace(settings, batch_size=batch_size, learning_rate=round(settings.learning_rate / times**0.125, 6))


def specialised(learner: Learner, examples: Examples, seconds: float = math.inf) -> Iterator[tuple[str, Weights]]:
    """A copy of the learner's network for each pollutant that has examples, after one pass over its own."""
    shared = learner.weights
    for pollutant in POLLUTANTS:
        if len(own := examples.of(pollutant)):
            learner.restart(shared)
            batches = shuffled(own, learner.settings.batch_size, default_rng(0))
            deque(learner.learn(batches, len(own), damping=SPECIAL_RATE, seconds=seconds / len(POLLUTANTS)), 0)
            yield pollutant, learner.weights
