"""The agent's own work: closing the hours that are due, and looking over each station now and then."""

import sqlite3
import time

from hazecast.air.hours import DAY, HOUR, hour_start, utc_offset
from hazecast.service.announcer import Announcer
from hazecast.service.closer import try_to_close
from hazecast.service.config import Config
from hazecast.service.inbox import NUDGE
from hazecast.service.leaps import drop_misdated
from hazecast.service.models import Models
from hazecast.service.roster import Roster, Station
from hazecast.service.store import Store
from hazecast.service.timing import EARLIEST, SETTLE, SKEW, is_current
from hazecast.service.vitals import Vitals

SLICE_SECONDS = 0.05  # then the broker is heard again
HOURS_AT_ONCE = 500
REVIEW_SECONDS = 600
OUTBOX_LIMIT, OUTBOX_LIMIT_A_STATION = 20_000, 100


class Worker:
    def __init__(self, config: Config, store: Store, roster: Roster, models: Models, vitals: Vitals) -> None:
        self._store, self._roster, self._vitals = store, roster, vitals
        self._keep_hours = 24 * config.keep_days
        self._announcer = Announcer(config, store, models, vitals)
        self._announced: dict[str, float] = {}
        self._reviewed_in: dict[str, int] = {}  # the hour on the clock, if nothing has been announced since
        self._tidied: dict[str, float] = {}
        self._to_review: dict[str, None] = {}  # queues without repeats
        self._to_renew: dict[str, None] = {}
        self._to_show: dict[str, None] = {}
        self._home_assistant = config.home_assistant
        self.passing: list[tuple[str, bytes]] = []  # to be sent now or never; the agent empties it

    def idle_for(self, now: float) -> float:
        """Seconds until there is work."""
        if now < EARLIEST:
            return HOUR
        if self._to_review or self._to_renew or self._to_show:
            return 0.0
        due = self._store.inbox.next_due()
        return max(due[1] - now, 0.0) if due else HOUR

    def review_all(self) -> None:
        self._to_review = dict.fromkeys(self._roster.stations)

    def round(self, now: float) -> None:
        """Silence brings no message, so each station is reviewed by the clock."""
        for name, station in self._roster.stations.items():
            if abs(now - self._announced.get(name, 0)) >= REVIEW_SECONDS:
                unchanged = self._reviewed_in.get(name) == hour_start(now, station.zone)
                (self._to_renew if unchanged else self._to_review)[name] = None
        if self._home_assistant:
            self._to_show = dict.fromkeys(self._roster.stations)
        self._store.inbox.disown(now - HOUR, now + SKEW)
        drop_misdated(self._store, now)
        limit = OUTBOX_LIMIT + OUTBOX_LIMIT_A_STATION * len(self._roster.stations)
        if dropped := self._store.outbox.trim(limit):
            self._vitals.totals["outbox_dropped"] += dropped
            self._vitals.warn("outbox", f"the outbox is full at {limit} messages; {dropped} of the oldest were dropped")

    def work(self, now: float) -> None:
        stop = time.monotonic() + SLICE_SECONDS
        while time.monotonic() < stop:
            due = self._store.inbox.next_due()
            if due and due[1] <= now:
                self._close_hours(due[0], now)
            elif self._to_review:
                self._review(self._roster.stations[next(iter(self._to_review))], now)
            elif self._to_renew:
                station = self._roster.stations[self._to_renew.popitem()[0]]
                self._announcer.renew_health(station, now)
                self._announced[station.id] = now
            elif self._to_show:
                station = self._roster.stations[self._to_show.popitem()[0]]
                self.passing.append(self._announcer.show_home_assistant(station, now))
            else:
                return

    def _close_hours(self, name: str, now: float) -> None:
        """In order, so that each current hour is announced on top of all those before it."""
        inbox, station = self._store.inbox, self._roster.stations.get(name)
        hours = inbox.due_hours(name, now + SETTLE, HOURS_AT_ONCE)
        if station is None:  # no longer configured; its readings wait in case it comes back
            for hour in hours:
                inbox.postpone(name, hour, now + DAY)
            return
        newest = self._store.archive.last_hour(name, now) or 0
        for hour in hours:
            if not try_to_close(self._store, station, hour, now):
                continue
            self._vitals.totals["hours"] += hour != NUDGE
            if hour >= newest and is_current(hour, now):
                same_day = newest < hour and _next_hours_date(station, newest) == _next_hours_date(station, hour)
                self._announce(station, now, thorough=not same_day or name in self._to_review)
                newest = hour
            else:
                self._to_review[name] = None
        if name not in self._to_review:  # a station that is always being announced is never reviewed
            self._tidy(station, now)

    def _review(self, station: Station, now: float) -> None:
        if self._store.inbox.due_hours(station.id, now + SETTLE, 1):
            self._close_hours(station.id, now)
            return
        self._announce(station, now, thorough=True)
        self._tidy(station, now)

    def _tidy(self, station: Station, now: float) -> None:
        if abs(now - self._tidied.get(station.id, 0)) >= DAY / 4:
            self._tidied[station.id] = now
            self._vitals.totals["hours_dropped"] += self._store.tidy(station.id, self._keep_hours)

    def _announce(self, station: Station, now: float, *, thorough: bool) -> None:
        self._to_review.pop(station.id, None)
        self._reviewed_in.pop(station.id, None)
        self._announced[station.id] = now
        if self._home_assistant:
            self._to_show[station.id] = None
        try:
            with self._store.transaction():
                self._announcer.announce(station, now, thorough=thorough)
        except sqlite3.Error:
            raise
        except Exception:  # one station's trouble must not stop the others
            self._vitals.totals["failures"] += 1
            self._vitals.warn("announce", f"{station.id}: cannot announce; please report this", traceback=True)
        else:
            if thorough:
                self._reviewed_in[station.id] = hour_start(now, station.zone)


def _next_hours_date(station: Station, hour: int) -> int:
    """It changes when the last hour of a local day closes."""
    return (hour + HOUR + utc_offset(hour + HOUR, station.zone)) // DAY
