"""Times as devices write them: epoch numbers of any resolution, and dates with or without an offset."""

import re
from datetime import datetime, tzinfo

from hazecast.air.hours import DAY
from hazecast.errors import InputError

LATEST = 32_503_680_000  # the year 3000, which every platform can still turn into a date
_WRAPPERS = ("utc", "value", "$date", "$numberLong", "iso", "epoch", "unix", "seconds", "_seconds", "local")
_EPOCH = re.compile(r"\d{9,19}(?:\.\d+)?")


def unwrapped(stamp: object) -> object:
    """Return the time inside an object such as {"value": 1799068200} or {"utc": ..., "local": ...}."""
    if not isinstance(stamp, dict):
        return stamp
    return next((unwrapped(stamp[key]) for key in _WRAPPERS if key in stamp), stamp)


def read_stamp(stamp: object, zone: tzinfo, before: float) -> float:
    """Return seconds since 1970. A time that `zone` shows twice in autumn is its last showing before `before`."""
    try:
        time = _seconds(unwrapped(stamp), zone, before)
    except (ValueError, OverflowError):
        time = LATEST
    if not -DAY < time < LATEST:  # east of Greenwich, 1970 began before second 0
        raise InputError(
            f"cannot read the time {stamp!r:.40}; send one like 2027-01-02T08:00:00+08:00, or epoch seconds"
        )
    return max(time, 0)


def _seconds(stamp: object, zone: tzinfo, before: float) -> float:
    if isinstance(stamp, str) and not _EPOCH.fullmatch(stamp):
        moment = datetime.fromisoformat(stamp.strip().upper().replace("/", "-").replace(" UTC", "Z"))
        if moment.tzinfo:
            return moment.timestamp()
        first, second = (moment.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
        return second if first < second < before else first
    if isinstance(stamp, bool) or not isinstance(stamp, int | float | str):
        raise ValueError(stamp)
    number = float(stamp)
    return next((number / per for per in (1, 1e3, 1e6) if number / per < LATEST), number / 1e9)
