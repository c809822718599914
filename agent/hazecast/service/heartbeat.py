"""Publishes the agent's own status, and listens for it to come back.

Under MQTT 3.1.1 a broker acknowledges even what its ACL throws away, so only that echo shows that the agent is
heard. A status there that is not the agent's own shows that another has the same id.
"""

import time
from datetime import UTC, datetime

from pydantic_core import from_json

from hazecast.messages.envelope import encode
from hazecast.messages.health import agent_message
from hazecast.messages.topics import ROOT, agent_topic, probe_topic
from hazecast.mqtt.backlog import BacklogTracker
from hazecast.mqtt.connection import InboundMessage, MqttConnection
from hazecast.service.health import AgentHealth
from hazecast.service.timing import Timer

ECHO_SECONDS, UNHEARD_SECONDS, PING_SECONDS = 2, 10, 0.2
UNHEARD = (
    "the broker takes the agent's messages, but none comes back, so subscribers may hear nothing; "
    f"its ACL must let the agent write and read {ROOT}/#. Alerts are kept until it does"
)


class Heartbeat:
    """Sends `online` and tells the backlog tracker to expect it back. If it does not come, a probe goes with it."""

    def __init__(
        self, agent: str, connection: MqttConnection, backlog: BacklogTracker, health: AgentHealth, now: float
    ) -> None:
        self.agent, self._started = agent, datetime.fromtimestamp(now, UTC).isoformat(timespec="microseconds")
        self._connection, self._backlog, self._health = connection, backlog, health
        self._problems_sent: dict[str, str] = {}
        self._awaited_since: float | None = None  # on the monotonic clock
        self._ping, self._answer = Timer(PING_SECONDS), Timer(ECHO_SECONDS)
        self._misses, self._probing, self._has_echoed, self._overwritten = 0, False, False, False
        self._other: tuple[str | None, str] = None, ""  # `started` and `issued` of a status that was not its own
        self.is_copy = False  # an agent that started earlier has the same id

    @property
    def topic(self) -> str:
        return agent_topic(self.agent)

    @property
    def unheard(self) -> bool:
        """Whether nothing that the agent publishes comes back. One miss may be a full queue's doing."""
        return self._misses > 1 and not self._connection.states_refusals

    def offline_status(self, now: float) -> tuple[str, bytes]:
        """Return the topic and payload of `offline`. As the will it is written on connecting, so it has no details."""
        message = agent_message(self.agent, online=False, problems={}, totals={}, issued=now, started=self._started)
        return self.topic, encode(message)

    def rename(self, agent: str) -> None:
        self.agent, self.is_copy, self._has_echoed = agent, False, False

    def on_connect(self, now: float) -> None:
        self._awaited_since, self._probing = None, False
        self.publish(now)

    def publish(self, now: float) -> None:
        health = self._health
        self._problems_sent, totals = dict(health.problems), {**health.totals, "rejected": health.rejected.total()}
        payload = encode(
            agent_message(
                self.agent, online=True, problems=health.problems, totals=totals, issued=now, started=self._started
            )
        )
        self._backlog.on_heartbeat_sent(payload, now)
        self._connection.send(self.topic, payload)
        if self._probing:
            self._connection.send_once(probe_topic(self.agent), payload)
        self._awaited_since, self._overwritten = self._awaited_since or time.monotonic(), False

    def publish_offline(self, now: float) -> None:
        self._connection.send(*self.offline_status(now))

    def observe(self, message: InboundMessage) -> bool:
        """Note a message on the agent's own topic or its probe's, and return whether it was one."""
        if message.topic not in (self.topic, probe_topic(self.agent)):
            return False
        if self._backlog.on_heartbeat_received(message.payload):
            self._awaited_since, self._misses, self._has_echoed = None, 0, True
            self._probing = message.topic != self.topic
            if self._probing:
                self._health.warn("echo", f"the broker's ACL should let the agent write and read {self.topic}")
        elif message.topic == self.topic:
            self._compare(message)
        return True

    def keep_up(self, now: float, *, can_save: bool) -> None:
        """Publish if the problems have changed, and look into an echo that is overdue."""
        if not self._connection.connected:
            return
        if self._problems_sent != self._health.problems or (self._overwritten and self._answer.fire()):
            self.publish(now)
        patience = UNHEARD_SECONDS if self._misses > 1 else ECHO_SECONDS
        # A broker also falls silent when nothing is acknowledged.
        overdue = can_save and self._awaited_since and time.monotonic() > self._awaited_since + patience
        if self._connection.take_quiet_round_trip() and overdue:
            self._on_miss(now)
        elif overdue and self._ping.fire():
            self._connection.start_round_trip()

    def _on_miss(self, now: float) -> None:
        """Go on without the echo: the broker has nothing left to send."""
        self._backlog.on_drained(now)
        self._misses, self._awaited_since = self._misses + 1, None
        if not self._probing:
            self._probing = True
            self._connection.subscribe([probe_topic(self.agent)], qos=0)
        if self._misses == 1 or self.unheard:
            self.publish(now)

    def _compare(self, message: InboundMessage) -> None:
        """Settle who keeps the id: the agent that started first. One too old to say when cannot give way.

        A status of the agent's own last run can come at any time, from a broker that has lost its newest state.
        So the other agent counts as running only if the broker, asked again, retains a newer status of it.
        """
        try:
            status = from_json(message.payload)
            started, issued = str(status.get("started", "")), str(status["issued"])
        except (ValueError, KeyError, AttributeError):
            return
        if started < self._started and message.retained:
            self.is_copy |= started == self._other[0] and issued > self._other[1]
            self._other = started, issued
        elif started > self._started and self._has_echoed:
            self._health.warn("copy", f"another agent has connected as {self.agent}; it is to take an id of its own")
            self._overwritten = True
