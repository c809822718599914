"""The table of device formats: where each keeps its values, time and name, and what it leaves unsaid."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from hazecast.errors import InputError
from hazecast.inputs.devices import layouts
from hazecast.inputs.devices.payload import Record, dig, first_of, flatten, number, parse_json, text

USUAL_TIMES = (
    "time",
    "timestamp",
    "ts",
    "datetime",
    "date_time",
    "Time",
    "Timestamp",
    "DateTime",
    "measured_at",
)


@dataclass(frozen=True)
class Format:
    """Paths are written `a/b`; of several, the first that is present counts."""

    marks: tuple[str, ...] = ()  # any of these paths gives the format away
    values: tuple[str, ...] = ("",)
    no_values: str = "check the source's format"
    skip: tuple[str, ...] = ()  # objects whose values are not the device's own
    time: tuple[str, ...] = ()
    age: str | None = None
    stamp: Literal["start", "end"] = "end"
    device: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)
    unit_fields: dict[str, str] = field(default_factory=dict)
    # Gas sensors on hobby boards and LoRaWAN nodes mostly send ppb or ppm, so there a unit must be stated.
    gases_in_our_units: bool = False
    chatter: str | None = None  # topics of the same device that carry no readings
    bare_numbers: bool = False  # a payload may be one number, named by its topic
    layout: Callable[[bytes, list[str]], list[Record]] | None = None

    def records(self, payload: bytes, problems: list[str]) -> list[Record]:
        if self.layout:
            return self.layout(payload, problems)
        document = parse_json(payload)
        messages = layouts.objects(document if isinstance(document, list) else [document], "a JSON object")
        return [record for message in messages for record in self._unwrap(message)]

    def _unwrap(self, message: dict[str, Any]) -> list[Record]:
        body = first_of(message, self.values)
        if not isinstance(body, dict | list):
            raise InputError(f"the payload has no {self.values[0]}; {self.no_values}")
        if isinstance(body, dict):
            body = {key: value for key, value in body.items() if key not in self.skip}
        stamp, device = first_of(message, self.time), text(first_of(message, self.device))
        if rows := _timed_rows(body):
            return [Record(flatten(row), first_of(row, USUAL_TIMES), device=device) for row in rows]
        age = number(dig(message, self.age)) if self.age else None
        return [Record(flatten(body), stamp, age or 0, device=device)]

    def is_chatter(self, topic: str) -> bool:
        return bool(self.chatter and re.search(self.chatter, topic))


def _timed_rows(body: dict[str, Any] | list[Any]) -> list[Any]:
    """The rows of a batch: a list in the body whose objects each have a time of their own."""
    for rows in (body,) if isinstance(body, list) else body.values():
        if isinstance(rows, list) and rows and all(first_of(row, USUAL_TIMES) is not None for row in rows):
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
    "campbell": Format(marks=("head/fields",), layout=layouts.campbell, chatter="/(state|statusInfo)/"),
    "airrohr": Format(
        marks=("sensordatavalues",), values=("sensordatavalues",), age="age", device=("esp8266id", "esp32id")
    ),
    "purpleair": Format(
        marks=("SensorId", "pm2_5_atm"), time=("DateTime",), device=("SensorId",), units={"temperature": "F"}
    ),
    "airgradient": Format(marks=("pm02", "serialno", "atmp"), skip=("satellites",), device=("serialno",)),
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
        time=("Time", "StatusSNS/Time"),
        unit_fields={"temperature": "TempUnit", "pressure": "PressureUnit", "wind_speed": "SpeedUnit"},
        chatter=r"/(LWT|STATE|INFO\d|RESULT|UPTIME|POWER\d?)$",
    ),
    "zigbee2mqtt": Format(
        marks=("linkquality",),
        skip=("device", "update"),
        time=("last_seen",),
        chatter=r"/bridge/|/(availability|[gs]et)$",
        bare_numbers=True,
    ),
    "esphome": Format(bare_numbers=True, chatter=r"/(status|debug|config|command)$|/(binary|text)_sensor/"),
    "senml": Format(layout=layouts.senml, stamp="start", gases_in_our_units=True),
    "json": Format(
        time=USUAL_TIMES,
        device=("device_id", "deviceId", "sensor_id", "serial", "device", "station"),
        stamp="start",
        gases_in_our_units=True,
        bare_numbers=True,
    ),
}
