"""`hazecast init`."""

import os
import socket
import sys
import time
from datetime import tzinfo
from pathlib import Path
from typing import Annotated

from typer import Option

from hazecast.air.hours import load_zone
from hazecast.air.positions import Position
from hazecast.aqi import DEFAULT_STANDARD
from hazecast.aqi.standards import BUILT_IN, load_standard
from hazecast.cli.options.broker import BrokerOptions, broker_config, reaches_broker
from hazecast.cli.options.common import USUAL_CONFIG
from hazecast.cli.views import interview
from hazecast.config.schema import LOOPBACK, BrokerConfig
from hazecast.errors import InputError
from hazecast.field.ids import check_ids
from hazecast.field.setup.config_text import PASSWORD_FILE, config_text
from hazecast.field.setup.discovery import Device, as_stations
from hazecast.field.setup.probe import probe

BRIEF_SECONDS = 15
PATIENT_SECONDS = 330  # Tasmota, as it comes, sends every 300


@reaches_broker
def init(
    options: BrokerOptions,
    config: Annotated[Path, Option("--config", "-c", metavar="FILE", help="The file to write.")] = USUAL_CONFIG,
    urls: Annotated[
        list[str] | None,
        Option("--url", metavar="URL", help="A sensor to poll, by its address or URL. Listens only with --seconds."),
    ] = None,
    header_file: Annotated[
        Path | None, Option(metavar="FILE", help="HTTP headers for --url, such as an API key, one a line.")
    ] = None,
    network: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Write a station for each row of its stations.csv. Listens only with --seconds."),
    ] = None,
    position: Annotated[
        str | None, Option(metavar="LAT,LON", help="Where the stations are, so that they can use their neighbours.")
    ] = None,
    standard: Annotated[
        str | None, Option(metavar="NAME", help=f"The standard to grade by; by default {DEFAULT_STANDARD}.")
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="The stations' zone; by default this machine's.")
    ] = None,
    seconds: Annotated[
        float | None,
        Option(
            min=0,
            max=7200,
            metavar="N",
            help=f"How long to listen. By default {BRIEF_SECONDS}, and at a terminal until a sensor sends.",
        ),
    ] = None,
    embedded: Annotated[
        bool, Option("--embedded", help="There is no broker: let the agent be its own. Listens only with --seconds.")
    ] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Ask nothing, as when the input is not a terminal.")] = False,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    to_stdout: Annotated[bool, Option("--print", help="Print the configuration and write nothing.")] = False,
) -> None:
    """Find the sensors at a broker or a URL, and write a configuration.

    \b
    Examples:
      hazecast init --broker 192.168.1.20 --username hazecast
      hazecast init --yes --standard eu-eea --timezone Europe/Berlin --seconds 330
      hazecast init --url 192.168.1.50 --position 42.73,-73.69
      hazecast init --network network/ --timezone Asia/Shanghai
      hazecast init --embedded
    """

    written = [config, config.parent / PASSWORD_FILE] if "password" in options else [config]
    if (taken := next(filter(Path.exists, written), None)) and not (force or to_stdout):
        raise InputError(f"{taken} exists; add --force to replace it, or --print to see what would be written")
    asking = sys.stdin.isatty() and not yes
    # What was given is checked before the wait, not after it.
    standard = _standard(standard) if standard else None
    zone = load_zone(timezone or interview.local_zone())
    place = interview.read_position(position or "")
    listed = _network_positions(network) if network else {}
    if header_file and not header_file.is_file():
        raise InputError(f"--header-file: there is no file {header_file}")
    broker = broker_config(options | {"embedded": embedded})
    if urls and not embedded and _is_missing(broker):
        interview.tell("No broker runs on this machine, so the agent will be its own.")
        broker = broker_config(options | {"embedded": True})

    devices = [_polled(url, header_file, zone) for url in urls or ()]
    if seconds is not None:
        devices += interview.listen(broker, zone, seconds, seconds)
    elif not (embedded or urls or network):
        devices += interview.listen(broker, zone, BRIEF_SECONDS, PATIENT_SECONDS if asking else BRIEF_SECONDS)
    stations = as_stations(devices)
    positions = {name: place or device.position for name, device in stations.items()}
    if not (stations or listed):
        positions["station"] = place
    if asking:
        standard = standard or interview.ask(f"Standard ({', '.join(BUILT_IN)})", DEFAULT_STANDARD, _standard)
        zone = zone if timezone else interview.ask("Time zone of the stations", str(zone), load_zone)
        stations = interview.ask_gas_units(stations, zone)
        positions = positions if position or not positions else interview.ask_positions(positions)
    standard = standard or DEFAULT_STANDARD

    positions |= listed
    text = config_text(broker, standard, zone, {name: stations.get(name) for name in positions}, time.time(), positions)
    if to_stdout:
        print(text, end="")
        return
    _write(config, text, broker)
    print(f"Wrote {config}: {interview.some_of(list(positions))} ({standard}, {zone})")
    if "# To fix" in text:
        interview.tell("Some values are not read yet: see the lines in it that start with `# To fix`.")
    if network:
        interview.tell(f"To load their history: hazecast import {network} --config {config}")
    interview.tell(f"Next: hazecast run --config {config}")
    interview.tell(f"Then, in another terminal: hazecast doctor --config {config}")


def _network_positions(folder: Path) -> dict[str, Position]:
    from hazecast.inputs.files.options import FileOptions
    from hazecast.inputs.network_folder import NetworkFolder  # pandas would slow every other init

    if not folder.is_dir():
        raise InputError(f"--network takes a folder that holds stations.csv, and {folder} is none")
    positions = NetworkFolder(folder, FileOptions()).positions
    check_ids(*positions)
    return positions


def _polled(url: str, header_file: Path | None, zone: tzinfo) -> Device:
    device = probe(url, header_file and header_file.resolve(), zone)
    interview.show(device)
    return device


def _is_missing(broker: BrokerConfig) -> bool:
    """Return whether the broker is a plain one on this machine that does not run, as is usual with polls."""
    if broker.host not in LOOPBACK or broker.username or broker.secure:
        return False
    try:
        socket.create_connection(broker.address, timeout=2).close()
    except OSError:
        return True
    return False


def _standard(name: str) -> str:
    """Return a standard as the configuration must name it: a table of one's own by its whole path."""

    loaded = load_standard(name)
    return str(Path(name).resolve()) if Path(name).is_file() else loaded.name


def _write(path: Path, text: str, broker: BrokerConfig) -> None:

    path.parent.mkdir(parents=True, exist_ok=True)
    if broker.password:
        secret = path.with_name(PASSWORD_FILE)
        secret.unlink(missing_ok=True)  # only a new file takes the mode
        with os.fdopen(os.open(secret, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
            file.write(broker.password.get_secret_value())
    path.write_text(text, "utf-8")
