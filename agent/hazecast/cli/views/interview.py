"""What `hazecast init` hears from the broker and asks of the user. It all goes to standard error."""

import re
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import tzinfo
from functools import partial
from typing import TypeVar
from zoneinfo import ZoneInfoNotFoundError

import typer
from tzlocal import get_localzone_name

from hazecast.air.positions import Position
from hazecast.air.quantities import UNITS
from hazecast.air.units import conversion
from hazecast.config.schema import BrokerConfig
from hazecast.errors import InputError
from hazecast.field.setup.discovery import MAX_DEVICES, Device, Discovery
from hazecast.field.target import MessageQueue, Target, messages_for
from hazecast.field.words import number, quantity_name, values_text
from hazecast.text import one_line

Answer = TypeVar("Answer")

MAX_SHOWN = 20
UNKNOWN = "unknown"


def tell(text: str) -> None:
    """Print one line on standard error."""
    print(one_line(text), file=sys.stderr)


def some_of(names: Sequence[str]) -> str:
    """Return the first names, with a count of the rest."""
    more = len(names) - MAX_SHOWN
    return ", ".join(names[:MAX_SHOWN]) + (f" and {more} more" if more > 0 else "")


def local_zone() -> str:
    """Return the name of this machine's time zone."""
    try:
        return get_localzone_name() or "UTC"
    except (ZoneInfoNotFoundError, ValueError):
        raise InputError("this machine's time zone cannot be told; give the stations' with --timezone") from None


def listen(broker: BrokerConfig, zone: tzinfo, least: float, most: float) -> list[Device]:
    """Return the air sensors heard in `least` seconds, or in up to `most` while no air sensor has sent."""
    target, found, messages = Target(broker), Discovery(zone), MessageQueue()
    with ExitStack() as parts:
        if broker.embedded:
            from hazecast.mqtt.embedded import embedded_broker

            parts.enter_context(embedded_broker(broker))
        parts.enter_context(target.temporary_client(["#"], messages.put))
        tell(f"Listening at {target.where} for {least:g} s; Ctrl+C goes on with what was heard.")
        with suppress(KeyboardInterrupt):
            _overhear(found, messages, least)
            if most > least and not any(device.live for device in found.air_sensors()):
                tell(f"No air sensor has sent yet. Waiting up to {(most - least) / 60:.0f} minutes for one.")
                tell("A Tasmota device sends at once if you type TelePeriod in its console.")
                if _overhear(found, messages, most - least, until_live=True):
                    _overhear(found, messages, 2)  # some devices send each value by itself
    _sum_up(found)
    return found.air_sensors()


def _overhear(found: Discovery, messages: MessageQueue, seconds: float, *, until_live: bool = False) -> bool:
    """Listen for some seconds, and return whether a sensor was heard live and so ended that early."""
    for message in filter(None, messages_for(messages, seconds)):
        device = found.hear(message.topic, bytes(message.payload), time.time(), retained=message.retain)
        if device and len(found.devices) <= MAX_SHOWN:
            show(device)
        if until_live and any(one.live and one.measures_air for one in found.devices.values()):
            return True
    return False


def show(device: Device) -> None:
    """Print what a device is and what it said."""
    age = "" if device.live else " (kept by the broker, so of any age)"
    said = "; ".join(filter(None, [values_text(device.values), *device.problems]))
    tell(f"  {device.source.format} on {device.source.name}: {said}{age}")


def _sum_up(found: Discovery) -> None:
    if len(found.devices) > MAX_SHOWN:
        tell(f"  ... {len(found.devices)} in all")
    if found.full:
        tell(f'Any past the first {MAX_DEVICES} are left out. One station with id = "{{device}}" can take them all.')
    if left_out := [topic for topic, device in found.devices.items() if not device.measures_air]:
        tell(f"Left out, since they sent no pollutant: {some_of(left_out)}")
    if not found.air_sensors():
        if found.other_topics:
            tell(f"Not recognised: {some_of(sorted(found.other_topics))}")
        tell("No air sensor was heard, so the one station will wait for native readings.")
        tell("If yours sends seldom, run this again with --seconds 330 --force.")


def ask(question: str, default: str, read: Callable[[str], Answer]) -> Answer:
    """Ask a question until `read` accepts the answer, and return what it made of it."""
    while True:
        try:
            return read(typer.prompt(one_line(question), default, err=True))
        except InputError as error:
            tell(str(error))


def ask_gas_units(stations: dict[str, Device], zone: tzinfo) -> dict[str, Device]:
    """Ask for the unit of each gas that came without one. Among many devices, one answer serves a format."""
    answers: dict[tuple[str, str], str] = {}
    settled = {}
    for name, device in stations.items():
        units = {}
        for gas, sent in device.unconverted_gases().items():
            source = device.source
            whose = source.name if len(stations) <= MAX_SHOWN else f"the {source.format} devices"
            assumed = UNITS[gas] if gas in device.values else UNKNOWN
            if (whose, gas) not in answers:
                question = f"Unit of {quantity_name(gas)} {number(sent)} from {whose} (ppb, ppm, ug/m3, mg/m3)"
                answers[whose, gas] = ask(question, assumed, partial(_unit, gas))
            if answers[whose, gas] not in (assumed, UNKNOWN):
                units[gas] = answers[whose, gas]
        settled[name] = device.with_settings(zone, units=units) if units else device
    return settled


def ask_positions(known: dict[str, Position | None]) -> dict[str, Position | None]:
    """Ask where each station is, unless they are many."""
    if len(known) > MAX_SHOWN:
        return known
    tell("With a position, a station uses its neighbours for better forecasts.")
    return {
        name: ask(f"Latitude, longitude of {name}", "{}, {}".format(*at) if at else UNKNOWN, read_position)
        for name, at in known.items()
    }


def read_position(answer: str) -> Position | None:
    """Return the position in a text such as "42.73, -73.69" or "42,73 N 73,69 W"; None for "unknown"."""
    if answer.strip().lower() in (UNKNOWN, "none", "no", ""):
        return None
    degrees = r"([-+]?\d{1,3}(?:[.,]\d+)?) ?°? ?"
    found = re.fullmatch(rf"{degrees}([NS]?)[,; ]+{degrees}([EW]?)", answer.strip(" ()").upper().replace("−", "-"))
    if found:
        north, east = (
            float(value.replace(",", ".")) * (-1 if side in ("S", "W") else 1)
            for value, side in (found.group(1, 2), found.group(3, 4))
        )
        if abs(north) <= 90 and abs(east) <= 180:
            return Position(north, east)
    raise InputError("give a position in degrees north and east, as a map shows it: 42.73, -73.69")


def _unit(gas: str, answer: str) -> str:
    if answer != UNKNOWN:
        conversion(gas, answer)
    return answer.strip()
