"""What goes into the pipeline: a batch of stations with the same hours."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import pollutant_mask
from hazecast.arrays import Bools, Ints
from hazecast.forecasting.neighbours.selection import Neighbours
from hazecast.forecasting.score_cache import ScoreCache

EXPECTED_HOURS = 24


@dataclass(frozen=True)
class StationInfo:
    """What the pipeline needs to know of a station, beside its hours."""

    id: str = "station"
    pollutants: tuple[str, ...] = ()  # those that it measures, if that is configured
    scores: ScoreCache = field(default_factory=ScoreCache)
    neighbours: Neighbours | None = None


@dataclass(frozen=True, eq=False)
class StationBatch:
    """Stations and their hours as stored, which are [station, hour, quantity]."""

    stations: Sequence[StationInfo]
    hours: Hours

    @classmethod
    def of_one(cls, hours: Hours, station: StationInfo | None = None) -> "StationBatch":
        return cls([station or StationInfo()], hours.stations(None))

    def expected(self, rows: Ints) -> Bools:
        """Return the pollutants that each station is taken to measure at rising `rows`: [station, row, pollutant].

        They are those configured or, failing that, those that it sent in the day up to that hour.
        """
        seen = np.asarray(~np.isnan(self.hours.windows(rows, EXPECTED_HOURS)).all(axis=-2))
        for place, station in enumerate(self.stations):
            if station.pollutants:
                seen[place] = pollutant_mask(station.pollutants)
        return seen
