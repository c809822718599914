"""Decides which stations to work on: those with hours due, and those that have not been published for a while."""

import sqlite3
import time
from itertools import islice

from hazecast.air.hours import DAY, HOUR, hour_start, is_current, local_date
from hazecast.config.schema import Config
from hazecast.config.stations import Station, StationRegistry
from hazecast.service.health import AgentHealth
from hazecast.service.hourly.closing import try_to_close
from hazecast.service.hourly.models import LoadedModels
from hazecast.service.hourly.publisher import StationPublisher
from hazecast.service.neighbours.directory import NeighbourDirectory
from hazecast.service.timing import EARLIEST, SETTLE
from hazecast.storage.store import Store

SLICE_SECONDS = 0.05  # then the broker is read again
STATIONS_AT_ONCE = 16
BATCH_SECONDS = 0.5  # batches shrink to stay within this, as when a new model must be calibrated for each station
HOURS_AT_ONCE = 500
REPUBLISH_SECONDS = 600
RETENTION_SECONDS = DAY / 4
OUTBOX_LIMIT, OUTBOX_LIMIT_A_STATION = 20_000, 100


class Worker:
    """Works in short slices, so that the agent keeps reading the broker."""

    def __init__(
        self, config: Config, store: Store, registry: StationRegistry, models: LoadedModels, health: AgentHealth
    ) -> None:
        self._config, self._store, self._stations, self._health = config, store, registry.stations, health
        self.neighbours = NeighbourDirectory(store, registry.stations)
        self._publisher = StationPublisher(config, store, models, health, self.neighbours)
        self._published_at: dict[str, float] = {}
        self._complete_in: dict[str, int] = {}  # the clock's hour in which nothing is left to publish
        self._daily_on: dict[str, int] = {}  # the local date on which the daily results were last published
        self._retention_at: dict[str, float] = {}
        self._batch_size = 1
        # Queues without repeats.
        self._to_republish: dict[str, None] = {}
        self._closed: dict[str, None] = {}  # have a new hour, and are published when no more are due
        self._to_complete: dict[str, None] = {}  # lack only their daily results
        self._to_renew: dict[str, None] = {}
        self._pending_home_assistant: dict[str, None] = {}
        self._transient_messages: list[tuple[str, bytes]] = []

    def idle_for(self, now: float) -> float:
        """Return the seconds until there is work."""
        if now < EARLIEST:
            return HOUR
        queued = (
            self._closed or self._to_republish or self._to_complete or self._to_renew or self._pending_home_assistant
        )
        if queued or self._store.stations.republish_requested():
            return 0.0
        due = self._store.open_hours.next_due()
        return min(HOUR if due is None else max(due - now, 0.0), self.neighbours.revisions.wait(now))

    def republish_all(self) -> None:
        self._to_republish, self._batch_size = dict.fromkeys(self._stations), 1

    def republish(self, station: str) -> None:
        self._to_republish = {station: None} | self._to_republish

    def renew_health(self, station: str) -> None:
        self._to_renew[station] = None

    def take_transient_messages(self) -> list[tuple[str, bytes]]:
        """Return the topics and payloads that are to be sent now or never."""
        messages, self._transient_messages = self._transient_messages, []
        return messages

    def run_periodic_tasks(self, now: float) -> None:
        """Queue the stations last published long ago, which is how silence is noticed, and trim the outbox."""
        for name, station in self._stations.items():
            if abs(now - self._published_at.get(name, 0)) >= REPUBLISH_SECONDS:
                unchanged = self._complete_in.get(name) == hour_start(now, station.zone)
                (self._to_renew if unchanged else self._to_republish)[name] = None
        if self._config.home_assistant:
            self._pending_home_assistant = dict.fromkeys(self._stations)
        limit = OUTBOX_LIMIT + OUTBOX_LIMIT_A_STATION * len(self._stations)
        if dropped := self._store.outbox.trim(limit):
            self._health.totals["outbox_dropped"] += dropped
            self._health.warn("outbox", f"the outbox is full at {limit} messages; {dropped} of the oldest were dropped")

    def work(self, now: float) -> None:
        """Do what is due, the newest air first, for about SLICE_SECONDS."""
        stop = time.monotonic() + SLICE_SECONDS
        requested = self._store.stations.take_republish_requests()
        self._to_republish |= dict.fromkeys(name for name in requested if name in self._stations)
        if requested:  # perhaps after an import
            self.neighbours.reload(now)
            self._batch_size = 1
        while time.monotonic() < stop:
            if due := self._store.open_hours.due_stations(now, self._batch_size):
                self._close_and_publish(due, now)
            elif self._closed:
                self._publish(self._first(self._closed), now, include_daily=False)
            elif self._to_republish:
                self._republish(list(islice(self._to_republish, self._batch_size)), now)
            elif revised := self.neighbours.revisions.due(now)[: self._batch_size]:
                self._publish([self._stations[name] for name in revised], now, include_daily=False)
            elif self._to_complete:
                self._publish(self._first(self._to_complete), now, include_daily=True)
            elif self._to_renew:
                station = self._stations[self._to_renew.popitem()[0]]
                self._publisher.renew_health(station, now)
                self._published_at[station.id] = now
            elif self._pending_home_assistant:
                station = self._stations[self._pending_home_assistant.popitem()[0]]
                self._transient_messages.append(self._publisher.publish_home_assistant(station, now))
            else:
                return

    def _first(self, queue: dict[str, None]) -> list[Station]:
        return [self._stations[name] for name in islice(queue, self._batch_size)]

    def _close_and_publish(self, names: list[str], now: float) -> None:
        hourly: list[Station] = []
        daily: list[Station] = []
        for name in names:
            hours = self._store.open_hours.due_hours(name, now + SETTLE, HOURS_AT_ONCE)
            if (station := self._stations.get(name)) is None:  # its readings wait, in case it is configured again
                for hour in hours:
                    self._store.open_hours.postpone(name, hour, now + DAY)
            elif name in self._closed:
                hourly.append(station)
            elif (include_daily := self._close_hours(station, hours, now)) is None:
                continue
            elif include_daily:
                daily.append(station)
            elif station.config.uses_neighbours:  # they may be among those that are due too
                self._closed[name] = None
            else:
                hourly.append(station)
        self._publish(hourly, now, include_daily=False)
        self._publish(daily, now, include_daily=True)

    def _close_hours(self, station: Station, hours: list[int], now: float) -> bool | None:
        """Close hours in order up to the first that is news. Return whether its daily results are due; None if no news.

        Stopping there has each current hour published on top of all those before it.
        """
        newest = self._store.hours.last_hour(station.id, now) or 0
        for hour in hours:
            if not try_to_close(self._store, station, hour, now, self._health):
                continue
            self._health.totals["hours"] += 1
            self.neighbours.on_own_hour(station.id, hour, now)
            if hour >= newest and is_current(hour, now):
                same_day = local_date(newest + HOUR, station.zone) == local_date(hour + HOUR, station.zone)
                return not (newest < hour and same_day) or station.id in self._to_republish
            self._to_republish[station.id] = None
        return None

    def _republish(self, names: list[str], now: float) -> None:
        if nearly_due := [name for name in names if self._store.open_hours.due_hours(name, now + SETTLE, 1)]:
            self._close_and_publish(nearly_due, now)
        elif self._to_complete or len(self._to_republish) > STATIONS_AT_ONCE:  # forecasts go before daily results
            self._publish([self._stations[name] for name in names], now, include_daily=False)
            self._to_complete |= dict.fromkeys(names)
        else:
            self._publish([self._stations[name] for name in names], now, include_daily=True)

    def _publish(self, stations: list[Station], now: float, *, include_daily: bool) -> None:
        for station in stations:
            self._to_republish.pop(station.id, None)
            self._closed.pop(station.id, None)
            if include_daily:
                self._to_complete.pop(station.id, None)
            self._complete_in.pop(station.id, None)
            self._published_at[station.id] = now
            if self._config.home_assistant:
                self._pending_home_assistant[station.id] = None
        for station in self._publish_or_isolate(stations, now, include_daily=include_daily) if stations else ():
            today = local_date(now, station.zone)
            if include_daily:
                self._daily_on[station.id] = today
            if self._daily_on.get(station.id) == today:
                self._complete_in[station.id] = hour_start(now, station.zone)
        for station in stations:
            self.neighbours.revisions.cancel(station.id)  # even if publishing failed
            if abs(now - self._retention_at.get(station.id, 0)) >= RETENTION_SECONDS:
                self._retention_at[station.id] = now
                dropped = self._store.apply_retention(station.id, 24 * self._config.keep_days)
                self._health.totals["hours_dropped"] += dropped

    def _publish_or_isolate(self, stations: list[Station], now: float, *, include_daily: bool) -> list[Station]:
        """Publish the stations together or, if that fails, one by one. Return those that were published."""
        try:
            began = time.monotonic()
            with self._store.transaction():
                self._publisher.publish(stations, now, include_daily=include_daily)
            affordable = BATCH_SECONDS * len(stations) / (time.monotonic() - began + 1e-9)
            self._batch_size = max(int(min(affordable, 2 * self._batch_size, STATIONS_AT_ONCE)), 1)
        except sqlite3.Error:
            raise
        except Exception as error:  # one station's trouble must not stop the others
            if len(stations) > 1:
                return [one for one in stations if self._publish_or_isolate([one], now, include_daily=include_daily)]
            self._health.totals["failures"] += 1
            self._health.warn("publish", f"{stations[0].id}: cannot publish; please report this", error=error)
            return []
        return stations
