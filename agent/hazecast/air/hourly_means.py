"""Averages samples and short means into hours, and finds how much of each hour they cover."""

from typing import NamedTuple

import numpy as np

from hazecast.air.hours import HOUR
from hazecast.arrays import Bools, Floats, Ints

MINUTES_NEEDED = 45
MAX_SAMPLE_MINUTES = 15
DECIMALS = 6  # more than any instrument gives, and few enough that the order of a sum cannot show

# A slow sensor is judged by its rhythm: the silence that it has kept RHYTHM_GAPS times in RHYTHM_HOURS.
RHYTHM_HOURS, RHYTHM_GAPS = 6, 3
MAX_RHYTHM_MINUTES = 125
MAX_SLOW_READINGS = 15  # in an hour
SLOW_MINUTES_NEEDED = 30  # one lost message of two or three must not cost the hour


class HourlyMeans(NamedTuple):
    """For each hour: the mean of whatever readings it has, and how well they cover it."""

    means: Floats
    minutes: Floats
    thin: Bools  # under MINUTES_NEEDED, but enough for a sensor that sends so seldom

    @property
    def complete(self) -> Bools:
        return (self.minutes >= MINUTES_NEEDED) | self.thin


def hourly_means(
    quantity: str, seconds: Floats, periods: Floats, values: Floats, count: int, earlier: Ints | None = None
) -> HourlyMeans:
    """Return the means of `count` hours.

    `seconds` counts from the start of the first hour to the start of each reading, and a reading belongs
    to the hour that holds its middle. It covers its period. A bare sample (period 0) covers the usual gap
    between its hour's samples, up to 15 minutes. Every minute has the same weight, however many samples
    it holds; in a thin hour, a reading weighs the minutes until the next. `earlier` are the minutes, rising and
    negative, in which the sensor was heard before the first hour.
    """
    hour = ((seconds + periods / 2) // HOUR).astype(np.int64)
    keep = np.isfinite(values) & (hour >= 0) & (hour < count)
    hour, seconds, periods, values = hour[keep], seconds[keep], periods[keep], values[keep]
    result = HourlyMeans(np.full(count, np.nan), np.zeros(count), np.zeros(count, bool))
    if not len(hour):
        return result

    start = np.maximum(seconds // 60, hour * 60).astype(np.int64)
    minutes, minute_of, crowd = np.unique(start, return_inverse=True, return_counts=True)
    length = np.ceil(periods / 60).astype(np.int64)
    if (bare := periods == 0).any():
        length[bare] = _usual_gaps(minutes, count)[hour[bare]]
    reach = np.zeros(len(minutes), np.int64)
    np.maximum.at(reach, minute_of, np.minimum(start + length, (hour + 1) * 60))
    covered_before = np.maximum(minutes, np.append(0, np.maximum.accumulate(reach)[:-1]))
    result.minutes[:] = np.bincount(minutes // 60, np.maximum(reach - covered_before, 0), count)

    if len(short := np.flatnonzero((result.minutes > 0) & ~result.complete)):
        heard, held = minutes if earlier is None else np.append(earlier, minutes), np.zeros(len(minutes), np.int64)
        longest = np.zeros(count)
        np.maximum.at(longest, hour, periods / 60)
        for one in short.tolist():
            if (own := _held_minutes(heard, one, longest[one])) is not None:
                result.thin[one], held[slice(*minutes.searchsorted([60 * one, 60 * one + 60]))] = True, own
        length = np.where(result.thin[hour], held[minute_of], length)
    result.means[:] = weighted_means(quantity, hour, length / crowd[minute_of], periods, values, count)
    return result


@np.errstate(invalid="ignore")
def weighted_means(quantity: str, group: Ints, weights: Floats, periods: Floats, values: Floats, count: int) -> Floats:
    """Return the mean of each of `count` groups. Directions are averaged as vectors, and rain becomes mm an hour."""

    def average(samples: Floats) -> Floats:
        return np.asarray(np.bincount(group, weights * samples, count) / np.bincount(group, weights, count))

    if quantity == "wind_direction":
        angles = np.radians(values)
        bearings: Floats = np.degrees(np.arctan2(average(np.sin(angles)), average(np.cos(angles))))
        return (bearings.round(DECIMALS) % 360).round(DECIMALS)
    if quantity == "rain":
        values = values * HOUR / np.where(periods > 0, periods, HOUR)
    return average(values).round(DECIMALS)


def _usual_gaps(minutes: Ints, count: int) -> Ints:
    """Return for each hour the upper quartile of the gaps between minutes that hold a reading; 1 if none."""
    same_hour = minutes[1:] // 60 == minutes[:-1] // 60
    hours, gaps = minutes[1:][same_hour] // 60, np.diff(minutes)[same_hour]
    ranked = gaps[np.lexsort((gaps, hours))]
    found, first, size = np.unique(hours, return_index=True, return_counts=True)
    usual = np.ones(count, np.int64)
    usual[found] = np.minimum(ranked[first + 3 * size // 4], MAX_SAMPLE_MINUTES)
    return usual


def _held_minutes(heard: Ints, hour: int, period: float) -> Ints | None:
    """Return the minutes that each of an hour's readings stands for at the sensor's rhythm; None if too few."""
    first, start, stop = heard.searchsorted(60 * np.array([hour - RHYTHM_HOURS, hour, hour + 1]))
    own, gaps = heard[start:stop], np.sort(np.diff(heard[first:stop]))
    gaps = gaps[gaps <= MAX_RHYTHM_MINUTES]
    if not len(gaps) or len(own) > MAX_SLOW_READINGS:
        return None
    rhythm = gaps[-RHYTHM_GAPS:][0]
    # The last reading also stands for the minutes before the first, so that evenly spaced ones weigh the same.
    held: Ints = np.minimum(np.diff(own, append=own[0] + 60), rhythm)
    needed = SLOW_MINUTES_NEEDED if rhythm > MAX_SAMPLE_MINUTES else MINUTES_NEEDED
    unbroken = period > 0 and np.median(gaps) <= period + 1  # means that follow on each other have only lost some
    return held if held.sum() >= needed and rhythm > 1 and not unbroken else None
