"""What agents have published, read from a broker. Anybody may write there, so each message is checked."""

import re
import time
from dataclasses import dataclass, field
from functools import cache
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any

from paho.mqtt.client import MQTTMessage
from pydantic import TypeAdapter
from pydantic_core import from_json

from hazecast.errors import HazecastError, InputError
from hazecast.field.summary import Message, moment
from hazecast.field.target import Letters, Target
from hazecast.messages.envelope import ROOT, agent_topic, station_topic
from hazecast.messages.schemas import MESSAGES
from hazecast.service.client import ANSWER_SECONDS

AGENTS = "_agent"
# Alerts come first, since a broker drops what is past its queue's length.
STATION_KINDS = ("alert/+", "health", "now", "forecast", "outlook")
TIME_KEYS = {"issued", "expires", "time", "origin", "date", "last_reading", "maintenance_until"}
LARGEST_MESSAGE = 100_000
QUIET_SECONDS = 0.3
ECHO_SECONDS = 3


@dataclass
class Published:
    """The last message of each agent and, by station, of each kind."""

    agents: dict[str, Message] = field(default_factory=dict)
    stations: dict[str, dict[str, Message]] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)  # topics

    def hear(self, letter: MQTTMessage) -> None:
        if not letter.payload:
            return
        owner, kind = split_topic(letter.topic)
        message = read_message(letter.topic, bytes(letter.payload))
        if message is None:
            self.unreadable.append(letter.topic)
        elif owner == AGENTS:
            self.agents[kind] = message
        else:
            self.stations.setdefault(owner, {})[kind] = message


def split_topic(topic: str) -> tuple[str, str]:
    """The station and the kind of message, or AGENTS and an agent's id."""
    owner, _, kind = topic.removeprefix(f"{ROOT}/").partition("/")
    return owner, kind


def station_level(station: str | None) -> str:
    """What --station stands for in a topic."""
    if station and (re.search(r"[/+#]", station) or not station.isprintable()):
        raise InputError("--station takes one station's id, without / + or #")
    return station or "+"


def read_message(topic: str, payload: bytes) -> Message | None:
    """None unless it is a whole message of the kind that belongs on the topic."""
    owner, kind = split_topic(topic)
    name = "agent" if owner == AGENTS else kind.removeprefix("test-").split("/")[0]
    if len(payload) > LARGEST_MESSAGE:
        return None
    try:
        _adapter(name).validate_json(payload, strict=True)
        message: Message = from_json(payload, allow_inf_nan=False)
        _check_times(message)
    except (ValueError, TypeError, KeyError):
        return None
    return message


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(MESSAGES[name])


def _check_times(part: object) -> None:
    if isinstance(part, dict):
        for key in TIME_KEYS.intersection(part):
            if part[key] is not None:
                moment(part[key])
    if isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            _check_times(inner)


def fetch(target: Target, kinds: tuple[str, ...], station: str | None = None) -> Published:
    """The retained messages of every agent, and those of the given kinds."""
    published = Published()
    letters = Letters()
    answers: SimpleQueue[None] = SimpleQueue()
    with target.visit([agent_topic("+")], letters.put) as client:
        client.on_unsubscribe = lambda *_: answers.put(None)
        # A broker queues only so many messages for a client, and drops the rest. So each kind is asked for
        # by itself, and the answer to a later request shows that it has all arrived.
        for kind in kinds:
            client.subscribe(station_topic(station_level(station), kind), qos=0)
            client.unsubscribe(f"{ROOT}/_none")
            try:
                answers.get(timeout=ANSWER_SECONDS)
            except Empty:
                raise HazecastError(f"{target.where} stopped answering; try again") from None
        give_up, waiting = time.monotonic() + 5 * QUIET_SECONDS, -1
        while letters.qsize() != waiting and time.monotonic() < give_up:
            waiting = letters.qsize()
            time.sleep(QUIET_SECONDS)
    while not letters.empty():
        published.hear(letters.get())
    return published


def comes_back(target: Target, topic: str, payload: bytes) -> bool:
    """Publishes unretained. A broker acknowledges even what its ACL throws away, so only the echo counts."""
    echo = Event()
    with target.visit([topic], lambda letter: echo.set() if letter.payload == payload else None) as client:
        client.publish(topic, payload, qos=1)
        return echo.wait(ECHO_SECONDS)
