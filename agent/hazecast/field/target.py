"""What a field command is pointed at: a broker, and the agent's configuration if there is one at hand."""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from paho.mqtt.client import Client, MQTTMessage

from hazecast.config.schema import BrokerConfig, Config
from hazecast.errors import HazecastError
from hazecast.messages.envelope import Message
from hazecast.messages.topics import ROOT
from hazecast.mqtt.client import temporary_client
from hazecast.service.identity import known_agent_id

MessageQueue = SimpleQueue[MQTTMessage]

TICK_SECONDS = 0.2
OPTIONS = {
    "host": "--broker",
    "username": "--username",
    "tls": "--tls",
    "ca_file": "--ca-file",
    "cert_file": "--cert-file",
}


@dataclass(frozen=True)
class Target:
    """A broker, and the agent's configuration if there is one at hand."""

    broker: BrokerConfig
    config: Config | None = None

    @property
    def where(self) -> str:
        return "{}:{}".format(*self.broker.address)

    @property
    def agent(self) -> str | None:
        """The id of the configuration's agent, if it names one or has run here."""
        return known_agent_id(self.config) if self.config else None

    def own_agents(self, agents: Mapping[str, Message]) -> dict[str, Message]:
        """Return the configuration's agent, or all agents if its id is not known."""
        own = self.agent
        return {name: message for name, message in agents.items() if own in (None, name)}

    @property
    def no_agent(self) -> str:
        own = f" {self.agent}" if self.agent else ""
        return f"no agent{own} is at {self.where}; start `hazecast run`, or check that this login may read {ROOT}/#"

    @contextmanager
    def temporary_client(self, topics: Sequence[str], hear: Callable[[MQTTMessage], None]) -> Iterator[Client]:
        """Connect for the block. A failure's advice names what the user can change: keys, or options."""
        with ExitStack() as connection:
            try:
                client = connection.enter_context(temporary_client(self.broker, topics, hear))
            except HazecastError as error:
                raise type(error)(self._advice(str(error))) from None
            yield client

    def _advice(self, text: str) -> str:
        if self.broker.embedded and text.startswith("cannot reach"):
            return f"the embedded broker at {self.where} runs only with the agent; start `hazecast run`"
        if self.config:
            return text
        if text.startswith("cannot reach") and self.broker == BrokerConfig():
            return f"{text}. --broker names another machine, and `hazecast init --embedded` needs no broker"
        return re.sub(rf"broker\.({'|'.join(OPTIONS)})\b", lambda key: OPTIONS[key[1]], text)


def messages_for(messages: MessageQueue, seconds: float) -> Iterator[MQTTMessage | None]:
    """Yield the messages that come in so long. None marks a lull, in which the caller can look at the clock."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        try:
            yield messages.get(timeout=min(left, TICK_SECONDS))
        except Empty:
            yield None
    yield from (messages.get() for _ in range(messages.qsize()))  # they came in time, but the caller was busy
