"""Finds out which device answers at a URL."""

import time
from datetime import tzinfo
from pathlib import Path
from urllib.parse import urlsplit

from hazecast.air.hours import HOUR
from hazecast.air.positions import Position
from hazecast.errors import InputError
from hazecast.field.clocks import clock_offset
from hazecast.field.setup.discovery import Device, station_id
from hazecast.inputs.devices import Source, decode, recognise
from hazecast.inputs.devices.payload import dig, number, parse_json
from hazecast.inputs.devices.urls import checked_url, is_modbus, shown_url
from hazecast.inputs.polling import TIMEOUT_SECONDS
from hazecast.inputs.polling.http import UnreachableError, get

# Those of PurpleAir, Sensor.Community, AirGradient and Davis AirLink.
USUAL_PATHS = ("/json", "/data.json", "/measures/current", "/v1/current_conditions")
EVERY_FOR_MEANS = 600


def probe(url: str, header_file: Path | None, zone: tzinfo) -> Device:
    """Return the device at a URL, as it reads now. Given only a host, it tries the paths of the devices it knows."""
    if is_modbus(url):
        raise InputError("a Modbus device does not say what its registers hold; write its source as in docs/devices.md")
    try:
        url = checked_url(url if "://" in url else f"http://{url}")
    except ValueError as error:
        raise InputError(f"--url: {error}") from None
    bare = urlsplit(url).path in ("", "/") and "?" not in url
    for candidate in [*(url.rstrip("/") + path for path in USUAL_PATHS if bare), url]:
        try:
            return _device(candidate, get(candidate, header_file, TIMEOUT_SECONDS), header_file, zone)
        except InputError as error:
            problem = f"{shown_url(url)}: {error}"
            if isinstance(error, UnreachableError):
                break
    raise InputError(problem)


def _device(url: str, payload: bytes, header_file: Path | None, zone: tzinfo) -> Device:
    known, now = recognise("-", payload), time.time()
    source = Source(url=url, format=known.format if known else "json", header_file=header_file)
    if not known:
        decode(source, source.name, payload, zone=zone, arrived=now)  # which raises the reason
    generic = source.format in ("json", "native")
    device = Device(source, station_id(urlsplit(url).hostname or "" if generic else source.format), live=True)
    device.hear(source.name, payload, zone, now)
    device.clock, device.position = clock_offset(source, source.name, payload, now), _position(payload)
    return device.with_settings(zone, every=EVERY_FOR_MEANS) if device.period >= HOUR else device


def _position(payload: bytes) -> Position | None:
    """Return where a PurpleAir says that it is. One that was never registered says 0, 0."""
    document = parse_json(payload) if payload.lstrip().startswith(b"{") else None
    latitude, longitude = number(dig(document, "lat")), number(dig(document, "lon"))
    known = latitude and longitude and abs(latitude) <= 90 and abs(longitude) <= 180
    return Position(latitude or 0, longitude or 0) if known else None
