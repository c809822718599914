"""Keeps the live values of the stations that send samples. It writes nothing, so it costs an SD card nothing.

When the last minutes call for an alert, a revised forecast or new `health`, the worker is asked to publish the
station, as it does for a closed hour.
"""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf

from hazecast.air.hours import HOUR
from hazecast.air.live import is_sample
from hazecast.config.schema import Config
from hazecast.config.stations import Station, StationRegistry
from hazecast.messages.envelope import Message, encode, if_current
from hazecast.messages.live import live_message
from hazecast.messages.topics import station_topic
from hazecast.pipeline.live import LiveStages
from hazecast.service.health import AgentHealth
from hazecast.service.hourly.worker import SLICE_SECONDS, Worker
from hazecast.service.live import news
from hazecast.service.timing import EARLIEST
from hazecast.storage.live import load_live_air
from hazecast.storage.readings import RoutedReading
from hazecast.storage.store import Store

PUBLISH_SECONDS = 60
SETTLE_SECONDS = 0.3  # samples come in bursts
UPLOAD_SECONDS = 20  # samples that arrive within this long are one upload
PROCESSOR_SHARE = 0.03  # for following samples between two publications
ALERT_SECONDS, HEALTH_SECONDS, FORECAST_SECONDS = 20, 60, 300  # the least between two requests of a kind


@dataclass(slots=True)
class _Arrivals:
    """Learns how old a station's newest sample gets before more arrive. One outage does not count as a habit."""

    newest: float = 0
    arrived: float = -inf
    ages: tuple[float, float] = (0, 0)

    def add(self, sample_end: float, now: float) -> float:
        """Note a sample, and return the usual age."""
        if sample_end > self.newest:
            if now - self.arrived >= UPLOAD_SECONDS:
                self.arrived, self.ages = now, (self.ages[1], now - self.newest if self.newest else 0)
            self.newest = sample_end
        return min(*self.ages, HOUR)


@dataclass(slots=True)
class _Followed:
    """When a station is next looked at, and when each thing was last done for it."""

    due: float = inf
    rested_at: float = -inf
    published_id: str = ""
    arrivals: _Arrivals = field(default_factory=_Arrivals)
    done: dict[str, float] = field(default_factory=dict)

    def waited(self, task: str, seconds: float, now: float) -> bool:
        return abs(now - self.done.get(task, -inf)) >= seconds


class LiveMonitor:
    """Looks at a station soon after each sample, and once a minute until it has had none for hours."""

    def __init__(
        self, config: Config, store: Store, registry: StationRegistry, worker: Worker, health: AgentHealth
    ) -> None:
        self._config, self._store, self._stations = config, store, registry.stations
        self._worker, self._health = worker, health
        self._followed = {name: _Followed(due=-inf) for name in self._stations}
        self._next_due = -inf
        self._to_send: dict[str, None] = {}

    def hear(self, readings: Iterable[RoutedReading], now: float) -> None:
        """Have the stations of these readings looked at."""
        for routed in readings:
            if not is_sample(reading := routed.reading):
                continue
            followed = self._followed.get(routed.station) or self._followed.setdefault(routed.station, _Followed())
            self._health.delays[routed.station] = followed.arrivals.add((reading.time or now) + reading.period, now)
            followed.due = min(followed.due, max(now + SETTLE_SECONDS, followed.rested_at))
            self._next_due = min(self._next_due, followed.due)

    def on_clock_step(self) -> None:
        for followed in self._followed.values():
            followed.due = followed.rested_at = self._next_due = -inf
            followed.arrivals = _Arrivals()

    def idle_for(self, now: float) -> float:
        """Return the seconds until a station is to be looked at."""
        return inf if now < EARLIEST else max(self._next_due - now, 0.0)

    def work(self, now: float, unsaved: Iterable[RoutedReading] = ()) -> None:
        """Look at the stations that are due, for about SLICE_SECONDS."""
        stop, waiting = time.monotonic() + SLICE_SECONDS, list(unsaved)
        for _, name in sorted((one.due, name) for name, one in self._followed.items() if one.due <= now):
            try:
                self._look(self._stations[name], now, [routed for routed in waiting if routed.station == name])
            except sqlite3.Error:
                raise
            except Exception as error:  # one station's trouble must not stop the others
                self._forget(name)
                self._health.totals["failures"] += 1
                self._health.warn("live", f"{name}: cannot make its live values; please report this", error=error)
            if time.monotonic() >= stop:
                break
        self._next_due = min((one.due for one in self._followed.values()), default=inf)

    def take_messages(self, most: int) -> Iterator[tuple[str, bytes]]:
        """Yield the topics and payloads that wait. Only a station's newest is ever sent."""
        for name in list(self._to_send)[:most]:
            del self._to_send[name]
            yield station_topic(name, "live"), self._health.live[name]

    def _look(self, station: Station, now: float, unsaved: list[RoutedReading]) -> None:
        began, followed = time.thread_time(), self._followed[station.id]
        if (air := load_live_air(self._store, station, now, self._health.delays.get(station.id, 0), unsaved)) is None:
            self._forget(station.id)
            return
        message = live_message(station.id, air, self._config.standard, station.zone)
        self._health.live[station.id] = encode(message)
        is_new = message["id"] != followed.published_id and if_current(message, now)
        if is_new and followed.waited("live", PUBLISH_SECONDS, now):
            followed.published_id, followed.done["live"], self._to_send[station.id] = message["id"], now, None
            is_new = None
        self._pass_on_news(station, LiveStages(air, self._config.standard, station.zone), message)

        rest = (time.thread_time() - began) * len(self._followed) / PROCESSOR_SHARE
        followed.rested_at = now + min(rest, PUBLISH_SECONDS)
        silences = (one.silent_at for one in air.values.values() if one.silent_at > now)
        followed.due = min([(followed.done["live"] if is_new else now) + PUBLISH_SECONDS, *silences])

    def _pass_on_news(self, station: Station, live: LiveStages, message: Message) -> None:
        store, followed, now = self._store, self._followed[station.id], live.air.now
        if followed.waited("alert", ALERT_SECONDS, now) and news.raises_alert(store, station, self._config, live):
            followed.done["alert"] = now
            self._worker.republish(station.id)
        elif followed.waited("forecast", FORECAST_SECONDS, now) and news.overtakes_forecast(store, station, live):
            followed.done["forecast"] = now
            self._worker.republish(station.id)
        elif followed.waited("health", HEALTH_SECONDS, now) and news.changes_health(store, station, message, now):
            followed.done["health"] = now
            self._worker.renew_health(station.id)

    def _forget(self, name: str) -> None:
        del self._followed[name]
        self._to_send.pop(name, None)
        self._health.live.pop(name, None)
        self._health.delays.pop(name, None)
