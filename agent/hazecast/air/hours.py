"""Hourly means and their times. Times are seconds since 1970 (UTC), and an hour is named by its start."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property, lru_cache
from math import isnan
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from numpy.typing import NDArray

from hazecast.air.details import no_details
from hazecast.air.quantities import COLUMN, POLLUTANTS, QUANTITIES, pollutant_names_in
from hazecast.arrays import Bools, Float32Array, Floats, Ints, Key
from hazecast.errors import InputError

HOUR = 3600
DAY = 24 * HOUR
WEEK_HOURS = 7 * 24
LIFETIME = 3 * HOUR  # from an hour's start: it is current until two hours after its end
OFFSET_PATTERN = r"([+-]) ?(0?\d|1[0-4])(?::?([0-5]\d))?"


def load_zone(name: str) -> ZoneInfo:
    """Return the time zone with this name, such as Europe/Berlin."""
    try:
        return ZoneInfo(name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{name!r} is not a time zone; use a name such as Asia/Shanghai or UTC") from None


def fixed_zone(seconds: float) -> tzinfo:
    """Return the zone that is always this many seconds east of UTC."""
    return timezone(timedelta(seconds=seconds)) if seconds else UTC


def parse_offset(text: str) -> tzinfo | None:
    """Return the zone of an offset such as +01:00, -5 or UTC+8, or None for any other text."""
    if not (found := re.fullmatch(f"(?:UTC|GMT)? ?{OFFSET_PATTERN}", text.strip(), re.IGNORECASE)):
        return None
    sign, hours, minutes = found.groups("0")
    return fixed_zone(int(sign + hours) * HOUR + int(sign + minutes) * 60)


def parse_zone(name: str) -> tzinfo:
    """Return a named zone, or a fixed offset such as +01:00 for a logger that stays on standard time."""
    return parse_offset(name) or load_zone(name)


def utc_offset(time: float, zone: tzinfo) -> int:
    """Return how many seconds the zone's clock is ahead of UTC at `time`."""
    return int((datetime.fromtimestamp(time, zone).utcoffset() or timedelta()).total_seconds())


