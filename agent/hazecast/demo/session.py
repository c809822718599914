"""A broker, a station and the real agent in one process, on a clock that jumps ahead."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from pydantic_core import from_json

from hazecast.air.hours import HOUR, Hours
from hazecast.air.samples import LIVE_SECONDS
from hazecast.aqi.standards import Standard
from hazecast.config.schema import BrokerConfig, Config, StationConfig, WebConfig
from hazecast.config.stations import StationRegistry
from hazecast.demo.samples import samples, smoke_begins
from hazecast.errors import HazecastError
from hazecast.inputs.replay import payloads
from hazecast.messages.envelope import encode, parse_time
from hazecast.messages.topics import split_topic, station_topic
from hazecast.mqtt.client import temporary_client
from hazecast.mqtt.embedded import embedded_broker, free_port
from hazecast.service.agent import Agent
from hazecast.service.history import import_hours
from hazecast.storage.store import Store
from hazecast.web.server import serve_page

STATION = "demo"
ANSWER_SECONDS, QUIET_SECONDS = 30, 0.2
SLOW_MINUTES = 10

Message = tuple[str, dict[str, Any]]  # its kind (live, now, forecast, outlook, alert, health) and its body


@dataclass
class FastClock:
    """A clock that runs at the usual pace from wherever it is set."""

    offset: float = 0.0

    def __call__(self) -> float:
        return time.time() + self.offset

    def set(self, moment: float) -> None:
        self.offset = moment - time.time()


@dataclass(frozen=True)
class Step:
    """What the agent sent about one hour or, while smoke arrives, about one minute."""

    time: int
    messages: list[Message]
    is_hour: bool = True


@dataclass
class DemoSession:
    """A running demo, into which hours can be played."""

    page: str
    broker_port: int
    _client: Client
    _clock: FastClock
    _page_clock: FastClock  # set once the agent has answered, or each jump would show as a silence
    _received: SimpleQueue[MQTTMessage]

    def play_means(self, stations: Mapping[str, Hours]) -> Iterator[Step]:
        """Publish each hour's means as it ends."""
        for of_hour in zip(*(payloads(hours, device=STATION) for hours in stations.values()), strict=True):
            hour = of_hour[0][0]
            self._clock.set(hour + HOUR + 30)
            sent = {name: payload for name, (_, payload) in zip(stations, of_hour, strict=True) if payload}
            for name, payload in sent.items():
                self._client.publish(station_topic(name, "reading"), payload, qos=1)
            messages = self._answer("health", hour, sent)
            if len(stations) > 1:  # a forecast is revised when its neighbours have reported
                messages += self._rest()
            yield self._step(hour, messages)

    def play_samples(self, hours: Hours) -> Iterator[Step]:
        """Publish samples that lie around the hours' means, and slow down to single minutes when smoke arrives."""
        sent = hours.start
        for hour in hours.times.tolist():
            if begins := smoke_begins(hours, hour):
                for minute in range(begins - 60, begins + SLOW_MINUTES * 60, 60):
                    late = (minute - begins) // 30 + 2  # seconds, since `live` comes at most once a minute
                    yield self._step(minute, self._sample(hours, sent, minute, late) + self._rest(), is_hour=False)
                    sent = minute
            before = self._sample(hours, sent, hour + HOUR - 60)
            sent = hour + HOUR + 60
            self._send(sent, map(encode, samples(hours, sent - 120, sent)))
            yield self._step(hour, before + self._answer("health", hour))

    def _sample(self, hours: Hours, after: int, until: int, late: int = 0) -> list[Message]:
        # The newest first, so that the one `live` of this minute ends with it.
        self._send(until + late, map(encode, reversed(list(samples(hours, after, until)))))
        return self._answer("live", until - LIVE_SECONDS)

    def _send(self, moment: int, readings: Iterable[bytes]) -> None:
        self._clock.set(moment)
        for payload in readings:
            self._client.publish(station_topic(STATION, "reading"), payload, qos=1)

    def _step(self, time: int, messages: list[Message], *, is_hour: bool = True) -> Step:
        self._page_clock.offset = self._clock.offset
        return Step(time, messages, is_hour)

    def _answer(self, last_kind: str, about: int, stations: Iterable[str] = (STATION,)) -> list[Message]:
        """Return the agent's messages up to each station's `health` about an hour, or its `live` from a time."""
        messages, awaited = list[Message](), set(stations)
        try:
            while awaited:
                kind, body = self._next(ANSWER_SECONDS)
                messages.append((kind, body))
                stamp = body["last_hour" if kind == "health" else "time"] if kind == last_kind else None
                if stamp and parse_time(stamp) == about:
                    awaited.discard(body["station"])
        except Empty:
            raise HazecastError("the agent did not answer a reading; see the log above") from None
        return messages

    def _rest(self) -> list[Message]:
        """Return what follows at once, such as an alert after the live values that raise it."""
        messages = []
        with suppress(Empty):
            while True:
                messages.append(self._next(QUIET_SECONDS))
        return messages

    def _next(self, timeout: float) -> Message:
        message = self._received.get(timeout=timeout)
        return split_topic(message.topic)[1].partition("/")[0], from_json(message.payload)


@contextmanager
def demo_session(
    stations: Sequence[tuple[StationConfig, Hours]], standard: Standard, model: Path | None
) -> Iterator[DemoSession]:
    """Start everything on free loopback ports, with the stations' hours already stored, and leave nothing behind."""
    clock, stop, received = FastClock(), Event(), SimpleQueue[MQTTMessage]()
    clock.set(stations[0][1].last + HOUR + 30)
    page_clock = FastClock(clock.offset)
    with ExitStack() as parts:
        config = Config(
            state_dir=Path(parts.enter_context(TemporaryDirectory(prefix="hazecast-demo-"))),
            standard=standard,
            agent_id=STATION,
            model=model,
            broker=BrokerConfig(port=free_port()),
            web=WebConfig(port=free_port()),
            station=[station for station, _ in stations],
        )
        with Store(config.state_dir) as store:
            for station, history in stations:
                import_hours(store, StationRegistry(config).station(station.id), history, clock(), replace=False)
        parts.enter_context(embedded_broker(config.broker))
        kinds = ("live", "now", "forecast", "outlook", "alert/+", "health")
        client = parts.enter_context(
            temporary_client(config.broker, [station_topic("+", kind) for kind in kinds], received.put)
        )
        agent = Agent(config, clock)
        page = parts.enter_context(serve_page(config, agent.health, page_clock))
        thread = Thread(target=agent.run, args=(stop,), name="agent")
        thread.start()
        parts.callback(thread.join)
        parts.callback(stop.set)
        try:
            received.put(received.get(timeout=ANSWER_SECONDS))  # the agent speaks only once it has subscribed
        except Empty:
            raise HazecastError("the agent did not start; see the log above") from None
        yield DemoSession(page, config.broker.address[1], client, clock, page_clock, received)
