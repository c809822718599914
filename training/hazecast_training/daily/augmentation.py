"""Made-up variants of a real station, so that the network meets other climates and worse instruments."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Floats, Ints

SEGMENT_HOURS = 120 * 24  # hours


def add_sensor_faults(hours: Hours, random: Generator) -> Iterator[Hours]:
    """Yield the station cut into stretches. Each is like a new station, with faults of its own and no history."""
    for first in range(-random.integers(SEGMENT_HOURS), len(hours), SEGMENT_HOURS):
        stretch = hours.rows(max(first, 0), min(first + SEGMENT_HOURS, len(hours)))
        values, clock = stretch.values.copy(), stretch.local_times % DAY // HOUR
        values[:, : len(POLLUTANTS)] = _distorted(values[:, : len(POLLUTANTS)], clock, random)
        _lose_readings(values, random)
        yield replace(stretch, values=values)


def _distorted(values: Floats, clock: Ints, random: Generator) -> Floats:
    """Return values with damped swings, a wandering level, another daily cycle, noise or spikes."""
    count, width = values.shape

    def strength(most: float) -> Floats:
        return np.asarray(random.uniform(0, most, width) * (random.random(width) < 0.5))

    logs = np.log(np.maximum(values, 0.01))
    centre = np.nansum(logs, axis=0) / np.maximum(np.isfinite(logs).sum(axis=0), 1)
    logs = centre + (logs - centre) * random.uniform(0.4, 1.1)
    logs += np.cumsum(random.normal(size=(count, 1)), axis=0) * random.uniform(0, 0.02)
    logs += np.cumsum(random.normal(size=(count, width)), axis=0) * strength(0.025)
    logs += np.cos(2 * np.pi * (clock[:, None] / 24 + random.random(width))) * strength(0.5)
    logs += random.normal(size=(count, width)) * strength(0.35)
    logs += (random.random((count, width)) < strength(0.02)) * random.normal(0.5, 1, (count, width))
    return np.asarray(np.exp(logs))


def _lose_readings(values: Floats, random: Generator) -> None:
    """Blank some sensors, and add outages of an hour to some days."""
    values[:, random.random(values.shape[1]) < 0.2] = np.nan
    if random.random() < 0.3:
        values[:, len(POLLUTANTS) :] = np.nan
    for first in random.integers(len(values), size=6):
        values[first : first + int(2 ** random.uniform(0, 6))] = np.nan
