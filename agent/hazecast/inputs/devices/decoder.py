"""Decodes one message into readings."""

import re
from dataclasses import replace
from datetime import tzinfo
from functools import lru_cache, partial
from typing import NamedTuple

from hazecast.air.hours import HOUR, hour_start, rfc3339
from hazecast.air.readings import Reading
from hazecast.errors import InputError
from hazecast.inputs.devices.corrections import corrected
from hazecast.inputs.devices.formats import FORMATS, Format
from hazecast.inputs.devices.mapper import map_values, stated
from hazecast.inputs.devices.native import read_native
from hazecast.inputs.devices.payload import (
    MAX_FIELDS,
    MAX_PAYLOAD_BYTES,
    Cell,
    Record,
    limit_readings,
    parse_json,
    text,
)
from hazecast.inputs.devices.source import Source
from hazecast.inputs.stamps import read_stamp

CLOCKS_SET_SINCE = 1_451_606_400  # 2016; a clock that was never set counts from 1970, 2000 or 2010
CLOCK_SLACK = 600
AS_GOOD_AS_NOW = 180  # seconds of age
MAX_PROBLEMS = 10

_AVAILABILITY = (b"", b"online", b"offline")
_BARE = re.compile(rb"\s*+[^\s{\[=]{1,64}\s*+")


class Decoded(NamedTuple):
    """A message's readings and problems. Both are empty for one that is no reading, such as a device's `Online`.

    `by_arrival` says that the times were counted back from the arrival, and are wrong if it was delayed.
    """

    readings: list[Reading]
    problems: list[str]
    by_arrival: bool = False


def decode(
    source: Source, topic: str, payload: bytes, *, zone: tzinfo, arrived: float, any_clock: bool = False
) -> Decoded:
    """Return a message's readings, or raise InputError if nothing in it is usable. `zone` is the station's.

    With `any_clock`, a lone sample keeps its stamp however wrong that is, for a caller that corrects clocks.
    """
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise InputError(f"the payload is larger than {MAX_PAYLOAD_BYTES // 1024} KiB; send smaller batches")
    if len(payload) < 10 and payload.strip().lower() in _AVAILABILITY:
        return Decoded([], [])
    clock = source.zone or zone
    read = _native if source.format == "native" else partial(_device, any_clock=any_clock)
    readings, problems, by_arrival = read(source, topic, payload, clock, arrived)

    kept = []
    for reading in readings:
        if source.device and reading.device != source.device:
            continue
        if source.gain or source.offset or source.correction or source.calibration or source.ignore:
            reading = corrected(reading, source, clock, arrived, problems)
        try:
            if reading.values or reading.status:
                kept.append(_on_the_hour(reading, zone, 0 if source.format == "native" else CLOCK_SLACK))
        except InputError as error:
            problems.append(str(error))
    if problems:
        problems = list(dict.fromkeys(problems))[:MAX_PROBLEMS]
        if not kept:
            raise InputError("; ".join(problems))
    return Decoded(kept, problems, by_arrival)


def _native(source: Source, topic: str, payload: bytes, clock: tzinfo, arrived: float) -> Decoded:
    problems: list[str] = []
    device = wildcard_levels(source.topic, topic)
    reading = read_native(parse_json(payload), source, device, clock, arrived + CLOCK_SLACK, problems)
    if not (reading.values or reading.status or problems):
        problems.append('the reading has no values; send some, such as {"pm25": 81}')
    return Decoded([reading], problems)


def _device(source: Source, topic: str, payload: bytes, clock: tzinfo, arrived: float, any_clock: bool) -> Decoded:
    form = FORMATS[source.format]
    if form.is_chatter(topic):
        return Decoded([], [])
    problems: list[str] = []
    records = records_in(source, form, topic, payload, problems)
    batch = len({(str(record.stamp), record.age) for record in records}) > 1
    readings, before = [], arrived + CLOCK_SLACK
    for record in reversed(records):  # the order of a batch tells the two 02:30s of an autumn night apart
        values, status = map_values(record.cells, source, form, problems)
        if not (values or status):
            continue
        period = record.period if source.period is None else source.period
        to_start = period if (source.stamp or form.stamp) == "end" else 0
        try:  # a mean is sent once it has ended
            time = _time(record, clock, arrived, min(before, arrived + CLOCK_SLACK - period + to_start), batch)
            if time is not None and (batch or period >= HOUR or not any_clock):
                _check_clock(time, arrived)
        except InputError as error:
            problems.append(str(error))
            if batch:  # they cannot all be from now
                continue
            time = None
        if time is not None:
            before = time
            time -= to_start
        readings.append(Reading(time, period, values, status, record.device))

    # A wildcard also brings the lamps and switches that share a sensor's topic tree.
    if not readings and not problems and not (form.bare_numbers and topic != source.name):
        problems.append(_nothing_known(records))
    by_arrival = any(record.stamp is None for record in records) and any(r.time is not None for r in readings)
    return Decoded(readings[::-1], problems, by_arrival)


