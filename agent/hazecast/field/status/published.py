"""What agents have published, read from a broker. Anybody may write there, so each message is checked."""

import re
from dataclasses import dataclass, field
from functools import cache
from threading import Event
from typing import Any

from paho.mqtt.client import MQTTMessage
from pydantic import TypeAdapter
from pydantic_core import from_json

from hazecast.errors import InputError
from hazecast.field.target import MessageQueue, Target
from hazecast.messages.envelope import Message
from hazecast.messages.schemas import MESSAGES
from hazecast.messages.topics import AGENTS, agent_topic, split_topic, station_topic
from hazecast.mqtt.client import UNUSED_FILTER
from hazecast.mqtt.retained import RetainedTopics

# Alerts come first, since a broker drops what is past its queue's length.
STATION_KINDS = ("alert/+", "health", "live", "now", "forecast", "outlook")
MAX_MESSAGE_BYTES = 100_000
ECHO_SECONDS = 3


@dataclass
class Published:
    """The last message of each agent and, by station, of each kind."""

    agents: dict[str, Message] = field(default_factory=dict)
    stations: dict[str, dict[str, Message]] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)  # topics

    def hear(self, received: MQTTMessage) -> None:
        if not received.payload:
            return
        owner, kind = split_topic(received.topic)
        message = read_message(received.topic, bytes(received.payload))
        if message is None:
            self.unreadable.append(received.topic)
        elif owner == AGENTS:
            self.agents[kind] = message
        else:
            self.stations.setdefault(owner, {})[kind] = message


def station_level(station: str | None) -> str:
    """Return what --station stands for in a topic."""
    if station and (re.search(r"[/+#]", station) or not station.isprintable()):
        raise InputError("--station takes one station's id, without / + or #")
    return station or "+"


def read_message(topic: str, payload: bytes) -> Message | None:
    """Return the message, or None unless it is a whole one of the kind that belongs on the topic."""
    owner, kind = split_topic(topic)
    name = "agent" if owner == AGENTS else kind.removeprefix("test-").split("/")[0]
    if len(payload) > MAX_MESSAGE_BYTES:
        return None
    try:
        _adapter(name).validate_json(payload, strict=True)
        message: Message = from_json(payload, allow_inf_nan=False)
    except (ValueError, TypeError, KeyError):
        return None
    return message


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(MESSAGES[name])


def fetch(target: Target, kinds: tuple[str, ...], station: str | None = None) -> Published:
    """Return the retained messages of every agent, and those of the given kinds."""
    published = Published()
    heard = MessageQueue()
    with target.temporary_client([agent_topic("+")], heard.put) as client:
        filters = [station_topic(station_level(station), kind) for kind in kinds]
        for message in RetainedTopics(client, heard).messages(filters or [UNUSED_FILTER], together=1):
            published.hear(message)
    return published


def comes_back(target: Target, topic: str, payload: bytes) -> bool:
    """Publish a message and return whether it comes back. A broker acknowledges even what its ACL throws away."""
    echo = Event()
    with target.temporary_client([topic], lambda message: echo.set() if message.payload == payload else None) as client:
        client.publish(topic, payload, qos=1)
        return echo.wait(ECHO_SECONDS)
