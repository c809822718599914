"""The table of device formats: where each keeps its values, time and name, and what it leaves unsaid."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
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
from hazecast.inputs.devices.rows import own_span, own_time, timed_rows, with_header_applied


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
    fixed_units: bool = False  # its units are the above or ours; a field such as `temperature_unit` sets a display
    # Gas sensors on hobby boards and LoRaWAN nodes mostly send ppb or ppm, so there a unit must be stated.
    gases_in_our_units: bool = False
    means: bool = False  # its values are means, so their period must be known
    no_dust: float | None = None  # its own code for a failed read
    chatter: str | None = None  # topics of the same device that carry no readings
    bare_numbers: bool = False  # a payload may be one number, named by its topic
    layout: Callable[[bytes, list[str]], list[Record]] | None = None

    def records(self, payload: bytes, problems: list[str], time_field: str | None = None) -> list[Record]:
        if self.layout:
            return self.layout(payload, problems)
        document = with_header_applied(parse_json(payload))
        messages = layouts.objects(document if isinstance(document, list) else [document], "a JSON object")
        limit_readings(len(messages))
        return [record for message in messages for record in self._unwrap(message, time_field)]

    def _unwrap(self, message: dict[str, Any], time_field: str | None) -> list[Record]:
        body = first_of(message, self.values)
        if not isinstance(body, dict | list):
            raise InputError(f"the payload has no {self.values[0]}; {self.no_values}")
        if isinstance(body, dict):
            body = {key: value for key, value in body.items() if key not in self.skip}
        device = text(first_of(message, self.device))
        age, period = (number(dig(message, path)) or 0 if path else 0 for path in (self.age, self.period))
        usual = Record({}, None, age, max(period, 0), device)
        if rows := timed_rows(body, time_field):
            return [self._timed(replace(usual, age=0), row, row, own_time(row)) for row in rows]
        if self.time is None:
            return [self._timed(usual, body, message, own_time(message, *message.values()))]
        return [replace(usual, cells=flatten(body), stamp=first_of(message, self.time))]

    def _timed(self, usual: Record, values: object, times: dict[str, Any], stamp: object) -> Record:
        """Return the record of `values`. A start and an end among `times` outrank the stamp."""
        period = usual.period
        if span := own_span(times):
            start, end, period = span
            stamp = start if self.stamp == "start" else end
        device = usual.device or text(first_of(times, self.device))
        return Record(flatten(values), stamp, usual.age, period, device)

    def is_chatter(self, topic: str) -> bool:
        return bool(self.chatter and re.search(self.chatter, topic))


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
        marks=("sensordatavalues",),
        values=("sensordatavalues",),
        age="age",
        device=("esp8266id", "esp32id"),
        fixed_units=True,
    ),
    "purpleair": Format(
        marks=("SensorId", "pm2_5_atm"),
        time=("DateTime",),
        device=("SensorId",),
        units={"temperature": "F"},
        fixed_units=True,
    ),
    "airgradient": Format(
        marks=("pm02", "serialno", "atmp"), skip=("satellites",), no_dust=-1, device=("serialno",), fixed_units=True
    ),
    "airlink": Format(
        marks=("data/conditions/0/data_structure_type",),
        values=("data/conditions/0",),
        time=("data/conditions/0/last_report_time", "data/ts"),  # `ts` goes on when the particle sensor has stopped
        device=("data/did",),
        units={"temperature": "F", "wind_speed": "mph"},
        fixed_units=True,
    ),
    "modbus": Format(),
    "enviroplus": Format(marks=("oxidised",), device=("serial",), fixed_units=True),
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
        fixed_units=True,
        chatter=r"/(LWT|STATE|INFO\d|RESULT|UPTIME|POWER\d?)$",
    ),
    "zigbee2mqtt": Format(
        marks=("linkquality",),
        skip=("device", "update"),
        time=("last_seen",),
        fixed_units=True,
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
