"""Takes the `now` messages of other agents' stations from the broker."""

from collections import deque
from collections.abc import Container

from hazecast.config.schema import Config
from hazecast.errors import InputError
from hazecast.inputs.neighbour_reports import read_report
from hazecast.messages.topics import split_topic, station_topic
from hazecast.mqtt.connection import InboundMessage
from hazecast.service.health import AgentHealth
from hazecast.service.neighbours.directory import NeighbourDirectory
from hazecast.storage.store import Store

MAX_WAITING = 2000


class ReportIntake:
    """Holds the reports that have arrived until they are saved."""

    def __init__(self, config: Config, own: Container[str], health: AgentHealth) -> None:
        wanted = any(station.uses_neighbours for station in config.stations)
        self.filters = [station_topic("+", "now")] * wanted
        self.waiting: deque[InboundMessage] = deque(maxlen=MAX_WAITING)
        self._own, self._health = own, health

    def add(self, message: InboundMessage) -> None:
        """Take a message if it is the `now` of another agent's station."""
        station = split_topic(message.topic)[0]
        if self.filters and message.topic == station_topic(station, "now") and station not in self._own:
            self.waiting.append(message)

    def save(self, store: Store, directory: NeighbourDirectory) -> None:
        """Commit what waits."""
        if not self.waiting:
            return
        with store.transaction():
            for message in self.waiting:
                try:
                    directory.on_report(split_topic(message.topic)[0], read_report(message.payload), message.arrived)
                except InputError as error:
                    self._health.warn("neighbour", f"{message.topic!r} is of no use as a neighbour: {error}")
        self.waiting.clear()
