"""Decides when a station's forecast is revised for its neighbours' news.

The first forecast of an hour waits for nobody. It is revised at once when the last awaited neighbour reports, and
otherwise after pauses that grow, so that twenty neighbours that report one by one do not make twenty messages.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf

from hazecast.air.hours import HOUR

PAUSES = (5, 20, 60, 180, 600)  # seconds before the first revision in an hour, the second, and so on
SETTLE_SECONDS = 0.5


@dataclass
class _Forecast:
    origin: int
    awaited: set[str] = field(default_factory=set)
    revisions: int = 0


class Revisions:
    """The stations whose forecasts are out of date, each with the time at which to revise it."""

    def __init__(self) -> None:
        self._forecasts: dict[str, _Forecast] = {}
        self._due: dict[str, float] = {}

    def on_forecast(self, station: str, origin: int, awaited: set[str]) -> None:
        """Note a forecast that has all the news so far. `awaited` reported the hour before, but not yet this one."""
        last, revised = self._forecasts.get(station), self._due.pop(station, None) is not None
        count = last.revisions + revised if last and last.origin == origin else 0
        self._forecasts[station] = _Forecast(origin, awaited, count)

    def on_neighbour_hour(self, station: str, neighbour: str, hour: int, now: float) -> None:
        """Ask for a revision, unless the hour is later than the station's own last."""
        if (forecast := self._forecasts.get(station)) and hour <= forecast.origin:
            completes = hour > forecast.origin - HOUR and forecast.awaited == {neighbour}
            if hour > forecast.origin - HOUR:
                forecast.awaited.discard(neighbour)
            self._request(station, now, SETTLE_SECONDS if completes else None)

    def request_all(self, stations: Iterable[str], now: float) -> None:
        for station in stations:
            if station in self._forecasts:
                self._request(station, now, None)

    def wait(self, now: float) -> float:
        """Return the seconds until a revision is due."""
        return min((self._wait(due, now) for due in self._due.values()), default=inf)

    def due(self, now: float) -> list[str]:
        return [station for station, due in self._due.items() if not self._wait(due, now)]

    def cancel(self, station: str) -> None:
        self._due.pop(station, None)

    def _request(self, station: str, now: float, pause: float | None) -> None:
        pause = pause or PAUSES[min(self._forecasts[station].revisions, len(PAUSES) - 1)]
        self._due[station] = min(self._due.get(station, inf), now + pause)

    @staticmethod
    def _wait(due: float, now: float) -> float:
        return due - now if 0 < due - now <= PAUSES[-1] else 0.0  # further off, the clock has been set back
