"""Starts each route's deliveries when they are due, records how they went, and has them tried again.

The agent's loop calls this and alone uses the store. Only the sending happens on the scheduler's threads.
"""

import logging
import time
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from math import inf
from threading import Event

from hazecast.air.hours import DAY
from hazecast.alerts.rules import SENSOR_RULE
from hazecast.config.notify import NotifyRoute
from hazecast.config.schema import Config
from hazecast.config.stations import Station
from hazecast.messages.envelope import Message
from hazecast.notifications.gathering import Gathering, Group
from hazecast.notifications.wording import Notification, notification
from hazecast.service.delivery.apprise_client import AppriseClient
from hazecast.service.delivery.queue import queue_what_holds, record_delivery, take_news
from hazecast.service.health import AgentHealth
from hazecast.service.scheduler import Scheduler
from hazecast.service.timing import EARLIEST
from hazecast.storage.store import Store

log = logging.getLogger(__name__)

RETRY_SECONDS = (2, 4, 8, 15, 30, 60, 120)  # the last is repeated
SLOW_SECONDS = 8
STOP_SECONDS = 5
BUSY_PAUSE = 0.02  # how soon the loop comes back while a delivery is under way


@dataclass
class _Attempt:
    """A delivery that is under way."""

    group: Group
    messages: list[Message]
    outcome: Future[str | None]
    began: float = field(default_factory=time.monotonic)


@dataclass
class _Progress:
    """How a route is getting on. Losing this at a restart only makes a delivery come sooner."""

    route: NotifyRoute
    gathering: Gathering
    check: Future[str | None] | None  # of the URL, until its answer has been read
    attempt: _Attempt | None = None
    failures: int = 0
    failed_at: float = inf  # on the monotonic clock
    retry: Event = field(default_factory=Event)  # set by the scheduler when the back-off is over
    look_at: float = inf  # when a gathered notification is due
    newest: float | None = None  # the time of the newest alert at the last look
    open_since: float | None = None


class Dispatcher:
    """Delivers to all routes at once, and one notification at a time to each, so that they arrive in order."""

    def __init__(self, config: Config, stations: Mapping[str, Station], health: AgentHealth) -> None:
        self._stations, self._health = stations, health
        self._rules = [*(rule.id for rule in config.rules), SENSOR_RULE]
        self._client, self._scheduler = AppriseClient(), Scheduler(threads=2 * len(config.routes))
        self._store: Store | None = None
        self._routes = []
        several = len(config.stations) > 1 or config.stations[0].per_device
        for route in config.routes:
            settings = route.settings
            shared = several and len(settings.stations or ()) != 1
            gathering = Gathering(60 * settings.wait, 60 * settings.gather, several=shared)
            self._routes.append(_Progress(route, gathering, self._send(route, None)))

    def work(self, store: Store, now: float) -> float:
        """Record what has been delivered and start what is due. Return the seconds until it is worth calling again."""
        if now < EARLIEST:
            return inf
        if store is not self._store:
            with store.transaction():
                store.deliveries.keep_only([progress.route.key for progress in self._routes])
            self._store = store
            for progress in self._routes:
                progress.open_since = None
        for progress in self._routes:
            self._collect(store, progress, now)
            self._follow_active_hours(store, progress, now)
        waiting = store.deliveries.waiting()
        return min(self._start(store, progress, waiting.get(progress.route.key), now) for progress in self._routes)

    def on_clock_step(self) -> None:
        self._scheduler.on_clock_step()
        for progress in self._routes:
            progress.newest = None

    def finish(self, store: Store, now: float) -> None:
        """Give the deliveries under way a moment to end, and record them, so that a restart repeats none."""
        wait([progress.attempt.outcome for progress in self._routes if progress.attempt], STOP_SECONDS)
        for progress in self._routes:
            self._collect(store, progress, now)

    def close(self) -> None:
        self._scheduler.close()
        self._client.close()

    def _send(self, route: NotifyRoute, what: Notification | None) -> Future[str | None]:
        outcome = Future[str | None]()
        self._scheduler.after(0, lambda: outcome.set_result(self._client.send(route.url, what)))
        return outcome

    def _collect(self, store: Store, progress: _Progress, now: float) -> None:
        route, attempt = progress.route, progress.attempt
        if progress.check and progress.check.done():
            if problem := progress.check.result():
                self._health.report(route.label, problem)
            progress.check = None
        if attempt is None:
            if time.monotonic() - progress.failed_at > DAY:  # with nothing to send, there is no telling any more
                progress.failed_at = inf
                self._health.report(route.label, None)
        elif not attempt.outcome.done():
            if time.monotonic() - attempt.began > SLOW_SECONDS and not progress.failures:
                self._health.report(route.label, "the service is slow to answer")
        elif problem := attempt.outcome.result():
            self._health.totals["notifications_failed"] += 1
            self._health.report(route.label, f"the last notification was not delivered: {problem}")
            progress.retry = Event()
            self._scheduler.after(RETRY_SECONDS[min(progress.failures, len(RETRY_SECONDS) - 1)], progress.retry.set)
            progress.attempt, progress.failures, progress.failed_at = None, progress.failures + 1, time.monotonic()
            progress.gathering.on_failed(attempt.group)
        else:
            with store.transaction():
                record_delivery(store, route, attempt.messages, now)
            log.info("%s: told of %s (%s) at %d station(s)", route.label, *attempt.group, len(attempt.messages))
            self._health.totals["notifications"] += 1
            self._health.report(route.label, None)
            progress.gathering.on_sent(attempt.group, [message["station"] for message in attempt.messages], now)
            progress.attempt, progress.failures, progress.failed_at, progress.newest = None, 0, inf, None

    def _follow_active_hours(self, store: Store, progress: _Progress, now: float) -> None:
        opened = progress.route.active.open_since(now)
        if opened is not None and opened != progress.open_since:
            with store.transaction():
                queue_what_holds(store, progress.route, self._stations, self._rules, now)
            progress.newest = None
        progress.open_since = opened

    def _start(self, store: Store, progress: _Progress, waiting: tuple[int, float] | None, now: float) -> float:
        """Start a route's next delivery if it is due, and return the seconds until the route needs looking at."""
        if progress.attempt:
            return BUSY_PAUSE
        if waiting is None or progress.open_since is None:
            progress.gathering.next_due({}, now)
            return inf
        # A new alert is tried at once, even during a back-off.
        if waiting[1] == progress.newest and now < progress.look_at and not progress.retry.is_set():
            return progress.look_at - now
        with store.transaction():
            groups = take_news(store, progress.route, now)
        progress.retry.clear()
        progress.newest, progress.look_at = waiting[1], inf
        due, group = progress.gathering.next_due(groups, now)
        if group is None or due > now:
            progress.look_at = due
            return due - now
        ids = [message["station"] for message in groups[group]]
        names = {name: self._stations[name].name if name in self._stations else name for name in ids}
        words = notification(groups[group], names, now, progress.route.settings.title)
        progress.attempt = _Attempt(group, groups[group], self._send(progress.route, words))
        return BUSY_PAUSE
