"""Payloads whose values are not simply the fields of a JSON object: each becomes plain records."""

import re
from datetime import UTC
from itertools import pairwise
from typing import Any

from hazecast.air.hours import DAY, HOUR
from hazecast.errors import InputError
from hazecast.inputs.devices.payload import (
    Cell,
    Path,
    Record,
    dig,
    first_of,
    flatten,
    limit_readings,
    number,
    parse_json,
    text,
)
from hazecast.inputs.stamps import read_stamp

TELEGRAF_DEVICE_TAGS = ("station", "device", "device_id", "sensor_id", "host")
SENML_RELATIVE_BELOW = 2**28
SENML_BASES = ("bn", "bt", "bu", "bv")
CAMPBELL_NOT_MEANS = ("max", "min", "std", "tmx", "tmn")

# Possessive, so that no line can make the match go back over itself.
_WORD = r"(?:[^\\ ,=]|\\.)++"
_QUOTED = r'"(?:[^\\"]|\\.)*+"'
_PAIR = re.compile(rf"({_WORD})=({_QUOTED}|{_WORD})")
_PAIRS = rf"{_WORD}=(?:{_QUOTED}|{_WORD})(?:,{_WORD}=(?:{_QUOTED}|{_WORD}))*+"
_LINE = re.compile(rf"({_WORD})(?:,({_PAIRS}))? ++({_PAIRS})(?: ++(\d{{1,19}}))?")

_COUNTS = {"half": 0.5, "one": 1, "two": 2, "five": 5, "ten": 10, "fifteen": 15, "thirty": 30, "sixty": 60}
_INTERVAL_UNITS = {"min": 60, "hourly": HOUR, "hour": HOUR, "hr": HOUR, "daily": DAY, "day": DAY}
_INTERVAL = re.compile(
    rf"(?P<before>[0-9]+|{'|'.join(_COUNTS)})?_?(?P<unit>{'|'.join(_INTERVAL_UNITS)})"
    r"(?:utes?)?_?(?P<after>[0-9]+)?"
)


def objects(items: object, what: str) -> list[dict[str, Any]]:
    """Return a list of JSON objects, and refuse anything else."""
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(f"the payload does not hold {what}; check the source's format")
    return items


def telegraf(payload: bytes, problems: list[str]) -> list[Record]:
    """Return the records of Telegraf's JSON, alone or in a batch, or of Influx line protocol."""
    if payload.lstrip()[:1] in (b"{", b"["):
        document = parse_json(payload)
        batch = document.get("metrics", [document]) if isinstance(document, dict) else document
        return [_metric(metric) for metric in objects(batch, "Telegraf metrics")]
    limit_readings(payload.strip().count(b"\n") + 1)
    records = []
    for line in map(str.strip, payload.decode("utf-8-sig", "replace").split("\n")):
        if not line or line.startswith("#"):
            continue
        if match := _LINE.fullmatch(line):
            name, tags, fields, stamp = match.groups()
            metric = {"name": name, "tags": _pairs(tags or ""), "fields": _pairs(fields)}
            records.append(_metric(metric | {"timestamp": stamp and int(stamp)}))
        else:
            problems.append(f"{line!r:.60} is neither JSON nor line protocol")
    return records


def _pairs(part: str) -> dict[str, str]:
    def plain(word: str) -> str:
        return re.sub(r"\\(.)", r"\1", word.removeprefix('"').removesuffix('"'))

    return {plain(key): plain(re.sub(r"^(-?\d+)[iu]$", r"\1", value)) for key, value in _PAIR.findall(part)}


def _metric(metric: dict[str, Any]) -> Record:
    fields, tags = metric.get("fields"), metric.get("tags")
    if not isinstance(fields, dict):
        raise InputError("a Telegraf metric has no fields; check the source's format")
    if "value" in fields:  # one measurement for each quantity
        fields = {"name": metric.get("name"), "unit": dig(tags, "unit")} | fields
    cells = flatten(fields) | flatten(tags, ("tags",))
    return Record(cells, metric.get("timestamp"), device=text(first_of(tags, TELEGRAF_DEVICE_TAGS)))


