"""Sends the outbox to the broker, alerts first, and deletes each message once the broker has it."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from pydantic_core import from_json

from hazecast.messages.envelope import parse_time
from hazecast.messages.topics import is_alert_topic, split_topic, station_topic
from hazecast.mqtt.connection import InboundMessage, MqttConnection
from hazecast.service.health import AgentHealth
from hazecast.service.heartbeat import UNHEARD
from hazecast.storage.outbox import Outbox

ALERT_TOPICS = station_topic("+", "alert", "+")
CONFIRM_EVERY = 1000
# For an alert's echo. If the ACL denies only its reading, each new try reaches subscribers, so tries soon grow rare.
ECHO_SECONDS, ECHO_BACKOFF, LONGEST_ECHO_SECONDS = 10, 4, 3600


@dataclass(frozen=True, slots=True)
class SentAlert:
    """An alert that has yet to come back from the broker."""

    number: int
    digest: int
    expires: float
    sent: float  # on the monotonic clock


class OutboxSender:
    """Sends each topic's messages in order and, on each new connection, the retained ones that may have been lost.

    A message that the broker will not take leaves the outbox, and its topic's last one is tried again later.
    Alerts stay, and so does all that could not be restored.
    """

    def __init__(self, connection: MqttConnection, health: AgentHealth) -> None:
        self._connection, self._health = connection, health
        self._last_alert = self._last_other = 0  # the last outbox numbers handed to this connection
        self._delivered: list[int] = []  # taken by the broker, and still in the outbox
        self._dropped: list[int] = []
        self._restoring = self._resending = self._was_unheard = False
        self._alerts_at_broker: dict[str, bytes] = {}
        self._awaited: dict[str, list[SentAlert]] = {}  # by topic
        self._patience, self._missing = ECHO_SECONDS, ""

    def on_connect(self) -> None:
        """Ask which retained alerts the broker still has. Sent again, they would reach subscribers twice."""
        self._alerts_at_broker = {}
        self._rewind()
        self._connection.subscribe([ALERT_TOPICS], qos=0)

    def on_new_database(self) -> None:
        """Forget the outbox numbers, which a new database starts again."""
        self._connection.forget_numbers()
        self._delivered, self._dropped, self._missing = [], [], ""
        self._rewind()

    def observe(self, message: InboundMessage) -> bool:
        """Note an alert that the broker has, and return whether the message was an alert."""
        topic = message.topic
        if not is_alert_topic(topic):
            return False
        awaited = self._awaited.get(topic)
        # Only in order: if an earlier one was lost, they all go again, so that the newest is the one retained.
        if awaited and awaited[0].digest == hash(message.payload):
            self._delivered.append(awaited.pop(0).number)
            self._end_wait(topic)
        elif not message.payload:  # cleared by an agent that had the station before; if it is ours now, put it back
            prefix = station_topic(split_topic(topic)[0], "")
            self._connection.sent_topics -= {sent for sent in self._connection.sent_topics if sent.startswith(prefix)}
            self._restoring = True
        if self._restoring:
            self._alerts_at_broker[topic] = message.payload
        return True

    def check_delivery(self, now: float, *, unheard: bool, caught_up: bool) -> None:
        """Report what does not get through, and send it again when that may work."""
        connection, refusals = self._connection, self._connection.refusals
        if self._was_unheard and not unheard:
            connection.sent_topics -= {topic for topic in connection.sent_topics if not is_alert_topic(topic)}
            self._resending = True
        self._was_unheard = unheard
        if connection.settled:
            overdue = caught_up and not unheard and self._find_overdue(now)
            if refusals.take_retry() or overdue or self._resending:
                self._rewind()
        missing = (
            f"the broker took the alert on {self._missing}, but it does not come back, so subscribers may not have "
            f"it; its ACL must let the agent write and read {ALERT_TOPICS}. It is kept, and sent again"
        )
        problem = refusals.problem(urgent=True) or (UNHEARD if unheard else missing if self._missing else None)
        self._health.report("delivery", problem)
        self._health.report("messages", refusals.problem(urgent=False))

    def has_work(self) -> bool:
        """Return whether `update` is worth a commit."""
        connection = self._connection
        self._delivered += connection.take_delivered()
        done = len(self._delivered) + len(self._dropped)
        return (done > 0 and connection.settled) or done >= CONFIRM_EVERY or (self._restoring and connection.connected)

    def update(self, outbox: Outbox, stations: Collection[str]) -> None:
        """Queue what the broker may have lost, and delete what it has taken. Call `on_commit` afterwards."""
        self._delivered += self._connection.take_delivered()
        outbox.delete(self._dropped)
        if self._restoring and self._connection.connected:
            outbox.restore(stations, self._alerts_at_broker, self._connection.sent_topics)
        outbox.delete(self._delivered)

    def on_commit(self) -> int:
        """Take the last `update` as done, and return how many messages were delivered."""
        if self._restoring and self._connection.connected:
            self._connection.sent_topics.update(topic for topic, payload in self._alerts_at_broker.items() if payload)
            self._restoring, self._alerts_at_broker = False, {}
        if self._dropped:
            self._health.totals["outbox_dropped"] += len(self._dropped)
        count, self._delivered, self._dropped = len(self._delivered), [], []
        return count

    def send(self, outbox: Outbox) -> None:
        """Send as many waiting messages as the connection has room for."""
        connection = self._connection
        while connection.send_capacity and (alerts := outbox.alerts(self._last_alert, connection.send_capacity)):
            for self._last_alert, topic, payload in alerts:
                self._send_alert(self._last_alert, topic, payload)
        if connection.send_capacity:
            self._last_alert = outbox.last_number()  # so that the rest is not searched for alerts again
        while connection.send_capacity and (others := outbox.others(self._last_other, connection.send_capacity)):
            for self._last_other, topic, payload in others:
                if not connection.send(topic, payload, self._last_other) and outbox.can_restore(topic):
                    self._dropped.append(self._last_other)

    def _send_alert(self, number: int, topic: str, payload: bytes) -> None:
        if self._connection.states_refusals:
            self._connection.send(topic, payload, number)
        elif self._connection.send(topic, payload):
            expires = parse_time(from_json(payload, cache_strings="keys")["expires"]) if payload else 0
            self._awaited.setdefault(topic, []).append(SentAlert(number, hash(payload), expires, time.monotonic()))

    def _find_overdue(self, now: float) -> bool:
        """Return whether an alert is to go again. One that has had its second try and has expired is given up."""
        late = [topic for topic, sent in self._awaited.items() if time.monotonic() > sent[0].sent + self._patience]
        if not late:
            return False
        retried, self._missing = bool(self._missing), late[0]
        self._patience = min(ECHO_BACKOFF * self._patience, LONGEST_ECHO_SECONDS)
        for topic in late if retried else ():
            self._dropped += [alert.number for alert in self._awaited[topic] if alert.expires < now]
            self._awaited[topic] = [alert for alert in self._awaited[topic] if alert.expires >= now]
            self._end_wait(topic)
        return True

    def _end_wait(self, topic: str) -> None:
        if not self._awaited[topic]:
            del self._awaited[topic]
            if topic == self._missing:
                self._patience, self._missing = ECHO_SECONDS, ""

    def _rewind(self) -> None:
        self._last_alert = self._last_other = 0
        self._restoring, self._resending, self._awaited = True, False, {}
