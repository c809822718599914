"""Checks past forecasts against what was then observed, and corrects later ones for the site.

A day's check holds how every correction on offer would have done. The correction in force is the best one of
the days before, so the checks also tell exactly how the forecasts did as they were published.
"""

from dataclasses import dataclass

import numpy as np

from hazecast.air.quantities import Floats, Ints
from hazecast.forecast.distribution import LEADS, PEAK, Q10, Q50, Q90

LEARNING_DAYS = 21
SKILL_DAYS = 30
LEANS = np.array([0.0, 0.5, 1.0])  # the share of the way from the network's median to the last value
STRETCHES = 1.08 ** np.array([-12, -8, -5, -3, -2, -1, 0, 1, 2, 3, 5, 8, 12])  # of the range
CASES, ERROR, INSIDE = 0, 1, slice(2, None)
CHECK_SHAPE = (len(LEANS), 2 + len(STRETCHES))

_COVERAGE = 0.8
_DOUBT = 0.03  # a lean must have cut the error by this share, for each whole step to the last value
_PRIOR_CASES = 400  # the weight of the belief that the network is right as it stands
_PRIOR_COVERAGE = np.tanh(np.arctanh(_COVERAGE) * STRETCHES)  # that of a logistic distribution


@dataclass(frozen=True)
class Skill:
    """How the published forecasts of the last SKILL_DAYS did, over all leads."""

    skill: float | None  # 1 - MAE / MAE of persistence; None if the value never moved
    coverage: float  # the share of observations from q10 to q90
    cases: int


def corrected(quantiles: Floats, last: Floats, lean: Floats, stretch: Floats) -> Floats:
    """Quantiles [..., lead or PEAK, level], moved toward the last value [...] and stretched about their median."""
    median = quantiles[..., Q50]
    pull = last[..., None] - median
    pull[..., PEAK] = last - median[..., :LEADS].max(axis=-1)  # the peak keeps its lead over the highest hour
    moved = (median + lean[..., None] * pull)[..., None]
    adapted = np.maximum(moved + stretch[..., None, None] * (quantiles - median[..., None]), 0)
    adapted[..., PEAK, :] = adapted.max(axis=-2)
    return np.asarray(adapted)


def check_day(quantiles: Floats, last: Floats, observed: Floats) -> Floats:
    """[pollutant, *CHECK_SHAPE] from a day's forecasts and what followed them, [origin, pollutant, lead]."""
    low, median, high = (quantiles[:, :, :LEADS, level] for level in (Q10, Q50, Q90))
    leans = LEANS[:, None, None, None]
    misses = np.maximum(observed, 0) - (median + leans * (last[..., None] - median))
    reach = np.where(misses > 0, high - median, median - low)
    inside = np.abs(misses) <= STRETCHES[:, None, None, None, None] * reach
    parts = [[~np.isnan(misses), np.nan_to_num(np.abs(misses))], inside]
    return np.asarray(np.concatenate(parts).sum(axis=(2, 4)).T)


def choose(checks: Floats) -> tuple[Ints, Ints]:
    """Places in LEANS and STRETCHES as [day, pollutant], for the day after each run of LEARNING_DAYS checks."""
    running = np.concatenate([np.zeros_like(checks[:1]), checks.cumsum(axis=0)])
    totals = running[LEARNING_DAYS:] - running[:-LEARNING_DAYS]
    cases = totals[..., CASES]
    doubt = _DOUBT * (1 + _PRIOR_CASES * 10 / (cases + 1))
    lean = np.argmin(totals[..., ERROR] * (1 + doubt * LEANS), axis=-1)
    chosen = totals[(*np.indices(lean.shape, sparse=True), lean)]
    coverage = (chosen[..., INSIDE] + _PRIOR_CASES * _PRIOR_COVERAGE) / (cases[..., :1] + _PRIOR_CASES)
    return lean, np.argmin(np.abs(coverage - _COVERAGE), axis=-1)


def published_skill(checks: Floats) -> list[Skill | None]:
    """By pollutant, from the checks of SKILL_DAYS and of the LEARNING_DAYS + 1 before them."""
    # A day's last forecasts are judged only in the next day's morning, so its check serves the day after.
    leans, stretches = choose(checks[:-2])
    days = np.arange(SKILL_DAYS)
    skills: list[Skill | None] = []
    for column, own in enumerate(checks[-SKILL_DAYS:].swapaxes(0, 1)):
        published = own[days, leans[:, column]]
        cases, error, naive = own[:, 0, CASES].sum(), published[:, ERROR].sum(), own[:, -1, ERROR].sum()
        inside = published[:, INSIDE][days, stretches[:, column]].sum()
        skill = float(1 - error / naive) if naive else None
        skills.append(Skill(skill, float(inside / cases), int(cases)) if cases else None)
    return skills
