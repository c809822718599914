"""Simulated stations for the demo, tests and benchmarks. None of their values was ever measured."""

from dataclasses import replace
from datetime import UTC, tzinfo

import numpy as np

from hazecast.air.hours import DAY, HOUR, Hours, hour_start
from hazecast.air.quantities import QUANTITIES
from hazecast.arrays import Floats


def simulate(count: int, *, until: float = 1_767_225_600, zone: tzinfo = UTC, seed: int = 0) -> Hours:
    """Return `count` hours that end by `until`: rush hours, afternoon ozone, and smog that builds in still air."""
    random = np.random.default_rng(seed)
    start = hour_start(until, zone) - count * HOUR
    hours = Hours(start, np.full((count, len(QUANTITIES)), np.nan), zone)
    clock = hours.local_times % DAY / HOUR

    def drift(memory: int) -> Floats:
        kernel = np.exp(-np.arange(6 * memory) / memory)
        noise = random.normal(size=count + len(kernel) - 1)
        return np.asarray(np.convolve(noise, kernel / np.linalg.norm(kernel), "valid"))

    def peak(at: float, width: float) -> Floats:
        return np.asarray(np.exp(-((((clock - at + 12) % 24 - 12) / width) ** 2)))

    stillness, traffic, sun = drift(36), peak(8, 2.5) + peak(19, 3.5), peak(15, 4.5)
    pm25 = 32 * np.exp(0.75 * stillness + 0.3 * traffic - 0.25 * sun + 0.1 * drift(3))
    columns = {
        "pm25": pm25,
        "pm10": 1.25 * pm25 + 18 * np.exp(0.4 * drift(8) + 0.3 * traffic),
        "so2": 8 * np.exp(0.35 * stillness + 0.3 * drift(6)),
        "no2": 26 * np.exp(0.3 * stillness + 0.7 * traffic - 0.4 * sun + 0.15 * drift(4)),
        "co": 0.6 * np.exp(0.4 * stillness + 0.3 * traffic + 0.1 * drift(5)),
        "o3": (25 + 85 * sun) * np.exp(-0.15 * stillness - 0.3 * traffic + 0.2 * drift(12)),
        "temperature": 11 + 8 * sun + 3 * drift(48),
        "humidity": np.clip(66 - 25 * sun + 8 * stillness + 4 * drift(12), 10, 100),
        "pressure": 1013 + 4 * stillness + 3 * drift(60),
        "wind_speed": 2 * np.exp(-0.45 * stillness + 0.4 * sun + 0.2 * drift(3)),
        "wind_direction": (200 + 70 * drift(18)) % 360,
    }
    for quantity, values in columns.items():
        hours[quantity][:] = values.round(2 if quantity == "co" else 1)
    return hours


def simulate_network(
    count: int, offsets: Floats, *, plume_hour: float, until: float = 1_767_225_600, zone: tzinfo = UTC, seed: int = 0
) -> list[Hours]:
    """Return the hours of stations at `offsets` (km east and north), as smoke blows from the west into clean air.

    It is thickest at the origin of `offsets` in row `plume_hour`.
    """
    region, random = simulate(count, until=until, zone=zone, seed=seed), np.random.default_rng(seed)
    region["pm25"][:] *= 0.25
    region["pm10"][:] *= 0.4
    smoke = 180 * plume(
        offsets, np.arange(count, dtype=np.float64) - plume_hour, heading=90, speed=15, hours_long=5, km_wide=80
    )
    stations = [replace(region, values=region.values.copy()) for _ in offsets]
    for hours, own_smoke in zip(stations, smoke, strict=True):
        hours["pm25"][:] += own_smoke
        hours["pm10"][:] += 1.15 * own_smoke
        hours["wind_direction"][:] = (270 + random.normal(0, 15, count)).round()
        local = np.exp(random.normal(0, 0.1) + random.normal(0, 0.06, hours.pollutant_values.shape))
        hours.pollutant_values[:] = (hours.pollutant_values * local).round(2)
    return stations


def plume(offsets: Floats, hours: Floats, *, heading: float, speed: float, hours_long: float, km_wide: float) -> Floats:
    """Return a passing plume's strength, up to 1, as [place, hour]. It arrives quickly and clears slowly.

    Its middle passes the origin of `offsets` (km east and north) at hour 0, at `speed` km/h toward `heading` degrees.
    """
    east, north = np.sin(np.radians(heading)), np.cos(np.radians(heading))
    since = hours - (offsets @ [east, north] / speed)[:, None]
    aside = (offsets @ [north, -east] / km_wide)[:, None]
    return np.asarray(np.exp(-((since / np.where(since < 0, hours_long / 3, hours_long)) ** 2) - aside**2))
