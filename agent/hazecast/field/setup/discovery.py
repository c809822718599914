"""Which sensors can be overheard at a broker, and the stations that they would make. Pure."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from itertools import count

from hazecast.air.hours import utc_offset
from hazecast.air.positions import Position
from hazecast.air.quantities import POLLUTANTS, UNITS
from hazecast.air.units import MOLAR_MASSES
from hazecast.errors import InputError
from hazecast.field.clocks import clock_offset, decode_as_stamped, offset_text
from hazecast.inputs.devices import Source, recognise
from hazecast.inputs.devices.decoder import split_bare_topic
from hazecast.inputs.devices.mapper import best_fields
from hazecast.inputs.devices.payload import Cell
from hazecast.inputs.devices.recognition import units_assumed
from hazecast.inputs.names import is_doubtful, quantity_named
from hazecast.messages.topics import ROOT, station_topic

MAX_DEVICES, MAX_TOPICS = 2000, 20_000
# Levels that every device of a kind has in its topic, and so name none.
PLAIN_LEVELS = {"sensor", "state", "reading", "readings", "up", "event", "data", "tele", "cj", "+", ""}


@dataclass
class Device:
    """A sensor that was overheard or polled. `clock` is its offset from UTC, if its stamps name no zone."""

    source: Source
    name: str
    messages: dict[str, tuple[bytes, float]] = field(default_factory=dict)  # each topic's last, and its arrival
    values: dict[str, float] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    senders: set[str | None] = field(default_factory=set)
    live: bool = False  # heard in more than a retained message
    clock: int | None = None
    period: float = 0
    position: Position | None = None

    def hear(self, topic: str, payload: bytes, zone: tzinfo, now: float) -> None:
        self.messages[topic] = (payload, now)
        try:
            decoded = decode_as_stamped(self.source, topic, payload, zone, now)
        except InputError as error:
            self.problems = [str(error)]
            return
        self.problems = decoded.problems
        for reading in sorted(decoded.readings, key=lambda reading: reading.time or 0):
            self.period = reading.period
            self.values |= reading.values
            self.senders.add(reading.device)

    def with_settings(self, zone: tzinfo, **settings: object) -> "Device":
        """Return the device as it reads once its source has these settings."""
        source = self.source.model_copy(update=settings)
        device = Device(source, self.name, live=self.live, clock=self.clock, position=self.position)
        for topic, (payload, arrived) in self.messages.items():
            device.hear(topic, payload, zone, arrived)
        return device

    def with_one_topic_each(self, zone: tzinfo) -> "Device":
        """Return the device with a field named wherever several of its topics look like one quantity.

        Each message is decoded alone, so only here can `pm_10` be seen to be PM1.0, by the `pm_100` beside it.
        """
        names = sorted({split_bare_topic(topic)[1] for topic in self.messages})
        fields = {
            quantity: sure[0]
            for quantity, paths in best_fields({(name,): Cell(0) for name in names}).items()
            if list(map(quantity_named, names)).count(quantity) > 1
            and (sure := [path for path in paths if not is_doubtful(path[0])])
        }
        return self.with_settings(zone, fields=fields) if fields else self

    def assumed_units(self) -> dict[str, str]:
        """Return the units that neither its source nor its messages state."""
        each = (units_assumed(self.source, topic, payload) for topic, (payload, _) in self.messages.items())
        return {quantity: unit for units in each for quantity, unit in units.items()}

    def unconverted_gases(self) -> dict[str, float]:
        """Return, as they were sent, the gases that have no unit or were taken to be in ours."""
        if self.source.format == "native":
            return {}
        sent = self.with_settings(UTC, units={gas: UNITS[gas] for gas in MOLAR_MASSES}).values
        return {gas: sent[gas] for gas in MOLAR_MASSES if gas in sent and self.values.get(gas) in (None, sent[gas])}

    @property
    def measures_air(self) -> bool:
        """Whether it sends a pollutant, or has a problem that may hide one, such as a gas without a unit."""
        return bool(self.problems) or any(pollutant in self.values for pollutant in POLLUTANTS)

    @property
    def needs_no_source(self) -> bool:
        """Whether it sends native readings on the topic that a station has by default."""
        return self.source.format == "native" and self.source.topic == station_topic(self.name, "reading")

    def timezone(self, zone: tzinfo, now: float) -> str | None:
        """Return what the source must say, if the device's clock is not on the station's time."""
        return None if self.clock is None or self.clock == utc_offset(now, zone) else offset_text(self.clock)


class Discovery:
    """Collects devices from overheard messages. `zone` is the best guess at the stations' own."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self.devices: dict[str, Device] = {}  # by the source's topic
        self.other_topics: set[str] = set()
        self.full = False

    def hear(self, topic: str, payload: bytes, now: float, *, retained: bool) -> Device | None:
        """Take in a message, and return its device if that is new."""
        source = recognise(topic, payload)
        if source is None:
            if len(self.other_topics) < MAX_TOPICS and not topic.startswith(f"{ROOT}/"):
                self.other_topics.add(topic)
            return None
        known = source.topic in self.devices
        if not known and len(self.devices) >= MAX_DEVICES:
            self.full = True
            return None
        device = self.devices.setdefault(source.topic, Device(source, _name(source.topic)))
        device.hear(topic, payload, self._zone, now)
        if not retained and not device.live:
            device.live, device.clock = True, clock_offset(device.source, topic, payload, now)
        return None if known else device

    def air_sensors(self) -> list[Device]:
        """Return the devices that measure a pollutant."""
        devices = sorted(self.devices.values(), key=lambda one: (not one.needs_no_source, one.source.topic))
        settled = (device.with_one_topic_each(self._zone) for device in devices)
        return [device for device in settled if device.measures_air]


def as_stations(devices: Iterable[Device]) -> dict[str, Device]:
    """Return the devices under ids that differ."""
    named: dict[str, Device] = {}
    for device in devices:
        ids = (f"{device.name}-{number}" if number > 1 else device.name for number in count(1))
        named[next(name for name in ids if name not in named)] = device
    return named


def station_id(text: str) -> str:
    """Return a text as an id that a topic can hold."""
    return re.sub(r"[^\w.-]+", "-", text).strip("_-")[:58] or "station"


def _name(topic: str) -> str:
    return station_id(next((level for level in reversed(topic.split("/")) if level.lower() not in PLAIN_LEVELS), ""))
