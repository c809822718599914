"""What a station measures, and the unit in which each quantity is held."""

from collections.abc import Collection
from itertools import compress

import numpy as np

from hazecast.arrays import Bools
from hazecast.errors import InputError

POLLUTANTS = ("pm25", "pm10", "so2", "no2", "co", "o3")
WEATHER = ("temperature", "humidity", "pressure", "wind_speed", "wind_direction", "rain")
QUANTITIES = POLLUTANTS + WEATHER
COLUMN = {quantity: column for column, quantity in enumerate(QUANTITIES)}

UNITS = {
    "pm25": "ug/m3",
    "pm10": "ug/m3",
    "so2": "ug/m3",
    "no2": "ug/m3",
    "co": "mg/m3",
    "o3": "ug/m3",
    "temperature": "C",
    "humidity": "%",
    "pressure": "hPa",
    "wind_speed": "m/s",
    "wind_direction": "degrees",
    "rain": "mm",
}

DISPLAY_NAMES = {"pm25": "PM2.5", "pm10": "PM10", "so2": "SO2", "no2": "NO2", "co": "CO", "o3": "O3"}


def parse_quantity(name: object, allowed: Collection[str] = QUANTITIES) -> str:
    """Return the one of `allowed` that a user means by a name such as PM2.5."""
    quantity = str(name).strip().lower().replace(".", "")
    if quantity not in allowed:
        raise InputError(f"{name!r} is not one of {', '.join(allowed)}")
    return quantity


def pollutant_mask(names: Collection[str]) -> Bools:
    """Return whether each of POLLUTANTS is among the names."""
    return np.array([pollutant in names for pollutant in POLLUTANTS])


def pollutant_names_in(mask: Bools) -> tuple[str, ...]:
    """Return the POLLUTANTS that a mask marks."""
    return tuple(compress(POLLUTANTS, mask.tolist()))
