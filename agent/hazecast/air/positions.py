"""Where stations are, and how they lie from one another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hazecast.arrays import Floats

EARTH_RADIUS_KM = 6371.0
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


class Position(NamedTuple):
    """A place, in degrees north and east."""

    latitude: float
    longitude: float

    def rounded(self) -> "Position":
        """Return the position to about a kilometre: all that a forecast needs, and too coarse to find a house."""
        return Position(round(self.latitude, 2), round(self.longitude, 2))


def offsets_km(centre: Position, others: Sequence[Position] | Floats) -> Floats:
    """Return how far east and north of `centre` each of `others` lies, as [other, 2]. Good to some hundred km."""
    latitudes, longitudes = np.asarray(others, float).reshape(-1, 2).T
    across = (longitudes - centre.longitude + 180) % 360 - 180
    east = across * np.cos(np.radians(latitudes + centre.latitude) / 2)
    return np.asarray(EARTH_RADIUS_KM * np.radians(np.stack([east, latitudes - centre.latitude], axis=-1)))


def bearings(offsets: Floats) -> Floats:
    """Return the direction of each offset, in degrees clockwise from north."""
    return np.asarray(np.degrees(np.arctan2(offsets[..., 0], offsets[..., 1])) % 360)


def compass_point(bearing: float) -> str:
    """Return the nearest of eight directions, such as north-west."""
    return _COMPASS[round(bearing / 45) % len(_COMPASS)]
