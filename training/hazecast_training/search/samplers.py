"""Optuna samplers for studies whose parameters are coordinates in the box [-1, 1]."""

import math

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from hazecast_training.search.swarm import STEPS, Step

METHODS = (*STEPS, "tpe", "random")
COORDINATE = FloatDistribution(-1, 1)
AGENTS = 5  # a search affords tens of trials, and a small swarm has more generations in them
STALLED = 4 * AGENTS  # repeats in a row, after which the swarm has collapsed


class SpreadStart(RandomSampler):
    """Gives the first AGENTS trials a Latin hypercube, of which trial zero is one point.

    In each dimension they then fall in different fifths of the range, which random points seldom do.
    """

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._seed = seed

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return study.get_trials(deepcopy=False)[0].distributions

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, float]:
        random, first, point = np.random.default_rng(self._seed), study.get_trials(deepcopy=False)[0].params, {}
        for name in search_space:
            taken = min(int((first[name] + 1) / 2 * AGENTS), AGENTS - 1)
            strata = random.permutation(np.delete(np.arange(AGENTS), taken)) + random.random(AGENTS - 1)
            point[name] = float(2 * strata[trial.number - 1] / AGENTS - 1)
        return point


class SwarmSampler(RandomSampler):
    """Trial n moves agent n % AGENTS.

    The swarm is read from the study each time, so it survives a restart. No agent waits for the rest of
    its generation: it moves by the best result so far, and workers never idle. A trial in state FAIL is
    one that was skipped as a repeat, and its agent stays where it was.
    """

    def __init__(self, step: Step, *, horizon: int, seed: int) -> None:
        """Exploration gives way to exploitation over `horizon` trials, and then begins again."""
        super().__init__(seed)
        self._step, self._horizon, self._seed = step, horizon, seed

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return study.get_trials(deepcopy=False)[0].distributions

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, float]:
        if not search_space:
            return {}
        random = np.random.default_rng([self._seed, trial.number])
        earlier = study.get_trials(deepcopy=False)[: trial.number]
        paths = (earlier[(trial.number + agent) % AGENTS :: AGENTS] for agent in range(AGENTS))  # the mover's is first
        swarm = [next((one for one in path[::-1] if one.state != TrialState.FAIL), path[0]) for path in paths]
        best = min(earlier, key=lambda other: math.inf if other.value is None else other.value)
        if best.value in (None, math.inf) or all(one.state == TrialState.FAIL for one in earlier[-STALLED:]):
            moved = random.uniform(-1, 1, len(search_space))  # nothing to move toward, or a collapsed swarm
        else:
            points = np.array([[other.params[name] for name in search_space] for other in (*swarm, best)])
            tried = sum(other.state != TrialState.FAIL for other in earlier)
            moved = self._step(points[:-1], 0, points[-1], (tried % self._horizon + 1) / self._horizon, random)
        return dict(zip(search_space, moved.tolist(), strict=True))


def make_sampler(method: str, *, horizon: int, seed: int, number: int) -> BaseSampler:
    """Return the sampler of trial `number`. Each trial is seeded apart, so a resumed search draws as it would have.

    With one seed, all methods but the random one begin with the same AGENTS points.
    """
    if 0 < number < AGENTS and method != "random":
        return SpreadStart(seed)
    seed = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
    if method == "random" or not number:
        return RandomSampler(seed)
    if method == "tpe":
        return TPESampler(n_startup_trials=AGENTS, seed=seed)
    return SwarmSampler(STEPS[method], horizon=horizon, seed=seed)
