"""A broker, a station and the real agent in one process, on a clock that jumps an hour at a time."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from pydantic_core import from_json

from hazecast.air.hours import HOUR, Hours
from hazecast.aqi.standards import Standard
from hazecast.config.schema import BrokerConfig, Config, StationConfig, WebConfig
from hazecast.config.stations import StationRegistry
from hazecast.errors import HazecastError
from hazecast.inputs.replay import payloads
from hazecast.messages.topics import split_topic, station_topic
from hazecast.mqtt.client import temporary_client
from hazecast.mqtt.embedded import embedded_broker, free_port
from hazecast.service.agent import Agent
from hazecast.service.history import import_hours
from hazecast.storage.store import Store
from hazecast.web.server import serve_page

STATION = "demo"
ANSWER_SECONDS = 30

Message = tuple[str, dict[str, Any]]  # its kind (now, forecast, outlook, alert, health) and its body


@dataclass
class FastClock:
    """A clock that runs at the usual pace from wherever it is set."""

    offset: float = 0.0

    def __call__(self) -> float:
        return time.time() + self.offset

    def set(self, moment: float) -> None:
        self.offset = moment - time.time()


@dataclass
class DemoSession:
    """A running demo, into which hours can be played."""

    page: str
    broker_port: int
    _client: Client
    _clock: FastClock
    _received: SimpleQueue[MQTTMessage]

    def play(self, hours: Hours) -> Iterator[tuple[int, list[Message]]]:
        """Publish each hour as it ends, and yield it with what the agent then sent."""
        for hour, payload in payloads(hours, device=STATION):
            self._clock.set(hour + HOUR + 30)
            if payload:
                self._client.publish(station_topic(STATION, "reading"), payload, qos=1)
            yield hour, list(self._answer(hour)) if payload else []

    def _answer(self, hour: int) -> Iterator[Message]:
        """Yield the agent's messages about an hour, of which `health` is the last."""
        with suppress(Empty):
            while message := self._received.get(timeout=ANSWER_SECONDS):
                kind, body = split_topic(message.topic)[1].partition("/")[0], from_json(message.payload)
                yield kind, body
                if (
                    kind == "health"
                    and body["last_hour"]
                    and datetime.fromisoformat(body["last_hour"]).timestamp() == hour
                ):
                    return
        raise HazecastError("the agent did not answer a reading; see the log above")


@contextmanager
def demo_session(history: Hours, name: str, standard: Standard, model: Path | None) -> Iterator[DemoSession]:
    """Start everything on free loopback ports, with `history` already stored, and leave nothing behind."""
    clock, stop, received = FastClock(), Event(), SimpleQueue[MQTTMessage]()
    clock.set(history.last + HOUR + 30)
    with ExitStack() as parts:
        config = Config(
            state_dir=Path(parts.enter_context(TemporaryDirectory(prefix="hazecast-demo-"))),
            standard=standard,
            agent_id=STATION,
            model=model,
            broker=BrokerConfig(port=free_port()),
            web=WebConfig(port=free_port()),
            station=[StationConfig(id=STATION, name=name, timezone=history.zone, wait=0)],
        )
        with Store(config.state_dir) as store:
            import_hours(store, StationRegistry(config).station(STATION), history, clock(), replace=False)
        parts.enter_context(embedded_broker(config.broker))
        kinds = ("now", "forecast", "outlook", "alert/+", "health")
        client = parts.enter_context(
            temporary_client(config.broker, [station_topic(STATION, kind) for kind in kinds], received.put)
        )
        agent = Agent(config, clock)
        page = parts.enter_context(serve_page(config, agent.health, clock))
        thread = Thread(target=agent.run, args=(stop,), name="agent")
        thread.start()
        parts.callback(thread.join)
        parts.callback(stop.set)
        try:
            received.put(received.get(timeout=ANSWER_SECONDS))  # the agent speaks only once it has subscribed
        except Empty:
            raise HazecastError("the agent did not start; see the log above") from None
        yield DemoSession(page, config.broker.address[1], client, clock, received)
