"""Averages samples and short means into hours, under the 75% rule."""

import numpy as np

from hazecast.air.hours import HOUR
from hazecast.arrays import Floats, Ints

MINUTES_NEEDED = 45
MAX_SAMPLE_MINUTES = 15
DECIMALS = 6  # more than any instrument gives, and few enough that the order of a sum cannot show


def hourly_means(quantity: str, seconds: Floats, periods: Floats, values: Floats, count: int) -> Floats:
    """Return the mean of each of `count` hours; NaN where the readings cover under 45 of its minutes.

    `seconds` counts from the start of the first hour to the start of each reading, and a reading belongs
    to the hour that holds its middle. It covers its period. A bare sample (period 0) covers the usual gap
    between its hour's samples, up to 15 minutes. Every minute has the same weight, however many samples
    it holds. Directions are averaged as vectors, and amounts of rain over periods are added up.
    """
    hour = ((seconds + periods / 2) // HOUR).astype(np.int64)
    keep = np.isfinite(values) & (hour >= 0) & (hour < count)
    hour, seconds, periods, values = hour[keep], seconds[keep], periods[keep], values[keep]
    means = np.full(count, np.nan)
    if not len(hour):
        return means

    start = np.maximum(seconds // 60, hour * 60).astype(np.int64)
    minutes, minute_of, crowd = np.unique(start, return_inverse=True, return_counts=True)
    length = np.ceil(periods / 60).astype(np.int64)
    if (bare := periods == 0).any():
        length[bare] = _usual_gaps(minutes, count)[hour[bare]]
    reach = np.zeros(len(minutes), np.int64)
    np.maximum.at(reach, minute_of, np.minimum(start + length, (hour + 1) * 60))
    covered_before = np.maximum(minutes, np.append(0, np.maximum.accumulate(reach)[:-1]))
    whole = np.bincount(minutes // 60, np.maximum(reach - covered_before, 0), count) >= MINUTES_NEEDED

    weights = length / crowd[minute_of]

    def average(samples: Floats) -> Floats:
        totals = np.bincount(hour, weights * samples, count)
        return np.asarray(totals[whole] / np.bincount(hour, weights, count)[whole])

    if quantity == "wind_direction":
        angles = np.radians(values)
        bearings = np.degrees(np.arctan2(average(np.sin(angles)), average(np.cos(angles))))
        means[whole] = bearings.round(DECIMALS) % 360
    elif quantity == "rain":
        means[whole] = average(values * HOUR / np.where(periods > 0, periods, HOUR))
    else:
        means[whole] = average(values)
    return means.round(DECIMALS)


def _usual_gaps(minutes: Ints, count: int) -> Ints:
    """Return for each hour the upper quartile of the gaps between minutes that hold a reading; 1 if none."""
    same_hour = minutes[1:] // 60 == minutes[:-1] // 60
    hours, gaps = minutes[1:][same_hour] // 60, np.diff(minutes)[same_hour]
    ranked = gaps[np.lexsort((gaps, hours))]
    found, first, size = np.unique(hours, return_index=True, return_counts=True)
    usual = np.ones(count, np.int64)
    usual[found] = np.minimum(ranked[first + 3 * size // 4], MAX_SAMPLE_MINUTES)
    return usual
