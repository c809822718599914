"""From the network's moves back to concentrations, and the observations on either side of a forecast."""

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS, Floats, Ints
from hazecast.forecast.distribution import LEADS, LEVELS, PEAK, Q50
from hazecast.forecast.features import Cases
from hazecast.forecast.features.series import MAX_AGE

_RESOLUTION_HOURS = 96


def _fallback_moves() -> Floats:
    """Persistence: a logistic distribution about the last value, which widens as a random walk does."""
    spreads = 0.42 * np.sqrt([*range(1, LEADS + 1), 2.5])
    moves = spreads[:, None] * np.log(LEVELS / (1 - LEVELS))
    moves[PEAK] = np.maximum(moves[PEAK] + 0.7, moves[:PEAK].max(axis=0))
    return np.asarray(moves)


FALLBACK_MOVES = _fallback_moves()


def last_values(hours: Hours, rows: Ints) -> tuple[Floats, Ints]:
    """Each pollutant's last value (NaN if too old) and its age in hours, as [origin, pollutant]."""
    values = hours.rows(int(rows[0]) - MAX_AGE, int(rows[-1]) + 1).values[:, : len(POLLUTANTS)]
    places = (rows - rows[0] + MAX_AGE)[:, None]
    ages = np.isnan(values[places - np.arange(MAX_AGE + 1)]).argmin(axis=1)
    return np.maximum(values[places - ages, np.arange(len(POLLUTANTS))], 0), ages


def observed_after(hours: Hours, rows: Ints) -> Floats:
    """[origin, pollutant, lead]"""
    later = hours.rows(int(rows[0]), int(rows[-1]) + LEADS + 1).values[:, : len(POLLUTANTS)]
    return np.asarray(later[(rows - rows[0])[:, None] + np.arange(1, LEADS + 1)]).swapaxes(1, 2)


def to_quantiles(moves: Floats, cases: Cases, last: Floats, step: Floats) -> Floats:
    """[origin, pollutant, lead or PEAK, level] from moves [pollutant, origin, ...]."""
    roots = cases.level[..., None, None] + cases.scale[..., None, None] * moves
    quantiles = (np.maximum(roots, 0) ** 2).swapaxes(0, 1)
    # The median of a coarse instrument is one of the values that it can show.
    last, step = last[..., None], step[..., None]
    median = np.maximum(last + step * np.round((quantiles[..., Q50] - last) / step), 0)[..., None]
    quantiles[..., : Q50 + 1] = np.minimum(quantiles[..., : Q50 + 1], median)
    quantiles[..., Q50:] = np.maximum(quantiles[..., Q50:], median)
    return np.asarray(quantiles)


def resolution(hours: Hours, rows: Ints) -> Floats:
    """The smallest recent change, as [origin, pollutant], where many hours had none; otherwise tiny."""
    first = int(rows[0]) - _RESOLUTION_HOURS
    values = hours.rows(first, int(rows[-1]) + 1).values[:, : len(POLLUTANTS)].T
    changes = np.abs(values[:, 1:] - values[:, :-1])
    lately = changes.take((rows - rows[0])[:, None] + np.arange(_RESOLUTION_HOURS), axis=1)
    smallest = np.where(lately > 1e-6, lately, np.inf).min(axis=-1)
    coarse = ((lately <= 1e-6).sum(axis=-1) >= 5) & np.isfinite(smallest)
    return np.asarray(np.where(coarse, smallest, 1e-4).T)
