"""What a field command is pointed at: a broker, and the agent's configuration if there is one at hand."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from paho.mqtt.client import Client, MQTTMessage

from hazecast.errors import HazecastError
from hazecast.service.client import visit
from hazecast.service.config import BrokerConfig, Config

OPTIONS = {
    "host": "--broker",
    "username": "--username",
    "tls": "--tls",
    "ca_file": "--ca-file",
    "cert_file": "--cert-file",
}


@dataclass(frozen=True)
class Target:
    broker: BrokerConfig
    config: Config | None = None

    @property
    def where(self) -> str:
        return "{}:{}".format(*self.broker.address)

    @property
    def agent(self) -> str | None:
        """The id of the configuration's agent, if it names one or has run here."""
        if self.config is None or self.config.agent_id:
            return self.config.agent_id if self.config else None
        path = self.config.state_dir / "agent-id"
        return path.read_text("utf-8").strip() if path.exists() else None

    @contextmanager
    def visit(
        self, topics: Sequence[str] = (), hear: Callable[[MQTTMessage], object] = lambda message: None
    ) -> Iterator[Client]:
        """A failure's advice names what the user can change: keys of the file, or else options."""
        with ExitStack() as connection:
            try:
                client = connection.enter_context(visit(self.broker, topics, hear))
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
