"""When each row was measured, for how long, and by which clock."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from hazecast.air.hours import DAY, HOUR
from hazecast.arrays import Bools, Floats, Ints
from hazecast.errors import InputError
from hazecast.inputs.files.layout.publishers import PublisherProfile
from hazecast.inputs.files.layout.table import Column, Table
from hazecast.inputs.files.notes import Notes, counted, quoted
from hazecast.inputs.files.options import DateOrder, FileOptions, QuestionError
from hazecast.inputs.files.parsing.cells import Cells
from hazecast.inputs.files.parsing.dates import Stamps, read_stamps
from hazecast.inputs.files.parsing.headings import says
from hazecast.inputs.files.parsing.zones import offsets_in, zone_in_cell, zone_of_offsets, zone_stated
from hazecast.inputs.files.times.columns import TimeColumns, find_time_columns

HOURS_ONLY = (
    "Hazecast needs hourly or shorter means (only `hazecast reproduce aqi` takes daily ones), so download "
    'those; if a column holds the hour, pass `columns={"time": "DATE+HOUR"}`; if each row is one hour, `period=60`'
)
_ABOUT_TIME = r"utc|gmt|tz|time\w*|zone|hour\w*|dates?|data|zeit\w*|heures?|horas?"  # Paris Est is no zone
_LOCAL = "local|lt|lst"
_STAMPED = re.compile(
    r"(?:hour|time|period|interval)[ -](?:(?P<end>ending)|beginning|starting)"
    r"|(?:(?P<end_of>end)|start|beginning) of (?:the |each )?(?:averaging )?(?:hour|period|interval)",
    re.IGNORECASE,
)
_ORDERS: dict[DateOrder, str] = {
    "day-first": r"\b(?:dd|tt|jj|gg)\W?mm\W?[yja]{2}",
    "month-first": r"\bmm\W?dd\W?yy",
    "year-first": r"\byy\W?mm\W?dd",
}
_SECONDS = {"s": 1, "m": 60, "h": HOUR, "d": DAY}


@dataclass(frozen=True, eq=False)
class RowTimes:
    """Arrays by row, NaN where the file does not say.

    `zones` places the rows that have no `offset`; a file of several stations may have several.
    `local_offset` is that of the station's own clock, which some files give beside a time in UTC.
    """

    wall: Floats
    offset: Floats
    local_offset: Floats
    period: Floats
    at_end: bool
    zones: NDArray[np.object_]
    columns: list[Column]

    def instants(self, rows: Ints, present: Bools) -> Floats:
        """Return seconds since 1970 of the stamps of one series, in file order. `present` rows have a value."""
        wall, offset = self.wall[rows], self.offset[rows]
        if (zoneless := np.isnan(offset)).any():
            offset[zoneless] = offsets_in(self.zones[rows[zoneless][0]], wall[zoneless], present[zoneless])
        return wall - offset

    def station_zone(self, rows: Ints, options: FileOptions) -> tzinfo:
        """Return the clock that hours are to follow."""
        if options.timezone or isinstance(self.zones[rows[0]], ZoneInfo):
            return options.timezone or self.zones[rows[0]]
        instants = self.instants(rows, np.zeros(len(rows), bool))
        local = np.where(np.isnan(self.local_offset[rows]), self.wall[rows] - instants, self.local_offset[rows])
        return zone_of_offsets(instants, local) if local.any() else options.default_zone or UTC


def read_times(table: Table, profile: PublisherProfile, options: FileOptions, notes: Notes) -> RowTimes:
    """Return the time, period and zone of each row."""
    clocks = find_time_columns(table, options.columns.get("time"))
    clock = min(clocks, key=lambda each: (each.ends, not _states_zone(each), not says(each.heading, "utc|gmt")))
    cells = clock.stamps()
    stamps = read_stamps(cells, options.dates or _order_stated(clock, table), profile.dates)
    _check_readable(cells, stamps, table, notes)
    if not stamps.has_clock and not options.period:
        raise InputError(f"its rows are daily: {quoted(clock.name)} has no time of day. {HOURS_ONLY}")

    # Beside stamps that are always in UTC, a column of offsets describes the station.
    offset = stamps.offset if profile.zone else _with_stated_offsets(stamps.offset, clock, table)
    zones, source = _zones(table, clock, profile, options)
    if (zoneless := ~np.isnan(stamps.wall) & np.isnan(offset) & ~zones.astype(bool)).any():
        row = int(zoneless.argmax())
        raise QuestionError(
            f"its times, such as {quoted(cells[row])} on line {table.lines[row]}, state no zone; "
            "pass `timezone=` with the station's zone, such as Asia/Shanghai, UTC or +01:00",
            timezone=UTC,
        )
    others = []
    for other in (other for other in clocks if other is not clock):
        with suppress(InputError):  # a second clock only adds detail
            others.append((other, read_stamps(other.stamps(), stamps.order)))
    ends = [found for other, found in others if other.ends and not clock.ends]
    twins = [found for other, found in others if other.ends == clock.ends]
    told = (options.stamps == "end", "from `stamps=`") if options.stamps else None
    at_end, reason = told or _stamped_at_end(table, clock, [stamps, *twins], bool(ends), profile)
    if not np.isnan(offset[~np.isnan(stamps.wall)]).any():
        source = "at the offset from UTC that the file gives"
    order = f", {stamps.order}" if stamps.order else ""
    notes.add(f"time: {quoted(clock.name)}{order}, {source}")
    notes.add(f"a stamp is the {'end' if at_end else 'start'} of its period ({reason})")
    local, periods = _local_offsets(stamps.wall - offset, twins), _periods(table, stamps, ends, options)
    columns = [column for each in clocks for column in each.columns]
    return RowTimes(stamps.wall, offset, local, periods, at_end, zones, columns)


def _states_zone(clock: TimeColumns) -> bool:
    last = clock.columns[-1]
    offsets = read_stamps(Cells.of([f"2000-01-01 {text}" if clock.time else text for text in last.sample]), "day-first")
    return zone_stated(clock.heading) is not None or bool(np.isfinite(offsets.offset).any())


def _order_stated(clock: TimeColumns, table: Table) -> DateOrder | None:
    text = " ".join([clock.heading, *(cell for row in table.title for cell in row)]).lower()
    return next((order for order, pattern in _ORDERS.items() if re.search(pattern, text)), None)


def _check_readable(cells: Cells, stamps: Stamps, table: Table, notes: Notes) -> None:
    """Note the rows whose time cannot be read, and refuse the file if they are many. A label is no time."""
    undated = np.flatnonzero(np.isnan(stamps.wall))
    bad = undated[cells.take(undated).each(lambda text: re.search(r"\d", text) is not None, bool)]
    good = len(stamps.wall) - len(undated)
    if not good and not len(bad):
        raise InputError("it has a header, but no rows with a time")
    if len(bad):
        first = f"first {quoted(cells[bad[0]])} on line {table.lines[bad[0]]}"
        problem = f"{counted(len(bad), 'row')} with no readable time, {first}"
        if not good or len(bad) > max(3, good / 10):
            raise InputError(f"it has {problem}; write times as 2025-03-01 08:00, or see `dates=` and `columns=`")
        notes.dropped(problem)


def _with_stated_offsets(offset: Floats, clock: TimeColumns, table: Table) -> Floats:
    """Fill in the offset that the time's heading, an offset column or Open-Meteo's title gives."""

    def seconds(zone: tzinfo | None) -> float:
        fixed = zone.utcoffset(None) if zone else None
        return np.nan if fixed is None else fixed.total_seconds()

    stated: list[Floats | float] = [seconds(zone_stated(clock.heading))]
    stated += [c.cells.each(lambda text: seconds(zone_in_cell(text)), float) for c in table.with_role("zone")]
    for names, values in zip(table.title, table.title[1:], strict=False):
        if "utc_offset_seconds" in names:
            stated.append(seconds(zone_in_cell(values[names.index("utc_offset_seconds")])))
    for each in stated:
        offset = np.where(np.isnan(offset), each, offset)
    return offset


def _zones(
    table: Table, clock: TimeColumns, profile: PublisherProfile, options: FileOptions
) -> tuple[NDArray[np.object_], str]:
    """Return each row's zone for a time without an offset (None if unknown), and where the zones come from."""
    for column in table.with_role("zone"):
        if any(isinstance(zone_in_cell(text), ZoneInfo) for text in column.cells.texts):
            return column.cells.each(zone_in_cell, object), f"in the zone under {quoted(column.label)}"
    # A habit of writing UTC says nothing of the station's clock, so that is still asked for.
    clock_known = options.timezone or options.default_zone or profile.zone is not UTC
    choices = (
        (zone_stated(clock.heading), "as its heading says"),
        (_zone_in_title(table, clock), "as the title says"),
        (profile.zone if clock_known else None, f"as {profile.publisher} writes them"),
        (options.timezone, "from `timezone=`"),
        (options.default_zone, "assumed; see `timezone=`"),
    )
    zone, source = next((choice for choice in choices if choice[0]), (None, ""))
    return np.full(len(table.lines), zone, object), f"in {zone} ({source})"


