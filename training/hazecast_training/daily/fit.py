"""Trains the outlook: from scratch on many stations, or onward from a model on one site's history."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import default_rng

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.aqi.standards import load_standard
from hazecast.arrays import Ints
from hazecast.errors import InputError
from hazecast.forecasting.daily.features import INPUTS, last_closed_date
from hazecast.forecasting.daily.outlook import OUTPUTS, SCENARIOS, OutlookModel
from hazecast.forecasting.daily.rnn import Rnn, Shape
from hazecast_training.daily.augmentation import add_sensor_faults
from hazecast_training.daily.descent import AGENTS, GENERATIONS, Batch, choose_order, descend, xavier
from hazecast_training.daily.examples import Examples, Span, gather

# Between them these have each kind of daily statistic, so one model serves any standard.
STANDARDS = ("cn-2012", "us-epa", "eu-eea")
SHAPE = Shape(INPUTS, OUTPUTS, units=16)
BATCH = 64
SITE_DAYS = 20  # the fewest held-out days on which a site's model may prove itself
STEPS_A_SECOND = 1000  # a slow computer's pace: planning by it gives the same model on any faster one
TRIALS = AGENTS * GENERATIONS  # at most, in the search for the order


@dataclass(frozen=True)
class Recipe:
    """The hyperparameters of a fit."""

    rate: float
    decay: float
    epochs: int
    most_steps: int


POOLED = Recipe(rate=0.4, decay=2e-4, epochs=10, most_steps=60_000)
SITE = Recipe(rate=0.05, decay=0.01, epochs=10, most_steps=2_000)


def train_outlook(
    stations: list[Hours], path: Path, *, start: OutlookModel | None, seconds: float, seed: int
) -> dict[str, Any]:
    """Train a model, write it to `path`, and return facts about it. `stations` have passed quality control."""
    budget = Budget(seconds, time.monotonic() + seconds)
    model, facts = _from_scratch(stations, budget, seed) if start is None else _fine_tune(stations, start, budget, seed)
    model.save(path)
    return {**facts, "units": model.network.shape.units, "weights": model.network.shape.size, "seed": seed}


@dataclass(frozen=True)
class Budget:
    """The time that training may take."""

    seconds: float
    deadline: float

    def steps(self, recipe: Recipe, examples: Examples, share: float) -> int:
        """Return the steps of a fit that may take this share of the time."""
        wanted = min(recipe.most_steps, recipe.epochs * len(examples.origins) / BATCH)
        return max(int(min(wanted, share * self.seconds * STEPS_A_SECOND)), 100)

    def left(self) -> float:
        return self.deadline - time.monotonic()


def _from_scratch(stations: list[Hours], budget: Budget, seed: int) -> tuple[OutlookModel, dict[str, Any]]:
    """Train on all days, with the order that does best on the last fifth of each station's."""
    start = xavier(SHAPE, default_rng(seed))
    order, validation = _pooled_order(stations, start, budget, seed)
    examples = gather(_with_augmented_copies(_spans(stations, 0, 1), seed))
    if not len(examples.origins):
        raise InputError("the outlook cannot be trained without two complete days in a row; give more history")
    steps = budget.steps(POOLED, examples, 0.4)
    network = descend(start, _batches(examples, POOLED, steps, seed), order, decay=POOLED.decay)
    each_station_once = _spans(stations, 0, 1)[:: len(STANDARDS)]
    ranks = _scenario_ranks(gather(each_station_once), network, seed)
    facts = {"training": "from scratch", "order": order, "steps": steps, "validation_loss": validation}
    return OutlookModel(network, ranks), facts


