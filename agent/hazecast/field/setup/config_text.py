"""The commented configuration that `hazecast init` writes. Pure."""

from collections.abc import Iterator, Mapping
from datetime import tzinfo
from pathlib import Path

import tomlkit

from hazecast.air.positions import Position
from hazecast.aqi.standards import BUILT_IN
from hazecast.config.schema import BrokerConfig, WebConfig
from hazecast.field.setup.discovery import Device
from hazecast.field.words import values_text
from hazecast.inputs.devices import Source
from hazecast.inputs.devices.recognition import units_text
from hazecast.text import one_line

PASSWORD_FILE = "mqtt-password"  # noqa: S105

ALERTS = """\
# With no [[alert]], the standard's own index is watched. A rule of your own looks like this:
# [[alert]]
# id = "smog"
# pollutant = "pm25"
# above = 75

# To have alerts sent to a phone, mail or chat, give any Apprise URL:
# [[notify]]
# url = "ntfys://ntfy.sh/A-TOPIC-THAT-NOBODY-COULD-GUESS"
"""


def config_text(
    broker: BrokerConfig,
    standard: str,
    zone: tzinfo,
    stations: Mapping[str, Device | None],
    now: float,
    positions: Mapping[str, Position | None] | None = None,
) -> str:
    """Return the file's text. A station with no device takes native readings, and a password is left out."""
    lines = [
        "# Written by `hazecast init`. Commands find ./hazecast.toml, and any other file with --config.",
        _line("state_dir", "state", "the agent's database; paths count from this file's folder"),
        _line("standard", standard, ", ".join(BUILT_IN)),
        _line("home_assistant", False, "true announces each station to Home Assistant"),
        "",
        "[broker]",
        *_broker_lines(broker),
        "",
        "[web]",
        _line("port", WebConfig().port, 'the page, on this machine only; host = "0.0.0.0" opens it to all'),
    ]
    for name, device in stations.items():
        lines += ["", *_station_lines(name, device, zone, now, (positions or {}).get(name))]
    return "\n".join([*lines, "", ALERTS])


def _broker_lines(broker: BrokerConfig) -> Iterator[str]:
    if broker.embedded:
        yield _line("embedded", True, "for a trial: the agent is its own broker, while it runs")
    yield _line("host", broker.host)
    yield _line("port", broker.address[1])
    if broker.username:
        yield _line("username", broker.username)
    if broker.password:
        yield _line("password_file", PASSWORD_FILE, "holds the password, so that this file can be shared")
    for key in ("password_file", "tls", "ca_file", "cert_file", "key_file"):
        if value := getattr(broker, key):
            yield _line(key, value)


def _station_lines(
    name: str, device: Device | None, zone: tzinfo, now: float, position: Position | None
) -> Iterator[str]:
    if device:
        heard = "Heard" if device.live else "Only a message that the broker had kept, of any age"
        yield f"# {heard}: {values_text(device.values) or 'nothing usable'}"
        yield from (f"# To fix: {one_line(problem)}" for problem in device.problems)
        if assumed := device.assumed_units():
            yield f"# Assumed, unless you give its source `units`: {units_text(assumed)}."
        if len(device.senders) > 1:
            yield '# To fix: several devices send here. With id = "{device}", each is a station.'
    yield "[[station]]"
    yield _line("id", name, 'part of its topics; add name = "..." for the page')
    yield _line("timezone", str(zone))
    if position:
        yield _line("latitude", position.latitude, "with a position, it uses its neighbours and serves as one")
        yield _line("longitude", position.longitude)
    else:
        yield "# Add its latitude and longitude, and it will use its neighbours for better forecasts."
    if device is None or (device.needs_no_source and not device.timezone(zone, now)):
        yield f'# With no source, it takes readings such as {{"pm25": 81}} on hazecast/{name}/reading.'
        return
    yield from ("", "[[station.source]]", *_source_lines(device.source))
    if offset := device.timezone(zone, now):
        yield _line("timezone", offset, "of the device's clock, when it was heard")
    elif device.clock is not None:
        yield f"# Its times name no zone, so its clock must follow {zone}, summer time included."
    if device.clock is not None and device.source.format == "tasmota":
        yield "# Safer: type SetOption52 1 in its console, and its times will name their zone."


def _source_lines(source: Source) -> Iterator[str]:
    yield _line("url", source.url) if source.url else _line("topic", source.topic)
    yield _line("format", source.format)
    if source.url:
        yield _line("every", round(source.every), "seconds between polls")
    if source.header_file:
        yield _line("header_file", source.header_file)
    yield from (_line(f"fields.{quantity}", path) for quantity, (path, *_) in source.fields.items())
    yield from (_line(f"units.{gas}", unit) for gas, unit in source.units.items())
    if source.format == "purpleair":
        yield '# It reads high in smoke and damp air; correction = "epa" applies the US EPA\'s correction.'


def _line(key: str, value: str | float | Path, comment: str = "") -> str:
    setting = f"{key} = {tomlkit.item(str(value) if isinstance(value, Path) else value).as_string()}"
    return f"{setting:32} # {comment}" if comment else setting