def _zone_in_title(table: Table, clock: TimeColumns) -> tzinfo | None:
    # A line with a time of day says when the file was made, which may have been in another zone.
    lines = [line for row in table.title if says(line := " ".join(row), _ABOUT_TIME) or re.search("/|时", line)]
    stated = {zone_stated(line) for line in lines if not re.search(r"(?<![-+\d])\d\d?:\d\d", line)} - {None}
    stated = {zone for zone in stated if isinstance(zone, ZoneInfo)} or stated
    if len(stated) != 1 or (stated == {UTC} and says(clock.heading, _LOCAL)):
        return None
    return stated.pop()


def _stamped_at_end(
    table: Table, clock: TimeColumns, accounts: list[Stamps], has_ends: bool, profile: PublisherProfile
) -> tuple[bool, str]:
    if has_ends or clock.ends or says(clock.name, "start|begin|beginning|from"):
        return clock.ends, "as the header says"
    if stated := _STAMPED.search(" ".join([clock.heading, *(cell for row in table.title for cell in row)])):
        return bool(stated["end"] or stated["end_of"]), "as the file says"
    if profile.stamps:
        return profile.stamps == "end", f"as {profile.publisher} writes them; see `stamps=`"
    # With an offset, 24:00 is only ISO's midnight.
    if any(stamps.hours_to_24 and np.isnan(stamps.offset).all() for stamps in accounts):
        return True, "its days run to 24:00; see `stamps=`"
    return False, 'if it is the end, pass `stamps="end"`'


