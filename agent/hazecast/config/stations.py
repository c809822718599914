"""The stations that an agent serves, and the topics that feed them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo

from paho.mqtt.matcher import MQTTMatcher

from hazecast.config.schema import DEVICE, Config, StationConfig
from hazecast.errors import InputError
from hazecast.inputs.devices import Source
from hazecast.messages.topics import station_topic


@dataclass(frozen=True, slots=True)
class Station:
    """A configured station, or one that was made for a device."""

    id: str
    zone: tzinfo
    config: StationConfig

    @property
    def name(self) -> str:
        """For a station that was made for a device, {device} in the configured name stands for its id."""
        return (self.config.name or self.id).replace(DEVICE, self.id)

    @property
    def sources(self) -> tuple[Source, ...]:
        """Those configured, or else native readings on the station's own topic."""
        return self.config.sources or (Source(topic=station_topic(self.id, "reading")),)


@dataclass(frozen=True, slots=True)
class Route:
    """A source, and the station that it feeds or the pattern for one station per device."""

    station: Station
    source: Source


class StationRegistry:
    """Finds a station by its id, and the sources that a topic feeds."""

    def __init__(self, config: Config, devices: Iterable[tuple[str, str]] = ()) -> None:
        configured = [Station(entry.id, entry.timezone, entry) for entry in config.stations]
        self.stations = {station.id: station for station in configured if not station.config.per_device}
        self._patterns = {station.id: station for station in configured if station.config.per_device}
        self._made: Counter[str] = Counter()
        self._routes: dict[str, list[Route]] = {}
        self._wildcards = MQTTMatcher()  # type: ignore[no-untyped-call]
        for station in configured:
            for source in station.sources:
                if "gas_celsius" not in source.model_fields_set:
                    source = source.model_copy(update={"gas_celsius": config.standard.celsius})
                self._routes.setdefault(source.topic, []).append(Route(station, source))
        for topic, routes in self._routes.items():
            if "+" in topic or "#" in topic:
                self._wildcards[topic] = routes
        self.restore_device_stations(devices)

    @property
    def topics(self) -> list[str]:
        return list(self._routes)

    def routes(self, topic: str) -> list[Route]:
        return sum(self._wildcards.iter_match(topic), self._routes.get(topic, []))  # type: ignore[no-untyped-call]

    def station(self, name: str) -> Station:
        if name not in self.stations:
            known = ", ".join(list(self.stations)[:20]) or "none yet"
            raise InputError(f"there is no station {name!r}; the configuration has: {known}")
        return self.stations[name]

    def restore_device_stations(self, devices: Iterable[tuple[str, str]]) -> None:
        """Take back the stations that were made for devices before."""
        for name, pattern in devices:
            if pattern in self._patterns and name not in self.stations:
                self._make(name, self._patterns[pattern])

    def station_for(self, pattern: Station, device: str | None) -> Station:
        """Return the device's own station, made when it is first heard."""
        if not device:
            raise InputError("the message does not name its device; put a + in the source's topic where the name is")
        name = pattern.id.replace(DEVICE, re.sub(r"[^\w.-]|^_", "-", device)[:64])
        station = self.stations.get(name)
        if station and station.config is not pattern.config:
            raise InputError(f"device {device!r} would take the id of the station {name}; give the pattern a prefix")
        if station is None and self._made[pattern.id] >= pattern.config.max_devices:
            raise InputError(f"device {device!r} is past the limit of {pattern.config.max_devices}; raise max_devices")
        return station or self._make(name, pattern)

    def _make(self, name: str, pattern: Station) -> Station:
        self._made[pattern.id] += 1
        self.stations[name] = Station(name, pattern.zone, pattern.config)
        return self.stations[name]
