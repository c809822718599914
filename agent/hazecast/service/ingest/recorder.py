"""Stores messages' readings: decides whose they are, which hour they belong to, and when to look at that hour."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from hazecast.air.hours import DAY, HOUR, hour_start, rfc3339
from hazecast.air.readings import COUNTING, STATUSES, Reading
from hazecast.config.stations import Route, Station, StationRegistry
from hazecast.errors import InputError
from hazecast.inputs.devices import Decoded
from hazecast.inputs.devices.decoder import CLOCKS_SET_SINCE
from hazecast.inputs.replay import REPLAY
from hazecast.service.health import AgentHealth
from hazecast.service.ingest.device_clocks import DeviceClock
from hazecast.service.ingest.routing import RoutedMessage
from hazecast.service.timing import EARLIEST, SKEW, first_due
from hazecast.storage.readings import MAX_READINGS_AN_HOUR, RoutedReading
from hazecast.storage.store import Store

COUNT_EVERY = 1000
MAX_CLOCKS = 20_000  # followed at once; one that is let go keeps its stored offset
RESET_YEARS = (2000, 2010)  # beside 1970, where clocks start again when they lose power

Doubt = tuple[str, str]  # a reason for rejection, and its explanation


@dataclass(slots=True)
class _Arrival:
    """A reading as its sender stamped it, and what became of it."""

    station: Station
    source: str
    reading: Reading
    topic: str
    time: float
    native: bool
    retained: bool
    queued: bool
    alone: bool  # it was pushed with a stamp of its own, in a message that holds no other
    accepted: RoutedReading | None = None
    displaced: Reading | None = None  # the stored reading that it corrected
    held_as: int | None = None  # its number in quarantine

    @property
    def fresh(self) -> bool:
        """Whether it looks like a sample that was sent as soon as it was taken."""
        waited = self.retained or self.queued or self.reading.device == REPLAY
        return self.alone and self.reading.period < HOUR and not waited


class Recorder:
    """Writes readings to the store, and counts those that it rejects."""

    def __init__(self, store: Store, registry: StationRegistry, health: AgentHealth) -> None:
        self._store, self._registry, self._health = store, registry, health
        registry.restore_device_names(store.devices.stations())
        self._accepted: list[RoutedReading] = []
        self._saved = 0  # of the accepted
        self._rejections: list[tuple[str, str, str]] = []
        self._marked_live: set[str] = set()
        self._clocks: dict[tuple[str, str], DeviceClock[_Arrival]] = {}
        self._counts: Counter[str] = Counter()
        self._full_hour: dict[str, int] = {}
        self._last_stamp = 0.0

    def record(self, messages: Iterable[RoutedMessage]) -> list[RoutedReading]:
        """Commit the readings that the messages hold, and return those that were accepted."""
        self._accepted, self._saved, self._rejections, self._marked_live = [], 0, [], set()
        with self._store.transaction():
            for routed in messages:
                for arrival in self._arrivals(routed):
                    self._record(arrival)
            self._save()
        self._health.totals["readings"] += len(self._accepted)
        for rejection in self._rejections:
            self._health.reject(*rejection)
        return self._accepted

    def _arrivals(self, routed: RoutedMessage) -> Iterator[_Arrival]:
        """Yield a message's readings, each with its station and source, and count what is unusable."""
        message = routed.message
        for route, decoded in routed.decoded():
            name, topic = route.station.id, message.topic
            if not isinstance(decoded, Decoded):
                if not isinstance(decoded, InputError):
                    self._health.warn("decoder", "a decoder failed; please report this", error=decoded)
                self._rejections.append((name, "unreadable", f"{topic}: {decoded}"))
                continue
            self._rejections += [(name, "field", f"{topic}: {text}") for text in decoded.problems]
            alone, native = len({r.time for r in decoded.readings}) == 1, route.source.format == "native"
            for reading in decoded.readings:
                if decoded.by_arrival and (message.retained or routed.queued):
                    reading = replace(reading, time=None)
                if reading.time is None and message.retained:
                    self._rejections.append((name, "retained", f"{topic}: an old message with no time"))
                elif station := self._station_of(route.station, reading):
                    source, waited = source_key(route, topic, reading), (message.retained, routed.queued)
                    own_time = alone and not decoded.by_arrival and not route.source.url  # a feed is steadily late
                    yield _Arrival(station, source, reading, topic, message.arrived, native, *waited, own_time)

    def _station_of(self, configured: Station, reading: Reading) -> Station | None:
        if configured.config.per_device:
            try:
                return self._registry.station_for(configured, reading.device)
            except InputError as error:
                self._rejections.append((configured.id, "device_limit", str(error)))
                return None
        if reading.device == REPLAY and self._store.stations.is_live(configured.id):
            self._rejections.append((configured.id, "replay", "the station holds live data"))
            return None
        return configured

    def _record(self, arrival: _Arrival) -> None:
        station, reading, clock = arrival.station, arrival.reading, self._clock(arrival)
        self._mark_live(station, reading.device)
        for quantity, status in reading.status.items():
            if status not in STATUSES and status not in COUNTING and not arrival.retained:
                detail = f"{arrival.topic}: {quantity} of {reading.values.get(quantity, 0):g} is left out ({status})"
                self._rejections.append((station.id, "value", detail))

        observed = arrival.fresh and reading.time is not None
        if observed and (misplaced := clock.observe(reading, arrival.time)) is not None:
            self._store.devices.set_clock_offset(station.id, arrival.source, clock.offset)
            self._save()
            for earlier in reversed(misplaced):
                self._take_back(earlier)
            for earlier in misplaced:
                self._book(earlier)
        self._book(arrival)
        if observed and clock.trial:
            arrival.displaced = self._store.readings.find(arrival.accepted) if arrival.accepted else None
            clock.remember(arrival)

    def _mark_live(self, station: Station, device: str | None) -> None:
        template = station.config.id if station.config.per_device else None
        if station.id not in self._marked_live and (template or device != REPLAY):
            self._marked_live.add(station.id)
            self._store.stations.mark_live(station.id, template)
            if template and device:
                self._store.devices.assign(template, device, station.id)

    def _clock(self, arrival: _Arrival) -> DeviceClock[_Arrival]:
        station, source = key = arrival.station.id, arrival.source
        if key not in self._clocks:
            if len(self._clocks) >= MAX_CLOCKS:
                del self._clocks[next(iter(self._clocks))]
            self._clocks[key] = DeviceClock(self._store.devices.clock_offsets(station).get(source, 0))
        return self._clocks[key]

    def _book(self, arrival: _Arrival) -> None:
        """Accept a reading into its hour, or quarantine it if its time is in doubt."""
        station, (reading, doubt) = arrival.station, self._timed(arrival)
        if doubt:
            arrival.held_as = self._store.quarantine.add(station.id, arrival.source, reading, arrival.time)
            self._rejections.append((station.id, doubt[0], f"{arrival.topic}: held back, since {doubt[1]}"))
            return
        accepted = route_reading(station, arrival.source, reading, arrival.time, retained=arrival.retained)
        if arrival.retained and not self._leave_sealed_values(accepted):
            return
        if self._has_room(accepted):
            self._accepted.append(accepted)
            arrival.accepted = accepted
        else:
            self._rejections.append((station.id, "flood", f"over {MAX_READINGS_AN_HOUR} readings for one hour"))

    def _take_back(self, arrival: _Arrival) -> None:
        if arrival.accepted:
            self._store.readings.take_back(arrival.accepted, arrival.displaced)
        if arrival.held_as:
            self._store.quarantine.remove(arrival.held_as)

    def _save(self) -> None:
        self._store.readings.insert(self._accepted[self._saved :])
        self._saved = len(self._accepted)

    def _timed(self, arrival: _Arrival) -> tuple[Reading, Doubt | None]:
        """Return a reading with its time on our clock, and any doubt of that time."""
        station, reading, now = arrival.station, arrival.reading, arrival.time
        if reading.time is not None:
            offset = self._clock(arrival).offset
            stamp = reading.time - offset * (reading.period < HOUR or offset % HOUR == 0)
            if unset := _is_unset(stamp, arrival):
                trouble = "its clock is not set; give it a time server"
            elif stamp > now + SKEW:
                trouble = f"its time is ahead of the gateway's {rfc3339(now, station.zone)}; check both clocks"
            else:
                return reading if stamp == reading.time else replace(reading, time=stamp), None
            if arrival.native or not arrival.fresh:
                return replace(reading, time=None if unset else stamp), ("clock", trouble)
            self._rejections.append((station.id, "field", f"{arrival.topic}: stamped on arrival, since {trouble}"))
        elif arrival.queued:
            return reading, ("backlog", "it has no time of its own, and waited at the broker")
        reading = replace(reading, time=self._arrival_stamp(station, reading.period, now))
        return reading, ("clock", "the gateway's clock is not set") if now < EARLIEST else None

    def _leave_sealed_values(self, retained: RoutedReading) -> bool:
        """Cut a retained copy down to what a sealed hour lacks, and return whether anything is left.

        The broker sends it again at every start, and it must not undo an import.
        """
        closed, sealed = self._store.hours.get(retained.station, retained.hour)
        if closed and sealed:
            reading, settled = retained.reading, closed.settled
            values = {quantity: value for quantity, value in reading.values.items() if quantity not in settled}
            status = {quantity: word for quantity, word in reading.status.items() if quantity not in settled}
            retained.reading = replace(reading, values=values, status=status)
        return bool(retained.reading.values or retained.reading.status)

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


def source_key(route: Route, topic: str, reading: Reading) -> str:
    """Return the name of the source that a reading is from. Readings correct each other only within one."""
    if not route.station.config.sources:
        return reading.device or ""
    return f"{topic} {reading.device or ''}" + (f" ({route.number + 1})" if route.number else "")


def _is_unset(stamp: float, arrival: _Arrival) -> bool:
    """Return whether a stamp is from a clock that was never set. Native readings may be history of long ago."""
    if stamp < EARLIEST or not arrival.native:
        return stamp < CLOCKS_SET_SINCE
    if stamp >= CLOCKS_SET_SINCE or arrival.reading.device == REPLAY:
        return False
    return datetime.fromtimestamp(stamp + DAY, UTC).year in RESET_YEARS


def route_reading(station: Station, source: str, reading: Reading, now: float, *, retained: bool) -> RoutedReading:
    """Return a timed reading with the hour that holds its middle, and the time at which that hour is due."""
    assert reading.time is not None
    hour = hour_start(reading.time + reading.period / 2, station.zone)
    due = first_due(hour, reading.time + reading.period, reading.period, now)
    return RoutedReading(station.id, hour, source, reading, due, retained)
