"""Reads and writes a broker's retained messages over a short connection of its own."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from queue import Empty, SimpleQueue

from paho.mqtt.client import Client, MQTTMessage

from hazecast.config.schema import BrokerConfig
from hazecast.errors import HazecastError
from hazecast.mqtt.client import ANSWER_SECONDS, UNUSED_FILTER, temporary_client
from hazecast.mqtt.limits import FILTERS_A_PACKET

QUIET_SECONDS = 0.3


class RetainedTopics:
    """A connection on which retained messages are asked for and replaced."""

    def __init__(self, client: Client, heard: SimpleQueue[MQTTMessage]) -> None:
        self._client, self._heard = client, heard
        self._answers: SimpleQueue[None] = SimpleQueue()
        client.on_unsubscribe = lambda *_: self._answers.put(None)

    def messages(self, filters: Sequence[str], together: int = FILTERS_A_PACKET) -> list[MQTTMessage]:
        """Return what the broker holds under the filters. It drops what overflows its queue, so few go `together`."""
        for first in range(0, len(filters), together):
            some = list(filters[first : first + together])
            self._client.subscribe([(topic, 0) for topic in some])
            self._unsubscribe([UNUSED_FILTER])  # its answer follows the messages
            if first + together >= len(filters):
                self._wait_for_quiet()
            self._unsubscribe(some)
        return [self._heard.get() for _ in range(self._heard.qsize())]

    def read(self, filters: Sequence[str]) -> dict[str, bytes]:
        """Return the payloads that the broker holds under the filters, by topic."""
        payloads = {message.topic: bytes(message.payload) for message in self.messages(filters)}
        return {topic: payload for topic, payload in payloads.items() if payload}

    def write(self, topic: str, payload: bytes) -> None:
        """Publish a retained message. An empty one clears its topic."""
        try:
            self._client.publish(topic, payload, qos=1, retain=True).wait_for_publish(ANSWER_SECONDS)
        except RuntimeError:
            raise HazecastError(f"the broker hung up on {topic}; check its ACL") from None

    def _unsubscribe(self, filters: list[str]) -> None:
        self._client.unsubscribe(filters)
        try:
            self._answers.get(timeout=ANSWER_SECONDS)
        except Empty:
            raise HazecastError("the broker stopped answering; try again") from None

    def _wait_for_quiet(self) -> None:
        """Wait for a broker that sends retained messages in its own time."""
        give_up, waiting = time.monotonic() + 5 * QUIET_SECONDS, -1
        while self._heard.qsize() != waiting and time.monotonic() < give_up:
            waiting = self._heard.qsize()
            time.sleep(QUIET_SECONDS)


@contextmanager
def retained_topics(broker: BrokerConfig) -> Iterator[RetainedTopics]:
    """Connect for the block."""
    heard: SimpleQueue[MQTTMessage] = SimpleQueue()
    with temporary_client(broker, (), heard.put) as client:
        yield RetainedTopics(client, heard)
