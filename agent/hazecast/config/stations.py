"""The stations that an agent serves, and the topics that feed them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import tzinfo
from hashlib import blake2b

from paho.mqtt.matcher import MQTTMatcher

from hazecast.config.schema import DEVICE, Config, StationConfig
from hazecast.errors import InputError
from hazecast.inputs.devices import Source
from hazecast.messages.topics import is_own_topic, station_topic

MAX_ID_LENGTH = 64  # of the part that a device's name gives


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
    number: int = 0  # among the station's sources that read the same messages


class StationRegistry:
    """Finds a station by its id, and the sources that a topic feeds."""

    def __init__(self, config: Config, devices: Iterable[tuple[str, str]] = ()) -> None:
        configured = [Station(entry.id, entry.timezone, entry) for entry in config.stations]
        self.stations = {station.id: station for station in configured if not station.config.per_device}
        self._patterns = {station.id: station for station in configured if station.config.per_device}
        self._made: Counter[str] = Counter()
        self._device_stations: dict[tuple[str, str], str] = {}  # by pattern and device
        self._claimed: set[str] = set()
        self.polled: list[Route] = []
        self._routes: dict[str, list[Route]] = {}
        self._wildcards = MQTTMatcher()  # type: ignore[no-untyped-call]
        for station in configured:
            alike: Counter[tuple[str, str | None]] = Counter()
            for source in station.sources:
                if "gas_celsius" not in source.model_fields_set:
                    source = source.model_copy(update={"gas_celsius": config.standard.celsius})
                routes = self._routes.setdefault(source.topic, []) if source.topic else self.polled
                routes.append(Route(station, source, alike[source.name, source.device]))
                alike[source.name, source.device] += 1
        for topic, routes in self._routes.items():
            if "+" in topic or "#" in topic:
                self._wildcards[topic] = routes
        self.restore_device_stations(devices)

    @property
    def topics(self) -> list[str]:
        return list(self._routes)

    def routes(self, topic: str) -> list[Route]:
        """Return the sources that hear a topic. A wildcard passes over those on which agents publish."""
        named = self._routes.get(topic, [])
        return named if is_own_topic(topic) else sum(self._wildcards.iter_match(topic), named)  # type: ignore[no-untyped-call]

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

    def restore_device_names(self, devices: Iterable[tuple[str, str, str]]) -> None:
        """Take back which device each of those stations is for, given with its pattern and then its station."""
        for pattern, device, name in devices:
            self._device_stations[pattern, device] = name
            self._claimed.add(name)

    def station_for(self, pattern: Station, device: str | None) -> Station:
        """Return the device's own station, made when it is first heard."""
        if not device:
            raise InputError("the message does not name its device; put a + in the source's topic where the name is")
        name = self._device_stations.get((pattern.id, device)) or self._free_id(pattern, device)
        station = self.stations.get(name)
        if station and station.config is not pattern.config:
            raise InputError(f"device {device!r} would take the id of the station {name}; give the pattern a prefix")
        if station is None and self._made[pattern.id] >= pattern.config.max_devices:
            raise InputError(f"device {device!r} is past the limit of {pattern.config.max_devices}; raise max_devices")
        self.restore_device_names([(pattern.id, device, name)])
        return station or self._make(name, pattern)

    def _free_id(self, pattern: Station, device: str) -> str:
        """Return an id that no other device has. A station that was stored without its device's name is taken over."""
        bare, readable = (_as_id(device, marks=marks) for marks in (False, True))
        unique = (
            f"{readable[: MAX_ID_LENGTH - 9]}-{blake2b(device.encode(errors='replace'), digest_size=4).hexdigest()}"
        )
        stored, *fresh = (pattern.id.replace(DEVICE, part) for part in (bare, readable, unique))
        choices = [stored, *fresh] if stored in self.stations else fresh
        return next((name for name in choices if name not in self._claimed), fresh[-1])

    def _make(self, name: str, pattern: Station) -> Station:
        self._made[pattern.id] += 1
        self.stations[name] = Station(name, pattern.zone, pattern.config)
        return self.stations[name]


def _as_id(device: str, *, marks: bool) -> str:
    """Return a name with - for each character that is unfit for an id. `marks` keeps accents and vowel signs."""
    kept = (c if c.isalnum() or c in "_.-" or (marks and unicodedata.category(c)[0] == "M") else "-" for c in device)
    text = "".join(kept)[:MAX_ID_LENGTH]
    return f"-{text[1:]}" if text.startswith("_") else text