def senml(payload: bytes, problems: list[str]) -> list[Record]:
    """Return the records of a SenML pack (RFC 8428): one for each device and time."""
    base: dict[str, Any] = {}
    records: dict[tuple[str, float], Record] = {}
    for entry in objects(parse_json(payload), "a SenML pack, which is a list of objects"):
        if required := next((label for label in entry if label.endswith("_")), None):
            raise InputError(f"SenML forbids using a pack with the unknown label {required!r:.40}; leave it out")
        base |= {label: entry[label] for label in SENML_BASES if label in entry}
        base_time, own_time = number(base.get("bt", 0)), number(entry.get("t", 0))
        if base_time is None or own_time is None:
            raise InputError("a SenML time is not a number; send seconds")
        time = base_time + own_time
        full_name = (text(base.get("bn")) or "") + (text(entry.get("n")) or "")
        device, name = re.split("[:/]", f"/{full_name}")[-2:]
        relative = time < SENML_RELATIVE_BELOW
        record = Record(stamp=None if relative else time, age=-time if relative else 0, device=device or None)
        if entry.keys() & {"v", "vs", "vb"}:
            records.setdefault((device, time), record).cells[name,] = _senml_cell(entry, base)
    return list(records.values())


def _senml_cell(entry: dict[str, Any], base: dict[str, Any]) -> Cell:
    value, shift = number(entry.get("v")), number(base.get("bv", 0))
    if value is None or shift is None:
        return Cell(first_of(entry, ("vs", "vb")))
    unit = text(entry.get("u", base.get("bu")))
    # SenML's % is a ratio, though many senders mean percent. Only a ratio can be as small as 1.
    return Cell(value + shift, "ratio" if unit == "/" or (unit == "%" and value + shift <= 1) else unit)


def campbell(payload: bytes, problems: list[str]) -> list[Record]:
    """Return the records of CSIJSON, which has a head that describes the fields, and rows of values."""
    document = parse_json(payload)
    fields = objects(dig(document, "head/fields"), "a Campbell head with fields")
    columns = [
        (index, text(field.get("name")) or "", text(field.get("units")))
        for index, field in enumerate(fields)
        if str(first_of(field, ("process", "processing"))).lower() not in CAMPBELL_NOT_MEANS
    ]
    device = text(first_of(dig(document, "head/environment"), ("station_name", "serial_no")))
    records = []
    for row in objects(dig(document, "data"), "Campbell rows under data"):
        values = row.get("vals")
        if isinstance(values, list) and len(values) == len(fields):
            cells: dict[Path, Cell] = {(name,): Cell(values[index], unit) for index, name, unit in columns}
            records.append(Record(cells, row.get("time"), device=device))
        else:
            problems.append(f"a row does not have the {len(fields)} values that the head names")
    period = _table_period(text(dig(document, "head/environment/table_name")) or "") or _spacing(records)
    for record in records:
        record.period = period
    return records


def _table_period(table: str) -> float:
    """Return the interval that a table is named for, such as Hourly, Min15 or FiveMin; 0 if none."""
    found = _INTERVAL.search(re.sub(r"pm_?(2_?5|10)|[nsc]o2|o3", "", table.lower()))
    if not found:
        return 0
    count = found["after"] or found["before"] or "1"
    if found["unit"] in ("hourly", "daily") and count != "half":  # a number beside these is a serial
        count = "1"
    return _INTERVAL_UNITS[found["unit"]] * float(_COUNTS.get(count, count))


def _spacing(records: list[Record]) -> float:
    try:
        times = sorted({read_stamp(record.stamp, UTC, 0) for record in records})
    except InputError:  # reported later, with the row that it belongs to
        return 0
    return min((later - earlier for earlier, later in pairwise(times)), default=0)
