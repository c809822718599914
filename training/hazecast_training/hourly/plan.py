"""How a network is trained: onward from the starter or from scratch, on all pollutants and then on each."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast_training.hourly.examples import Examples, Span, concatenate, observed_examples, sample_examples, shuffled
from hazecast_training.hourly.trainer import Trainer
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
    "learning_rate": (0.0001, 0.00015, 0.0002, 0.0003, 0.0005, 0.0007, 0.001),
}
TUNING_START: dict[str, Any] = {"batch_size": 256, "dropout": 0.15, "learning_rate": 0.0003}
TUNING_PASSES = 3
YEAR_HOURS, TUNED_SHARES = 8760, (0.4, 0.8)  # of the way from the starter: with no history, and with every season
AUGMENTED_FRACTION = 0.2  # of a site's examples have made-up faults and gaps, so that it still copes with those
PER_POLLUTANT_RATE = 0.3  # of the learning rate, when each pollutant goes its own way
EPOCHS = 6  # times that a trial is scored
VALIDATION_CASES = 60_000
FAULTY_FRACTION = 0.55  # of the examples, from scratch
MEMORY, NOISE = 0.5, 0.25  # for runs that repeat their data: the passes in which weights decay, and the most blur
MAX_EXAMPLES_IN_MEMORY = 1_200_000  # examples in memory at once, at 1.2 kB each
SHARD_SIZE, SHARDS = 300_000, 3  # a longer run holds so many shards of fresh examples, and uses each so often


@dataclass(frozen=True)
class TrainingPlan:
    """What a network learns from. The hours travel to a search's workers, which build the far larger examples."""

    stations: list[Hours]
    later: list[Span]  # scores the trials
    count: int  # examples to learn from, repeats included
    seed: int
    start: Weights | None = None
    shares: list[float] | None = None  # how much each station counts, if not alike

    def sample(self, count: int, random: Generator) -> Examples:
        """Return about `count` examples from random segments, many of them with made-up faults."""
        return sample_examples(self.stations, count, FAULTY_FRACTION, random, self.shares)

    @cached_property
    def examples(self) -> Examples:
        random = default_rng(self.seed)
        if self.start is None:
            return self.sample(min(self.count, MAX_EXAMPLES_IN_MEMORY), random)
        real = observed_examples([Span(hours) for hours in self.stations], min(self.count, MAX_EXAMPLES_IN_MEMORY))
        return concatenate([real, self.sample(int(AUGMENTED_FRACTION * len(real)) + 1, random)])

    @cached_property
    def validation(self) -> Examples:
        return observed_examples(self.later, VALIDATION_CASES)

    def trainer(self, settings: Settings, seed: int) -> Trainer:
        """Build the trainer. When examples repeat, add input noise and, from scratch, weight decay.

        Slowly changing features identify the date, so the network could memorise its targets.
        """
        cases = float(
            (np.minimum(self.shares or 1, 1) * np.array([Span(hours).cases for hours in self.stations])).sum()
        )
        if self.start is not None:
            return Trainer(settings, seed, self.start, noise=NOISE)
        if self.count <= cases:
            return Trainer(settings, seed)
        steps_remembered = max(MEMORY * cases / settings.batch_size, 200)
        return Trainer(settings, seed, decay=1 / (settings.learning_rate * steps_remembered), noise=NOISE)

    def interpolate_weights(self, weights: Weights) -> Weights:
        """Return weights part of the way back to the start, which removes more noise than skill."""
        if self.start is None:
            return weights
        share = np.interp(max(map(len, self.stations)), (0, YEAR_HOURS), TUNED_SHARES).item()
        return [share * new + (1 - share) * old for new, old in zip(weights, self.start, strict=True)]

    def batches(self, size: int) -> Iterator[Examples]:
        random = default_rng(self.seed)
        if self.start is not None or self.count <= MAX_EXAMPLES_IN_MEMORY:
            yield from shuffled(self.examples, size, random)
        # Building an example costs about as much as learning from it, so each serves more than once.
        shards = deque((self.sample(SHARD_SIZE, random) for _ in range(SHARDS - 1)), SHARDS)
        while True:
            shards.append(self.sample(SHARD_SIZE, random))
            yield from islice(shuffled(pool := concatenate(shards), size, random), max(len(pool) // size, 1))


def trial(plan: TrainingPlan, settings: Settings, seed: int) -> Iterator[tuple[float, Weights]]:
    """Yield a search's objective."""
    trainer = plan.trainer(settings, seed)
    for _ in trainer.fit(plan.batches(settings.batch_size), plan.count, stops=EPOCHS):
        weights = plan.interpolate_weights(trainer.weights)
        yield trainer.loss(plan.validation, weights), weights


def scale_hyperparameters(settings: Settings, tried: TrainingPlan, final: TrainingPlan) -> Settings:
    """Return a trial's settings for a longer run: larger batches, and a lower learning rate."""
    times = max(final.count / tried.count, 1)
    batch_size = settings.batch_size * 2 ** round(math.log2(times) / 3)
    return replace(settings, batch_size=batch_size, learning_rate=round(settings.learning_rate / times**0.125, 6))


def fine_tune_per_pollutant(
    trainer: Trainer, examples: Examples, seconds: float = math.inf, passes: int = 1
) -> Iterator[tuple[str, Weights]]:
    """Yield a copy of the trainer's network for each pollutant that has examples, after some passes over its own."""
    shared = trainer.weights
    for pollutant in POLLUTANTS:
        if len(own := examples.of(pollutant)):
            trainer.restart(shared)
            batches = shuffled(own, trainer.settings.batch_size, default_rng(0))
            deque(
                trainer.fit(
                    batches, passes * len(own), rate_factor=PER_POLLUTANT_RATE, seconds=seconds / len(POLLUTANTS)
                ),
                0,
            )
            yield pollutant, trainer.weights
