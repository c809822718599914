"""Publishes the agent's own status: each minute, when its problems change, and when it stops."""

from hazecast.messages.envelope import encode
from hazecast.messages.health import agent_message
from hazecast.messages.topics import agent_topic
from hazecast.mqtt.backlog import BacklogTracker
from hazecast.mqtt.connection import MqttConnection
from hazecast.service.health import AgentHealth


def offline_status(agent: str, now: float) -> tuple[str, bytes]:
    """Return the topic and payload of `offline`. As the will it is written on connecting, so it has no details."""
    return agent_topic(agent), encode(agent_message(agent, online=False, problems={}, totals={}, issued=now))


class Heartbeat:
    """Sends `online`, and tells the backlog tracker to expect it back."""

    def __init__(self, agent: str, connection: MqttConnection, backlog: BacklogTracker, health: AgentHealth) -> None:
        self.topic = agent_topic(agent)
        self._agent, self._connection, self._backlog, self._health = agent, connection, backlog, health
        self._problems_sent: dict[str, str] = {}

    def publish(self, now: float) -> None:
        health = self._health
        self._problems_sent, totals = dict(health.problems), {**health.totals, "rejected": health.rejected.total()}
        payload = encode(agent_message(self._agent, online=True, problems=health.problems, totals=totals, issued=now))
        self._backlog.on_heartbeat_sent(payload, now)
        self._connection.send(self.topic, payload)

    def publish_if_changed(self, now: float) -> None:
        if self._connection.connected and self._problems_sent != self._health.problems:
            self.publish(now)

    def publish_offline(self, now: float) -> None:
        self._connection.send(*offline_status(self._agent, now))
