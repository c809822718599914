"""A source: one `[[station.source]]` table of the configuration."""

import re
from datetime import datetime, time, timedelta, tzinfo
from functools import cached_property
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from hazecast.air.hours import HOUR, parse_zone
from hazecast.air.quantities import POLLUTANTS
from hazecast.air.units import MOLAR_MASSES, conversion
from hazecast.inputs.devices.registers import Register, StatusRegister
from hazecast.inputs.devices.settings import Quantity, Settings
from hazecast.inputs.devices.urls import checked_url, is_modbus, shown_url
from hazecast.validation import ExistingPath

FormatName = Literal[
    "native",
    "airgradient",
    "tasmota",
    "esphome",
    "zigbee2mqtt",
    "ttn",
    "chirpstack",
    "telegraf",
    "senml",
    "enviroplus",
    "airrohr",
    "purpleair",
    "airlink",
    "campbell",
    "modbus",
    "json",
]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS = get_args(Weekday)


def _topic_filter(topic: str) -> str:
    *levels, last = topic.split("/")
    plain = [level for level in (*levels, "+" if last == "#" else last) if level != "+"]
    if any(re.search(r"[+#\0]", level) for level in plain):
        raise ValueError("not an MQTT topic: + stands for one whole level, and # for all the last ones")
    return topic


def _lower(word: object) -> object:
    return str(word).strip().lower()


Paths = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda paths: [paths] if isinstance(paths, str) else paths),
    Field(min_length=1, max_length=2),
]


class Calibration(Settings):
    """A recurring time, on the source's clock, in which the analysers breathe calibration gas."""

    start: time
    minutes: float = Field(gt=0, le=12 * 60)
    days: tuple[Annotated[Weekday, BeforeValidator(_lower)], ...] = WEEKDAYS
    quantities: tuple[Quantity, ...] = POLLUTANTS

    def touches(self, start: float, period: float, zone: tzinfo) -> bool:
        today = datetime.fromtimestamp(start + period, zone).date()
        for day in (today, today - timedelta(days=1)):
            opens = datetime.combine(day, self.start, self.start.tzinfo or zone).timestamp()
            begun = opens < start + period or opens == start
            if begun and start < opens + 60 * self.minutes and WEEKDAYS[day.weekday()] in self.days:
                return True
        return False


class Source(BaseModel):
    """Where a station's readings come from, and how to read them. docs/devices.md explains each key."""

    model_config = Settings.model_config

    topic: Annotated[str, AfterValidator(_topic_filter)] = ""
    url: Annotated[str, AfterValidator(checked_url)] | None = Field(default=None, repr=False)
    every: float = Field(default=60, ge=10, le=HOUR)
    header_file: ExistingPath | None = None
    registers: dict[Quantity, Register] = {}
    status_registers: tuple[StatusRegister, ...] = ()

    format: Annotated[FormatName, BeforeValidator(_lower)] = "native"
    device: str | None = None

    period: float | None = Field(default=None, ge=0, le=HOUR)
    stamp: Literal["start", "end"] | None = None
    timezone: str | None = None

    fields: dict[Quantity, Paths] = {}
    time_field: str | None = None
    device_field: str | None = None
    status_field: str | dict[Quantity, str] | None = None
    status_good: tuple[Annotated[str, BeforeValidator(_lower)], ...] | None = None
    ignore: tuple[Quantity, ...] = ()

    units: dict[Quantity, str] = {}
    gas_celsius: float = Field(default=25, ge=0, le=30)
    gain: dict[Quantity, Annotated[float, Field(gt=0)]] = {}
    offset: dict[Quantity, float] = {}
    correction: Literal["epa"] | None = None
    calibration: tuple[Calibration, ...] = ()

    @cached_property
    def name(self) -> str:
        """Its topic, or its URL without any secret."""
        return shown_url(self.url) if self.url else self.topic

    @cached_property
    def zone(self) -> tzinfo | None:
        """The zone of the device's clock, if it is not the station's."""
        return parse_zone(self.timezone) if self.timezone else None

    @model_validator(mode="before")
    @classmethod
    def _default_format(cls, table: object) -> object:
        if isinstance(table, dict) and table.get("url"):
            return {"format": "modbus" if is_modbus(table["url"]) else "json"} | table
        return table

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if bool(self.topic) == bool(self.url):
            raise ValueError("give either a topic to listen to, or a url to poll")
        if self.topic and (self.header_file or self.every != 60):
            raise ValueError("every and header_file go with a url; a topic is not polled")
        if (self.format == "modbus") != is_modbus(self.url):
            raise ValueError('a modbus:// url goes with format = "modbus", which is its default')
        if (self.format == "modbus") != bool(self.registers) or (self.status_registers and not self.registers):
            raise ValueError(
                'a modbus:// url and registers go together, such as registers.o3 = { address = 18, unit = "ppb" }'
            )
        for quantity, register in self.registers.items():
            if unit := register.unit or self.units.get(quantity):
                conversion(quantity, unit)
            elif quantity in MOLAR_MASSES:
                raise ValueError(f'registers.{quantity} needs the unit that the analyser is set to, as in unit = "ppb"')
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _ = self.zone
        for quantity, unit in self.units.items():
            conversion(quantity, unit)
        paths = self.fields or self.time_field or self.device_field or self.status_field or self.units
        if self.format == "native" and paths:
            raise ValueError('native readings have fixed fields and units; for your own, set format = "json"')
        if self.format == "esphome" and self.correction:
            raise ValueError("the correction needs PM2.5 and humidity in one message; esphome sends them apart")
        return self
