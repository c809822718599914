"""Polls the sources that have a URL, on threads, and hands their answers to the agent's loop as messages."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from hazecast.config.stations import Route
from hazecast.errors import InputError
from hazecast.inputs.devices import Decoded
from hazecast.inputs.polling import fetch
from hazecast.inputs.polling.repeats import RepeatFilter
from hazecast.mqtt.connection import InboundMessage
from hazecast.service.health import AgentHealth
from hazecast.service.ingest.routing import RoutedMessage
from hazecast.service.scheduler import Scheduler

MAX_THREADS = 256  # one starts only when all the others are waiting for an answer
STAGGER_SECONDS = 0.1
NO_CONNECTION = -1  # so that the broker is sent no acknowledgement


class Poller:
    """Only the fetching is done on its threads. Decoding and counting are left to the loop, in `take`."""

    def __init__(self, routes: list[Route], health: AgentHealth, clock: Callable[[], float]) -> None:
        self._health, self._clock = health, clock
        self._answers: deque[tuple[Route, RepeatFilter, float, bytes | str]] = deque()
        self.scheduler = Scheduler(threads=min(len(routes) + 1, MAX_THREADS))
        for number, route in enumerate(routes):
            every, poll = route.source.every, partial(self._poll, route, RepeatFilter(route.source))
            self.scheduler.after(number * STAGGER_SECONDS % every, partial(self.scheduler.every, every, poll))

    def take(self) -> Iterator[RoutedMessage]:
        """Yield the answers that have come and hold something new, and report the polls that failed."""
        while self._answers:
            route, repeats, arrived, answer = self._answers.popleft()
            if isinstance(answer, str):
                self._health.reject(route.station.id, "poll", f"{route.source.name}: {answer}")
                continue
            self._health.totals["messages"] += 1
            message = InboundMessage(route.source.name, answer, False, arrived, 0, 0, NO_CONNECTION)
            routed = RoutedMessage(message, [route])
            ((_, decoded),) = routed.decoded()
            if isinstance(decoded, Decoded):
                decoded.readings[:] = repeats.new(decoded.readings, answer, arrived)
            if not isinstance(decoded, Decoded) or decoded.readings:
                yield routed

    def _poll(self, route: Route, repeats: RepeatFilter) -> None:
        answer: bytes | str
        try:
            answer = fetch(route.source)
        except InputError as error:
            answer = str(error)
        except Exception as error:  # its text might quote a key
            answer = f"the poll failed ({type(error).__name__}); please report this"
        self._answers.append((route, repeats, self._clock(), answer))
