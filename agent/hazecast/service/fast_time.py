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
from hazecast.air.standards import Standard
from hazecast.errors import HazecastError
from hazecast.messages.envelope import station_topic
from hazecast.service.agent import Agent
from hazecast.service.client import visit
from hazecast.service.config import BrokerConfig, Config, StationConfig, WebConfig
from hazecast.service.embedded import embedded_broker, free_port
from hazecast.service.history import import_hours
from hazecast.service.replay import payloads
from hazecast.service.roster import Roster
from hazecast.service.store import Store
from hazecast.web.server import serve_page

STATION = "demo"
ANSWER_SECONDS = 30

Message = tuple[str, dict[str, Any]]  # its kind (now, forecast, outlook, alert, health) and its body


@dataclass
class FastClock:
    offset: float = 0.0

    def __call__(self) -> float:
        return time.time() + self.offset

    def set(self, moment: float) -> None:
        self.offset = moment - time.time()


@dataclass
class Stage:
    page: str
    broker_port: int
    _client: Client
    _clock: FastClock
    _heard: SimpleQueue[MQTTMessage]

    def play(self, hours: Hours) -> Iterator[tuple[int, list[Message]]]:
        """Publishes each hour as it ends, and yields it with what the agent then sent."""
        for hour, payload in payloads(hours, device=STATION):
            self._clock.set(hour + HOUR + 30)
            if payload:
                self._client.publish(station_topic(STATION, "reading"), payload, qos=1)
            yield hour, list(self._answer(hour)) if payload else []

    def _answer(self, hour: int) -> Iterator[Message]:
        """`health` is the last message of an announcement."""
        with suppress(Empty):
            while message := self._heard.get(timeout=ANSWER_SECONDS):
                kind, body = message.topic.split("/")[2], from_json(message.payload)
                yield kind, body
                if (
                    kind == "health"
                    and body["last_hour"]
                    and datetime.fromisoformat(body["last_hour"]).timestamp() == hour
                ):
                    return
        raise HazecastError("the agent did not answer a reading; see the log above")


@contextmanager
def stage(history: Hours, name: str, standard: Standard, model: Path | None) -> Iterator[Stage]:
    """Starts everything on free loopback ports, with `history` already stored, and leaves nothing behind."""
    clock, stop, heard = FastClock(), Event(), SimpleQueue[MQTTMessage]()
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
            import_hours(store, Roster(config).station(STATION), history, clock(), replace=False)
        parts.enter_context(embedded_broker(config.broker))
        kinds = ("now", "forecast", "outlook", "alert/+", "health")
        client = parts.enter_context(visit(config.broker, [station_topic(STATION, kind) for kind in kinds], heard.put))
        agent = Agent(config, clock)
        page = parts.enter_context(serve_page(config, agent.vitals, clock))
        thread = Thread(target=agent.run, args=(stop,), name="agent")
        thread.start()
        parts.callback(thread.join)
        parts.callback(stop.set)
        try:
            heard.put(heard.get(timeout=ANSWER_SECONDS))  # the agent speaks only once it has subscribed
        except Empty:
            raise HazecastError("the agent did not start; see the log above") from None
        yield Stage(page, config.broker.address[1], client, clock, heard)
