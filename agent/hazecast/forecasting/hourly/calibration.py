"""Calibrates forecasts to a site, by how the forecasts of its last weeks did.

For each day, the error and the coverage of every candidate calibration are recorded. The candidate that did best
over the days before is applied, so the same scores also tell how the calibrated forecasts did.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from hazecast.arrays import Floats, Ints
from hazecast.forecasting.distribution import LEADS, PEAK, Q10, Q50, Q90
from hazecast.forecasting.skill import skill

CALIBRATION_DAYS = 21
SKILL_DAYS = 30
# The shares of the neighbours' adjustment that are trusted: of an ordinary one, and of one that announces a plume.
# They are learned apart, so that a little harm in clean air does not hide the first smoke.
NEIGHBOUR_WEIGHTS = np.array([[1.0, 1.0], [0.5, 1.0], [0.0, 1.0], [0.0, 0.0]])
PERSISTENCE_WEIGHTS = np.array([0.0, 0.5, 1.0])  # the share of the way from the network's median to the last value
SPREAD_FACTORS = 1.08 ** np.array([-12, -8, -5, -3, -2, -1, 0, 1, 2, 3, 5, 8, 12])
MIN_IMPROVEMENT = 0.03  # the share of the error that moving all the way to persistence must have saved
MIN_HARM = 0.002  # the share of the error that ignoring the neighbours must have saved
CASES, ERROR, INSIDE = 0, 1, slice(2, None)  # a day's scores, for each neighbour weight and persistence weight
SCORE_SHAPE = (len(NEIGHBOUR_WEIGHTS), len(PERSISTENCE_WEIGHTS), 2 + len(SPREAD_FACTORS))

_COVERAGE = 0.8
_PRIOR_CASES = 400  # the weight of the belief that the network is right as it stands
_PRIOR_COVERAGE = np.tanh(np.arctanh(_COVERAGE) * SPREAD_FACTORS)  # that of a logistic distribution


@dataclass(frozen=True)
class Skill:
    """How the forecasts of the last SKILL_DAYS did, over all leads."""

    skill: float | None  # None if the value never moved
    coverage: float  # the share of observations from q10 to q90
    cases: int


def neighbour_weight(stages: Floats, trust: Ints) -> Floats:
    """Return each forecast's weight of the neighbours' adjustment, for `trust`, a place in NEIGHBOUR_WEIGHTS.

    They announce a plume if their median of the highest hour is above the station's own highest quantile of it.
    """
    plume = stages[-1, ..., PEAK, Q50] > stages[0, ..., PEAK, -1]
    return np.asarray(NEIGHBOUR_WEIGHTS[trust, plume.astype(int)])


def weigh_neighbours(stages: Floats, weight: Floats) -> Floats:
    """Return quantiles [..., lead, level] that are `weight` [...] of the way from the first stage's to the last's."""
    return np.asarray(stages[0] + weight[..., None, None] * (stages[-1] - stages[0]))


def calibrate(quantiles: Floats, last: Floats, weight: Floats, spread: Floats) -> Floats:
    """Return quantiles [..., lead or PEAK, level] moved toward the last value [...] and spread about their median."""
    median = quantiles[..., Q50]
    pull = last[..., None] - median
    pull[..., PEAK] = last - median[..., :LEADS].max(axis=-1)  # the peak keeps its lead over the highest hour
    moved = (median + weight[..., None] * pull)[..., None]
    calibrated = np.maximum(moved + spread[..., None, None] * (quantiles - median[..., None]), 0)
    calibrated[..., PEAK, :] = calibrated.max(axis=-2)
    return np.asarray(calibrated)


def score_days(stages: Floats, last: Floats, observed: Floats, origins_a_day: int) -> Floats:
    """Return the scores [day, pollutant, *SCORE_SHAPE] of some days' forecasts, from the hours that followed them.

    `stages` holds the station's own quantiles and, if it has neighbours, the adjusted ones.
    """
    trusts = range(len(NEIGHBOUR_WEIGHTS) if len(stages) > 1 else 1)
    weighed = (weigh_neighbours(stages, neighbour_weight(stages, np.array(trust))) for trust in trusts)
    scores = np.stack([_score(quantiles, last, observed, origins_a_day) for quantiles in weighed], 2)
    return np.broadcast_to(scores, (*scores.shape[:2], *SCORE_SHAPE))


def _score(quantiles: Floats, last: Floats, observed: Floats, origins_a_day: int) -> Floats:
    def by_day(cases: Floats) -> Floats:
        """Return cases [origin, pollutant, lead] grouped by day, as [pollutant, day, case]."""
        return cases.swapaxes(0, 1).reshape(cases.shape[1], -1, origins_a_day * LEADS)

    low, median, high = (by_day(quantiles[:, :, :LEADS, level]) for level in (Q10, Q50, Q90))
    pull = by_day(np.broadcast_to(last[..., None], observed.shape)) - median
    misses = np.maximum(by_day(observed), 0) - (median + PERSISTENCE_WEIGHTS[:, None, None, None] * pull)
    reach, errors = np.where(misses > 0, high - median, median - low), np.abs(misses)
    inside = errors <= SPREAD_FACTORS[:, None, None, None, None] * reach
    totals = [(~np.isnan(errors)).sum(axis=-1), np.fmax(errors, 0).sum(axis=-1), *inside.sum(axis=-1)]
    return np.asarray(np.stack(totals).T)


def choose_calibration(scores: Floats, scored_every: int) -> tuple[Ints, Ints, Ints]:
    """Return the calibration for the day after each run of CALIBRATION_DAYS.

    `scores` is [day, ..., *SCORE_SHAPE]. The result is places [day, ...] in NEIGHBOUR_WEIGHTS, PERSISTENCE_WEIGHTS and
    SPREAD_FACTORS. Each scored origin stands for `scored_every` of them.
    """
    count = len(scores) + 1 - CALIBRATION_DAYS
    totals = scored_every * reduce(np.add, (scores[day : day + count] for day in range(CALIBRATION_DAYS)))
    cases = totals[..., 0, :1, CASES]
    doubt, each = 1 + _PRIOR_CASES * 10 / (cases + 1), np.indices(cases.shape[:-1], sparse=True)
    trust = np.argmin(totals[..., 0, ERROR] * (1 + MIN_HARM * doubt * (1 - NEIGHBOUR_WEIGHTS).sum(axis=1)), axis=-1)
    weight = np.argmin(totals[..., ERROR][*each, trust] * (1 + MIN_IMPROVEMENT * doubt * PERSISTENCE_WEIGHTS), axis=-1)
    coverage = (totals[..., INSIDE][*each, trust, weight] + _PRIOR_CASES * _PRIOR_COVERAGE) / (cases + _PRIOR_CASES)
    return trust, weight, np.argmin(np.abs(coverage - _COVERAGE), axis=-1)


def calibrated_skill(scores: Floats, scored_every: int) -> list[Skill | None]:
    """Return each pollutant's skill, from the scores of SKILL_DAYS and of the CALIBRATION_DAYS + 1 before them."""
    # A day's last forecasts are scored only in the next day's morning, so its scores serve the day after.
    trusts, weights, spreads = choose_calibration(scores[:-2], scored_every)
    days = np.arange(SKILL_DAYS)
    skills: list[Skill | None] = []
    for column, own in enumerate(scores[-SKILL_DAYS:].swapaxes(0, 1)):
        applied = own[days, trusts[:, column], weights[:, column]]
        cases, error, naive = own[:, 0, 0, CASES].sum(), applied[:, ERROR].sum(), own[:, -1, -1, ERROR].sum()
        inside = applied[:, INSIDE][days, spreads[:, column]].sum()
        gain = skill(error, naive) if naive else None
        skills.append(Skill(gain, float(inside / cases), int(cases)) if cases else None)
    return skills
