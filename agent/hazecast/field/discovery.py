"""Which sensors can be overheard at a broker, and the stations that they would make. Pure."""

import re
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from hazecast.air.hours import DAY, utc_offset
from hazecast.air.quantities import POLLUTANTS
from hazecast.errors import InputError
from hazecast.inputs.devices import Source, decode, recognise
from hazecast.messages.envelope import station_topic
from hazecast.service.timing import SKEW

MOST_DEVICES, MOST_TOPICS = 2000, 20_000
QUARTER, WIDEST_OFFSET = 900, 14 * 3600
# Levels that every device of a kind has in its topic, and so name none.
PLAIN_LEVELS = {"sensor", "state", "reading", "readings", "up", "event", "data", "tele", "cj", "+", ""}


@dataclass
class Device:
    """`clock` is the offset from UTC of a clock whose stamps name no zone, if it could be told."""

    source: Source
    name: str
    values: dict[str, float] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    live: bool = False
    clock: int | None = None
    sender: str | None = None
    shared: bool = False  # several devices send on its topic

    @property
    def measures_air(self) -> bool:
        """A problem may hide a pollutant, such as a gas without a unit."""
        return bool(self.problems) or any(pollutant in self.values for pollutant in POLLUTANTS)

    def timezone(self, zone: tzinfo, now: float) -> str | None:
        """What the source must say, if the device's clock is not on the station's time."""
        if self.clock is None or self.clock == utc_offset(now, zone):
            return None
        hours, minutes = divmod(abs(self.clock) // 60, 60)
        return f"{'-' if self.clock < 0 else '+'}{hours:02}:{minutes:02}"


class Discovery:
    """`zone` is the best guess at the stations' own."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self.devices: dict[str, Device] = {}  # by the source's topic
        self.other_topics: set[str] = set()
        self.full = False

    def hear(self, topic: str, payload: bytes, now: float, *, retained: bool) -> Device | None:
        """Returns the device if it is new."""
        source = recognise(topic, payload)
        if source is None:
            if len(self.other_topics) < MOST_TOPICS and not topic.startswith("hazecast/"):
                self.other_topics.add(topic)
            return None
        known = source.topic in self.devices
        if not known and len(self.devices) >= MOST_DEVICES:
            self.full = True
            return None
        device = self.devices.setdefault(source.topic, Device(source, _name(source.topic)))
        device.live |= not retained
        # Read as if it had come two days later, no stamp is too new, whatever the device's zone.
        try:
            decoded = decode(device.source, topic, payload, zone=self._zone, arrived=now + 2 * DAY)
        except InputError as error:
            device.problems = [str(error)]
        else:
            device.problems = decoded.problems
            for reading in decoded.readings:
                device.values |= reading.values
                device.shared |= device.sender not in (None, reading.device)
                device.sender = reading.device
            if not retained and decoded.readings and not decoded.by_arrival:
                device.clock = _clock(device.source, topic, payload, now)
        return None if known else device

    def stations(self) -> dict[str, Device]:
        """The devices that measure a pollutant, under ids that differ."""
        named: dict[str, Device] = {}
        for device in sorted(self.devices.values(), key=lambda device: (not is_own(device), device.source.topic)):
            if device.measures_air:
                ids = (f"{device.name}-{n}" if n > 1 else device.name for n in range(1, MOST_DEVICES + 1))
                named[next(name for name in ids if name not in named)] = device
        return named


def is_own(device: Device) -> bool:
    """It sends native readings on the topic that a station has without any source."""
    return device.source.format == "native" and device.source.topic == station_topic(device.name, "reading")


def _name(topic: str) -> str:
    level = next((level for level in reversed(topic.split("/")) if level.lower() not in PLAIN_LEVELS), "")
    return re.sub(r"[^\w.-]+", "-", level).strip("_-")[:58] or "station"


def _clock(source: Source, topic: str, payload: bytes, now: float) -> int | None:
    """A fresh sample's stamp is the present, so the difference from ours is the zone of the device's clock."""
    elsewhere = Source.model_validate({"topic": source.topic, "format": source.format, "timezone": "+01:00"})
    try:
        here, there = (
            decode(each, topic, payload, zone=UTC, arrived=now + 2 * DAY).readings[-1] for each in (source, elsewhere)
        )
    except InputError:
        return None
    if here.time is None or here.time == there.time or here.period:
        return None
    offset = round((here.time - now) / QUARTER) * QUARTER
    return offset if abs(here.time - now - offset) <= SKEW and abs(offset) <= WIDEST_OFFSET else None
