"""The check of each day's forecasts, worked out again only when something that it depends on has changed.

Days are those of UTC, counted from 1970.
"""

from collections.abc import Callable, MutableMapping
from zlib import crc32

import numpy as np

from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.air.quantities import POLLUTANTS, Floats, Ints
from hazecast.forecast.adaptation import CHECK_SHAPE, LEARNING_DAYS, SKILL_DAYS, check_day
from hazecast.forecast.distribution import LEADS
from hazecast.forecast.features import HISTORY
from hazecast.forecast.outputs import last_values, observed_after

HISTORY_DAYS = -(-HISTORY // 24)
CHECKED_DAYS = SKILL_DAYS + LEARNING_DAYS + 1

Cache = MutableMapping[str, bytes]

_RECORD = np.dtype([("day", "<i4"), ("digest", "<u4"), ("check", "<f4", (len(POLLUTANTS), *CHECK_SHAPE))])
_SLOTS = CHECKED_DAYS + 2  # the cache is a ring, in which a day has the slot `day % _SLOTS`


def checks_of(hours: Hours, days: range, forecast: Callable[[Ints], Floats], identity: str, cache: Cache) -> Floats:
    """[day, pollutant, *CHECK_SHAPE]. `forecast` gives the quantiles at a day's rows; `identity` names it."""
    stored = cache.get("checks", b"")
    ring = np.frombuffer(
        stored if len(stored) == _SLOTS * _RECORD.itemsize else bytes(_SLOTS * _RECORD.itemsize), _RECORD
    )
    numbers = np.arange(days.start, days.stop)
    records, digests = ring[numbers % _SLOTS], _digests(hours, days, identity)
    stale = np.flatnonzero((records["day"] != numbers) | (records["digest"] != digests))
    for place in stale:
        rows = _first_row(hours, days[place]) + np.arange(24)
        check = check_day(forecast(rows), last_values(hours, rows)[0], observed_after(hours, rows))
        records[place] = (days[place], digests[place], check)
    if len(stale):
        ring = ring.copy()
        ring[numbers[-_SLOTS:] % _SLOTS] = records[-_SLOTS:]
        cache["checks"] = ring.tobytes()
    return np.asarray(records["check"], np.float64)


def _digests(hours: Hours, days: range, identity: str) -> list[int]:
    """For each day, a digest of its history, its own hours and those that its last forecast reaches."""
    first = _first_row(hours, days.start - HISTORY_DAYS - 1) + LEADS
    blocks, reach = len(days) + HISTORY_DAYS + 1, HISTORY_DAYS + 2
    values = np.ascontiguousarray(hours.rows(first, first + 24 * blocks).values)
    sums = np.array([crc32(block.data) for block in values.reshape(blocks, -1)], "<u4")
    seed = crc32(f"{identity} {hours.zone}".encode())
    return [crc32(sums[place : place + reach].data, seed) for place in range(len(days))]


def _first_row(hours: Hours, day: int) -> int:
    """The first hour that starts on this day."""
    return -((hours.start - day * DAY) // HOUR)
