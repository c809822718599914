"""The agent's connection to its broker.

It has no thread: the agent's loop turns it, so nothing is read or acknowledged behind the store's back.
Each connection gets a new paho client, which leaves the outbox as the only queue.
"""

import logging
import socket
import ssl
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from select import select

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from hazecast.config.schema import BrokerConfig
from hazecast.errors import InputError
from hazecast.inputs.devices import MAX_PAYLOAD_BYTES
from hazecast.mqtt.client import ANSWER_SECONDS, UNUSED_FILTER, connect, explain, new_client, refusal
from hazecast.mqtt.limits import (
    FILTERS_A_PACKET,
    MAX_IN_FLIGHT,
    SECONDS_BETWEEN_CONNECTS,
    Pace,
    fit_subscriptions,
    limits_of,
)
from hazecast.mqtt.refusals import Outbound, Refusals, packet_size

log = logging.getLogger(__name__)

RETRY_SECONDS = (0.25, 0.5, 1, 2, 2, 5)
UNANSWERED_SECONDS = 60
BATCH, BATCH_BYTES = 1000, 2_000_000


@dataclass(slots=True)
class InboundMessage:
    """A message from the broker, and what is needed to acknowledge it."""

    topic: str
    payload: bytes
    retained: bool
    arrived: float
    mid: int
    qos: int
    connection: int


