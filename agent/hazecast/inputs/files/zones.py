"""Time zones that a file states or implies, and wall-clock times placed in them."""

import re
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo

import numpy as np

from hazecast.air.hours import DAY, HOUR, WEEK_HOURS, load_zone
from hazecast.air.quantities import Bools, Floats
from hazecast.errors import InputError

# Hours east. IST, CST, BST, AST and PST each name more than one zone, so they settle nothing.
ABBREVIATIONS = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "CET": 1,
    "MEZ": 1,
    "CEST": 2,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "NPT": 5.75,
    "HKT": 8,
    "SGT": 8,
    "AWST": 8,
    "JST": 9,
    "KST": 9,
    "ACST": 9.5,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
    "EDT": -4,
    "EST": -5,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "HST": -10,
}
SPELLED_OUT = {
    "北京时间": 8,
    "india standard time": 5.5,
    "indian standard time": 5.5,
    "china standard time": 8,
}
_OFFSET = r"([+-]) ?(0?\d|1[0-4])(?::?([0-5]\d))?(?![\d.])"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def fixed(seconds: float) -> tzinfo:
    return timezone(timedelta(seconds=seconds)) if seconds else UTC


def _from_offset(match: re.Match[str]) -> tzinfo:
    sign, hours, minutes = match.groups("0")
    return fixed(int(sign + hours) * HOUR + int(sign + minutes) * 60)


def zone_stated(text: str) -> tzinfo | None:
    """The zone that a heading or a line of a title names, if it names just one."""
    for name in re.findall(r"\b[A-Z][a-z]+/[A-Z][\w/+-]*", text):
        with suppress(InputError):
            return load_zone(name)
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).upper()
    if offset := re.search(rf"(?:(?:UTC|GMT) ?|\((?=[+-]\d\d:)){_OFFSET}", text):
        return _from_offset(offset)
    hours = {
        ABBREVIATIONS[word] for word in re.findall(r"[A-Z]{3,}", text.replace("UTC", " UTC ")) if word in ABBREVIATIONS
    }
    hours |= {east for name, east in SPELLED_OUT.items() if name.upper() in text}
    return fixed(hours.pop() * HOUR) if len(hours) == 1 else None


def zone_in_cell(text: str) -> tzinfo | None:
    """A cell under a heading such as Offset: a zone, or a number of hours or of seconds."""
    if re.fullmatch(r"[+-]?\d{1,5}(?:\.\d+)?", text) and not re.fullmatch(r"[+-][01]\d[034][05]", text):
        seconds = float(text) * (HOUR if abs(float(text)) <= 14 else 1)
        return fixed(seconds) if abs(seconds) <= 14 * HOUR and seconds % 900 == 0 else None
    offset = re.fullmatch(_OFFSET, text)
    return _from_offset(offset) if offset else zone_stated(text)


def offsets_in(zone: tzinfo, wall: Floats, present: Bools) -> Floats:
    """The offset of each of one series' wall-clock times. File order tells the repeated hour's two passes."""
    days, day_of = np.unique(wall // DAY * DAY, return_inverse=True)
    before = np.array([_offset(zone, day - HOUR) for day in days.tolist()])
    after = np.array([_offset(zone, day + DAY + HOUR) for day in days.tolist()])
    offsets = before[day_of]
    newest_first = (np.diff(wall) < 0).sum() > (np.diff(wall) > 0).sum()
    for day in np.flatnonzero(before != after):
        rows = np.flatnonzero(day_of == day)[:: -1 if newest_first else 1]
        first, second = (np.array([_offset(zone, t, fold) for t in wall[rows].tolist()]) for fold in (0, 1))
        _check_skipped_hour(zone, wall[rows], (first < second) & present[rows])
        twice = np.where(first > second, wall[rows], -np.inf)
        again = twice <= np.append(-np.inf, np.maximum.accumulate(twice)[:-1])
        offsets[rows] = np.where(again & (first > second), second, first)
    return offsets


def _offset(zone: tzinfo, wall: float, fold: int = 0) -> float:
    local = (_EPOCH + timedelta(seconds=wall)).replace(tzinfo=zone, fold=fold)
    return (local.utcoffset() or timedelta()).total_seconds()


def _check_skipped_hour(zone: tzinfo, wall: Floats, skipped: Bools) -> None:
    if np.isin((wall[skipped] + HOUR) // HOUR, wall // HOUR).any():
        moment = _EPOCH + timedelta(seconds=wall[skipped][0])
        standard = moment.replace(tzinfo=zone).isoformat()[-6:]
        raise InputError(
            f"it has values for {moment:%Y-%m-%d %H:%M}, a time that {zone} skips, so its clock does not "
            f"follow summer time; pass --timezone={standard} if it stays on standard time"
        )


def zone_of_offsets(times: Floats, offsets: Floats) -> tzinfo:
    """A zone that gives each time its own offset back; the commonest offset if no one clock could."""
    order = np.argsort(times, kind="stable")
    times, offsets = times[order], offsets[order]
    changes = np.flatnonzero(np.diff(offsets)) + 1
    if len(changes) and np.ptp(offsets) <= HOUR and (np.diff(times[changes]) > WEEK_HOURS * HOUR).all():
        return RecordedZone(tuple(times[changes].tolist()), tuple(offsets[np.append(0, changes)].tolist()))
    distinct, counts = np.unique(offsets, return_counts=True)
    return fixed(float(distinct[counts.argmax()]))


@dataclass(frozen=True)
class RecordedZone(tzinfo):
    """A clock known only by the offsets that a file shows: `offsets[i + 1]` holds from `changes[i]` on."""

    changes: tuple[float, ...]
    offsets: tuple[float, ...]

    def __getinitargs__(self) -> tuple[object, ...]:  # how tzinfo is copied, to a worker for instance
        return self.changes, self.offsets

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        if moment is None:
            return None
        pick = min if moment.fold else max
        walls = [change + pick(self.offsets[at : at + 2]) for at, change in enumerate(self.changes)]
        return timedelta(seconds=self.offsets[bisect_right(walls, moment.replace(tzinfo=UTC).timestamp())])

    def dst(self, moment: datetime | None) -> timedelta | None:
        offset = self.utcoffset(moment)
        return None if offset is None else offset - timedelta(seconds=min(self.offsets))

    def tzname(self, moment: datetime | None) -> str:
        return str(fixed((self.utcoffset(moment) or timedelta()).total_seconds()))

    def fromutc(self, moment: datetime) -> datetime:
        offset = timedelta(seconds=self.offsets[bisect_right(self.changes, moment.replace(tzinfo=UTC).timestamp())])
        local = moment + offset
        return local.replace(fold=int(self.utcoffset(local) != offset))

    def __str__(self) -> str:
        return " and ".join(str(fixed(offset)) for offset in sorted(set(self.offsets)))
