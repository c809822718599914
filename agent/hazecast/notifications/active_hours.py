"""The hours and days in which a route may be told things, such as a school's."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
EVERY_DAY = frozenset(range(len(DAYS)))
_RANGE = r"\s*(?:[-–—]|\bto\b)\s*"
_CLOCK = r"([01]?\d|2[0-3]|24(?![:.](?!00)))(?:[:.]([0-5]\d))?"


@dataclass(frozen=True)
class ActiveHours:
    """When a route is open. Hours that pass midnight belong to the day on which they begin."""

    zone: tzinfo
    hours: tuple[time, time] | None = None
    days: frozenset[int] = EVERY_DAY  # Monday is 0

    def open_since(self, now: float) -> float | None:
        """Return when the route last opened (0 if it never closes), or None while it is closed."""
        local = datetime.fromtimestamp(now, self.zone)
        day = local.date()
        if self.hours:
            start, stop = self.hours
            inside = start <= local.time() < stop if start < stop else not stop <= local.time() < start
            if not inside:
                return None
            day -= timedelta(local.time() < start)
            return self._moment(day, start) if day.weekday() in self.days else None
        if self.days == EVERY_DAY:
            return 0.0
        if day.weekday() not in self.days:
            return None
        while (day - timedelta(1)).weekday() in self.days:
            day -= timedelta(1)
        return self._moment(day, time())

    def _moment(self, day: date, clock: time) -> float:
        """Return the earlier reading of a time that a change of the clocks skips or repeats."""
        return min(datetime.combine(day, clock.replace(fold=fold), self.zone).timestamp() for fold in (0, 1))


def parse_hours(text: object) -> tuple[time, time]:
    """Return the two ends of hours such as 07:30-16:00."""
    if not (found := re.fullmatch(f"{_CLOCK}{_RANGE}{_CLOCK}", str(text).strip())):
        raise ValueError('write it on the 24-hour clock, as in "07:30-16:00"')
    first, first_minute, last, last_minute = map(int, found.groups("0"))
    start, stop = time(first % 24, first_minute), time(last % 24, last_minute)
    if start == stop:
        raise ValueError("starts and ends at the same time; leave it out for the whole day")
    if stop < start and first <= 12 and last and not found[3].startswith("0"):
        raise ValueError('may mean the afternoon or the next morning; write it as in "08:00-16:00"')
    return start, stop


def parse_days(given: object) -> frozenset[int]:
    """Return the weekdays of a text such as "mon-fri, sun", or of a list of such texts."""
    text = ",".join(map(str, given)) if isinstance(given, list) else str(given)
    days: set[int] = set()
    for part in re.split(r"[,;\s]+", re.sub(_RANGE, "-", text.lower()).strip(", ")):
        first, dash, last = part.partition("-")
        start, stop = _weekday(first), _weekday(last if dash else first)
        days |= {(start + step) % 7 for step in range((stop - start) % 7 + 1)}
    return frozenset(days)


def _weekday(name: str) -> int:
    for number, day in enumerate(DAYS):
        if len(name) >= 2 and day.startswith(name):
            return number
    raise ValueError(f'{name[:20]!r} is not a day; write them as in "mon-fri" or ["sat", "sun"]')
