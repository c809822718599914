"""The stages in order, from a file's bytes to its hours."""

from collections.abc import Callable

import numpy as np

from hazecast.air.hours import DAY, HOUR, Hours, rfc3339
from hazecast.air.quantities import Ints
from hazecast.errors import InputError
from hazecast.inputs.files.channels import Channel, find_channels, nothing_found
from hazecast.inputs.files.clocks import find_clocks
from hazecast.inputs.files.habits import habits_of
from hazecast.inputs.files.headings import run_together, words
from hazecast.inputs.files.hourly import empty_hours, fill
from hazecast.inputs.files.matrix import by_hour
from hazecast.inputs.files.numbers import decimal_marks
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.series import Series, in_time
from hazecast.inputs.files.sheets import Sheet, open_sheets
from hazecast.inputs.files.sites import by_instrument, choose, site_rows
from hazecast.inputs.files.spacing import NEARLY_AN_HOUR, YEAR, strays
from hazecast.inputs.files.table import Table, find_table
from hazecast.inputs.files.times import HOURS_ONLY, Times, read_times
from hazecast.inputs.files.values import ValueReader
from hazecast.inputs.files.wording import counted, duration, listed, quoted

MOST_YEARS = 60
LONGEST_PERIOD = HOUR + 60


def understand(data: bytes, options: FileOptions, notes: list[str]) -> Hours:
    table = _choose_table(open_sheets(data), options.sheet, notes)
    habits = habits_of(table)
    times = read_times(table, habits, options, notes)
    rows, site = site_rows(table, _usable_rows(table, times, notes), options, notes)
    found = by_instrument(table, find_channels(table, rows, times.columns, options), times.wall, bool(site))
    channels = choose(table, [channel for channel in found if len(channel.rows)], site, options, notes)
    if not channels:
        raise nothing_found(table)

    station_file = _is_station_file(times, channels)
    reader = ValueReader(table, habits, options, _decimal_marks(table, channels, options), station_file, notes)
    read = {channel: result for channel in channels if (result := reader.read(channel))}
    if not read:
        raise InputError("; ".join(note for note in notes if note.startswith("left out")))
    values = {channel: numbers for channel, (numbers, _) in read.items()}
    series = in_time(values, times, habits.writes_changes_only and not options.period)
    hours = empty_hours(series, times.station_zone(channels[0].rows, options), notes)
    for each in series:
        fill(hours, each, notes)
    # A station file's empty rows say that the station was silent; an export's only pad it.
    if not (station_file and all(each.hourly.all() for each in series)):
        hours = _trimmed(hours, notes)

    for (channel, (_, unit)), each in zip(read.items(), series, strict=True):
        notes.append(_account(channel, unit, each, hours))
    used = [*times.columns, *(channel.column for channel in found)]
    if unused := [column.label for column in table.columns if column.role in (None, "value") and column not in used]:
        notes.append(f"not used: {listed(unused, 20)}")
    if not hours.pollutants() and not station_file:
        notes.append("it has no pollutant that Hazecast knows; to name one, pass --column pm25=NAME")
    first, last = (rfc3339(time, hours.zone) for time in (hours.start, hours.last))
    notes.append(f"{counted(len(hours), 'hour')} from {first} to {last}, on the clock of {hours.zone}")
    return hours


def _choose_table(sheets: dict[str, Callable[[], Sheet]], wanted: str | None, notes: list[str]) -> Table:
    names = [name for name in sheets if not wanted or name.casefold() == wanted.casefold()]
    if not names:
        raise InputError(f"it has no sheet {quoted(wanted or '')}, only {listed(sheets)}; change or omit --sheet")
    if len(names) == 1:
        return by_hour(find_table(sheets[names[0]](), notes))
    measured = [name for name in names if _holds_measurements(sheets[name])]
    if len(measured) != 1:
        amount = "several of its sheets hold" if measured else "none of its sheets seems to hold"
        raise InputError(f"{amount} measurements; pick one with --sheet NAME: {listed(measured or names)}")
    notes.append(f"sheet: {quoted(measured[0])}")
    return by_hour(find_table(sheets[measured[0]](), notes))


def _holds_measurements(sheet: Callable[[], Sheet]) -> bool:
    try:
        table = by_hour(find_table(sheet(), []))
        clocks = find_clocks(table, None)
    except InputError:
        return False
    return bool(find_channels(table, np.arange(len(table.lines)), clocks[0].columns, FileOptions()))


def _usable_rows(table: Table, times: Times, notes: list[str]) -> Ints:
    rows = np.flatnonzero(~np.isnan(times.wall))
    long = times.period[rows] > LONGEST_PERIOD
    if long.all():
        kind = "daily" if times.period[rows[0]] > DAY - 2 * HOUR else "too long"
        raise InputError(f"its rows are {kind}: the first lasts {duration(times.period[rows[0]])}. {HOURS_ONLY}")
    if long.any():
        notes.append(f"dropped {counted(long.sum(), 'row')} of means over more than an hour")
    rows = rows[~long]
    wrong = strays(times.wall[rows])
    if wrong.any():
        row = rows[wrong][0]
        where = f"first {np.datetime64(int(times.wall[row]), 's')} on line {table.lines[row]}"
        if wrong.all():
            raise InputError(f"its clock was not set ({where}); correct the times")
        notes.append(f"dropped {counted(wrong.sum(), 'row')} with a year that looks mistyped, {where}")
    if np.ptp(times.wall[rows[~wrong]]) > MOST_YEARS * YEAR:
        raise InputError(f"its times span over {MOST_YEARS} years; correct the years, or split the file")
    return rows[~wrong]


def _is_station_file(times: Times, channels: list[Channel]) -> bool:
    """Whether it has our own headings, and so our own units."""
    named = all(run_together(channel.column.name) == run_together(channel.quantity) for channel in channels)
    return named and [words(column.name) for column in times.columns] == ["time"]


def _decimal_marks(table: Table, channels: list[Channel], options: FileOptions) -> str:
    if options.decimal:
        return {"point": ".", "comma": "," if table.separator else ",."}[options.decimal]
    columns = dict.fromkeys(channel.column for channel in channels)
    return decimal_marks((column.cells.texts for column in columns), table.separator)


def _trimmed(hours: Hours, notes: list[str]) -> Hours:
    filled = np.flatnonzero(np.isfinite(hours.values).any(axis=1))
    if not len(filled):
        losses = "".join(f"; {note}" for note in notes if ": dropped" in note)
        raise InputError(f"no hour has a value{losses}. If each row is a mean, --period gives its minutes")
    return hours.rows(int(filled[0]), int(filled[-1]) + 1)


def _account(channel: Channel, unit: str, series: Series, hours: Hours) -> str:
    step = series.step
    spacing = "" if NEARLY_AN_HOUR <= step <= LONGEST_PERIOD else f", from rows {duration(step)} apart"
    kept = counted(np.isfinite(hours[channel.quantity]).sum(), "hour")
    return f"{channel.quantity}: {quoted(channel.name)} in {unit}; {kept}{spacing}"