def _pooled_order(stations: list[Hours], start: Rnn, budget: Budget, seed: int) -> tuple[float, dict[str, float]]:
    """Return the best order, and the validation loss of each one tried."""
    fitting = gather(_with_augmented_copies(_spans(stations, 0, 0.8), seed))
    later = gather(_spans(stations, 0.8, 1))
    if not len(fitting.origins) or not len(later.origins):
        return 1.0, {}
    steps = min(budget.steps(POOLED, fitting, 0.4 / TRIALS), POOLED.most_steps // 5)
    losses: dict[str, float] = {}

    def error(order: float) -> float:
        if losses and budget.left() < budget.seconds / 3:
            return np.nan
        loss = later.loss(descend(start, _batches(fitting, POOLED, steps, seed), order, decay=POOLED.decay))
        losses[str(order)] = round(loss, 5)
        return loss

    return choose_order(error, seed), losses


def _fine_tune(
    stations: list[Hours], start: OutlookModel, budget: Budget, seed: int
) -> tuple[OutlookModel, dict[str, Any]]:
    """Fit on the first 60% of the days, choose the order on the next 20%, and judge on the rest."""
    fitting, choosing, judging = (gather(_spans(stations, *part)) for part in ((0, 0.6), (0.6, 0.8), (0.8, 1)))
    days = min(len(np.unique(part.keys[part.origins, 0])) for part in (fitting, choosing, judging)) // len(STANDARDS)
    if days < SITE_DAYS:
        return start, {"training": "unchanged", "reason": f"it needs about {5 * SITE_DAYS} days of history"}
    steps = budget.steps(SITE, fitting, 0.8 / TRIALS)
    networks: dict[float, Rnn] = {}

    def error(order: float) -> float:
        if networks and budget.left() < 0:
            return np.nan
        batches = _batches(fitting, SITE, steps, seed)
        networks[order] = descend(start.network, batches, order, decay=SITE.decay, home=start.network.weights)
        return choosing.loss(networks[order])

    order = choose_order(error, seed)
    before, after = judging.loss(start.network), judging.loss(networks[order])
    facts = {"held_out_loss": {"start": round(before, 5), "fine_tuned": round(after, 5)}}
    if not after < before:
        return start, {"training": "unchanged", "reason": "fine-tuning was no better on later days", **facts}
    tuned = OutlookModel(networks[order], start.ranks)
    return tuned, {"training": "fine-tuned", "order": order, "steps": steps, **facts}


def _spans(stations: list[Hours], begin: float, end: float) -> list[Span]:
    """Return that share of each station's time, under each standard. No target lies past its end."""
    standards, spans = [load_standard(name) for name in STANDARDS], []
    for hours in stations:
        first = last_closed_date(hours.rows(0, int(begin * len(hours)))) + 1
        spans += [Span(hours.rows(0, int(end * len(hours))), standard, first) for standard in standards]
    return [span for span in spans if len(span.hours)]


def _with_augmented_copies(spans: list[Span], seed: int) -> Iterator[Span]:
    random = default_rng(seed)
    for span in spans:
        yield span
        yield from (Span(stretch, span.standard) for stretch in add_sensor_faults(span.hours, random))


def _batches(examples: Examples, recipe: Recipe, steps: int, seed: int) -> Iterator[Batch]:
    """Yield random batches, with a rate that holds for a third of the steps and then falls to zero."""
    random = default_rng(seed)
    for step in range(steps):
        rows = examples.origins[random.integers(len(examples.origins), size=BATCH)]
        yield examples.batch(rows, recipe.rate * min(1, 1.5 * (1 - step / steps)))


def _scenario_ranks(examples: Examples, network: Rnn, seed: int) -> Ints:
    """Return scenarios in which the pollutants turn out high or low together, as tomorrow's errors did."""
    observed = examples.weights[examples.origins, 0] > 0
    days, pollutants = examples.keys[examples.origins[observed]].T
    signs = np.zeros((len(np.unique(days)), len(POLLUTANTS)))
    signs[np.unique(days, return_inverse=True)[1], pollutants] = np.sign(examples.errors(network)[observed, 0, 1])
    # Signs are immune to spikes. For normal errors, this sine turns their agreement into the correlation.
    agreement = signs.T @ signs / (np.abs(signs.T) @ np.abs(signs) + 1)
    np.fill_diagonal(agreement, 1)
    sizes, directions = np.linalg.eigh(np.sin(np.pi / 2 * agreement))
    # So few draws have chance correlations of their own, which the QR factorisation takes out.
    draws = default_rng(seed).normal(size=(SCENARIOS, len(POLLUTANTS)))
    independent = np.linalg.qr(draws - draws.mean(axis=0)).Q
    scenarios = independent @ (directions * np.sqrt(np.maximum(sizes, 0))) @ directions.T
    return np.asarray(scenarios.argsort(axis=0).argsort(axis=0))
