"""The stages in order, from a file's bytes to its hours."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from hazecast.air.hours import DAY, HOUR, Hours, rfc3339
from hazecast.air.samples import Samples
from hazecast.arrays import Ints
from hazecast.errors import InputError
from hazecast.inputs.files.hourly import empty_hours, fill, fill_extras
from hazecast.inputs.files.layout.hour_columns import unpivot_hours
from hazecast.inputs.files.layout.publishers import find_profile
from hazecast.inputs.files.layout.sheets import MAX_FILE_BYTES, Sheet, open_sheets
from hazecast.inputs.files.layout.table import Table, find_table
from hazecast.inputs.files.notes import Notes, counted, duration, listed, quoted
from hazecast.inputs.files.options import FileOptions, QuestionError
from hazecast.inputs.files.parsing.headings import run_together, words
from hazecast.inputs.files.parsing.numbers import decimal_marks, read_numbers
from hazecast.inputs.files.samples import samples_of
from hazecast.inputs.files.series import Series, place_in_time
from hazecast.inputs.files.times.columns import find_time_columns
from hazecast.inputs.files.times.rows import HOURS_ONLY, RowTimes, read_times
from hazecast.inputs.files.times.spacing import NEARLY_AN_HOUR, YEAR, mistyped_years
from hazecast.inputs.files.values.channels import Channel, find_channels, nothing_found
from hazecast.inputs.files.values.conversion import ValueReader
from hazecast.inputs.files.values.selection import by_instrument, choose, site_rows
from hazecast.inputs.station_file import CORRECTED, DETAIL_COLUMNS
from hazecast.text import read_bytes

MAX_YEARS = 60
MAX_PERIOD_SECONDS = HOUR + 60
_EXTRAS = {run_together(name): name for name in (CORRECTED, *DETAIL_COLUMNS)}


class ReadResult(NamedTuple):
    """A file's hours, sentences that tell the user how it was read, and the rows behind the hours.

    `extras` are the columns that `export` writes beside the quantities, by heading.
    """

    hours: Hours
    notes: list[str]
    series: Sequence[Series] = ()
    extras: Mapping[str, Series] = {}
    samples: Mapping[str, Samples] = {}

    @property
    def corrected(self) -> bool:
        """Whether the file says that a station's settings have been applied to it."""
        return CORRECTED in self.extras and bool((self.extras[CORRECTED].values > 0).any())


def read_hours(source: Path | IO[bytes], options: FileOptions) -> ReadResult:
    """Return the hours of a file or stream."""
    data = read_bytes(source, MAX_FILE_BYTES)
    try:
        return parse_file(data, options)
    except InputError as error:
        raise InputError(f"{source}: {error}" if isinstance(source, Path) else str(error)) from None


def parse_file(data: bytes, options: FileOptions) -> ReadResult:
    """Return the hours that a file's bytes hold, or raise an InputError that asks for all that it leaves open."""
    notes = Notes()
    try:
        table = _choose_table(open_sheets(data, options.encoding, notes), options.sheet, notes)
        return _read_or_ask(table, options, notes)
    except MemoryError:
        raise InputError("it is too large for this machine's memory; split or shorten it") from None
    except InputError as error:
        if options.encoding or not (guess := notes.lines("code_page")):
            raise
        raise InputError(
            f'{error}. If its letters look wrong ({guess[0]}), pass one such as `encoding="big5"`'
        ) from None


def _read_or_ask(table: Table, options: FileOptions, notes: Notes) -> ReadResult:
    questions: list[str] = []
    while True:
        try:
            result = _run_stages(table, options, notes)
            if not questions:
                return result
        except QuestionError as error:
            questions += [question for question in error.questions if question not in questions]
            known, options = options, options.model_copy(update=error.guess)
            if options != known:
                continue
        except InputError:
            if not questions:  # or else it may come of a guess
                raise
        numbered = " ".join(f"({number}) {question}." for number, question in enumerate(questions, 1))
        raise InputError(f"it leaves {len(questions)} things open: {numbered[:-1]}" if questions[1:] else questions[0])


