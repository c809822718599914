"""A station's hours. Times are seconds since 1970 (UTC), and an hour is named by its start."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from math import isnan
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from hazecast.air.quantities import COLUMN, POLLUTANTS, QUANTITIES, Floats, Ints
from hazecast.errors import InputError

HOUR = 3600
DAY = 24 * HOUR
WEEK_HOURS = 7 * 24


def load_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{name!r} is not a time zone; use a name such as Asia/Shanghai or UTC") from None


def utc_offset(time: float, zone: tzinfo) -> int:
    return int((datetime.fromtimestamp(time, zone).utcoffset() or timedelta()).total_seconds())


def hour_start(time: float, zone: tzinfo) -> int:
    """The start of the hour that holds `time`.

    Hours follow standard time, so they stay 3600 s long where summer time moves the clock by half an hour.
    """
    local = datetime.fromtimestamp(time, zone)
    standard = (local.utcoffset() or timedelta()) - (local.dst() or timedelta())
    return int(time // 1 - (time // 1 + standard.total_seconds()) % HOUR)


def rfc3339(time: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(time, zone).isoformat(timespec="seconds")


@dataclass(frozen=True, eq=False)
class Hours:
    """Consecutive hourly means: a row an hour, a column for each of QUANTITIES, NaN where missing."""

    start: int
    values: Floats
    zone: tzinfo

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, quantity: str) -> Floats:
        return self.values[:, COLUMN[quantity]]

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
        return self.start + HOUR * int(row)

    def row(self, time: float) -> int:
        """The row that holds `time`; it may lie outside the table."""
        return int((time - self.start) // HOUR)

    def rows(self, first: int, stop: int) -> "Hours":
        """Rows `first` up to `stop`. Those outside the table are missing."""
        if first >= 0 and stop <= len(self):
            return replace(self, start=self.time(first), values=self.values[first:stop])
        values = np.full((stop - first, len(QUANTITIES)), np.nan)
        low, high = max(first, 0), min(stop, len(self))
        if low < high:
            values[low - first : high - first] = self.values[low:high]
        return replace(self, start=self.time(first), values=values)

    def at(self, row: int) -> dict[str, float]:
        """The values that an hour has."""
        means = zip(QUANTITIES, self.values[row].tolist(), strict=True)
        return {quantity: mean for quantity, mean in means if not isnan(mean)}

    def pollutants(self) -> tuple[str, ...]:
        """Those with a value in any hour."""
        seen = ~np.isnan(self.values[:, : len(POLLUTANTS)]).all(axis=0)
        return tuple(POLLUTANTS[column] for column in np.flatnonzero(seen))

    def expected(self) -> tuple[str, ...]:
        """The pollutants that the station is taken to measure: those of the last day."""
        return self.rows(max(len(self) - 24, 0), len(self)).pollutants()

    def until_last_pollutant(self) -> "Hours":
        """Without the hours at the end that hold no pollutant. The last one left is a forecast's origin."""
        observed = np.flatnonzero(~np.isnan(self.values[:, : len(POLLUTANTS)]).all(axis=1))
        return self.rows(0, int(observed[-1]) + 1 if len(observed) else 0)
