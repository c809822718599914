"""Stores messages' readings: decides whose they are, which hour they belong to, and when to look at that hour."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from hazecast.air.hours import HOUR, hour_start, rfc3339
from hazecast.air.readings import Reading
from hazecast.config.stations import Route, Station, StationRegistry
from hazecast.errors import InputError
from hazecast.inputs.devices import Decoded
from hazecast.inputs.replay import REPLAY
from hazecast.service.health import AgentHealth
from hazecast.service.ingest.routing import RoutedMessage
from hazecast.service.timing import EARLIEST, SKEW, first_due
from hazecast.storage.readings import MAX_READINGS_AN_HOUR, RoutedReading
from hazecast.storage.store import Store

COUNT_EVERY = 1000


class Recorder:
    """Writes readings to the store, and counts those that it rejects."""

    def __init__(self, store: Store, registry: StationRegistry, health: AgentHealth) -> None:
        self._store, self._registry, self._health = store, registry, health
        self._accepted: list[RoutedReading] = []
        self._rejections: list[tuple[str, str, str]] = []
        self._marked_live: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._full_hour: dict[str, int] = {}
        self._last_stamp = 0.0

    def record(self, messages: Iterable[RoutedMessage]) -> None:
        """Commit the readings that the messages hold."""
        self._accepted, self._rejections, self._marked_live = [], [], set()
        with self._store.transaction():
            for routed in messages:
                for route, decoded in routed.decoded():
                    self._record_decoded(routed, route, decoded)
            self._store.readings.insert(self._accepted)
        self._health.totals["readings"] += len(self._accepted)
        for rejection in self._rejections:
            self._health.reject(*rejection)

    def _record_decoded(self, routed: RoutedMessage, route: Route, decoded: Decoded | Exception) -> None:
        message, configured = routed.message, route.station
        if isinstance(decoded, Exception):
            if not isinstance(decoded, InputError):
                self._health.warn("decoder", "a decoder failed; please report this", error=decoded)
            self._rejections.append((configured.id, "unreadable", f"{message.topic}: {decoded}"))
            return
        self._rejections += [(configured.id, "field", f"{message.topic}: {text}") for text in decoded.problems]
        for reading in decoded.readings:
            if decoded.by_arrival and (message.retained or routed.queued):
                reading = replace(reading, time=None)
            if reading.time is None and message.retained:
                self._rejections.append((configured.id, "retained", f"{message.topic}: an old message with no time"))
            elif station := self._station_of(configured, reading):
                # Readings correct each other only within one source.
                source = f"{message.topic} {reading.device or ''}" if configured.config.sources else ""
                self._place(station, source, reading, routed)

    def _station_of(self, configured: Station, reading: Reading) -> Station | None:
        per_device = configured.config.per_device
        try:
            station = self._registry.station_for(configured, reading.device) if per_device else configured
        except InputError as error:
            self._rejections.append((configured.id, "device_limit", str(error)))
            return None
        if reading.device == REPLAY and not per_device:
            if self._store.stations.is_live(station.id):
                self._rejections.append((station.id, "replay", "the station holds live data"))
                return None
        elif station.id not in self._marked_live:
            self._marked_live.add(station.id)
            self._store.stations.mark_live(station.id, configured.id if per_device else None)
        return station

    def _place(self, station: Station, source: str, reading: Reading, routed: RoutedMessage) -> None:
        """Accept a reading into its hour, or quarantine it if its time is in doubt."""
        message, stamp, doubt = routed.message, reading.time, None
        now = message.arrived
        if stamp is None:
            if routed.queued:
                doubt = "backlog", "it has no time of its own, and waited at the broker"
            else:
                reading = replace(reading, time=self._arrival_stamp(station, reading.period, now))
                doubt = ("clock", "the gateway's clock is not set") if now < EARLIEST else None
        elif stamp < EARLIEST:
            reading = replace(reading, time=None)
            doubt = "clock", "its time is before 2000; set the sender's clock"
        elif stamp > now + SKEW:
            doubt = "clock", f"its time is ahead of the gateway's {rfc3339(now, station.zone)}; check both clocks"

        if doubt:
            self._store.quarantine.add(station.id, source, reading, now)
            self._rejections.append((station.id, doubt[0], f"{message.topic}: held back, since {doubt[1]}"))
        elif self._has_room(accepted := route_reading(station, source, reading, now, retained=message.retained)):
            self._accepted.append(accepted)
        else:
            self._rejections.append((station.id, "flood", f"over {MAX_READINGS_AN_HOUR} readings for one hour"))

    def _arrival_stamp(self, station: Station, period: float, now: float) -> float:
        """Return the start of a reading that has no time. A mean is of the period that has just ended."""
        if period >= HOUR:
            return hour_start(now + SKEW, station.zone) - HOUR
        # Coarse clocks give one time twice, which would make the second sample a correction of the first.
        self._last_stamp = self._last_stamp + 1e-6 if 0 <= self._last_stamp - now < 1 else now
        return self._last_stamp - period

    def _has_room(self, routed: RoutedReading) -> bool:
        station = routed.station
        self._counts[station] += 1
        time_to_count = self._counts[station] % COUNT_EVERY == 0
        if time_to_count and self._store.readings.count(station, routed.hour) >= MAX_READINGS_AN_HOUR:
            self._full_hour[station] = routed.hour
        return routed.reading.period >= HOUR or self._full_hour.get(station) != routed.hour


def route_reading(station: Station, source: str, reading: Reading, now: float, *, retained: bool) -> RoutedReading:
    """Return a timed reading with the hour that holds its middle, and the time at which that hour is due."""
    assert reading.time is not None
    hour = hour_start(reading.time + reading.period / 2, station.zone)
    due = first_due(hour, reading.time + reading.period, reading.period, now)
    return RoutedReading(station.id, hour, source, reading, due, retained)
