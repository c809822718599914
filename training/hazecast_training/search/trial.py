"""One trial, as a worker runs it: epochs until the network is trained, is found weak, or time is up."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import median
from typing import Any

from numpy.typing import NDArray

from hazecast_training.search.space import Settings

Weights = list[NDArray[Any]]
# (data, settings, seed) -> after each epoch, the validation score (lower is better) and a copy of the weights
Objective = Callable[[Any, Settings, int], Iterable[tuple[float, Weights]]]

PEERS = 3  # trials that must have reached an epoch before another is judged by them
GRACE_EPOCHS = 3  # before this many, a slow starter looks like a weak trial


class State(StrEnum):
    """How a trial ended."""

    TRAINED = "trained"
    WEAK = "stopped early"
    LATE = "out of time"
    FAILED = "failed"
    TOO_LARGE = "too large"
    REPEAT = "repeat"


@dataclass(frozen=True)
class Outcome:
    """A trial's state and scores."""

    state: State
    scores: list[float] = field(default_factory=list)  # after each epoch
    seconds: float = 0.0
    note: str = ""

    @property
    def score(self) -> float:
        return min(self.scores, default=math.inf)


@dataclass(frozen=True)
class Trial:
    """One network to train, as it is sent to a worker."""

    objective: Objective
    settings: Settings
    seed: int
    deadline: float = math.inf  # seconds since 1970, because other processes and machines must read it
    bar: Sequence[float] = ()  # for each epoch, the score to have reached by then

    def run(self, data: Any) -> tuple[Outcome, Weights]:
        """Return how it ended, and the weights of its best epoch."""
        scores: list[float] = []
        best: Weights = []
        state, note = State.TRAINED, ""
        began = lap = time.time()
        for score, weights in self.objective(data, self.settings, self.seed):
            if not math.isfinite(score):
                state, note = State.WEAK if scores else State.FAILED, f"the score became {score}"
                break
            if score < min(scores, default=math.inf):
                best = weights
            scores.append(float(score))
            if GRACE_EPOCHS <= len(scores) <= len(self.bar) and min(scores) > self.bar[len(scores) - 1]:
                state = State.WEAK
                break
            now = time.time()
            # The first epoch includes building the network, so it says little about the second.
            if now + (now - lap if len(scores) > 1 else 0) >= self.deadline:
                state = State.LATE
                break
            lap = now
        return Outcome(state, scores, time.time() - began, note), best


def median_bar(outcomes: Sequence[Outcome]) -> list[float]:
    """Return the score that a trial must reach by each epoch: the median of the earlier trials' best by then."""
    bar: list[float] = []
    while len(peers := [outcome.scores for outcome in outcomes if len(outcome.scores) > len(bar)]) >= PEERS:
        bar.append(median(min(scores[: len(bar) + 1]) for scores in peers))
    return bar
