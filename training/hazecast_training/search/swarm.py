"""Hunter-prey and whale optimization, as pure steps in the box [-1, 1].

The hunter's move shrinks toward the origin. In this box that is the middle of every range; in [0, 1] it
would be the corner of lower bounds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from hazecast.arrays import Floats

HUNTER_SHARE = 0.15  # the LSTM paper's beta

# (positions [agent, dimension], the agent that moves, best position so far, progress 0-1, random) -> position
Step = Callable[[Floats, int, Floats, float, Generator], Floats]


def hunter_prey(positions: Floats, agent: int, best: Floats, progress: float, random: Generator) -> Floats:
    """Return one move as Naruei and Keynia coded it. docs/search.md lists where the LSTM paper differs."""
    balance = 1 - 0.98 * progress
    # Early on each dimension has its own factor; late moves share one.
    factor = np.where(random.random(len(best)) < balance, random.random(len(best)), random.random())
    if random.random() < HUNTER_SHARE:
        centre = positions.mean(axis=0)
        nearest_first = np.argsort(np.linalg.norm(positions - centre, axis=1))
        prey = positions[nearest_first[max(1, int(len(positions) * balance + 0.5)) - 1]]
        moved = factor * (balance * prey + (1 - balance) * centre)  # the hunter's own position cancels out
    else:
        moved = best + 2 * factor * np.cos(2 * np.pi * (2 * factor - 1)) * (best - positions[agent])
    return np.asarray(np.clip(moved, -1, 1))


def whale(positions: Floats, agent: int, best: Floats, progress: float, random: Generator) -> Floats:
    """Return one whale's move: in each dimension, spiral to the best, encircle it, or follow another whale.

    With one draw for all dimensions, as in some implementations, a small pod can only move diagonally and
    loses to random search on a shifted optimum.
    """
    here, (coin, pull, turn, reach) = positions[agent], random.random((4, len(best)))
    turn, reach = 1 - (2 + progress) * turn, 2 * (1 - progress) * (2 * reach - 1)
    spiral = best + np.abs(best - here) * np.exp(turn) * np.cos(2 * np.pi * turn)
    leader = np.where(np.abs(reach) < 1, best, positions[random.integers(len(positions))])
    encircle = leader - reach * np.abs(2 * pull * leader - here)
    return np.asarray(np.clip(np.where(coin < 0.5, spiral, encircle), -1, 1))


STEPS: dict[str, Step] = {"hpo": hunter_prey, "woa": whale}


@dataclass(frozen=True, eq=False)
class Minimum:
    """The best point found, and its value."""

    point: Floats
    value: float


def minimise(
    function: Callable[[Floats], float],
    bounds: Sequence[tuple[float, float]],
    *,
    step: Step = hunter_prey,
    agents: int = 8,
    generations: int = 10,
    first: Sequence[float] | None = None,
    seed: int = 0,
) -> Minimum:
    """Return the least value found in at most `agents * generations` calls, one agent starting at `first`.

    No point is evaluated twice, and a value of NaN counts as the worst.
    """
    random = np.random.default_rng(seed)
    low, high = np.array(bounds, dtype=float).T
    positions = random.uniform(-1, 1, (agents, len(low)))
    if first is not None:
        positions[0] = 2 * (np.array(first) - low) / (high - low) - 1

    def point(position: Floats) -> Floats:
        return np.asarray(low + (position + 1) / 2 * (high - low))

    seen: set[bytes] = set()
    best, least = positions[0].copy(), np.inf
    for generation in range(generations):
        for agent in range(agents):
            if generation:
                positions[agent] = step(positions, agent, best, (generation + 1) / generations, random)
            if positions[agent].tobytes() not in seen:
                seen.add(positions[agent].tobytes())
                if (value := function(point(positions[agent]))) < least:
                    best, least = positions[agent].copy(), float(value)
    return Minimum(point(best), least)
