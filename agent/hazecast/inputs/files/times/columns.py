"""The columns that tell the time: a stamp, a date beside a time of day, or a year, month, day and hour."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from hazecast.air.hours import DAY
from hazecast.errors import InputError
from hazecast.inputs.files.layout.table import Column, Table
from hazecast.inputs.files.parsing.cells import Cells
from hazecast.inputs.files.parsing.dates import SPREADSHEET_1970, clock_text, is_clock, is_date
from hazecast.inputs.files.parsing.headings import says, words

ENDS = (
    r"(?:date|time|datetime)?(?:end|to)|end(?:date|time)|ending|till?|until|stop"
    r"|ende|bis|eind\w*|slut\w*|fin|fine|fim|hasta|结束时间"
)
_PAPERWORK = "last change|modified|result|published|exported|downloaded|inserted|uploaded|established"
_COUNT = re.compile(r"(?:\d{5}|\d{8,19})(?:[.,]\d+)?")  # a spreadsheet's days, 20250301, or Unix time
_MIDNIGHT = re.compile(r"[T ]0?0:00(?::00(?:\.0+)?)?$")
_SPAN = re.compile(r"(?<![:\d])(\d\d?):00 ?- ?(\d\d?):00$")
_DAY_FRACTION = re.compile(r"0(?:[.,]\d+)?|1")


@dataclass(frozen=True, eq=False)
class TimeColumns:
    """One account of each row's time. A file may have several: local and UTC, or start and end."""

    date: list[Column]
    time: list[Column]

    @property
    def name(self) -> str:
        return " + ".join(column.label for column in self.columns)

    @property
    def columns(self) -> list[Column]:
        return [*self.date, *self.time]

    @property
    def heading(self) -> str:
        return " ".join(text for column in self.columns for text in (column.name, *column.below))

    @property
    def ends(self) -> bool:
        return says(self.columns[-1].name, ENDS)

    def stamps(self) -> Cells:
        dates, *rest = (column.cells for column in self.date)
        for part in rest:
            dates = _whole(dates).joined("-", _whole(part))
        if not self.time:
            return _without_ends(dates)
        times = _times_of_day(self.time[0].cells)
        for minutes in self.time[1:]:
            times = times.joined(":", _whole(minutes.cells).rewritten(lambda text: text and text.zfill(2)))
        if dates.filled.sum() <= times.filled.sum() / 2:  # each date is written once
            dates = dates.carried_down()
        stamps = dates.rewritten(_day_alone).joined(" ", times)
        return stamps if times.filled.all() else stamps.rewritten(lambda text: "" if text[-1] in " :" else text)


def find_time_columns(table: Table, named: str | None) -> list[TimeColumns]:
    """Return each set of columns that tells a row's time."""
    if named:
        columns = [table.column(name) for name in ([named] if table.find(named) else named.split("+"))]
        dates = 3 if len(columns) > 3 else 1
        return [TimeColumns(columns[:dates], columns[dates:])]
    dated = [column for column in table.columns if _holds_dates(column)]
    dated = [column for column in dated if not says(column.name, _PAPERWORK)] or dated
    dated = [column for column in dated if column.name not in ("_start", "_stop")]  # InfluxDB's query range
    days = [[column] for column in dated if _mostly(column, _names_a_day)]
    parts = [table.with_role(role)[:1] for role in ("year", "month", "day")]
    if not days and all(parts):
        days = [[part[0] for part in parts]]
    clocks = [TimeColumns([column], []) for column in dated if not _mostly(column, _names_a_day)]
    for time in (column for column in table.columns if days and _holds_times(column)):
        date = min(days, key=partial(_distance, time))
        minutes = [] if _mostly(time, is_clock) else table.with_role("minute")[:1]
        clocks.append(TimeColumns(date, [time, *minutes]))
    clocks = clocks or [TimeColumns(day, []) for day in days]
    if not clocks:
        raise InputError(
            f"none of its columns ({table.labels}) holds dates such as 2025-03-01 08:00; "
            'name it with `columns={"time": "NAME"}`, where NAME may be DATE+HOUR or YEAR+MONTH+DAY+HOUR'
        )
    return clocks


def _distance(time: Column, date: list[Column]) -> tuple[int, bool, int]:
    """Return a sort key that pairs Time (UTC) with Date (UTC) or, failing that, the nearest date on its left."""
    common = set(words(time.name).split()) & set(words(date[0].name).split())
    return -len(common), date[0].position > time.position, abs(date[0].position - time.position)


def _mostly(column: Column, test: Callable[[str], object]) -> bool:
    cells = [cell for cell in column.sample if re.search(r"\d", cell)]  # footers have labels here
    return sum(bool(test(cell)) for cell in cells) > len(cells) / 2


def _holds_dates(column: Column) -> bool:
    return _mostly(column, is_date) or (column.role == "time" and _mostly(column, _COUNT.fullmatch))


def _names_a_day(text: str) -> bool:
    day = _MIDNIGHT.sub("", text)
    return not re.search(r":|\d{9}|\d{5}[.,]\d*[1-9]", day) and len(re.findall(r"\d+", day)) <= 3


def _holds_times(column: Column) -> bool:
    if column.role in ("zone", "duration") or _holds_dates(column):
        return False
    if column.role in ("time", "hour"):
        return _mostly(column, lambda text: is_clock(text) or re.fullmatch(r"[\d.,]+|\d+:00 ?- ?\d+:00", text))
    return _mostly(column, is_clock)


def _whole(cells: Cells) -> Cells:
    return cells.rewritten(lambda text: re.sub(r"^(\d+)[.,]0$", r"\1", text))


def _day_alone(text: str) -> str:
    """Return a date in a form that a time of day can follow."""
    if re.fullmatch("[0-9]{5}", text):
        return str(np.datetime64(int(text) - SPREADSHEET_1970, "D"))
    return _MIDNIGHT.sub("", text)


def _times_of_day(cells: Cells) -> Cells:
    """Return times with plain numbers spelled out: 930 is 09:30, and 0.25 is 06:00."""
    cells = _whole(cells)
    numbers = [text for text in cells.texts if text[:1].isdigit()]
    if all(map(_DAY_FRACTION.fullmatch, numbers)) and any(len(text) > 1 for text in numbers):
        return cells.rewritten(
            lambda text: clock_text(float(text.replace(",", ".")) * DAY) if _DAY_FRACTION.fullmatch(text) else text
        )
    long = [len(text) for text in numbers if text.isdigit() and len(text) > 2]
    if len(long) > len(numbers) / 4:  # fewer are a footer's totals
        digits = max(long)
        return cells.rewritten(lambda text: text.zfill(digits + digits % 2) if text.isdigit() else text)
    return _without_ends(cells)


def _without_ends(cells: Cells) -> Cells:
    """Cut 08:00-09:00 to its start. Read as a time and an offset, it would be nine hours out."""

    def spans_an_hour(text: str) -> bool:
        span = _SPAN.search(text)
        return bool(span and (int(span[2]) - int(span[1])) % 24 == 1)

    if len(cells.texts) > 1 and all(spans_an_hour(text) for text in cells.texts if ":" in text):
        return cells.rewritten(lambda text: _SPAN.sub(r"\1:00", text))
    return cells
