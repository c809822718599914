"""The time of a JSON object, and the rows of a batch, in a payload whose format does not say where they are."""

import re
from contextlib import suppress
from datetime import UTC
from typing import Any

from hazecast.air.hours import DAY
from hazecast.air.quantities import POLLUTANTS
from hazecast.errors import InputError
from hazecast.inputs.devices.payload import first_of, limit_readings
from hazecast.inputs.names import quantity_named
from hazecast.inputs.stamps import read_stamp, unwrapped

MAX_ROWS_DEPTH = 3

# Matched against keys in lower case, without _ or -.
_TIME = re.compile(
    r"(utc)?(time(stamp)?|date(time)?)(utc|gmt|observed|measured)?|ts|epoch|utc"
    r"|(measured|observed|recorded|sampled|created)at"
)
_NO_READINGS = re.compile("forecast|predict|daily|alarm|alert|event|error", re.IGNORECASE)
_ZONELESS = re.compile(r"(^|[T ])\d\d:\d\d(:\d\d(\.\d+)?)?$")
_START, _END = (
    re.compile(rf"(date|time|datetime|period)?({words})(date|time|datetime|ofperiod)?(utc)?")
    for words in ("from|start|begin", "to|end")
)


def own_time(*objects: object) -> object:
    """Return the first time that one of these objects states under a usual name; None if there is none."""
    for fields in (found for found in objects if isinstance(found, dict)):
        times = _stamps(fields, _TIME)
        day = times.pop("date", None)
        stamp = next(iter(times.values()), None)
        if day and isinstance(stamp, str) and stamp.find(":") == 2:
            return f"{day}T{stamp}"
        if stamp or (isinstance(day, str) and ":" in day):
            return stamp or day
    return None


def own_span(fields: dict[str, Any]) -> tuple[object, object, float] | None:
    """Return the start, the end and the seconds between them, if the object states both."""
    period = fields.get("period")
    fields = period if isinstance(period, dict) else fields
    for start, end in zip(_stamps(fields, _START).values(), _stamps(fields, _END).values(), strict=False):
        with suppress(InputError):  # `from` and `to` may also be addresses
            seconds = read_stamp(end, UTC, 0) - read_stamp(start, UTC, 0)
            if 0 < seconds <= 366 * DAY and isinstance(start, str):
                return start, end, seconds + (seconds % 60 == 59)  # some hours end at 10:59:59
    return None


def timed_rows(body: object, time_field: str | None, depth: int = 0) -> list[dict[str, Any]]:
    """Return the rows of a batch: the first list in the body whose objects each have a time of their own."""
    if isinstance(body, list):
        key = re.split("[./]", time_field or "")[-1].lower()
        rows = [row for row in body if isinstance(row, dict)]
        timed = (own_time(row) or own_span(row) or (key and key in map(str.lower, row)) for row in rows)
        return rows if len(rows) == len(body) and all(timed) else []
    if not isinstance(body, dict) or depth >= MAX_ROWS_DEPTH:
        return []
    has_values = any(quantity_named(key) in POLLUTANTS for key in body)  # then its rows are not looked for deeper
    children = (
        child
        for key, child in body.items()
        if not _NO_READINGS.search(key) and (isinstance(child, list) or not has_values)
    )
    return next(filter(None, (timed_rows(child, time_field, depth + 1) for child in children)), [])


def with_header_applied(document: object) -> object:
    """Return a table of lists as a list of objects. Its header is its first row, or a list beside it."""
    table = document
    if isinstance(document, dict):
        header = first_of(document, ("fields", "columns", "header"))
        rows = first_of(document, ("data", "rows", "values"))
        table = [header, *rows] if isinstance(rows, list) else None
    if not (isinstance(table, list) and table[1:] and all(isinstance(row, list) for row in table)):
        return document
    limit_readings(len(table) - 1)
    return [dict(zip(map(str, table[0]), row, strict=False)) for row in table[1:]]


def _stamps(fields: dict[str, Any], names: re.Pattern[str]) -> dict[str, object]:
    """Return the stamps under matching keys. A key such as `dateutc` gives its stamp the zone that it names."""
    stamps = {}
    for key, value in fields.items():
        name = key.lower().replace("_", "").replace("-", "")
        if names.fullmatch(name) and (stamp := unwrapped(value)) and stamp != "now":
            zoneless = isinstance(stamp, str) and _ZONELESS.search(stamp[:40])
            stamps[name] = f"{stamp}Z" if zoneless and ("utc" in name or "gmt" in name) else stamp
    return stamps