def records_in(source: Source, form: Format, topic: str, payload: bytes, problems: list[str]) -> list[Record]:
    """Return a payload's records, with the time and the device that the source's settings point to."""
    if form.bare_numbers and _BARE.fullmatch(payload):
        topic, name = split_bare_topic(topic)
        records = [Record({(name,): Cell(payload.decode(errors="replace").strip().strip('"'))})]
    else:
        records = form.records(payload, problems, source.time_field)
    limit_readings(len(records))
    if len({path for record in records for path in record.cells}) > MAX_FIELDS:
        raise InputError(f"the payload has more than {MAX_FIELDS} different fields; send fewer")

    if form.means and source.period is None and not all(record.period for record in records):
        problems.append("the table's interval is unknown; give it to the source, such as period = 3600")

    for record in records:
        if source.time_field:
            record.stamp = stated(record.cells, source.time_field)
            if record.stamp is None:
                problems.append(f"the payload has no time at {source.time_field!r}; check time_field")
        if source.device_field:
            record.device = text(stated(record.cells, source.device_field))
        record.device = record.device or wildcard_levels(source.topic, topic.removesuffix("/SENSOR"))
    return records


def split_bare_topic(topic: str) -> tuple[str, str]:
    """Return the part that names the device, and the level that names the value."""
    device, _, name = re.sub("/(state|value)$", "", topic).rpartition("/")
    return device.removesuffix("/sensor"), text(name) or ""


@lru_cache(maxsize=1024)
def wildcard_levels(topic_filter: str, topic: str) -> str | None:
    """Return what the filter's + and # stand for in `topic`."""
    wanted, levels = topic_filter.split("/"), topic.split("/")
    found = [level for pattern, level in zip(wanted, levels, strict=False) if pattern == "+"]
    return text("-".join(found + (levels[len(wanted) - 1 :] if wanted[-1] == "#" else [])))


def _time(record: Record, clock: tzinfo, arrived: float, before: float, batch: bool) -> float | None:
    if record.stamp is None and not batch and abs(record.age) <= AS_GOOD_AS_NOW:
        return None
    return arrived - record.age if record.stamp is None else read_stamp(record.stamp, clock, before)


def _check_clock(time: float, arrived: float) -> None:
    if time < CLOCKS_SET_SINCE:
        raise InputError("the device's clock is not set; give it a time server")
    if time > arrived + CLOCK_SLACK:
        raise InputError("the device's clock is ahead of ours; check both clocks and the source's timezone")


def _on_the_hour(reading: Reading, zone: tzinfo, slack: float) -> Reading:
    """Return the reading with an hourly mean set on the station's hour, and refuse one that does not fit an hour."""
    if reading.period > HOUR:
        raise InputError("the values are means of more than an hour; send hourly means or shorter ones")
    if reading.period < HOUR or reading.time is None:
        return reading
    start = hour_start(reading.time + slack + 1, zone)
    if abs(reading.time - start) > slack + 1:
        raise InputError(
            f"an hourly mean must start on the station's hour, not at {rfc3339(reading.time, zone)}; "
            "check the time zones, or send shorter periods"
        )
    return reading if reading.time == start else replace(reading, time=start)


def _nothing_known(records: list[Record]) -> str:
    names = list(dict.fromkeys("/".join(path) for record in records[:10] for path in record.cells))
    return (
        f"no field holds a quantity that we know (found {names[:12]!r:.300}); "
        'if one does, name it in the source, such as fields.pm25 = "dust/fine"'
    )
