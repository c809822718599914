"""Calibrates forecasts to a site, by how the forecasts of its last weeks did.

For each day, the error and the coverage of every candidate calibration are recorded. The candidate that did best
over the days before is applied, so the same scores also tell how the calibrated forecasts did.
"""

from dataclasses import dataclass

import numpy as np

from hazecast.arrays import Floats, Ints
from hazecast.forecasting.distribution import LEADS, PEAK, Q10, Q50, Q90
from hazecast.forecasting.skill import skill

CALIBRATION_DAYS = 21
SKILL_DAYS = 30
PERSISTENCE_WEIGHTS = np.array([0.0, 0.5, 1.0])  # the share of the way from the network's median to the last value
SPREAD_FACTORS = 1.08 ** np.array([-12, -8, -5, -3, -2, -1, 0, 1, 2, 3, 5, 8, 12])
MIN_IMPROVEMENT = 0.03  # the share of the error that moving all the way to persistence must have saved
CASES, ERROR, INSIDE = 0, 1, slice(2, None)  # a day's scores, for each of PERSISTENCE_WEIGHTS
SCORE_SHAPE = (len(PERSISTENCE_WEIGHTS), 2 + len(SPREAD_FACTORS))

_COVERAGE = 0.8
_PRIOR_CASES = 400  # the weight of the belief that the network is right as it stands
_PRIOR_COVERAGE = np.tanh(np.arctanh(_COVERAGE) * SPREAD_FACTORS)  # that of a logistic distribution


@dataclass(frozen=True)
class Skill:
    """How the forecasts of the last SKILL_DAYS did, over all leads."""

    skill: float | None  # None if the value never moved
    coverage: float  # the share of observations from q10 to q90
    cases: int


def calibrate(quantiles: Floats, last: Floats, weight: Floats, spread: Floats) -> Floats:
    """Return quantiles [..., lead or PEAK, level] moved toward the last value [...] and spread about their median."""
    median = quantiles[..., Q50]
    pull = last[..., None] - median
    pull[..., PEAK] = last - median[..., :LEADS].max(axis=-1)  # the peak keeps its lead over the highest hour
    moved = (median + weight[..., None] * pull)[..., None]
    calibrated = np.maximum(moved + spread[..., None, None] * (quantiles - median[..., None]), 0)
    calibrated[..., PEAK, :] = calibrated.max(axis=-2)
    return np.asarray(calibrated)


def score_day(quantiles: Floats, last: Floats, observed: Floats) -> Floats:
    """Return a day's scores [pollutant, *SCORE_SHAPE] from its forecasts and the hours that followed them."""
    low, median, high = (quantiles[:, :, :LEADS, level] for level in (Q10, Q50, Q90))
    weights = PERSISTENCE_WEIGHTS[:, None, None, None]
    misses = np.maximum(observed, 0) - (median + weights * (last[..., None] - median))
    reach = np.where(misses > 0, high - median, median - low)
    inside = np.abs(misses) <= SPREAD_FACTORS[:, None, None, None, None] * reach
    parts = [[~np.isnan(misses), np.nan_to_num(np.abs(misses))], inside]
    return np.asarray(np.concatenate(parts).sum(axis=(2, 4)).T)


def choose_calibration(scores: Floats) -> tuple[Ints, Ints]:
    """Return places in PERSISTENCE_WEIGHTS and SPREAD_FACTORS, for the day after each run of CALIBRATION_DAYS.

    `scores` is [day, ..., *SCORE_SHAPE], and the places are [day, ...].
    """
    running = np.concatenate([np.zeros_like(scores[:1]), scores.cumsum(axis=0)])
    totals = running[CALIBRATION_DAYS:] - running[:-CALIBRATION_DAYS]
    cases = totals[..., CASES]
    penalty = MIN_IMPROVEMENT * (1 + _PRIOR_CASES * 10 / (cases + 1))
    weight = np.argmin(totals[..., ERROR] * (1 + penalty * PERSISTENCE_WEIGHTS), axis=-1)
    chosen = totals[(*np.indices(weight.shape, sparse=True), weight)]
    coverage = (chosen[..., INSIDE] + _PRIOR_CASES * _PRIOR_COVERAGE) / (cases[..., :1] + _PRIOR_CASES)
    return weight, np.argmin(np.abs(coverage - _COVERAGE), axis=-1)


def calibrated_skill(scores: Floats) -> list[Skill | None]:
    """Return each pollutant's skill, from the scores of SKILL_DAYS and of the CALIBRATION_DAYS + 1 before them."""
    # A day's last forecasts are scored only in the next day's morning, so its scores serve the day after.
    weights, spreads = choose_calibration(scores[:-2])
    days = np.arange(SKILL_DAYS)
    skills: list[Skill | None] = []
    for column, own in enumerate(scores[-SKILL_DAYS:].swapaxes(0, 1)):
        applied = own[days, weights[:, column]]
        cases, error, naive = own[:, 0, CASES].sum(), applied[:, ERROR].sum(), own[:, -1, ERROR].sum()
        inside = applied[:, INSIDE][days, spreads[:, column]].sum()
        gain = skill(error, naive) if naive else None
        skills.append(Skill(gain, float(inside / cases), int(cases)) if cases else None)
    return skills