class MqttConnection:
    """Connects, and connects again, whenever it is polled. `report` is told of each problem, and of its end."""

    def __init__(
        self,
        broker: BrokerConfig,
        client_id: str,
        will: Callable[[], tuple[str, bytes]],
        report: Callable[[str | None], None],
        clock: Callable[[], float],
    ) -> None:
        self._broker, self._client_id, self._will = broker, client_id, will
        self._report, self._clock = report, clock
        self._client: Client | None = None
        self._failures, self._connect_at, self._refused = 0, 0.0, False
        self._messages: list[InboundMessage] = []
        self._packets, self._bytes, self._window = 0, 0, MAX_IN_FLIGHT
        self._in_flight: dict[int, Outbound] = {}
        self._oldest_in_flight: tuple[int | None, float] = (None, 0.0)  # its packet id, and since when
        self._round_trip: int | None = None  # the packet id of its request, until a message arrives
        self._quiet_round_trip = False
        self._limits = limits_of(broker.host)
        self._pace = Pace(self._limits)
        self._subscribing: dict[int, Sequence[str]] = {}
        self._delivered: list[int] = []
        self._number, self._is_new = 0, False  # counts the connections that the broker accepted

        self.connected = self.session_kept = False
        self.sent_topics: set[str] = set()  # on this connection
        self.refusals = Refusals()

    @property
    def states_refusals(self) -> bool:
        """Whether the broker says so when it throws a message away."""
        return self._broker.protocol == "5"

    @property
    def send_capacity(self) -> int:
        """How many more messages may be sent now."""
        window = 1 if self.refusals.one_at_a_time else self._window
        return int(max(min(window - len(self._in_flight), self._pace.room()), 0)) if self.connected else 0

    @property
    def settled(self) -> bool:
        """Whether the broker has answered all that was sent."""
        return self.connected and not self._in_flight and not self._subscribing

    def take_new_connection(self) -> bool:
        """Return True once after each connection that the broker accepts."""
        is_new, self._is_new = self._is_new, False
        return is_new and self.connected

    def take_delivered(self) -> list[int]:
        """Return the numbers of the messages that the broker has taken since the last call."""
        numbers, self._delivered = self._delivered, []
        return numbers

    def poll(self, timeout: float) -> list[InboundMessage]:
        """Return the messages that arrive within `timeout`, connecting first if it has to."""
        if self._client is None and time.monotonic() >= self._connect_at:
            self._connect()
        client = self._client
        if client is None or (stream := client.socket()) is None:
            if client:
                self._drop(explain(self._broker, None))
            time.sleep(min(timeout, RETRY_SECONDS[0]))
            return []
        buffered = isinstance(stream, ssl.SSLSocket) and stream.pending() > 0
        readable, writable, _ = select(
            [stream], [stream] if client.want_write() else [], [], 0 if buffered else timeout
        )
        if readable or buffered:
            self._read(client)
        if writable:
            client.loop_write()
        client.loop_misc()
        if client.socket() is None or self._is_unanswered():
            self._drop(explain(self._broker, None))
        messages, self._messages, self._bytes = self._messages, [], 0
        return messages

    def acknowledge(self, messages: Iterable[InboundMessage]) -> None:
        if not (self._client and self.connected):
            return
        _set_tcp(self._client, "TCP_CORK", 1)  # one packet for them all
        for message in messages:
            # A packet id means nothing on a later connection; the broker sends those messages again.
            if message.connection == self._number:
                self._client.ack(message.mid, message.qos)
        _set_tcp(self._client, "TCP_CORK", 0)

    def send(self, topic: str, payload: bytes, number: int | None = None) -> bool:
        """Publish at QoS 1, retained, and return whether it went. `take_delivered` gives `number` back later."""
        message = Outbound(topic, packet_size(topic, payload), number)
        if not (self._client and self.connected and self.refusals.allow(message)):
            self.sent_topics.discard(topic)
            return False
        self._in_flight[self._client.publish(topic, payload, qos=1, retain=True).mid] = message
        self._pace.count()
        self.sent_topics.add(topic)
        return True

    def send_once(self, topic: str, payload: bytes) -> None:
        """Publish at QoS 0, unretained, or not at all."""
        message = Outbound(topic, packet_size(topic, payload))
        if self._client and self.connected and self.refusals.allow(message):
            self._client.publish(topic, payload)
            self._pace.count()
            if mid := self._ask():  # QoS 0 has no answer of its own, and the broker may hang up on it
                self._in_flight[mid] = message

    def start_round_trip(self) -> None:
        """Ask the broker for an answer, which it sends behind any messages that it has for the agent."""
        self._round_trip = self._round_trip or self._ask()

    def take_quiet_round_trip(self) -> bool:
        """Return True once after each round trip during which no message came."""
        quiet, self._quiet_round_trip = self._quiet_round_trip, False
        return quiet

    def forget_numbers(self) -> None:
        """Forget the outbox numbers of the messages in flight."""
        self._in_flight = {mid: Outbound(message.topic, message.size) for mid, message in self._in_flight.items()}
        self._delivered.clear()

    def subscribe(self, topics: Sequence[str], qos: int) -> None:
        topics = fit_subscriptions(topics, self._limits)
        for first in range(0, len(topics), FILTERS_A_PACKET):
            some = topics[first : first + FILTERS_A_PACKET]
            if self._client and (mid := self._client.subscribe([(topic, qos) for topic in some])[1]):
                self._subscribing[mid] = some

    def unsubscribe(self, topic: str) -> None:
        if self._client:
            self._client.unsubscribe(topic)

    def reconnect_as(self, client_id: str) -> None:
        """Leave the session, with all that is not yet acknowledged, and start another."""
        self.close()
        self._client_id, self._connect_at, self._failures = client_id, 0.0, 0

    def close(self) -> None:
        if self._client:
            self._client.disconnect()
        self._forget_client()

    def _ask(self) -> int | None:
        """Send a request that changes nothing, and return the packet id of its answer."""
        return self._client.unsubscribe(UNUSED_FILTER)[1] if self._client else None

    def _is_unanswered(self) -> bool:
        """Return whether the broker has let the request to connect, or the oldest message, wait too long."""
        now, oldest = time.monotonic(), next(iter(self._in_flight), None)
        if not self.connected:
            return now > self._connect_at + ANSWER_SECONDS
        if oldest is None or oldest != self._oldest_in_flight[0]:
            self._oldest_in_flight = oldest, now
        return now > self._oldest_in_flight[1] + UNANSWERED_SECONDS

    def _read(self, client: Client) -> None:
        """Take all that has arrived, so that one commit covers many readings."""
        before = -1
        while self._packets != before and len(self._messages) < BATCH and self._bytes < BATCH_BYTES:
            before = self._packets
            client.loop_read()
        # A broker that waits for our TCP acknowledgement would hold its next message for 40 ms.
        _set_tcp(client, "TCP_QUICKACK", 1)

    def _connect(self) -> None:
        self._connect_at, self._refused = time.monotonic(), False
        try:
            self._client = client = new_client(self._broker, self._client_id, persistent=True)
            client.max_inflight_messages = 0  # `send_capacity` sets the pace
            client.will_set(*self._will(), qos=1, retain=True)
            client.on_connect, client.on_message = self._on_connect, self._on_message
            client.on_publish, client.on_subscribe = self._on_publish, self._on_subscribe
            client.on_unsubscribe = self._on_unsubscribe
            connect(client, self._broker, persistent=True)
        except (OSError, UnicodeError, InputError) as error:
            self._drop(explain(self._broker, error))

    def _drop(self, cause: str) -> None:
        if self.connected:
            # Two agents with one id throw each other off; the growing pause keeps that from spinning.
            self._failures = 0 if time.monotonic() - self._connect_at > ANSWER_SECONDS else self._failures
            cause = "the connection to {}:{} was lost".format(*self._broker.address)
            self.refusals.on_lost(self._in_flight.values())
        if not self._refused:
            self._report(f"{cause}; trying again")
        if self._client and (stream := self._client.socket()):
            stream.close()
        self._forget_client()
        pause = RETRY_SECONDS[min(self._failures, len(RETRY_SECONDS) - 1)]
        self._connect_at = max(time.monotonic() + pause, self._connect_at + SECONDS_BETWEEN_CONNECTS)
        self._failures += 1

    def _forget_client(self) -> None:
        self._client, self.connected = None, False
        self._in_flight.clear()
        self._subscribing.clear()
        self._oldest_in_flight, self._round_trip, self._quiet_round_trip = (None, 0.0), None, False

    def _on_connect(
        self,
        _client: Client,
        _data: object,
        flags: ConnectFlags,
        reason: ReasonCode,
        properties: Properties | None,
    ) -> None:
        if reason.is_failure:
            self._refused = True
            self._report(f"{explain(self._broker, reason)}; trying again")
            return
        self._number, self._is_new = self._number + 1, True
        self.sent_topics.clear()
        self.session_kept, self.connected = flags.session_present, True
        self._window = min(MAX_IN_FLIGHT, getattr(properties, "ReceiveMaximum", MAX_IN_FLIGHT))
        self.refusals.on_connect(getattr(properties, "MaximumPacketSize", None))
        self._report(None)
        log.info("connected to %s:%s", *self._broker.address)

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        payload = bytes(message.payload[: MAX_PAYLOAD_BYTES + 1])  # enough for the decoder to refuse it
        self._packets += 1
        self._bytes += len(payload)
        self._round_trip = None
        self._messages.append(
            InboundMessage(
                message.topic, payload, message.retain, self._clock(), message.mid, message.qos, self._number
            )
        )

    def _on_publish(self, _client: Client, _data: object, mid: int, reason: ReasonCode, _properties: object) -> None:
        self._packets += 1
        if (message := self._in_flight.pop(mid, None)) is None:
            return
        if reason.is_failure:
            self.sent_topics.discard(message.topic)
            self.refusals.on_refused(message, str(reason))
            return
        self.refusals.on_accepted(message)
        if message.number is not None:
            self._delivered.append(message.number)

    def _on_unsubscribe(self, _client: Client, _data: object, mid: int, _reasons: object, _properties: object) -> None:
        self._packets += 1
        if mid == self._round_trip:
            self._round_trip, self._quiet_round_trip = None, True
        elif message := self._in_flight.pop(mid, None):
            self.refusals.on_accepted(message)

    def _on_subscribe(
        self, _client: Client, _data: object, mid: int, reasons: list[ReasonCode], _properties: object
    ) -> None:
        self._packets += 1
        if problem := refusal(self._subscribing.pop(mid, ()), reasons):
            self._report(problem)


def _set_tcp(client: Client, option: str, value: int) -> None:
    """Set a TCP option, where the system has it and the connection is still open."""
    if hasattr(socket, option) and isinstance(stream := client.socket(), socket.socket):
        stream.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
