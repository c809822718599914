"""Knows which stations can serve as neighbours, the agent's own and others', and gives each station its own."""

from collections import OrderedDict
from collections.abc import Mapping

import numpy as np

from hazecast.air import quality
from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.air.positions import Position, offsets_km
from hazecast.arrays import Floats
from hazecast.config.stations import Station
from hazecast.forecasting.neighbours.selection import MAX_KM, SILENT_DAYS, Candidates, Neighbours
from hazecast.inputs.neighbour_reports import NeighbourReport
from hazecast.service.neighbours.revisions import Revisions
from hazecast.service.timing import SKEW
from hazecast.storage.neighbours import KEPT_DAYS
from hazecast.storage.store import Store

MAX_OTHERS = 5000  # stations of other agents, within reach, whose positions are kept
CACHED_STATIONS = 1200  # at 40 kB each


class NeighbourDirectory:
    """What it answers depends only on what is stored and on the clock's hour, not on the order of arrival."""

    def __init__(self, store: Store, stations: Mapping[str, Station]) -> None:
        self._store, self._stations, self.revisions = store, stations, Revisions()
        self._own = {name: place for name, station in stations.items() if (place := station.config.position)}
        self._users = [name for name in self._own if stations[name].config.uses_neighbours]
        self._user_positions = np.array([self._own[name] for name in self._users])
        self._positions: dict[str, Position] = {}
        self._last_hours: dict[str, int] = {}
        self._clock_hour: float | None = None  # at which the above were loaded
        self._candidates: Candidates | None = None
        self._chosen: dict[str, dict[str, Floats]] = {}
        self._served: dict[str, set[str]] = {}  # for each neighbour, the stations that have chosen it
        self._hours: OrderedDict[str, Hours] = OrderedDict()

    def neighbours_of(self, station: Station, hours: Hours, now: float) -> Neighbours | None:
        """Return a station's neighbours for a forecast from its `hours`, which no pending revision can improve on."""
        if not station.config.uses_neighbours:
            return None
        self._load(now)
        offsets = self._choose(station.id)
        awaited = {name for name in offsets if hours.last - 2 * HOUR < self._last_hours[name] <= hours.last - HOUR}
        self.revisions.on_forecast(station.id, hours.last, awaited)
        recent = hours.rows(max(len(hours) - KEPT_DAYS * 24, 0), len(hours))
        return Neighbours.of(recent, offsets, lambda name: self._valid_hours(name, now)) if offsets else None

    def on_own_hour(self, station: str, hour: int, now: float) -> None:
        """Note that one of the agent's own stations has a new or revised hour."""
        if self._users and station in self._own:
            self._load(now)
            self._place(station, self._own[station], hour, now)
            self._on_news(station, hour, now)

    def on_report(self, name: str, report: NeighbourReport | None, now: float) -> None:
        """Store what another agent's station reports, if it matters. With no report, it no longer serves."""
        self._load(now)
        if report is None or not self._within_reach(report.position):
            if name in self._positions:
                self._store.neighbours.forget(name)
                self.reload(now)
        elif now - SILENT_DAYS * DAY <= report.hour <= now + SKEW - HOUR:
            if name not in self._positions and len(self._positions) >= len(self._own) + MAX_OTHERS:
                return
            same_day = self._last_hours.get(name, 0) // DAY == report.hour // DAY
            moved = self._place(name, report.position, report.hour, now)
            chosen = any(name in self._choose(user) for user in self._users)
            if chosen or moved or not same_day:  # the others' positions are written once a day, to spare the card
                self._store.neighbours.put(name, report.position, report.hour)
            if chosen and self._store.neighbours.put_hour(name, report.hour, report.pollutants, report.issued):
                self._on_news(name, report.hour, now)

    def reload(self, now: float) -> None:
        """Drop all that is held in memory, after a change to the store that the directory did not see."""
        self._clock_hour = None
        self._hours.clear()
        self.revisions.request_all(self._users, now)

    def _load(self, now: float) -> None:
        """Read who is where, and who has reported in the last SILENT_DAYS."""
        if self._clock_hour == now // HOUR:
            return
        self._clock_hour, store = now // HOUR, self._store
        known = {name: one for name, one in store.neighbours.all().items() if name not in self._stations}
        known |= {name: (place, store.hours.last_hour(name, now) or 0) for name, place in self._own.items()}
        since = self._clock_hour * HOUR - SILENT_DAYS * DAY
        self._last_hours = {name: last for name, (_, last) in known.items() if last >= since}
        if (positions := {name: known[name][0] for name in self._last_hours}) != self._positions:
            self._positions = positions
            self._choose_again(now)
        if self._clock_hour % 24 == 0 and (newest := max(known[name][1] for name in self._own)):
            store.neighbours.apply_retention(newest)

    def _place(self, name: str, position: Position, hour: int, now: float) -> bool:
        """Note where a station is and that it has an hour. Return whether it is new, or has moved."""
        if hour < now - SILENT_DAYS * DAY:
            return False
        self._last_hours[name] = max(self._last_hours.get(name, hour), hour)
        if moved := self._positions.get(name) != position:
            self._positions[name] = position
            self._choose_again(now)
        return moved

    def _choose_again(self, now: float) -> None:
        self.revisions.request_all(self._chosen, now)
        self._candidates, self._chosen, self._served = None, {}, {}

    def _choose(self, station: str) -> dict[str, Floats]:
        if station not in self._chosen:
            if (listed := self._stations[station].config.neighbours) is None:
                candidates = self._candidates = self._candidates or Candidates.of(self._positions)
            else:
                candidates = Candidates.of({name: self._positions[name] for name in listed if name in self._positions})
            self._chosen[station] = candidates.nearest(station, self._own[station])
            for name in self._chosen[station]:
                self._served.setdefault(name, set()).add(station)
        return self._chosen[station]

    def _within_reach(self, position: Position) -> bool:
        return bool((np.hypot(*offsets_km(position, self._user_positions).T) <= MAX_KM + 2).any())

    def _on_news(self, name: str, hour: int, now: float) -> None:
        if (held := self._hours.get(name)) and (name not in self._own or hour <= held.last):
            del self._hours[name]  # a later hour of its own is only added, when it is needed
        for station in self._served.get(name, ()):
            self.revisions.on_neighbour_hour(station, name, hour, now)

    def _valid_hours(self, name: str, now: float) -> Hours:
        hours = self._hours.pop(name, None)
        if name in self._own:
            hours = self._own_hours(name, hours)
        elif hours is None:
            hours = self._store.neighbours.hours(name, now)
        self._hours[name] = hours
        if len(self._hours) > CACHED_STATIONS:
            self._hours.popitem(last=False)
        return hours

    def _own_hours(self, name: str, held: Hours | None) -> Hours:
        """Return the valid pollutants of one of the agent's stations, reading only the hours after those `held`."""
        last, kept = self._last_hours[name], KEPT_DAYS * 24
        count = min((last - held.last) // HOUR, kept) if held and held.last <= last else kept
        if held and not count:
            return held
        raw = self._store.hours.span(name, last, count + quality.LOOKBACK, self._stations[name].zone)
        new = quality.check(raw).hours.pollutant_values[-count:].astype(np.float32)
        values = np.concatenate([held.values[count:], new]) if held and count < kept else new
        return Hours(last - (kept - 1) * HOUR, np.asarray(values), raw.zone)
