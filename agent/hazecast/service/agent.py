"""The agent's loop: receive, save, acknowledge, work, send."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event

from hazecast.config.schema import Config
from hazecast.config.stations import StationRegistry
from hazecast.mqtt.backlog import BacklogTracker
from hazecast.mqtt.connection import InboundMessage, MqttConnection
from hazecast.service import systemd
from hazecast.service.clock_steps import ClockMonitor
from hazecast.service.health import AgentHealth
from hazecast.service.heartbeat import Heartbeat, offline_status
from hazecast.service.hourly.models import LoadedModels
from hazecast.service.identity import agent_id
from hazecast.service.ingest.routing import RoutedMessage
from hazecast.service.ingest.write_buffer import WriteBuffer
from hazecast.service.neighbours.intake import ReportIntake
from hazecast.service.sender import OutboxSender
from hazecast.service.session import StoreSession
from hazecast.service.timing import EARLIEST, Timer
from hazecast.storage.database import is_corruption, is_small, is_sound, set_aside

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
        self._registry, self._models = StationRegistry(config), LoadedModels(config, self.health)

        name, report = agent_id(config), partial(self.health.report, "broker")
        self._connection = MqttConnection(
            config.broker, f"hazecast-{name}", lambda: offline_status(name, clock()), report, clock
        )
        self._backlog, self._sender = BacklogTracker(), OutboxSender(self._connection)
        self._heartbeat = Heartbeat(name, self._connection, self._backlog, self.health)
        self._buffer = WriteBuffer()
        self._dispatcher = None
        if config.routes:
            from hazecast.service.delivery.dispatcher import Dispatcher

            self._dispatcher = Dispatcher(config, self._registry.stations, self.health)
        self._reports = ReportIntake(config, self._registry.stations, self.health)

        self._session: StoreSession | None = None
        self._check_database = is_small(config.state_dir)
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
                wait = self._use_store(self._session or self._open_session(), burst=len(messages) >= BURST)
                if self._dispatcher and self._session:
                    wait = min(wait, self._dispatcher.work(self._session.store, self._clock()))

        self._heartbeat.publish_if_changed(self._clock())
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
        self._heartbeat.publish(self._clock())

    def _receive(self, messages: list[InboundMessage]) -> None:
        for message in messages:
            queued, routes = self._backlog.is_behind(message.arrived), []
            self._backlog.on_traffic()
            if message.topic == self._heartbeat.topic:
                self._backlog.on_heartbeat_received(message.payload)
            elif not self._sender.observe(message):
                self.health.totals["messages"] += 1
                routes = self._registry.routes(message.topic)
                self._reports.add(message)
            # The agent's own messages are buffered too, since MQTT wants acknowledgements in order.
            if not self._buffer.add(RoutedMessage(message, routes, queued)):
                self.health.totals["unsaved_dropped"] += 1
        can_save = self._session or not self._buffer.messages  # a broker also falls silent when nothing is acknowledged
        if can_save and self._connection.settled:
            self._backlog.on_idle(self._clock())

    def _use_store(self, session: StoreSession, *, burst: bool) -> float:
        if self._buffer.messages and (
            self._reports.waiting or self._has_work(session, self._clock()) or self._buffer.should_flush()
        ):
            self._save(session)
        if burst and not self._burst_limit.expired:
            return BURST_PAUSE  # the broker drops what overflows its queue, so that is emptied first
        self._burst_limit.restart()
        now = self._clock()
        if self._models.refresh():
            session.worker.republish_all()
        if self._backlog.catching_up:
            return POLL_SECONDS
        if self._sender.has_work() or self._has_work(session, now):
            self._work(session, now)
        self.health.report("storage", None)
        self._sender.send(session.store.outbox)
        for topic, payload in session.worker.take_transient_messages():
            self._connection.send_once(topic, payload)
        return min(session.worker.idle_for(now), POLL_SECONDS)

    def _save(self, session: StoreSession) -> None:
        session.recorder.record(self._buffer.messages)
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
        state_dir = self._config.state_dir
        if self._check_database and not is_sound(state_dir):
            folder = set_aside(state_dir)
            self.health.report("database", f"it was corrupt and is kept in {folder}; a new one was started")
            self._sender.on_new_database()
        self._session = session = StoreSession(self._config, self._registry, self._models, self.health, self._clock())
        self._backlog.caught_up = self._backlog.caught_up or session.store.get_meta("caught_up")
        self._check_database, self._periodic_due = False, True
        return session

    @contextmanager
    def _surviving_storage_failure(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = f"cannot write in {self._config.state_dir} ({error})"
            self.health.report("storage", f"{cause}; readings wait, unacknowledged, until it works")
            self._check_database |= is_corruption(error)
            self._storage_retry.restart()
            if self._session:
                self._session.store.close()
                self._session = None

    def _close(self) -> None:
        systemd.notify("STOPPING=1")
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
            session.store.close()
        if self._dispatcher:
            self._dispatcher.close()
        self._connection.close()
        self.health.connected = False
        log.info("stopped")
