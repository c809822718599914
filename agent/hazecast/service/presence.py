"""The agent's heartbeat, which also tells it when the broker has nothing more queued for it.

A broker hands a client its messages in order. So when a heartbeat comes back, everything that was
published before it has arrived, and what follows is no older than the heartbeat.
"""

import socket
import time
from secrets import token_hex

from hazecast.messages.envelope import ROOT, agent_topic, encode
from hazecast.messages.health import agent_message
from hazecast.service.config import Config
from hazecast.service.link import Letter, Link
from hazecast.service.vitals import Vitals

ALERT_TOPICS = f"{ROOT}/+/alert/+"
QUIET_SECONDS = 2
PATIENCE_SECONDS = 20
BACKLOG_SECONDS = 300


def agent_id(config: Config) -> str:
    """Unless configured, made once: the broker must know the agent again, and gateways often share a host name."""
    if config.agent_id:
        return config.agent_id
    path = config.state_dir / "agent-id"
    if not path.exists() or not path.read_text("utf-8").strip():
        path.write_text(f"{socket.gethostname().split('.')[0][:24]}-{token_hex(3)}\n", "utf-8")
    return path.read_text("utf-8").strip()


def status(agent: str, vitals: Vitals, now: float, *, online: bool) -> tuple[str, bytes]:
    """The will is written at connection, so it says nothing that could change."""
    problems, totals = (vitals.problems, {**vitals.totals, "rejected": vitals.rejected.total()}) if online else ({}, {})
    return agent_topic(agent), encode(agent_message(agent, online=online, problems=problems, totals=totals, issued=now))


class Presence:
    def __init__(self, agent: str, link: Link, vitals: Vitals) -> None:
        self._agent, self._topic, self._link, self._vitals = agent, agent_topic(agent), link, vitals
        self._beats: dict[bytes, float] = {}
        self._told: dict[str, str] = {}
        self._quiet_since = self._waiting_since = time.monotonic()
        self.caught_up = 0.0  # the last time at which the broker is known to have had no backlog
        self._greeting = True  # until the backlog of the newest connection is in
        self.alerts_at_broker: dict[str, bytes] = {}

    @property
    def catching_up(self) -> bool:
        """Readings may be on their way, so it is too early to close an hour or call a sensor silent."""
        return self._greeting and time.monotonic() - self._waiting_since < PATIENCE_SECONDS

    def greet(self, topics: list[str], now: float) -> None:
        self._link.subscribe([*topics, self._topic], qos=1)
        self._link.subscribe([ALERT_TOPICS], qos=0)  # to learn which retained alerts the broker still has
        if not self._greeting:
            self._greeting, self._waiting_since = True, time.monotonic()
        self.alerts_at_broker, self._beats, self._quiet_since = {}, {}, time.monotonic()
        if not self._link.session_kept:
            self.caught_up = now
        self.beat(now)

    def beat(self, now: float) -> None:
        topic, payload = status(self._agent, self._vitals, now, online=True)
        self._beats = dict([*self._beats.items(), (payload, now)][-5:])
        self._told = dict(self._vitals.problems)
        self._link.send(topic, payload)

    def report_changes(self, now: float) -> None:
        if self._vitals.connected and self._told != self._vitals.problems:
            self.beat(now)

    def hear(self, letter: Letter) -> bool:
        """Says whether the letter was for the agent itself."""
        self._quiet_since = time.monotonic()
        if letter.topic == self._topic:
            if letter.payload in self._beats:
                self._catch_up(self._beats.pop(letter.payload))
            return True
        if letter.topic.startswith(f"{ROOT}/") and letter.topic.split("/")[2:-1] == ["alert"]:
            if self._greeting:
                self.alerts_at_broker[letter.topic] = letter.payload
            return True
        return False

    def is_behind(self, now: float) -> bool:
        """A message that arrives now may have been published long ago."""
        return now - self.caught_up > BACKLOG_SECONDS

    def shift(self, step: float) -> None:
        """Follows a clock that was set."""
        self.caught_up += step
        self._beats = {payload: sent + step for payload, sent in self._beats.items()}

    def expect_more(self) -> None:
        """The broker may have been waiting for acknowledgements, so silence counts only from here."""
        self._quiet_since = time.monotonic()

    def note_silence(self, now: float) -> None:
        """Silence says as much as a heartbeat, which a full queue or an ACL may keep from coming back."""
        if self._link.settled and time.monotonic() - self._quiet_since > QUIET_SECONDS:
            self._catch_up(now)

    def leave(self, now: float) -> None:
        self._link.send(*status(self._agent, self._vitals, now, online=False))

    def _catch_up(self, moment: float) -> None:
        self.caught_up = moment
        if self._greeting:
            self._greeting = False
            self._link.unsubscribe(ALERT_TOPICS)
