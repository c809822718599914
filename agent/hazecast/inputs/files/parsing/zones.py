"""Finds the time zone that a file states or implies, and places wall-clock times in it."""

import re
from contextlib import suppress
from datetime import tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from hazecast.air.hours import HOUR, OFFSET_PATTERN, WEEK_HOURS, fixed_zone, load_zone, parse_offset, utc_offset
from hazecast.arrays import Bools, Floats
from hazecast.errors import InputError

# By hours east. IST, CST, BST, AST and PST each name more than one zone, so they settle nothing.
_EAST = {0: "Z UTC GMT WET", 1: "CET MEZ", 2: "CEST MESZ EET", 3: "EEST MSK", 5.75: "NPT", 8: "HKT SGT AWST"}
_EAST |= {9: "JST KST", 9.5: "ACST", 10: "AEST", 11: "AEDT", 12: "NZST", 13: "NZDT"}
_EAST |= {-4: "EDT", -5: "EST", -6: "MDT", -7: "MST PDT", -10: "HST"}
ABBREVIATIONS = {name: hours for hours, names in _EAST.items() for name in names.split()}
SPELLED_OUT = {"北京时间": 8, "CHINA STANDARD TIME": 8, "INDIA STANDARD TIME": 5.5, "INDIAN STANDARD TIME": 5.5}
REGIONAL_ZONES = ("CET", "EET", "WET", "EST5EDT", "CST6CDT", "MST7MDT", "PST8PDT")  # they name no city


def zone_stated(text: str) -> tzinfo | None:
    """Return the zone that a heading or a line of a title names, if it names just one."""
    for name in re.findall(r"\b[A-Z][a-z]+/[A-Z][\w/+-]*", text):
        with suppress(InputError):
            return load_zone(name)
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).upper()
    if offset := re.search(rf"(?:(?:UTC|GMT) ?|\((?=[+-]\d\d:))({OFFSET_PATTERN})(?![\d.])", text):
        return parse_offset(offset[1])
    words = re.findall(r"[A-Z]{3,}", text.replace("UTC", " UTC "))
    hours = {ABBREVIATIONS[word] for word in words if word in ABBREVIATIONS}
    hours |= {east for name, east in SPELLED_OUT.items() if name in text}
    return fixed_zone(hours.pop() * HOUR) if len(hours) == 1 else None


def zone_in_cell(text: str) -> tzinfo | None:
    """Return the zone in a cell under a heading such as Offset: a name, or a number of hours or of seconds."""
    if re.fullmatch(r"[+-]?\d{1,5}(?:\.\d+)?", text) and not re.fullmatch(r"[+-][01]\d[034][05]", text):
        seconds = float(text) * (HOUR if abs(float(text)) <= 14 else 1)
        return fixed_zone(seconds) if abs(seconds) <= 14 * HOUR and seconds % 900 == 0 else None
    return parse_offset(text) or zone_stated(text)


def offsets_in(zone: tzinfo, wall: Floats, present: Bools) -> Floats:
    """Return the offset of each of one series' wall-clock times. File order tells the repeated hour's two passes."""
    order = slice(None, None, -1 if (np.diff(wall) < 0).sum() > (np.diff(wall) > 0).sum() else 1)
    wall, present = wall[order], present[order]
    times = pd.DatetimeIndex(wall.astype("datetime64[s]"))

    def offsets(*, first_pass: bool) -> Floats:
        placed = times.tz_localize(zone, ambiguous=np.full(len(wall), first_pass), nonexistent="NaT")
        return np.asarray((times - placed.tz_convert(None)).total_seconds(), float).copy()

    first, second = offsets(first_pass=True), offsets(first_pass=False)
    for row in np.flatnonzero(np.isnan(first)).tolist():
        skipped = times[row].to_pydatetime().replace(tzinfo=zone)
        if present[row] and (wall[row] + HOUR) // HOUR in wall // HOUR:
            raise InputError(
                f"it has values for {skipped:%Y-%m-%d %H:%M}, a time that {zone} skips, so its clock does not "
                f'follow summer time; pass `timezone="{skipped.isoformat()[-6:]}"` if it stays on standard time'
            )
        first[row] = wall[row] - skipped.timestamp()
    twice = np.flatnonzero(first > second)
    latest = pd.Series(wall[twice]).groupby(times[twice].normalize()).transform(lambda day: day.cummax().shift())
    again = twice[wall[twice] <= latest.to_numpy()]
    first[again] = second[again]
    return first[order]


def zone_of_offsets(times: Floats, offsets: Floats) -> tzinfo:
    """Return a zone that gives each time its own offset back or, if none does, the commonest offset."""
    order = np.argsort(times, kind="stable")
    times, offsets = times[order], offsets[order]
    if len(changes := np.flatnonzero(np.diff(offsets))):
        weekly = np.unique(times // (WEEK_HOURS * HOUR), return_index=True)[1]
        rows = np.concatenate([changes, changes + 1, weekly]).tolist()
        for name in (*REGIONAL_ZONES, *sorted(available_timezones())):
            if all(utc_offset(times[row], zone) == offsets[row] for zone in [ZoneInfo(name)] for row in rows):
                return ZoneInfo(name)
    distinct, counts = np.unique(offsets, return_counts=True)
    return fixed_zone(float(distinct[counts.argmax()]))
