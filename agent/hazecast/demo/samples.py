"""The demo's simulated sensor: a sample each minute, and now and then a plume of smoke. All of it is made up."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hazecast.air.hours import DAY, HOUR, Hours, rfc3339
from hazecast.air.quantities import POLLUTANTS

SMOKE_BEGINS, SMOKE_SECONDS, SMOKE_EVERY = HOUR + 600, 80 * 60, 2 * DAY  # from the first hour that is played
SMOKE = {"pm25": 220, "pm10": 260, "co": 1.5}
CLEAN_PM25, CLEAN_HOURS = 7, 12
NOISE = 0.03


def clean_around(hours: Hours, row: int) -> Hours:
    """Return the hours with few particles around `row`, so that no alert holds when the first smoke comes."""
    nearness = np.clip(2 - np.abs(np.arange(len(hours)) - row) / CLEAN_HOURS, 0, 1)
    factors = (CLEAN_PM25 / hours["pm25"][row]) ** nearness
    cleaned = replace(hours, values=hours.values.copy())
    for particles in ("pm25", "pm10"):
        cleaned[particles][:] = (hours[particles] * factors).round(1)
    return cleaned


def smoke_begins(hours: Hours, hour: int) -> int | None:
    """Return when smoke arrives in one of the hours, if it does."""
    wait = (hours.start + SMOKE_BEGINS - hour) % SMOKE_EVERY
    return hour + wait if wait < HOUR else None


def samples(hours: Hours, after: int, until: int) -> Iterator[dict[str, object]]:
    """Yield a native reading for each whole minute in (after, until]."""
    for time in range(after + 60, until + 1, 60):
        random, means = np.random.default_rng(time), hours.at(min(hours.row(time), len(hours) - 1))
        smoky = (time - hours.start - SMOKE_BEGINS) % SMOKE_EVERY < SMOKE_SECONDS
        air = {
            name: round((means[name] + smoky * SMOKE.get(name, 0)) * random.lognormal(0, NOISE), 2)
            for name in POLLUTANTS
        }
        yield {"time": rfc3339(time, hours.zone), **means, **air}
