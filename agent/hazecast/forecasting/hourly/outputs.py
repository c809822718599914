"""Turns a network's moves back into concentrations, and finds the observations on either side of an origin."""

import numpy as np

from hazecast.air.hours import Hours
from hazecast.arrays import Floats, Ints
from hazecast.forecasting.distribution import LEADS, LEVELS, PEAK, Q50
from hazecast.forecasting.hourly.features import FeatureBatch
from hazecast.forecasting.hourly.features.series import MAX_AGE

_RESOLUTION_HOURS = 96


def _fallback_moves() -> Floats:
    """Return persistence's moves: a logistic distribution about the last value, widening as a random walk does."""
    spreads = 0.42 * np.sqrt([*range(1, LEADS + 1), 2.5])
    moves = spreads[:, None] * np.log(LEVELS / (1 - LEVELS))
    moves[PEAK] = np.maximum(moves[PEAK] + 0.7, moves[:PEAK].max(axis=0))
    return np.asarray(moves)


FALLBACK_MOVES = _fallback_moves()


def last_values(hours: Hours, rows: Ints) -> tuple[Floats, Ints]:
    """Return each pollutant's last value (NaN if too old) and its age in hours, as [origin, pollutant]."""
    newest_first = hours.windows(rows, MAX_AGE + 1)[..., ::-1, :]
    ages = np.isnan(newest_first).argmin(axis=-2, keepdims=True)
    return np.maximum(np.take_along_axis(newest_first, ages, -2)[..., 0, :], 0), ages[..., 0, :]


def observed_after(hours: Hours, rows: Ints) -> Floats:
    """Return what was observed after each of `rows`, as [origin, pollutant, lead]."""
    return hours.windows(rows + LEADS, LEADS).mT


def decode(moves: Floats, features: FeatureBatch, last: Floats, step: Floats) -> Floats:
    """Return the quantiles [origin, pollutant, lead or PEAK, level] that moves [pollutant, origin, ...] stand for."""
    roots = features.last[..., None, None] + features.scale[..., None, None] * moves
    quantiles = (np.maximum(roots, 0) ** 2).swapaxes(-4, -3)

    # The median of a coarse instrument is one of the values that it can show.
    last, step = last[..., None], step[..., None]
    median = np.maximum(last + step * np.round((quantiles[..., Q50] - last) / step), 0)[..., None]
    quantiles[..., : Q50 + 1] = np.minimum(quantiles[..., : Q50 + 1], median)
    quantiles[..., Q50:] = np.maximum(quantiles[..., Q50:], median)
    return np.asarray(quantiles)


def resolution(hours: Hours, rows: Ints) -> Floats:
    """Return each instrument's step, as [origin, pollutant]: its smallest recent change, if it often repeats."""
    values = hours.rows(int(rows[0]) - _RESOLUTION_HOURS, int(rows[-1]) + 1).pollutant_values.mT
    changes = np.abs(values[..., 1:] - values[..., :-1])
    lately = changes.take((rows - rows[0])[:, None] + np.arange(_RESOLUTION_HOURS), axis=-1)
    smallest = np.where(lately > 1e-6, lately, np.inf).min(axis=-1)
    coarse = ((lately <= 1e-6).sum(axis=-1) >= 5) & np.isfinite(smallest)
    return np.where(coarse, smallest, 1e-4).mT