def local_date(time: float, zone: tzinfo) -> int:
    """Return the date that the zone's clock shows at `time`, in days since 1970."""
    return int((time + utc_offset(time, zone)) // DAY)


def hour_start(time: float, zone: tzinfo) -> int:
    """Return the start of the hour that holds `time`.

    Hours follow standard time, so they stay 3600 s long where summer time moves the clock by half an hour.
    """
    local = datetime.fromtimestamp(time, zone)
    standard = (local.utcoffset() or timedelta()) - (local.dst() or timedelta())
    return int(time // 1 - (time // 1 + standard.total_seconds()) % HOUR)


def is_current(hour: int, now: float) -> bool:
    """Return whether an hour is recent enough to speak for the present."""
    return now < hour + LIFETIME


@lru_cache(maxsize=64)  # stations share their hours
def rfc3339(time: float, zone: tzinfo) -> str:
    """Return a time as text on the zone's clock, such as 2026-01-01T08:00:00+08:00."""
    return datetime.fromtimestamp(time, zone).isoformat(timespec="seconds")


@dataclass(frozen=True, eq=False)
class Hours:
    """Consecutive hourly means: a row an hour, a column for each of QUANTITIES, NaN where missing.

    One station's values are [hour, quantity]. A batch of stations that share their hours and their zone is
    [station, hour, quantity], and whatever is computed from a batch has that first axis too.
    """

    start: int
    values: Floats
    zone: tzinfo
    details: Float32Array | None = None  # as `air.details` lays them out; None if no hour has any

    @classmethod
    def stack(cls, stations: Sequence["Hours"]) -> "Hours":
        """Return the batch of stations that have the same hours."""
        details = None
        if any(hours.details is not None for hours in stations):
            details = np.stack([no_details(len(one)) if one.details is None else one.details for one in stations])
        return replace(stations[0], values=np.stack([hours.values for hours in stations]), details=details)

    def __len__(self) -> int:
        return int(self.values.shape[-2])

    def __getitem__(self, quantity: str) -> Floats:
        return self.values[..., COLUMN[quantity]]

    @property
    def is_batch(self) -> bool:
        return self.values.ndim == 3

    def stations(self, key: Key) -> "Hours":
        """Return one station of a batch, or some. With None, return one station as a batch of one."""
        return Hours(self.start, self.values[key], self.zone, None if self.details is None else self.details[key])

    @property
    def pollutant_values(self) -> Floats:
        """The columns of POLLUTANTS."""
        return self.values[..., : len(POLLUTANTS)]

    @property
    def has_pollutant(self) -> Bools:
        """Whether each hour has a value of any pollutant."""
        return np.asarray(~np.isnan(self.pollutant_values).all(axis=-1))

    @property
    def last(self) -> int:
        """The start of the last hour."""
        return self.time(len(self) - 1)

    @property
    def times(self) -> Ints:
        return self.start + HOUR * np.arange(len(self), dtype=np.int64)

    @cached_property
    def local_times(self) -> Ints:
        """What the station's clock shows at each start: `// DAY` is its date, `% DAY` its time of day."""
        times = self.times
        offsets = np.empty(len(self), np.int64)
        for first in range(0, len(self), WEEK_HOURS):  # clocks do not change twice in a week
            week = times[first : first + WEEK_HOURS].tolist()
            offset = utc_offset(week[0], self.zone)
            steady = offset == utc_offset(week[-1], self.zone)
            offsets[first : first + WEEK_HOURS] = offset if steady else [utc_offset(t, self.zone) for t in week]
        return times + offsets

    def time(self, row: int) -> int:
        """Return the start of a row's hour."""
        return self.start + HOUR * int(row)

    def row(self, time: float) -> int:
        """Return the row that holds `time`; it may lie outside the table."""
        return int((time - self.start) // HOUR)

    def rows(self, first: int, stop: int) -> "Hours":
        """Return rows `first` up to `stop`. Those outside the table are missing."""
        details = None if self.details is None else take_rows(self.details, first, stop, np.nan)
        return Hours(self.time(first), take_rows(self.values, first, stop, np.nan), self.zone, details)

    def windows(self, rows: Ints, length: int) -> Floats:
        """Return the pollutants of the `length` hours that end with each of rising `rows`: [row, hour, pollutant]."""
        values = self.rows(int(rows[0]) + 1 - length, int(rows[-1]) + 1).pollutant_values
        return values[..., (rows - rows[0])[:, None] + np.arange(length), :]

    def at(self, row: int) -> dict[str, float]:
        """Return the values that one station has in an hour."""
        means = zip(QUANTITIES, self.values[row].tolist(), strict=True)
        return {quantity: mean for quantity, mean in means if not isnan(mean)}

    def pollutants(self) -> tuple[str, ...]:
        """Return the pollutants that one station has a value of, in any hour."""
        return pollutant_names_in(np.asarray(~np.isnan(self.pollutant_values).all(axis=0)))

    def until_last_pollutant(self) -> "Hours":
        """Return one station's hours without those at the end that hold no pollutant."""
        observed = np.flatnonzero(self.has_pollutant)
        return self.rows(0, int(observed[-1]) + 1 if len(observed) else 0)


def take_rows(table: NDArray[Any], first: int, stop: int, missing: float) -> NDArray[Any]:
    """Return rows `first` up to `stop` of an array [..., hour, column], with `missing` in those outside it."""
    count = table.shape[-2]
    if first >= 0 and stop <= count:
        return table[..., first:stop, :]
    taken = np.full((*table.shape[:-2], stop - first, table.shape[-1]), missing, table.dtype)
    low, high = max(first, 0), min(stop, count)
    if low < high:
        taken[..., low - first : high - first, :] = table[..., low:high, :]
    return taken
