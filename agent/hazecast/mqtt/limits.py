"""The limits that hosted brokers document, and how the agent keeps within them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from hazecast.messages.topics import split_topic, station_topic

# AWS IoT Core's. They cost nothing elsewhere, so they hold for every broker.
FILTERS_A_PACKET = 8
MAX_IN_FLIGHT = 100
SECONDS_BETWEEN_CONNECTS = 1

OWN_SUBSCRIPTIONS = 2  # beside those of `fit_subscriptions`: the alerts and the probe


@dataclass(frozen=True)
class Limits:
    """The limits that would slow a large network down, so that they hold only where they must."""

    subscriptions: float = inf
    publishes_a_second: float = inf


def limits_of(host: str) -> Limits:
    """Return the limits of the broker at a host name."""
    is_aws_iot = ".iot." in host and host.endswith((".amazonaws.com", ".amazonaws.com.cn"))
    return Limits(subscriptions=50, publishes_a_second=100) if is_aws_iot else Limits()


def fit_subscriptions(topics: Sequence[str], limits: Limits) -> list[str]:
    """Return the topics, with one wildcard for the stations' own `reading` topics if there are too many."""
    if len(topics) + OWN_SUBSCRIPTIONS <= limits.subscriptions:
        return list(topics)
    native = {topic for topic in topics if topic == station_topic(split_topic(topic)[0], "reading")}
    return list(dict.fromkeys(station_topic("+", "reading") if topic in native else topic for topic in topics))


class Pace:
    """Counts publishes in half seconds, so that no whole second holds more than the limit."""

    def __init__(self, limits: Limits) -> None:
        self._allowed = limits.publishes_a_second / 3  # a second touches three half seconds
        self._count, self._since = 0, 0.0

    def room(self) -> float:
        if time.monotonic() >= self._since + 0.5:
            self._count, self._since = 0, time.monotonic()
        return self._allowed - self._count

    def count(self) -> None:
        self._count += 1
