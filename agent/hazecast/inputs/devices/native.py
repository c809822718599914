"""Our own reading format. Nearly every message takes this path, so it avoids the general mapper."""

from datetime import datetime, tzinfo

from hazecast.air.hours import HOUR
from hazecast.air.quality import value_fault
from hazecast.air.quantities import COLUMN, QUANTITIES
from hazecast.air.readings import COUNTING, STATUSES, Reading
from hazecast.errors import InputError
from hazecast.inputs.devices.payload import number, text
from hazecast.inputs.devices.source import Source
from hazecast.inputs.devices.status import stated_status
from hazecast.inputs.stamps import read_stamp

OTHER_KEYS = frozenset({"time", "period", "status", "device"})


def read_native(
    document: object, source: Source, device: str | None, clock: tzinfo, before: float, problems: list[str]
) -> Reading:
    """Return the reading in a native document, and add to `problems` what was wrong with it."""
    if not isinstance(document, dict):
        raise InputError('a reading is a JSON object, such as {"pm25": 81}')
    values, status = {}, {}
    for key, given in document.items():
        if key not in COLUMN:
            if key not in OTHER_KEYS:
                problems.append(f"{key!r:.40} is not a quantity; use {', '.join(QUANTITIES)}")
        elif (value := number(given)) is not None:
            values[key] = value
            if fault := value_fault(key, value):
                status[key] = fault
        elif given is not None:
            problems.append(f"{key}: {given!r:.40} is not a finite number")
    if (stated := document.get("status")) is not None:
        status |= _statuses(stated, values, problems)

    period = _period(document.get("period"), source)
    time, to_start = None, period if source.stamp == "end" else 0
    if (stamp := document.get("time")) is not None:
        time = read_stamp(stamp, clock, before - period + to_start) - to_start  # a mean is sent once it has ended
    return Reading(time, period, values, status, text(document["device"]) if "device" in document else device)


def _period(given: object, source: Source) -> float:
    if given is None:
        return source.period or 0
    period = number(given)
    if period is None or not 0 <= period <= HOUR:
        raise InputError(f"the period {given!r:.40} is not 0 to 3600 seconds; send hourly means or shorter ones")
    return period


def _statuses(stated: object, values: dict[str, float], problems: list[str]) -> dict[str, str]:
    words = stated if isinstance(stated, dict) else dict.fromkeys(values or QUANTITIES, stated)
    found = {}
    for quantity, given in words.items():
        if quantity not in COLUMN:
            raise InputError(f"the status names {quantity!r:.40}; use one of {', '.join(QUANTITIES)}")
        if given not in (None, "") and (status := stated_status(word := text(given) or "?")):
            found[quantity] = status
            if status == "invalid" != word:
                problems.append(f"the status {word!r} was taken as invalid; use {', '.join(STATUSES)}")
    return found


def native_document(reading: Reading, zone: tzinfo) -> dict[str, object]:
    """Return the reading as a device would send it, less the values that failed a check; empty if that is all."""
    status = {quantity: word for quantity, word in reading.status.items() if word in STATUSES}
    failed = {quantity for quantity, word in reading.status.items() if word not in (*STATUSES, *COUNTING)}
    values = {q: round(reading.values[q], 6) for q in QUANTITIES if q in reading.values and q not in failed}
    if not values and not status:
        return {}
    document: dict[str, object] = {}
    if reading.time is not None:
        document["time"] = datetime.fromtimestamp(reading.time, zone).isoformat()
    if reading.period:
        document["period"] = int(reading.period) if reading.period % 1 == 0 else reading.period
    return document | values | ({"status": status} if status else {})
