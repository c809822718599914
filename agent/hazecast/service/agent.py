"""The agent's loop: hear, save, acknowledge, work, send."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event

from hazecast.service import systemd
from hazecast.service.config import Config
from hazecast.service.database import is_corruption, is_small, is_sound, set_aside
from hazecast.service.intake import Intake
from hazecast.service.link import Letter, Link
from hazecast.service.models import Models
from hazecast.service.presence import Presence, agent_id, status
from hazecast.service.roster import Roster
from hazecast.service.schedule import Schedule
from hazecast.service.store import Store
from hazecast.service.timing import EARLIEST
from hazecast.service.tray import Tray
from hazecast.service.vitals import Vitals
from hazecast.service.worker import Worker

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
RETRY_SECONDS = 2.0
WATCHDOG_SECONDS = 5.0
CONFIRM_EVERY = 1000
BURST, BURST_PAUSE, LONGEST_BURST = 10, 0.005, 1.0


@dataclass
class Desk:
    """The parts that work on the database. They are made anew with it after a storage failure."""

    store: Store
    intake: Intake
    worker: Worker


class Agent:
    def __init__(self, config: Config, clock: Callable[[], float] = time.time) -> None:
        self.vitals = Vitals()
        self._config, self._clock = config, clock
        name = agent_id(config)
        self._link = Link(
            config.broker,
            f"hazecast-{name}",
            lambda: status(name, self.vitals, clock(), online=False),
            self.vitals,
            clock,
        )
        self._presence = Presence(name, self._link, self.vitals)
        self._roster, self._models = Roster(config), Models(config, self.vitals)
        self._schedule = Schedule(clock)
        self._desk: Desk | None = None
        self._tray = Tray()
        self._greeted = self._restored = 0  # numbers of connections
        self._sent = 0  # the last outbox number handed to this connection
        self._step = 0.0
        self._round_due, self._suspect_database = True, is_small(config.state_dir)
        self._retry_at = self._worked_at = self._fed_at = 0.0

    def run(self, stop: Event) -> None:
        log.info("starting with %d station(s), graded by %s", len(self._roster.stations), self._config.standard.name)
        try:
            self._models.refresh()
            with self._surviving_storage():
                self._open_desk()
            systemd.notify("READY=1")
            wait = 0.0
            while not stop.is_set():
                wait = self._turn(wait)
        finally:
            self._close()

    def _turn(self, wait: float) -> float:
        """Returns how long the next turn may wait for messages."""
        letters = self._link.poll(wait)
        self._notice_clock_step()
        if self._link.connection != self._greeted and self.vitals.connected:
            self._greeted, self._sent = self._link.connection, 0
            self._presence.greet(self._roster.topics, self._clock())
        self._start_round_if_due()  # after the greeting: "online" must not be said before subscribing
        self._hear(letters)
        wait = POLL_SECONDS
        if time.monotonic() >= self._retry_at:
            with self._surviving_storage():
                wait = self._use_store(self._desk or self._open_desk(), burst=len(letters) >= BURST)
        self._presence.report_changes(self._clock())
        self.vitals.turned = time.monotonic()
        if self.vitals.turned - self._fed_at >= WATCHDOG_SECONDS:
            self._fed_at = self.vitals.turned
            systemd.notify("WATCHDOG=1")
        return wait

    def _notice_clock_step(self) -> None:
        if step := self._schedule.step():
            log.warning("the clock was set %s by %.0f s", "forward" if step > 0 else "back", abs(step))
            self._step += step
            self._presence.shift(step)

    def _start_round_if_due(self) -> None:
        if self._schedule.round_due():
            self._round_due = True
            self._presence.beat(self._clock())
            unset = self._clock() < EARLIEST
            self.vitals.report("clock", "it is not set; readings are held until it is" if unset else None)

    def _hear(self, letters: list[Letter]) -> None:
        for letter in letters:
            letter.queued = self._presence.is_behind(letter.arrived)
            if self._presence.hear(letter):
                letter.payload = b""  # still acknowledged in its turn, as MQTT requires
            else:
                self.vitals.totals["messages"] += 1
            if not self._tray.add(letter):
                self.vitals.totals["unsaved_dropped"] += 1
        if self._desk or not self._tray.letters:  # a broker also falls silent when nothing can be saved
            self._presence.note_silence(self._clock())

    def _use_store(self, desk: Desk, *, burst: bool) -> float:
        if self._tray.letters and (
            self._has_work(desk, self._clock()) or not self._tray.may_wait(desk.intake.can_wait)
        ):
            self._save(desk)
        if burst and time.monotonic() - self._worked_at < LONGEST_BURST:
            return BURST_PAUSE  # the broker drops what overflows its queue, so that is emptied first
        self._worked_at, now = time.monotonic(), self._clock()
        if self._models.refresh():
            desk.worker.review_all()
        if self._presence.catching_up:
            return POLL_SECONDS
        self._work(desk, now)
        self.vitals.report("storage", None)
        self._send(desk)
        return min(desk.worker.idle_for(now), POLL_SECONDS)

    def _save(self, desk: Desk) -> None:
        desk.intake.take(self._tray.letters)
        self._link.acknowledge(self._tray.letters)
        self._tray.empty()
        self._presence.expect_more()

    def _has_work(self, desk: Desk, now: float) -> bool:
        return self._round_due or desk.worker.idle_for(now) == 0

    def _work(self, desk: Desk, now: float) -> None:
        store, link = desk.store, self._link
        restore = self._restored != link.connection and self.vitals.connected
        confirm = link.delivered and (link.settled or len(link.delivered) >= CONFIRM_EVERY)
        if not (restore or confirm or self._has_work(desk, now)):
            return
        with store.transaction():
            if self._step:
                desk.intake.clock_stepped(self._step, now)
            if restore:
                store.outbox.restore(self._roster.stations, self._presence.alerts_at_broker, link.sent_topics)
            store.outbox.delivered(link.delivered)
            if self._round_due and now >= EARLIEST:
                desk.worker.round(now)
                store.note("caught_up", self._presence.caught_up)
            if now >= EARLIEST:
                desk.worker.work(now)
        self.vitals.totals["published"] += len(link.delivered)
        link.delivered.clear()
        self._step, self._round_due = 0.0, False
        if restore:
            self._restored = link.connection

    def _send(self, desk: Desk) -> None:
        for number, topic, payload in desk.store.outbox.waiting(self._sent, max(self._link.room, 0)):
            self._link.send(topic, payload, number)
            self._sent = number
        while desk.worker.passing:
            self._link.send_once(*desk.worker.passing.pop(0))

    def _open_desk(self) -> Desk:
        state_dir, now = self._config.state_dir, self._clock()
        if self._suspect_database and not is_sound(state_dir):
            folder = set_aside(state_dir)
            self.vitals.report("database", f"it was corrupt and is kept in {folder}; a new one was started")
            self._link.forget_numbers()
            self._sent = 0
        store = Store(state_dir)
        try:
            self._roster.recall(store.devices())
            intake = Intake(store, self._roster, self.vitals)
            with store.transaction():  # also shows that the disk takes writes again
                intake.clock_stepped(0, now)
                self._presence.caught_up = self._presence.caught_up or store.fact("caught_up")
                store.note("opened", now)
                if not self._config.home_assistant:
                    store.outbox.forget_foreign()
        except BaseException:
            store.close()
            raise
        self._suspect_database, self._round_due = False, True
        self._desk = Desk(store, intake, Worker(self._config, store, self._roster, self._models, self.vitals))
        return self._desk

    @contextmanager
    def _surviving_storage(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = f"cannot write in {self._config.state_dir} ({error})"
            self.vitals.report("storage", f"{cause}; readings wait, unacknowledged, until it works")
            self._suspect_database |= is_corruption(error)
            self._retry_at = time.monotonic() + RETRY_SECONDS
            if self._desk:
                self._desk.store.close()
                self._desk = None

    def _close(self) -> None:
        systemd.notify("STOPPING=1")
        self._presence.leave(self._clock())
        give_up = time.monotonic() + RETRY_SECONDS
        while self.vitals.connected and not self._link.settled and time.monotonic() < give_up:
            self._hear(self._link.poll(0.05))
        if desk := self._desk:
            with self._surviving_storage():
                self._save(desk)
                with desk.store.transaction():
                    desk.store.outbox.delivered(self._link.delivered)
                    desk.store.note("caught_up", self._presence.caught_up)
            desk.store.close()
        self._link.close()
        self._schedule.close()
        log.info("stopped")