def _local_offsets(instants: Floats, others: list[Stamps]) -> Floats:
    """Return how far the station's clock is from UTC, if another column gives the same moments by it."""
    for other in others:
        if (np.abs(other.wall - other.offset - instants) > 60).any():  # by its own offset, another moment
            continue
        offsets = np.round((other.wall - instants) / 60) * 60  # a spreadsheet may have cut the seconds
        offsets = np.round(offsets / 900) * 900 if (np.abs((offsets + 60) % 900) <= 120).all() else offsets
        fits: Bools = (np.abs(offsets) <= 14 * HOUR) & (offsets % 900 == 0)
        if fits.sum() > 0.9 * np.isfinite(instants).sum() and offsets[fits].any():
            return np.where(fits, offsets, np.nan)
    return np.full(len(instants), np.nan)


def _periods(table: Table, starts: Stamps, ends: list[Stamps], options: FileOptions) -> Floats:
    if options.period:
        return np.full(len(starts.wall), 60 * options.period)
    periods = np.full(len(starts.wall), np.nan)
    for end in ends[:1]:
        periods = end.wall - starts.wall - np.nan_to_num(end.offset - starts.offset)
        periods[periods < -HOUR] += DAY  # 23:00 to 00:00, under one date
        # On the nights when clocks change, an hour seems to take none or two.
        if np.isnan(starts.offset).all() and (periods == HOUR).sum() > 10 * (periods == 2 * HOUR).sum():
            periods[periods == 2 * HOUR] = HOUR
    for column in table.with_role("duration"):
        periods = np.where(periods > 0, periods, column.cells.each(_seconds_in, float))
    return np.where(periods > 0, periods, np.nan)


def _seconds_in(duration: str) -> float:
    found = re.match(r"(\d{1,5})[ -]?([smhd])(?!o[n])|(hour|day|daily)", duration.lower())
    return int(found[1] or 1) * _SECONDS[(found[2] or found[3])[0]] if found else np.nan
