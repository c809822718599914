"""From messages to stored readings: whose they are, which hour they belong to, and when to look at it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from hazecast.air.hours import HOUR, hour_start, rfc3339
from hazecast.air.readings import Reading
from hazecast.errors import InputError
from hazecast.inputs.devices import decode
from hazecast.service.inbox import MOST_READINGS_AN_HOUR, Booking
from hazecast.service.leaps import note_step
from hazecast.service.link import Letter
from hazecast.service.replay import REPLAY
from hazecast.service.roster import Roster, Route, Station
from hazecast.service.store import Store
from hazecast.service.timing import EARLIEST, SKEW, first_look
from hazecast.service.vitals import Vitals

COUNT_EVERY = 1000


class Intake:
    def __init__(self, store: Store, roster: Roster, vitals: Vitals) -> None:
        self._store, self._roster, self._vitals = store, roster, vitals
        self._bookings: list[Booking] = []
        self._rejections: list[tuple[str, str, str]] = []
        self._live: set[str] = set()
        self._booked: Counter[str] = Counter()
        self._full_hour: dict[str, int] = {}
        self._last_stamp = 0.0
        self._held_before = store.inbox.last_held()

    def take(self, letters: Iterable[Letter]) -> None:
        """Commits what the letters hold."""
        self._bookings, self._rejections, self._live = [], [], set()
        with self._store.transaction():
            for letter in letters:
                for route in self._roster.routes(letter.topic):
                    self._read(letter, route)
            self._store.inbox.book(self._bookings)
        self._vitals.totals["readings"] += len(self._bookings)
        for rejection in self._rejections:
            self._vitals.reject(*rejection)

    def can_wait(self, letter: Letter) -> bool:
        """Whether it holds only samples of the hour under way, which nothing looks at before it ends."""
        now = letter.arrived
        for route in self._roster.routes(letter.topic) if letter.payload else ():
            zone = route.station.zone
            try:
                readings = decode(route.source, letter.topic, letter.payload, zone=zone, arrived=now).readings
            except Exception:  # `take` reports it
                return False
            starts = [now - reading.period if reading.time is None else reading.time for reading in readings]
            hour = hour_start(now, zone)
            if any(start < hour or start + r.period >= hour + HOUR for start, r in zip(starts, readings, strict=True)):
                return False
        return True

    def clock_stepped(self, step: float, now: float) -> None:
        """Books the held readings that the corrected clock shows to be right."""
        inbox, stations = self._store.inbox, self._roster.stations
        if now - step < EARLIEST <= now:
            inbox.shift_held(self._held_before, EARLIEST, step)
        inbox.rewind(now)
        note_step(self._store, step, now)
        for name, source, reading in inbox.release(EARLIEST, now + SKEW):
            if name in stations:
                inbox.book([_booking(stations[name], source, reading, now, retained=True)])

    def _read(self, letter: Letter, route: Route) -> None:
        if not letter.payload:  # how a retained message is cleared
            return
        try:
            decoded = decode(
                route.source, letter.topic, letter.payload, zone=route.station.zone, arrived=letter.arrived
            )
        except InputError as error:
            self._rejections.append((route.station.id, "unreadable", f"{letter.topic}: {error}"))
            return
        except Exception:  # a message that crashed the agent would come back for ever
            self._vitals.warn("decoder", "a decoder failed; please report this", traceback=True)
            self._rejections.append((route.station.id, "unreadable", letter.topic))
            return
        self._rejections += [(route.station.id, "field", f"{letter.topic}: {text}") for text in decoded.problems]
        for reading in decoded.readings:
            if decoded.by_arrival and (letter.retained or letter.queued):
                reading = replace(reading, time=None)
            if reading.time is None and letter.retained:
                self._rejections.append((route.station.id, "retained", f"{letter.topic}: an old message with no time"))
            elif station := self._owner(route.station, reading):
                self._place(station, _source_name(route, letter, reading), reading, letter)

    def _owner(self, configured: Station, reading: Reading) -> Station | None:
        per_device = configured.config.per_device
        try:
            station = self._roster.station_for(configured, reading.device) if per_device else configured
        except InputError as error:
            self._rejections.append((configured.id, "device_limit", str(error)))
            return None
        if reading.device == REPLAY and not per_device:
            if self._store.is_live(station.id):
                self._rejections.append((station.id, "replay", "the station holds live data"))
                return None
        elif station.id not in self._live:
            self._live.add(station.id)
            self._store.mark_live(station.id, configured.id if per_device else None)
        return station

    def _place(self, station: Station, source: str, reading: Reading, letter: Letter) -> None:
        now, stamp, doubt = letter.arrived, reading.time, None
        if stamp is None:
            if letter.queued:
                doubt = "backlog", "it has no time of its own, and waited at the broker"
            else:
                reading = replace(reading, time=self._stamp(station, reading.period, now))
                doubt = ("clock", "the gateway's clock is not set") if now < EARLIEST else None
        elif stamp < EARLIEST:
            reading = replace(reading, time=None)
            doubt = "clock", "its time is before 2000; set the sender's clock"
        elif stamp > now + SKEW:
            doubt = "clock", f"its time is ahead of the gateway's {rfc3339(now, station.zone)}; check both clocks"
        if doubt:
            self._store.inbox.hold(station.id, source, reading, now)
            self._rejections.append((station.id, doubt[0], f"{letter.topic}: held back, since {doubt[1]}"))
        elif self._has_room(booking := _booking(station, source, reading, now, retained=letter.retained)):
            self._bookings.append(booking)
        else:
            self._rejections.append((station.id, "flood", f"over {MOST_READINGS_AN_HOUR} readings for one hour"))

    def _stamp(self, station: Station, period: float, now: float) -> float:
        """A mean with no time is of the period that has just ended."""
        if period >= HOUR:
            return hour_start(now + SKEW, station.zone) - HOUR
        # Coarse clocks give one time twice, which would make the second sample a correction of the first.
        self._last_stamp = self._last_stamp + 1e-6 if 0 <= self._last_stamp - now < 1 else now
        return self._last_stamp - period

    def _has_room(self, booking: Booking) -> bool:
        station = booking.station
        self._booked[station] += 1
        time_to_count = self._booked[station] % COUNT_EVERY == 0
        if time_to_count and self._store.inbox.count(station, booking.hour) >= MOST_READINGS_AN_HOUR:
            self._full_hour[station] = booking.hour
        return booking.reading.period >= HOUR or self._full_hour.get(station) != booking.hour


def _source_name(route: Route, letter: Letter, reading: Reading) -> str:
    """Readings correct each other only within one of these."""
    return f"{letter.topic} {reading.device or ''}" if route.station.config.sources else ""


def _booking(station: Station, source: str, reading: Reading, now: float, *, retained: bool) -> Booking:
    assert reading.time is not None
    hour = hour_start(reading.time + reading.period / 2, station.zone)
    due = first_look(hour, reading.time + reading.period, reading.period, now)
    return Booking(station.id, hour, source, reading, due, retained)
