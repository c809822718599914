"""Chooses a station's neighbours, and holds their hours."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.positions import Position, bearings, offsets_km
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Bools, Floats, Ints

MAX_NEIGHBOURS = 20
MAX_KM = 300
SILENT_DAYS = 7  # a station that has had no value for so long gives up its place

_NEAREST = 4
_RING_STARTS_KM = (8, 35, 100)
_SECTOR_DEGREES = 60


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The neighbours of one station, nearest first."""

    ids: tuple[str, ...]
    offsets: Floats  # [neighbour, 2]: km east and north of the station
    hours: Hours  # a batch of the pollutants' columns alone, after quality control
    late: Bools | None = None  # to train and score without a neighbour's newest hour

    @classmethod
    def of(cls, station: Hours, offsets: Mapping[str, Floats], hours: Callable[[str], Hours]) -> "Neighbours":
        """Return neighbours on the station's rows. Where clocks differ by half an hour, the earlier hour serves."""
        values = np.empty((len(offsets), len(station), len(POLLUTANTS)), np.float32)
        for place, other in enumerate(map(hours, offsets)):
            first = other.row(station.start)
            values[place] = other.rows(first, first + len(station)).pollutant_values
        return cls(
            tuple(offsets), np.array(list(offsets.values())), Hours(station.start, np.asarray(values), station.zone)
        )

    def beside(self, hours: Hours) -> Floats:
        """Return the values in the station's `hours`, as [neighbour, hour, pollutant]."""
        first = self.hours.row(hours.start)
        return self.hours.rows(first, first + len(hours)).values


@dataclass(frozen=True, eq=False)
class Candidates:
    """Stations that can serve as neighbours. Positions are rounded as they are published, so all agents agree."""

    ids: list[str]
    positions: Floats  # [station, latitude or longitude]

    @classmethod
    def of(cls, positions: Mapping[str, Position]) -> "Candidates":
        ids = sorted(positions)
        return cls(ids, np.array([positions[name].rounded() for name in ids]).reshape(-1, 2))

    def nearest(self, station: str, position: Position) -> dict[str, Floats]:
        """Return the best neighbours of a station, each with its offset."""
        offsets = offsets_km(position.rounded(), self.positions)
        if (place := bisect_left(self.ids, station)) < len(self.ids) and self.ids[place] == station:
            offsets[place] = np.inf
        return {self.ids[place]: offsets[place].copy() for place in choose_neighbours(offsets)}


def choose_neighbours(offsets: Floats) -> Ints:
    """Return the places of the best neighbours among stations at `offsets`, nearest first.

    They are the few nearest, then the nearest in each sector of each ring, so that a plume is seen from whichever
    side it comes, and then the next nearest.
    """
    distances = np.hypot(*offsets.T)
    near = np.flatnonzero(distances <= MAX_KM)
    near = near[np.argsort(distances[near], kind="stable")]
    rings = np.searchsorted(_RING_STARTS_KM, distances[near])
    _, firsts = np.unique(rings * 360 + bearings(offsets[near]) // _SECTOR_DEGREES, return_index=True)
    preferred = np.arange(len(near)) < _NEAREST
    preferred[firsts[rings[firsts] > 0]] = True
    return np.asarray(near[np.sort(np.argsort(~preferred, kind="stable")[:MAX_NEIGHBOURS])])
