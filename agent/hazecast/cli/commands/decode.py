"""`hazecast decode`: what a payload becomes, or why not."""

import json
import re
import sys
import time
import tomllib
from dataclasses import replace
from datetime import tzinfo
from typing import Annotated

from pydantic import ValidationError
from typer import Option

from hazecast.air.hours import parse_zone
from hazecast.air.readings import COUNTING, Reading
from hazecast.errors import InputError
from hazecast.inputs import devices
from hazecast.inputs.devices import Source
from hazecast.inputs.devices.native import native_document
from hazecast.inputs.devices.payload import number
from hazecast.inputs.devices.recognition import units_assumed, units_text
from hazecast.validation import describe_problems

FORMAT_HELP = (
    "native, airgradient, tasmota, esphome, zigbee2mqtt, ttn, chirpstack, telegraf, senml, enviroplus, "
    "airrohr, purpleair, airlink, campbell or json. By default it is recognised."
)


def decode(
    format_name: Annotated[str | None, Option("--format", metavar="NAME", help=FORMAT_HELP)] = None,
    topic: Annotated[str, Option("--topic", metavar="TOPIC", help="The message's topic; it names a bare number.")] = "",
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="The station's zone; by default the payload's, or UTC.")
    ] = None,
    unit: Annotated[
        list[str] | None, Option(metavar="QUANTITY=UNIT", help="A unit that the payload leaves unsaid.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="LINE", help="Any line of a source table, in TOML.")
    ] = None,
) -> None:
    """Read one MQTT payload from standard input, and print it as native readings, one a line.

    \b
    Examples:
      mosquitto_sub -t tele/yard/SENSOR -C 1 | hazecast decode --format tasmota --timezone Europe/Berlin
      echo 21 | hazecast decode --format esphome --topic yard/sensor/no2/state --unit no2=ppb
      hazecast decode --format json --set "fields.pm25 = 'dust/fine'" --set "period = 60" < message.json
    """
    if sys.stdin.isatty():
        _tell("waiting for a payload on standard input")
    payload = sys.stdin.buffer.read(devices.MAX_PAYLOAD_BYTES + 1)
    # Hours start at half past in India, so an offset in the payload stands in for the station's zone.
    if not timezone and (offset := re.search(rb":\d\d(?:\.\d{1,9})?([+-](?:0\d|1[0-4]):[0-5]\d)", payload)):
        timezone = offset[1].decode()
    zone = parse_zone(timezone or "UTC")
    if not topic and number(payload.decode(errors="replace")) is not None:
        raise InputError("a bare number is named by its topic; add one, such as --topic yard/sensor/pm25/state")
    topic = topic or "-"
    if not format_name:
        if not (recognised := devices.recognise(topic, payload)):
            raise InputError("the payload is in no format that we recognise; name one with --format to see why")
        format_name = recognised.format
        _tell(f"format: {format_name}")
    source = _source(format_name, topic, unit or [], settings or [])

    decoded = devices.decode(source, topic, payload, zone=zone, arrived=time.time())
    for problem in decoded.problems:
        _tell(problem)
    if assumed := units_assumed(source, topic, payload):
        _tell(f"the payload states no unit, so these are assumed: {units_text(assumed)}; --unit changes that")
    _print(decoded.readings, zone)
    if not decoded.readings:
        _tell("this message is not a reading; the agent passes over it")
    elif not (timezone or source.zone) and decoded.readings[0].time is not None:
        _tell("a time without an offset is read as UTC here; --timezone changes that")


def _print(readings: list[Reading], zone: tzinfo) -> None:
    for reading in _joined(readings):
        for quantity in (q for q in reading.values if q in reading.status):
            status = reading.status[quantity]
            verdict = (
                "may be the sensor's full scale, and counts as at least that"
                if status in COUNTING
                else "does not count"
            )
            _tell(f"{quantity}: {reading.values[quantity]:g} {verdict} ({status})")
        if document := native_document(reading, zone):
            print(json.dumps(document))


def _joined(readings: list[Reading]) -> list[Reading]:
    """Return the readings with neighbours made one, where they give different quantities of the same time."""
    joined = readings[:1]
    for reading in readings[1:]:
        last = joined[-1]
        same = (last.time, last.period, last.device) == (reading.time, reading.period, reading.device)
        if same and not last.values.keys() & reading.values.keys():
            joined[-1] = replace(last, values=last.values | reading.values, status=last.status | reading.status)
        else:
            joined.append(reading)
    return joined


def _source(format_name: str, topic: str, units: list[str], settings: list[str]) -> Source:
    table = {"topic": topic, "format": format_name, "units": dict(pair.partition("=")[::2] for pair in units)}
    try:
        return Source.model_validate(table | tomllib.loads("\n".join(settings)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"--set takes a line of TOML, such as \"stamp = 'end'\": {error}") from None
    except ValidationError as error:
        raise InputError(describe_problems(error)[0]) from None


def _tell(note: str) -> None:
    print(note, file=sys.stderr)
