"""Made-up hours and forecasts for tests of grades and messages."""

from datetime import UTC

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS, QUANTITIES
from hazecast.forecast.distribution import LEADS, LEVELS, Forecasts

NEW_YEAR = 1_767_225_600  # 2026-01-01T00:00Z


def made_up_hours(start=NEW_YEAR, zone=UTC, **columns):
    """Columns are lists, oldest first, with None for a gap. Shorter ones end with the longest."""
    count = max(len(values) for values in columns.values())
    hours = Hours(start, np.full((count, len(QUANTITIES)), np.nan), zone)
    for quantity, values in columns.items():
        hours[quantity][count - len(values) :] = np.array(values, float)
    return hours


def made_up_forecasts(hours, spread=0.5, **medians):
    """From the last hour. Each pollutant keeps one median at every lead."""
    centres = np.array([medians.get(pollutant, np.nan) for pollutant in POLLUTANTS], float)
    fan = np.ones((LEADS + 1, 1)) * np.exp(np.linspace(-spread, spread, len(LEVELS)))
    shape = (1, len(POLLUTANTS))
    quantiles = (centres[:, None, None] * fan)[None]
    return Forecasts(np.array([hours.last]), quantiles, np.full(shape, hours.last), np.zeros(shape, int), "made-up")


def patterned_hours(count, zone=UTC):
    """Every quantity, with gaps. No random generator has a hand in it, so it is the same under any NumPy."""
    times = np.arange(count)
    columns = {
        quantity: np.where(times % (17 + n) == 3, np.nan, 40 + 15 * np.sin(times / (3 + n)) + times**2 % (7 + n))
        for n, quantity in enumerate(QUANTITIES)
    }
    return made_up_hours(zone=zone, **columns)
