"""Holds messages that are not yet saved, and so not yet acknowledged.

Each commit wears an SD card, so a steady trickle of samples waits here for the agent's next periodic commit.
Live values do not wait for that: they take the `samples` from here.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from hazecast.config.stations import StationRegistry
from hazecast.errors import InputError
from hazecast.service.ingest.recorder import route_reading, source_key
from hazecast.service.ingest.routing import RoutedMessage
from hazecast.storage.readings import RoutedReading

MAX_BYTES, OVERHEAD_BYTES = 8_000_000, 400
MAX_WAITING = 15  # by default Mosquitto stops sending at 20 unacknowledged
TRICKLE_SECONDS = (0.5, 90)  # since the last save
MAX_SENSORS_KNOWN = 20_000


class WriteBuffer:
    """The messages since the last save, in order of arrival."""

    def __init__(self) -> None:
        self.messages: list[RoutedMessage] = []
        self._bytes = 0
        self._cleared_at = float("-inf")
        self.samples: list[RoutedReading] = []  # what `preview` has found in them
        self._previewed = 0  # how many of the messages
        self._known: set[int] = set()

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
        may be waiting for acknowledgements), when it was long ago, and when a sensor is heard for the first time.
        """
        soonest, latest = TRICKLE_SECONDS
        if len(self.messages) >= MAX_WAITING or not soonest < time.monotonic() - self._cleared_at < latest:
            return True
        return not all(routed.can_wait() and self._known.issuperset(_sensors(routed)) for routed in self.messages)

    def preview(self, registry: StationRegistry) -> list[RoutedReading]:
        """Return the readings that have come to wait since the last call. Alerts rest only on those that are saved."""
        new = [sample for routed in self.messages[self._previewed :] for sample in _as_they_seem(routed, registry)]
        self.samples += new
        self._previewed = len(self.messages)
        return new

    def clear(self) -> None:
        """Take the messages as saved."""
        if len(self._known) > MAX_SENSORS_KNOWN:
            self._known.clear()
        self._known.update(sensor for routed in self.messages for sensor in _sensors(routed))
        self.messages, self._bytes, self._cleared_at = [], 0, time.monotonic()
        self.samples, self._previewed = [], 0


def _sensors(routed: RoutedMessage) -> Iterator[int]:
    """Yield a number for each topic, device and set of quantities in a message."""
    for _, decoded in routed.decoded():
        for reading in () if isinstance(decoded, Exception) else decoded.readings:
            yield hash((routed.message.topic, reading.device, *reading.values))


def _as_they_seem(routed: RoutedMessage, registry: StationRegistry) -> Iterator[RoutedReading]:
    """Yield the readings of a message that is news. One with no time, or with a fast clock's, ends as it arrives."""
    message = routed.message
    for route, decoded in () if message.retained or routed.queued else routed.decoded():
        for reading in () if isinstance(decoded, Exception) else decoded.readings:
            with suppress(InputError):  # a device that gets no station
                own = route.station
                station = registry.station_for(own, reading.device) if own.config.per_device else own
                start = min(reading.time or message.arrived, message.arrived - reading.period)
                source = source_key(route, message.topic, reading)
                yield route_reading(station, source, replace(reading, time=start), message.arrived, retained=False)
