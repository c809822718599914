"""The agent's loop: receive, save, acknowledge, work, send."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event
from typing import TYPE_CHECKING

from hazecast.config.schema import Config
from hazecast.config.stations import StationRegistry
from hazecast.inputs.devices.siblings import SiblingTopics
from hazecast.mqtt.backlog import BacklogTracker
from hazecast.mqtt.connection import InboundMessage, MqttConnection
from hazecast.service import systemd
from hazecast.service.clock_steps import ClockMonitor
from hazecast.service.health import AgentHealth
from hazecast.service.heartbeat import Heartbeat
from hazecast.service.hourly.models import LoadedModels
from hazecast.service.identity import claim_id, client_id, leave_id
from hazecast.service.ingest.routing import RoutedMessage
from hazecast.service.ingest.write_buffer import WriteBuffer
from hazecast.service.neighbours.intake import ReportIntake
from hazecast.service.retirement import close_vanished
from hazecast.service.safekeeping import Safekeeper
from hazecast.service.sender import OutboxSender
from hazecast.service.session import StoreSession
from hazecast.service.timing import EARLIEST, Timer

if TYPE_CHECKING:
    from hazecast.service.ingest.poller import Poller

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
RETRY_SECONDS = 2.0
WATCHDOG_SECONDS = 5.0
PERIODIC_SECONDS = 60.0
BURST, BURST_PAUSE, MAX_BURST_SECONDS = 10, 0.005, 1.0


class Agent:
    """One thread that reads the broker and writes the database, so that no acknowledgement overtakes its commit."""

    def __init__(self, config: Config, clock: Callable[[], float] = time.time) -> None:
        self.health = AgentHealth()
        self._config, self._clock, self._clock_monitor = config, clock, ClockMonitor(clock)
        self._safekeeper = Safekeeper(config.state_dir, self.health)  # first, as it finishes an interrupted restore
        self._registry, self._models = StationRegistry(config), LoadedModels(config, self.health)

        name, report = claim_id(config), partial(self.health.report, "broker")
        self._connection: MqttConnection = MqttConnection(
            config.broker, client_id(name), lambda: self._heartbeat.offline_status(clock()), report, clock
        )
        self._backlog, self._sender = BacklogTracker(), OutboxSender(self._connection, self.health)
        self._heartbeat: Heartbeat = Heartbeat(name, self._connection, self._backlog, self.health, clock())
        self._buffer, self._siblings = WriteBuffer(), SiblingTopics()
        self._dispatcher = None
        if config.routes:
            from hazecast.service.delivery.dispatcher import Dispatcher

            self._dispatcher = Dispatcher(config, self._registry.stations, self.health)
        self._reports = ReportIntake(config, self._registry.stations, self.health)
        self._poller: Poller | None = None

        self._session: StoreSession | None = None
        self._vanished_closed = False
        self._clock_step, self._periodic_due = 0.0, True  # owed to the store until a transaction commits
        self._periodic, self._watchdog = Timer(PERIODIC_SECONDS), Timer(WATCHDOG_SECONDS)
        self._storage_retry, self._burst_limit = Timer(RETRY_SECONDS), Timer(MAX_BURST_SECONDS)

    def run(self, stop: Event) -> None:
        """Run until `stop` is set."""
        count, standard = len(self._registry.stations), self._config.standard.name
        log.info("starting with %d station(s), graded by %s", count, standard)
        try:
            self._models.refresh()
            with self._surviving_storage_failure():
                self._open_session()
            if self._registry.polled:
                from hazecast.service.ingest import poller

                self._poller = poller.Poller(self._registry.polled, self.health, self._clock)
            systemd.notify("READY=1")
            wait = 0.0
            while not stop.is_set():
                wait = self._tick(wait)
        finally:
            self._close()

    def _tick(self, wait: float) -> float:
        """Go round the loop once, and return how long the next tick may wait for messages."""
        messages = self._connection.poll(wait)
        self.health.connected = self._connection.connected
        self._follow_clock()
        self._receive(messages)

        wait = POLL_SECONDS
        if self._storage_retry.expired:
            with self._surviving_storage_failure():
                if self._heartbeat.is_copy:
                    self._leave_id()
                wait = self._use_store(self._session or self._open_session(), burst=len(messages) >= BURST)
                if self._dispatcher and self._session:
                    wait = min(wait, self._dispatcher.work(self._session.store, self._clock()))

        self._heartbeat.keep_up(self._clock(), can_save=bool(self._session or not self._buffer.messages))
        self.health.last_tick = time.monotonic()
        if self._watchdog.fire():
            systemd.notify("WATCHDOG=1")
        return wait

    def _follow_clock(self) -> None:
        if step := self._clock_monitor.step():
            self._clock_step += step
            self._backlog.on_clock_step(step)
            if self._dispatcher:
                self._dispatcher.on_clock_step()
            if self._poller:
                self._poller.scheduler.on_clock_step()
        if self._connection.take_new_connection():  # before any heartbeat: `online` promises the subscriptions
            self._on_connect()
        if self._periodic.fire() or step:
            self._periodic_due = True
            self._heartbeat.publish(self._clock())
            unset = self._clock() < EARLIEST
            self.health.report("clock", "it is not set; readings are held until it is" if unset else None)

    def _on_connect(self) -> None:
        self._connection.subscribe([*self._registry.topics, *self._reports.filters, self._heartbeat.topic], qos=1)
        self._sender.on_connect()
        self._backlog.on_connect(self._clock(), session_kept=self._connection.session_kept)
        self._heartbeat.on_connect(self._clock())

    def _receive(self, messages: list[InboundMessage]) -> None:
        for message in messages:
            queued, routes = self._backlog.is_behind(message.arrived), []
            self._backlog.on_traffic()
            if not (self._heartbeat.observe(message) or self._sender.observe(message)):
                self.health.totals["messages"] += 1
                routes = self._registry.routes(message.topic)
                routes = [r for r in routes if not self._siblings.passes_over(r.source, message.topic, message.payload)]
                self._reports.add(message)
            # The agent's own messages are buffered too, since MQTT wants acknowledgements in order.
            if not self._buffer.add(RoutedMessage(message, routes, queued)):
                self.health.totals["unsaved_dropped"] += 1
        for routed in self._poller.take() if self._poller else ():
            self.health.totals["unsaved_dropped"] += not self._buffer.add(routed)
        can_save = self._session or not self._buffer.messages  # a broker also falls silent when nothing is acknowledged
        if can_save and self._connection.settled:
            self._backlog.on_idle(self._clock())

    def _use_store(self, session: StoreSession, *, burst: bool) -> float:
        if self._buffer.messages and (
            self._reports.waiting or self._has_work(session, self._clock()) or self._buffer.should_flush()
        ):
            self._save(session)
        session.live.hear(self._buffer.preview(self._registry), self._clock())
        if burst and not self._burst_limit.expired:
            return BURST_PAUSE  # the broker drops what overflows its queue, so that is emptied first
        self._burst_limit.restart()
        now = self._clock()
        if self._models.refresh():
            session.worker.republish_all()
        if self._backlog.catching_up:
            return POLL_SECONDS
        if self._connection.connected and not self._vanished_closed and now >= EARLIEST:
            close_vanished(session.store, self._config, self._heartbeat.agent, self._registry.stations, now)
            self._vanished_closed = True
        self._safekeeper.keep_up(now)
        self._sender.check_delivery(now, unheard=self._heartbeat.unheard, caught_up=not self._backlog.connecting)
        if self._sender.has_work() or self._has_work(session, now):
            self._work(session, now)
        self.health.report("storage", None)
        self._sender.send(session.store.outbox)
        for topic, payload in session.worker.take_transient_messages():
            self._connection.send_once(topic, payload)
        if session.live.idle_for(now) == 0:
            session.live.work(now, self._buffer.samples)
        for topic, payload in session.live.take_messages(self._connection.send_capacity):
            self._connection.send(topic, payload)
        return min(session.worker.idle_for(now), session.live.idle_for(now), POLL_SECONDS)

    def _save(self, session: StoreSession) -> None:
        session.live.hear(session.recorder.record(self._buffer.messages), self._clock())
        self._reports.save(session.store, session.worker.neighbours)
        self._connection.acknowledge(routed.message for routed in self._buffer.messages)
        self._buffer.clear()
        self._backlog.on_traffic()

    def _has_work(self, session: StoreSession, now: float) -> bool:
        return self._periodic_due or session.worker.idle_for(now) == 0

    def _work(self, session: StoreSession, now: float) -> None:
        with session.store.transaction():
            self._sender.update(session.store.outbox, self._registry.stations)
            session.work(now, clock_step=self._clock_step, periodic=self._periodic_due)
            if self._periodic_due and now >= EARLIEST:
                session.store.set_meta("caught_up", self._backlog.caught_up)
        self.health.totals["published"] += self._sender.on_commit()
        self._clock_step, self._periodic_due = 0.0, False

    def _open_session(self) -> StoreSession:
        if self._safekeeper.prepare():
            self._sender.on_new_database()
        self._session = session = StoreSession(self._config, self._registry, self._models, self.health, self._clock())
        self._backlog.caught_up = self._backlog.caught_up or session.store.get_meta("caught_up")
        self._periodic_due = True
        return session

    def _leave_id(self) -> None:
        """Take an id of its own. What is not yet acknowledged goes to the agent that keeps the old one."""
        name = leave_id(self._config, self._heartbeat.agent)
        self._connection.reconnect_as(client_id(name))
        self._heartbeat.rename(name)
        self._close_session()

    def _close_session(self) -> None:
        if self._session:
            self._session.store.close()
            self._session = None

    @contextmanager
    def _surviving_storage_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._close_session()
            if not (self._safekeeper.is_damage(error) or isinstance(error, sqlite3.Error | OSError)):
                raise
            cause = f"cannot write in {self._config.state_dir} ({error})"
            self.health.report("storage", f"{cause}; readings wait, unacknowledged, until it works")
            self._storage_retry.restart()

    def _close(self) -> None:
        systemd.notify("STOPPING=1")
        if self._poller:
            self._poller.scheduler.close()
        self._heartbeat.publish_offline(self._clock())
        give_up = time.monotonic() + RETRY_SECONDS
        while self._connection.connected and not self._connection.settled and time.monotonic() < give_up:
            self._receive(self._connection.poll(0.05))
        if session := self._session:
            with self._surviving_storage_failure():
                self._save(session)
                with session.store.transaction():
                    self._sender.update(session.store.outbox, stations=())
                    session.store.set_meta("caught_up", self._backlog.caught_up)
                if self._dispatcher:
                    self._dispatcher.finish(session.store, self._clock())
            self._close_session()
        if self._dispatcher:
            self._dispatcher.close()
        self._connection.close()
        self._safekeeper.on_stop(self._clock())
        self.health.connected = False
        log.info("stopped")
