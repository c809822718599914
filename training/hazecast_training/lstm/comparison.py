"""Scores of exported networks on hours that they did not learn from."""

from dataclasses import dataclass

import numpy as np

from hazecast.forecast.distribution import LEADS, Q50
from hazecast.forecast.network import Network
from hazecast.forecast.outputs import FALLBACK_MOVES
from hazecast_training.lstm.examples import Examples
from hazecast_training.lstm.learner import quantile_loss

FEWEST_CASES = 24  # held-out hours on which a new network may prove itself


@dataclass(frozen=True)
class Score:
    loss: float  # the quantile loss, which judges ranges and probabilities as well as the median
    skill: float | None  # 1 - MAE / MAE of persistence, in percent; None if the value never moved


@dataclass(frozen=True)
class Comparison:
    """Of one pollutant."""

    hours: int
    new: Score
    old: Score | None
    persistence: Score

    @property
    def new_is_better(self) -> bool:
        return self.new.loss < (self.old or self.persistence).loss


def score(network: Network | None, examples: Examples) -> Score:
    """Without a network, that of the agent's fallback: persistence, with a range about it."""
    inputs = examples.inputs.astype(np.float32)
    moves = network(inputs) if network else np.tile(FALLBACK_MOVES.astype(np.float32), (len(inputs), 1, 1))
    level, observed, weights = examples.level[:, None], examples.observed[:, :LEADS], examples.weights[:, :LEADS]
    medians = np.maximum(level + examples.scale[:, None] * moves[:, :LEADS, Q50], 0) ** 2
    error, naive = (float((weights * np.abs(observed - guess)).sum()) for guess in (medians, level**2))
    moved = naive > 1e-3 * len(examples)
    return Score(round(quantile_loss(moves, examples), 5), round(100 * (1 - error / naive), 1) if moved else None)


def compare(new: Network, old: Network | None, examples: Examples) -> Comparison:
    return Comparison(len(examples), score(new, examples), score(old, examples) if old else None, score(None, examples))
