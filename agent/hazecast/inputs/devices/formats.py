"""The table of device formats: where each keeps its values, time and name, and what it leaves unsaid."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from hazecast.errors import InputError
from hazecast.inputs.devices import layouts
from hazecast.inputs.devices.payload import (
    Record,
    dig,
    first_of,
    flatten,
    limit_readings,
    number,
    parse_json,
    text,
)

_TIME_KEY = re.compile(
    r"time_?(stamp|utc)?|ts|epoch|date_?(time|observed)?|(measured|observed|recorded|sampled|created)_?at",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Format:
    """Paths are written `a/b`; of several, the first that is present counts."""

    marks: tuple[str, ...] = ()  # any of these paths gives the format away
    values: tuple[str, ...] = ("",)
    no_values: str = "check the source's format"
    skip: tuple[str, ...] = ()  # objects whose values are not the device's own
    time: tuple[str, ...] | None = ()  # None: under any of the usual names
    period: str | None = None
    age: str | None = None
    stamp: Literal["start", "end"] = "end"
    device: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)
    unit_fields: dict[str, str] = field(default_factory=dict)
    # Gas sensors on hobby boards and LoRaWAN nodes mostly send ppb or ppm, so there a unit must be stated.
    gases_in_our_units: bool = False
    means: bool = False  # its values are means, so their period must be known
    no_dust: float | None = None  # its own code for a failed read
    chatter: str | None = None  # topics of the same device that carry no readings
    bare_numbers: bool = False  # a payload may be one number, named by its topic
    layout: Callable[[bytes, list[str]], list[Record]] | None = None

    def records(self, payload: bytes, problems: list[str]) -> list[Record]:
        if self.layout:
            return self.layout(payload, problems)
        document = parse_json(payload)
        messages = layouts.objects(document if isinstance(document, list) else [document], "a JSON object")
        limit_readings(len(messages))
        return [record for message in messages for record in self._unwrap(message)]

    def _unwrap(self, message: dict[str, Any]) -> list[Record]:
        body = first_of(message, self.values)
        if not isinstance(body, dict | list):
            raise InputError(f"the payload has no {self.values[0]}; {self.no_values}")
        if isinstance(body, dict):
            body = {key: value for key, value in body.items() if key not in self.skip}
        device = text(first_of(message, self.device))
        age, period = (number(dig(message, path)) or 0 if path else 0 for path in (self.age, self.period))
        if rows := _timed_rows(body):
            return [Record(flatten(row), _own_time(row), 0, max(period, 0), device) for row in rows]
        stamp = _own_time(message, *message.values()) if self.time is None else first_of(message, self.time)
        return [Record(flatten(body), stamp, age, max(period, 0), device)]

    def is_chatter(self, topic: str) -> bool:
        return bool(self.chatter and re.search(self.chatter, topic))


def _own_time(*objects: object) -> object:
    """Return the first field of these objects that is named like a time."""
    for fields in (found for found in objects if isinstance(found, dict)):
        times = {key.lower(): value for key, value in fields.items() if _TIME_KEY.fullmatch(key) and value}
        day = times.pop("date", None)
        stamp = next(iter(times.values()), None)
        if day and isinstance(stamp, str) and stamp.find(":") == 2:
            return f"{day}T{stamp}"
        if stamp or (isinstance(day, str) and ":" in day):
            return stamp or day
    return None


def _timed_rows(body: dict[str, Any] | list[Any]) -> list[Any]:
    """Return the rows of a batch: a list in the body whose objects each have a time of their own."""
    for rows in (body,) if isinstance(body, list) else body.values():
        if isinstance(rows, list) and rows and all(_own_time(row) is not None for row in rows):
            return rows
    return []


FORMATS = {
    "ttn": Format(
        marks=("end_device_ids",),
        values=("uplink_message/decoded_payload", "uplink_message/normalized_payload"),
        no_values="set an uplink payload formatter for the device in The Things Stack",
        time=("received_at", "uplink_message/received_at"),
        device=("end_device_ids/device_id",),
        chatter=r"/(join|down/\w+|service/data|location/solved)$",
    ),
    "chirpstack": Format(
        marks=("deviceInfo/devEui", "devEUI"),
        values=("object",),
        no_values="set a codec in the device's profile in ChirpStack",
        time=("time", "publishedAt"),
        device=("deviceInfo/deviceName", "deviceInfo/devEui", "deviceName"),
        chatter=r"/(event/(?!up$)\w+|command/\w+)$",
    ),
    "campbell": Format(marks=("head/fields",), layout=layouts.campbell, means=True, chatter="/(state|statusInfo)/"),
    "airrohr": Format(
        marks=("sensordatavalues",), values=("sensordatavalues",), age="age", device=("esp8266id", "esp32id")
    ),
    "purpleair": Format(
        marks=("SensorId", "pm2_5_atm"), time=("DateTime",), device=("SensorId",), units={"temperature": "F"}
    ),
    "airgradient": Format(marks=("pm02", "serialno", "atmp"), skip=("satellites",), no_dust=-1, device=("serialno",)),
    "enviroplus": Format(marks=("oxidised",), device=("serial",)),
    "telegraf": Format(
        marks=("fields", "metrics"),
        layout=layouts.telegraf,
        stamp="start",
        gases_in_our_units=True,
        bare_numbers=True,
    ),
    "tasmota": Format(
        marks=("Time", "StatusSNS"),
        values=("StatusSNS", ""),
        time=("Epoch", "Time", "StatusSNS/Time"),
        unit_fields={"temperature": "TempUnit", "pressure": "PressureUnit", "wind_speed": "SpeedUnit"},
        chatter=r"/(LWT|STATE|INFO\d|RESULT|UPTIME|POWER\d?)$",
    ),
    "zigbee2mqtt": Format(
        marks=("linkquality",),
        skip=("device", "update"),
        time=("last_seen",),
        no_dust=-1,
        chatter=r"/bridge/|/(availability|[gs]et)$",
        bare_numbers=True,
    ),
    "esphome": Format(bare_numbers=True, chatter=r"/(status|debug|config|command)$|/(binary|text)_sensor/"),
    "senml": Format(layout=layouts.senml, stamp="start", gases_in_our_units=True),
    "json": Format(
        time=None,
        period="period",
        device=("device_id", "deviceId", "sensor_id", "serial", "device", "station"),
        stamp="start",
        gases_in_our_units=True,
        bare_numbers=True,
    ),
}
