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

from hazecast.errors import InputError
from hazecast.inputs.devices import LARGEST_PAYLOAD
from hazecast.service.client import ANSWER_SECONDS, dial, explain, new_client, refusal
from hazecast.service.config import BrokerConfig
from hazecast.service.vitals import Vitals

log = logging.getLogger(__name__)

RETRY_SECONDS = (0.25, 0.5, 1, 2, 2, 5)
MOST_IN_FLIGHT = 200
BATCH, BATCH_BYTES = 1000, 2_000_000
TOPICS_A_PACKET = 500


@dataclass(slots=True)
class Letter:
    """A message from the broker, and what is needed to acknowledge it."""

    topic: str
    payload: bytes
    retained: bool
    arrived: float
    mid: int
    qos: int
    connection: int
    queued: bool = False  # it may have waited at the broker for long


class Link:
    def __init__(
        self,
        broker: BrokerConfig,
        client_id: str,
        will: Callable[[], tuple[str, bytes]],
        vitals: Vitals,
        clock: Callable[[], float],
    ) -> None:
        self._broker, self._client_id, self._will = broker, client_id, will
        self._vitals, self._clock = vitals, clock
        self._client: Client | None = None
        self._failures, self._dial_at, self._refused = 0, 0.0, False
        self._letters: list[Letter] = []
        self._packets, self._bytes, self._window = 0, 0, MOST_IN_FLIGHT
        self._in_flight: dict[int, int | None] = {}
        self._subscribing: dict[int, Sequence[str]] = {}
        self.connection = 0  # counts those that the broker accepted
        self.session_kept = False
        self.sent_topics: set[str] = set()  # on this connection
        self.delivered: list[int] = []  # outbox numbers that the broker has taken; the agent empties it

    @property
    def room(self) -> int:
        """How many more messages may be sent now."""
        return self._window - len(self._in_flight) if self._vitals.connected else 0

    @property
    def settled(self) -> bool:
        """The broker has answered all that was sent."""
        return self._vitals.connected and not self._in_flight and not self._subscribing

    def poll(self, timeout: float) -> list[Letter]:
        """Waits up to `timeout` for messages, and connects when it has to."""
        if self._client is None and time.monotonic() >= self._dial_at:
            self._dial()
        client = self._client
        if client is None or (link := client.socket()) is None:
            if client:
                self._drop(explain(self._broker, None))
            time.sleep(min(timeout, RETRY_SECONDS[0]))
            return []
        buffered = isinstance(link, ssl.SSLSocket) and link.pending() > 0
        readable, writable, _ = select([link], [link] if client.want_write() else [], [], 0 if buffered else timeout)
        if readable or buffered:
            self._read(client)
        if writable:
            client.loop_write()
        client.loop_misc()
        unanswered = not self._vitals.connected and time.monotonic() > self._dial_at + ANSWER_SECONDS
        if client.socket() is None or unanswered:
            self._drop(explain(self._broker, None))
        letters, self._letters, self._bytes = self._letters, [], 0
        return letters

    def acknowledge(self, letters: Iterable[Letter]) -> None:
        if not (self._client and self._vitals.connected):
            return
        _set_tcp(self._client, "TCP_CORK", 1)  # one packet for them all
        for letter in letters:
            # A packet id means nothing on a later connection; the broker sends those messages again.
            if letter.connection == self.connection:
                self._client.ack(letter.mid, letter.qos)
        _set_tcp(self._client, "TCP_CORK", 0)

    def send(self, topic: str, payload: bytes, number: int | None = None) -> None:
        """Publishes at QoS 1, retained. `number` turns up in `delivered` once the broker has the message."""
        if self._client and self._vitals.connected:
            self._in_flight[self._client.publish(topic, payload, qos=1, retain=True).mid] = number
            self.sent_topics.add(topic)

    def send_once(self, topic: str, payload: bytes) -> None:
        """Publishes at QoS 0, unretained, or not at all."""
        if self._client and self._vitals.connected:
            self._client.publish(topic, payload)

    def forget_numbers(self) -> None:
        """A new database starts its outbox numbers again."""
        self._in_flight = dict.fromkeys(self._in_flight)
        self.delivered.clear()

    def subscribe(self, topics: Sequence[str], qos: int) -> None:
        for first in range(0, len(topics), TOPICS_A_PACKET):
            some = topics[first : first + TOPICS_A_PACKET]
            if self._client and (mid := self._client.subscribe([(topic, qos) for topic in some])[1]):
                self._subscribing[mid] = some

    def unsubscribe(self, topic: str) -> None:
        if self._client:
            self._client.unsubscribe(topic)

    def close(self) -> None:
        if self._client:
            self._client.disconnect()
        self._client, self._vitals.connected = None, False

    def _read(self, client: Client) -> None:
        """Takes all that has arrived, so that one commit covers many readings."""
        before = -1
        while self._packets != before and len(self._letters) < BATCH and self._bytes < BATCH_BYTES:
            before = self._packets
            client.loop_read()
        # A broker that waits for our TCP acknowledgement would hold its next message for 40 ms.
        _set_tcp(client, "TCP_QUICKACK", 1)

    def _dial(self) -> None:
        self._dial_at, self._refused = time.monotonic(), False
        try:
            self._client = client = new_client(self._broker, self._client_id, persistent=True)
            client.max_inflight_messages = 0  # `room` sets the pace
            client.will_set(*self._will(), qos=1, retain=True)
            client.on_connect, client.on_message = self._on_connect, self._on_message
            client.on_publish, client.on_subscribe = self._on_publish, self._on_subscribe
            dial(client, self._broker, persistent=True)
        except (OSError, UnicodeError, InputError) as error:
            self._drop(explain(self._broker, error))

    def _drop(self, cause: str) -> None:
        if self._vitals.connected:
            # Two agents with one id throw each other off; the growing pause keeps that from spinning.
            self._failures = 0 if time.monotonic() - self._dial_at > ANSWER_SECONDS else self._failures
            cause = "the connection to {}:{} was lost".format(*self._broker.address)
        if not self._refused:
            self._vitals.report("broker", f"{cause}; trying again")
        if self._client and (link := self._client.socket()):
            link.close()
        self._client, self._vitals.connected = None, False
        self._in_flight.clear()
        self._subscribing.clear()
        self._dial_at = time.monotonic() + RETRY_SECONDS[min(self._failures, len(RETRY_SECONDS) - 1)]
        self._failures += 1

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
            self._vitals.report("broker", f"{explain(self._broker, reason)}; trying again")
            return
        self.connection += 1
        self.sent_topics.clear()
        self.session_kept, self._vitals.connected = flags.session_present, True
        self._window = min(MOST_IN_FLIGHT, getattr(properties, "ReceiveMaximum", MOST_IN_FLIGHT))
        self._vitals.problems.pop("broker", None)
        log.info("connected to %s:%s", *self._broker.address)

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        payload = bytes(message.payload[: LARGEST_PAYLOAD + 1])  # enough for the decoder to refuse it
        self._packets += 1
        self._bytes += len(payload)
        self._letters.append(
            Letter(message.topic, payload, message.retain, self._clock(), message.mid, message.qos, self.connection)
        )

    def _on_publish(self, _client: Client, _data: object, mid: int, reason: ReasonCode, _properties: object) -> None:
        self._packets += 1
        number = self._in_flight.pop(mid, None)
        if reason.is_failure:  # it stays in the outbox for the next connection
            self._vitals.report("broker", f"a message was refused ({reason}); check the broker's ACL")
        elif number is not None:
            self.delivered.append(number)

    def _on_subscribe(
        self, _client: Client, _data: object, mid: int, reasons: list[ReasonCode], _properties: object
    ) -> None:
        self._packets += 1
        if problem := refusal(self._subscribing.pop(mid, ()), reasons):
            self._vitals.report("broker", problem)


def _set_tcp(client: Client, option: str, value: int) -> None:
    """Where the system has the option, and the connection is still open."""
    if hasattr(socket, option) and isinstance(link := client.socket(), socket.socket):
        link.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
