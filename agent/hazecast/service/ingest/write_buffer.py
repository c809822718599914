"""Holds messages that are not yet saved, and so not yet acknowledged.

Each commit wears an SD card, so a steady trickle of samples waits here for the agent's next periodic commit.
"""

import time

from hazecast.service.ingest.routing import RoutedMessage

MAX_BYTES, OVERHEAD_BYTES = 8_000_000, 400
MAX_WAITING = 15  # by default Mosquitto stops sending at 20 unacknowledged
TRICKLE_SECONDS = (0.5, 90)  # since the last save


class WriteBuffer:
    """The messages since the last save, in order of arrival."""

    def __init__(self) -> None:
        self.messages: list[RoutedMessage] = []
        self._bytes = 0
        self._cleared_at = float("-inf")

    def add(self, routed: RoutedMessage) -> bool:
        """Add a message, and return whether there was room. The broker itself limits those above QoS 0."""
        if routed.message.qos == 0 and self._bytes > MAX_BYTES:
            return False
        self.messages.append(routed)
        self._bytes += OVERHEAD_BYTES + len(routed.message.payload)
        return True

    def should_flush(self) -> bool:
        """Return whether to save now.

        That is when many messages wait or one is needed at once, when the last save was a moment ago (the broker
        may be waiting for acknowledgements), and when it was long ago (a sensor has just come online).
        """
        soonest, latest = TRICKLE_SECONDS
        if len(self.messages) >= MAX_WAITING or not soonest < time.monotonic() - self._cleared_at < latest:
            return True
        return not all(routed.can_wait() for routed in self.messages)

    def clear(self) -> None:
        self.messages, self._bytes, self._cleared_at = [], 0, time.monotonic()
