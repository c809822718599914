"""Keeps forecasts within what is physically sensible, whichever model made them."""

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import COLUMN
from hazecast.arrays import Floats, Ints, nan_median
from hazecast.forecasting.distribution import LEVELS

LEAP = 8  # times the median of the day before, and more
_BEFORE_HOURS, _MIN_HOURS = 24, 3
_FLOOR_SHARES = np.interp(LEVELS, (0, 0.5, 0.9, 1), (0, 0.7, 1.2, 1.5))  # of that median, at each level


def bound_after_leaps(quantiles: Floats, hours: Hours, rows: Ints) -> Floats:
    """Return quantiles [..., origin, pollutant, lead, level] that, after a leap, fall back no further than it rose.

    A network answers in units that a leap has inflated, so a small error in the way back down would reach zero.
    """
    window = hours.windows(rows, _BEFORE_HOURS + 1).mT
    usual, highest = nan_median(window[..., :-1]), np.fmax.reduce(window[..., -_MIN_HOURS:], axis=-1)
    floors = np.where((highest > LEAP * usual) & (usual > 0), np.fmin(usual, window[..., -1]), 0)
    return np.asarray(np.maximum(quantiles, floors[..., None, None] * _FLOOR_SHARES))


def keep_pm25_within_pm10(quantiles: Floats) -> Floats:
    """Return quantiles [..., pollutant, lead, level] in which PM10 is at least PM2.5, which is part of it.

    PM10 is raised and PM2.5 never lowered, so that a PM10 sensor that reads low cannot hide smoke.
    """
    bounded, fine, coarse = quantiles.copy(), quantiles[..., COLUMN["pm25"], :, :], quantiles[..., COLUMN["pm10"], :, :]
    bounded[..., COLUMN["pm10"], :, :] = np.where(fine > coarse, fine, coarse)
    return bounded
