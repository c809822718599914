"""Sends the outbox to the broker, and deletes each message once the broker has it."""

from collections.abc import Collection

from hazecast.messages.topics import is_alert_topic, station_topic
from hazecast.mqtt.connection import InboundMessage, MqttConnection
from hazecast.storage.outbox import Outbox

ALERT_TOPICS = station_topic("+", "alert", "+")
CONFIRM_EVERY = 1000


class OutboxSender:
    """Sends the outbox in order and, on each new connection, the retained messages that the broker may have lost."""

    def __init__(self, connection: MqttConnection) -> None:
        self._connection = connection
        self._last_sent = 0  # the last outbox number handed to this connection
        self._delivered: list[int] = []  # taken by the broker, and still in the outbox
        self._restoring = False
        self._alerts_at_broker: dict[str, bytes] = {}

    def on_connect(self) -> None:
        """Ask which retained alerts the broker still has. Sent again, they would reach subscribers twice."""
        self._last_sent, self._restoring, self._alerts_at_broker = 0, True, {}
        self._connection.subscribe([ALERT_TOPICS], qos=0)

    def on_new_database(self) -> None:
        """Forget the outbox numbers, which a new database starts again."""
        self._connection.forget_numbers()
        self._last_sent, self._delivered = 0, []

    def observe(self, message: InboundMessage) -> bool:
        """Note a retained alert that the broker has, and return whether the message was an alert."""
        if not is_alert_topic(message.topic):
            return False
        if self._restoring:
            self._alerts_at_broker[message.topic] = message.payload
        return True

    def has_work(self) -> bool:
        """Return whether `update` is worth a commit."""
        connection = self._connection
        self._delivered += connection.take_delivered()
        confirm = bool(self._delivered) and (connection.settled or len(self._delivered) >= CONFIRM_EVERY)
        return confirm or (self._restoring and connection.connected)

    def update(self, outbox: Outbox, stations: Collection[str]) -> None:
        """Queue what the broker may have lost, and delete what it has taken. Call `on_commit` afterwards."""
        self._delivered += self._connection.take_delivered()
        if self._restoring and self._connection.connected:
            outbox.restore(stations, self._alerts_at_broker, self._connection.sent_topics)
        outbox.delete(self._delivered)

    def on_commit(self) -> int:
        """Take the last `update` as done, and return how many messages it deleted."""
        if self._restoring and self._connection.connected:
            self._restoring, self._alerts_at_broker = False, {}
            self._connection.unsubscribe(ALERT_TOPICS)
        count, self._delivered = len(self._delivered), []
        return count

    def send(self, outbox: Outbox) -> None:
        """Send as many waiting messages as the connection has room for."""
        for number, topic, payload in outbox.waiting(self._last_sent, self._connection.send_capacity):
            self._connection.send(topic, payload, number)
            self._last_sent = number
