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


class SwarmSampler(RandomSampler):
    """Trial n moves agent n % AGENTS; the first generation is random.

    The swarm is read from the study each time, so it survives a restart. No agent waits for the rest of
    its generation: it moves by the best result so far, and workers never idle. A trial in state FAIL is
    one that was skipped as a repeat.
    """

    def __init__(self, step: Step, *, horizon: int, seed: int) -> None:
        """Exploration gives way to exploitation over `horizon` trials, and then begins again."""
        super().__init__(seed)
        self._step, self._horizon, self._seed = step, horizon, seed

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return study.get_trials(deepcopy=False)[0].distributions if trial.number >= AGENTS else {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, float]:
        if not search_space:
            return {}
        random = np.random.default_rng([self._seed, trial.number])
        earlier = study.get_trials(deepcopy=False)[: trial.number]
        swarm = earlier[-AGENTS:]  # each agent's last trial, beginning with the one that moves now
        best = min(earlier, key=lambda other: math.inf if other.value is None else other.value)
        if best.value in (None, math.inf) or all(agent.state == TrialState.FAIL for agent in swarm):
            moved = random.uniform(-1, 1, len(search_space))  # nothing to move toward, or a collapsed swarm
        else:
            points = np.array([[other.params[name] for name in search_space] for other in (*swarm, best)])
            tried = sum(other.state != TrialState.FAIL for other in earlier)
            moved = self._step(points[:-1], 0, points[-1], (tried % self._horizon + 1) / self._horizon, random)
        return dict(zip(search_space, moved.tolist(), strict=True))


def make_sampler(method: str, *, horizon: int, seed: int, number: int) -> BaseSampler:
    """Return the sampler of trial `number`. Each trial is seeded apart, so a resumed search draws as it would have.

    With one seed, all methods begin with the same AGENTS points.
    """
    seed = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
    if method == "random":
        return RandomSampler(seed)
    if method == "tpe":
        return TPESampler(n_startup_trials=AGENTS, seed=seed)
    return SwarmSampler(STEPS[method], horizon=horizon, seed=seed)
