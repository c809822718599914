"""`hazecast init`."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from typer import Option

from hazecast.cli.connection import USUAL_CONFIG, BrokerOptions, broker_config, reaches_broker
from hazecast.cli.options import DEFAULT_STANDARD
from hazecast.errors import InputError

if TYPE_CHECKING:
    from hazecast.field.discovery import Device, Discovery
    from hazecast.service.config import BrokerConfig

Answer = TypeVar("Answer")

MOST_SHOWN = 20


@reaches_broker
def init(
    options: BrokerOptions,
    config: Annotated[Path, Option("--config", "-c", metavar="FILE", help="The file to write.")] = USUAL_CONFIG,
    standard: Annotated[
        str | None, Option(metavar="NAME", help=f"The standard to grade by; by default {DEFAULT_STANDARD}.")
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="The stations' zone; by default this machine's.")
    ] = None,
    seconds: Annotated[float, Option(min=0, max=7200, metavar="N", help="How long to listen.")] = 15,
    embedded: Annotated[bool, Option("--embedded", help="There is no broker: let the agent run its own.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Ask nothing, as when the input is not a terminal.")] = False,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    to_stdout: Annotated[bool, Option("--print", help="Print the configuration and write nothing.")] = False,
) -> None:
    """Listen for sensors at a broker, and write a configuration for them.

    \b
    Examples:
      hazecast init --broker 192.168.1.20 --username hazecast
      hazecast init --yes --standard eu-eea --timezone Europe/Berlin --seconds 310
      hazecast init --embedded
    """
    from tzlocal import get_localzone_name

    from hazecast.air.hours import load_zone
    from hazecast.air.standards import BUILT_IN
    from hazecast.field.draft import PASSWORD_FILE, draft

    written = [config, config.parent / PASSWORD_FILE] if "password" in options else [config]
    if (taken := next(filter(Path.exists, written), None)) and not (force or to_stdout):
        raise InputError(f"{taken} exists; add --force to replace it, or --print to see what would be written")
    asking = sys.stdin.isatty() and not yes
    # What was given is checked before the wait, not after it.
    standard = standard and _standard(standard)
    zone = load_zone(timezone) if timezone else None
    broker = broker_config(options | {"embedded": embedded})
    local = get_localzone_name() or "UTC"
    stations = {} if embedded else _listen(broker, seconds, zone or load_zone(local)).stations()
    if not (stations or embedded):
        _tell("No air sensor was heard, so the one station will wait for native readings.")
        _tell("If yours sends seldom (Tasmota: every 300 s), run this again with --seconds 310 --force.")
    standard = standard or _ask(f"Standard ({', '.join(BUILT_IN)})", DEFAULT_STANDARD, _standard, asking)
    zone = zone or _ask("Time zone of the stations", local, load_zone, asking)
    text = draft(broker, standard, zone, stations or {"station": None}, time.time())
    if to_stdout:
        print(text, end="")
        return
    _write(config, text, broker)
    print(f"Wrote {config}: {', '.join(list(stations or ['station'])[:MOST_SHOWN])} ({standard}, {zone})")
    _tell(f"Next: hazecast run --config {config}\nThen, beside it: hazecast doctor --config {config}")


def _listen(broker: "BrokerConfig", seconds: float, zone: tzinfo) -> "Discovery":
    from paho.mqtt.client import MQTTMessage

    from hazecast.field.discovery import MOST_DEVICES, Discovery
    from hazecast.field.target import Target

    target, found = Target(broker), Discovery(zone)
    letters: SimpleQueue[MQTTMessage] = SimpleQueue()
    with target.visit(["#"], letters.put), suppress(KeyboardInterrupt):
        _tell(f"Listening at {target.where} for {seconds:g} s; Ctrl+C goes on with what was heard.")
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            with suppress(Empty):
                letter = letters.get(timeout=0.1)
                device = found.hear(letter.topic, bytes(letter.payload), time.time(), retained=letter.retain)
                if device and len(found.devices) <= MOST_SHOWN:
                    _show(device)
    if len(found.devices) > MOST_SHOWN:
        _tell(f"  ... {len(found.devices)} in all{f', and the limit is {MOST_DEVICES}' if found.full else ''}")
    if left_out := [topic for topic, device in found.devices.items() if not device.measures_air]:
        _tell(f"Left out, since they sent no pollutant: {', '.join(left_out[:5])}")
    if found.other_topics and not found.devices:
        _tell(f"Not recognised: {', '.join(sorted(found.other_topics)[:5])}")
    return found


def _show(device: "Device") -> None:
    from hazecast.field.words import values_text

    age = "" if device.live else " (kept by the broker, so of any age)"
    said = "; ".join(filter(None, [values_text(device.values), *device.problems]))
    _tell(f"  {device.source.format} on {device.source.topic}: {said}{age}")


def _tell(text: str) -> None:
    from hazecast.service.vitals import one_line

    print(*map(one_line, text.split("\n")), sep="\n", file=sys.stderr)


def _standard(name: str) -> str:
    """As the configuration must name it: a table of one's own by its whole path."""
    from hazecast.air.standards import load_standard

    loaded = load_standard(name)
    return str(Path(name).resolve()) if Path(name).is_file() else loaded.name


def _ask(question: str, default: str, read: Callable[[str], Answer], asking: bool) -> Answer:
    while asking:
        try:
            return read(typer.prompt(question, default, err=True))
        except InputError as error:
            _tell(str(error))
    return read(default)


def _write(path: Path, text: str, broker: "BrokerConfig") -> None:
    from hazecast.field.draft import PASSWORD_FILE

    path.parent.mkdir(parents=True, exist_ok=True)
    if broker.password:
        secret = path.with_name(PASSWORD_FILE)
        secret.unlink(missing_ok=True)  # only a new file takes the mode
        with os.fdopen(os.open(secret, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
            file.write(broker.password.get_secret_value())
    path.write_text(text, "utf-8")
