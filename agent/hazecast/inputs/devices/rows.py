"""The time of a JSON object, and the rows of a batch, in a payload whose format does not say where they are."""

import re
from contextlib import suppress
from datetime import UTC
from typing import Any

from hazecast.air.hours import DAY
from hazecast.errors import InputError
from hazecast.inputs.stamps import read_stamp, unwrapped

MAX_ROWS_DEPTH = 3

# Matched against keys in lower case, without _ or -.
_TIME = re.compile(
    r"(utc)?(time(stamp)?|date(time)?)(utc|gmt|observed|measured)?|ts|epoch|utc"
    r"|(measured|observed|recorded|sampled|created)at"
)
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


def timed_rows(body: object, depth: int = 0) -> list[dict[str, Any]]:
    """Return the rows of a batch: the first list in the body whose objects each have a time of their own."""
    if isinstance(body, list):
        timed = all(isinstance(row, dict) and (own_time(row) or own_span(row)) for row in body)
        return body if timed else []
    children = body.values() if isinstance(body, dict) and depth < MAX_ROWS_DEPTH else ()
    return next(filter(None, (timed_rows(child, depth + 1) for child in children)), [])


def _stamps(fields: dict[str, Any], names: re.Pattern[str]) -> dict[str, object]:
    """Return the stamps under matching keys. A key such as `dateutc` gives its stamp the zone that it names."""
    stamps = {}
    for key, value in fields.items():
        name = key.lower().replace("_", "").replace("-", "")
        if names.fullmatch(name) and (stamp := unwrapped(value)) and stamp != "now":
            zoneless = isinstance(stamp, str) and _ZONELESS.search(stamp[:40])
            stamps[name] = f"{stamp}Z" if zoneless and ("utc" in name or "gmt" in name) else stamp
    return stamps