def _run_stages(table: Table, options: FileOptions, notes: Notes) -> ReadResult:
    extra = {c: name for c in table.columns if (name := _EXTRAS.get(run_together(c.name))) and table.find("time")}
    table = replace(table, columns=[column for column in table.columns if column not in extra])
    profile = find_profile(table)
    times = read_times(table, profile, options, notes)
    rows, site = site_rows(table, _usable_rows(table, times, notes), options, notes)
    found = by_instrument(table, find_channels(table, rows, times.columns, options), times.wall, bool(site))
    channels = choose(table, [channel for channel in found if len(channel.rows)], site, options, notes)
    if not channels:
        raise nothing_found(table)

    station_file = _is_station_file(times, channels)
    marks = _decimal_marks(table, channels, options)
    read = ValueReader(table, profile, options, marks, station_file, notes).read(channels)
    series = place_in_time(read, times, profile.writes_changes_only and not options.period)
    hours = empty_hours(series, times.station_zone(channels[0].rows, options), notes)
    for each in series:
        fill(hours, each, notes)
    # A station file's empty rows say that the station was silent; an export's only pad it.
    if not (station_file and all(each.hourly.all() for each in series)):
        hours = _trimmed(hours, notes)

    for (channel, values), each in zip(read.items(), series, strict=True):
        notes.add(_describe_series(channel, values.unit, each, hours), channel.quantity)
    used = [*times.columns, *(channel.column for channel in found)]
    if unused := [column.label for column in table.columns if column.role in (None, "value") and column not in used]:
        notes.add(f"not used: {listed(unused, 20)}")
    if not hours.pollutants() and not station_file:
        notes.add('it has no pollutant that Hazecast knows; to name one, pass `columns={"pm25": "NAME"}`')
    first, last = (rfc3339(time, hours.zone) for time in (hours.start, hours.last))
    notes.add(f"{counted(len(hours), 'hour')} from {first} to {last}, on the clock of {hours.zone}")
    extras = {}
    for column, name in extra.items() if station_file else ():
        numbers = read_numbers(column.cells.texts, marks)[0][column.cells.codes[next(iter(read)).rows]]
        extras[name] = replace(series[0], quantity=name, values=numbers, invalid=None, twins=None)
    fill_extras(hours, extras)
    return ReadResult(hours, notes.lines(), series, extras, samples_of(series))


def _choose_table(sheets: dict[str, Callable[[], Sheet]], wanted: str | None, notes: Notes) -> Table:
    names = [name for name in sheets if not wanted or name.casefold() == wanted.casefold()]
    if not names:
        raise InputError(f"it has no sheet {quoted(wanted or '')}, only {listed(sheets)}; change or omit `sheet=`")
    measured = [name for name in names if len(names) == 1 or _holds_measurements(sheets[name])]
    if len(measured) != 1:
        amount = "several of its sheets hold" if measured else "none of its sheets seems to hold"
        raise InputError(f"{amount} measurements; pick one with `sheet=NAME`: {listed(measured or names)}")
    if len(names) > 1:
        notes.add(f"sheet: {quoted(measured[0])}")
    return unpivot_hours(find_table(sheets[measured[0]](), notes))


def _holds_measurements(sheet: Callable[[], Sheet]) -> bool:
    try:
        table = unpivot_hours(find_table(sheet(), Notes()))
        clocks = find_time_columns(table, None)
    except InputError:
        return False
    return bool(find_channels(table, np.arange(len(table.lines)), clocks[0].columns, FileOptions()))


def _usable_rows(table: Table, times: RowTimes, notes: Notes) -> Ints:
    rows = np.flatnonzero(~np.isnan(times.wall))
    long = times.period[rows] > MAX_PERIOD_SECONDS
    if long.all():
        kind = "daily" if times.period[rows[0]] > DAY - 2 * HOUR else "too long"
        raise InputError(f"its rows are {kind}: the first lasts {duration(times.period[rows[0]])}. {HOURS_ONLY}")
    if long.any():
        notes.dropped(f"{counted(long.sum(), 'row')} of means over more than an hour")
    rows = rows[~long]
    wrong = mistyped_years(times.wall[rows])
    if wrong.any():
        row = rows[wrong][0]
        where = f"first {np.datetime64(int(times.wall[row]), 's')} on line {table.lines[row]}"
        if wrong.all():
            raise InputError(f"its clock was not set ({where}); correct the times")
        notes.dropped(f"{counted(wrong.sum(), 'row')} with a year that looks mistyped, {where}")
    if np.ptp(times.wall[rows[~wrong]]) > MAX_YEARS * YEAR:
        raise InputError(f"its times span over {MAX_YEARS} years; correct the years, or split the file")
    return rows[~wrong]


def _is_station_file(times: RowTimes, channels: list[Channel]) -> bool:
    """Return whether a table has our own headings, and so our own units."""
    named = all(run_together(channel.column.name) == run_together(channel.quantity) for channel in channels)
    return named and [words(column.name) for column in times.columns] == ["time"]


def _decimal_marks(table: Table, channels: list[Channel], options: FileOptions) -> str:
    if options.decimal:
        return {"point": ".", "comma": "," if table.separator else ",."}[options.decimal]
    columns = dict.fromkeys(each.column for channel in channels for each in (channel, channel.twin) if each)
    return decimal_marks((column.cells.texts for column in columns), table.separator)


def _trimmed(hours: Hours, notes: Notes) -> Hours:
    filled = np.flatnonzero(np.isfinite(hours.values).any(axis=1))
    if not len(filled):
        losses = "".join(f"; {note}" for note in notes.lines("dropped"))
        raise InputError(f"no hour has a value{losses}. If each row is a mean, `period=` gives its minutes")
    return hours.rows(int(filled[0]), int(filled[-1]) + 1)


def _describe_series(channel: Channel, unit: str, series: Series, hours: Hours) -> str:
    step = series.step
    spacing = "" if NEARLY_AN_HOUR <= step <= MAX_PERIOD_SECONDS else f", from rows {duration(step)} apart"
    kept = counted(np.isfinite(hours[channel.quantity]).sum(), "hour")
    return f"{quoted(channel.name)} in {unit}; {kept}{spacing}"
