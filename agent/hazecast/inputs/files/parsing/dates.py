"""Dates and times as people and programs write them.

A column of a million stamps has only a few shapes, such as 0000-00-00 00:00. Each shape is matched once,
and the digits of all its stamps are then read together.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from hazecast.air.hours import DAY, HOUR
from hazecast.arrays import Bools, Floats, Ints
from hazecast.errors import InputError
from hazecast.inputs.files.notes import quoted
from hazecast.inputs.files.options import DateOrder, QuestionError
from hazecast.inputs.files.parsing.cells import Cells
from hazecast.inputs.files.parsing.zones import ABBREVIATIONS

FIRST_YEAR, LAST_YEAR = 1900, 2200
MAX_STAMP_LENGTH = 80
SPREADSHEET_1970 = 25569  # days

# How the months' names begin in English, German, French, Spanish, Portuguese, Italian and Dutch.
MONTHS = "jan|jän|ene|gen feb|f[eé]v m[aä]r|mrz|mrt|maa a[pvb]r ma[yig]|mei jun|juin|giu"
MONTHS += " jul|juil|lug aug|ao[uû]|ago se[pt] o[ckut]t nov d[eé][cz]|dic"

_NAME, _GAP, _YEAR = r"(?P<name>[^\W\d]{3,10})\.?", r"(?:[-/.年月년월] ?| de | )", r"(?P<year>0000|00)"
_DAY = r"(?P<day>00?)(?:st|nd|rd|th)?"
_DATES = (
    rf"(?P<year>0000){_GAP}(?:(?P<month>00?)|{_NAME}){_GAP}{_DAY}[日일.]?",
    rf"(?P<first>00?)(?P<mark>[-/.]) ?(?P<second>00?)[-/.] ?{_YEAR}\.?",
    rf"{_DAY}{_GAP}?{_NAME},?{_GAP}?{_YEAR}",
    rf"{_NAME}{_GAP}{_DAY},?{_GAP}{_YEAR}",
    r"(?P<year>0000)(?P<month>00)(?P<day>00)",
)
_CLOCK = (
    r"(?:(?P<half>上午|下午|오전|오후) ?)?(?P<hour>00?)"
    r"(?:[:.h时時]?(?P<minute>00)(?:[:.分]?(?P<seconds>00)(?:[.,](?P<tenths>0)0*)?)?)?"
    r"(?:[时時点分秒]| ?h| uhr)?"
    r"(?: ?(?P<meridiem>[ap])\.? ?m\.?)?(?P<until> - 00?:00|~00?:00)?"
)
_ZONE = (
    r"(?: ?(?:utc|gmt)? ?(?P<sign>[-+])(?P<east>00?)(?::?(?P<east_minutes>00))?(?: \(?[a-z ]+\)?|\[\S+\])?"
    r"| ?\(?(?P<letters>z|(?![ap]m)[a-z]{2,5})\)?)?"
)
_WEEKDAY = r"(?:[^\W\d]{2,10}\.?,? )??"
_BETWEEN = r"(?:t|,? (?:at |- )?|[_:,-]|(?<=日)|(?<=00000000))"
_PATTERNS = [
    *(re.compile(rf"{_WEEKDAY}{date}(?:{_BETWEEN}{_CLOCK}{_ZONE})?") for date in _DATES),
    *(re.compile(rf"(?=00?:){_CLOCK},? {date}{_ZONE}") for date in _DATES),
]
_ONLY_CLOCK = re.compile(_CLOCK + _ZONE)
_EPOCH_TICKS = {9: 1, 10: 1, 13: 1e3, 16: 1e6, 19: 1e9}  # by the number of digits
_FIELDS = ("year", "month", "day", "first", "second", "clock", "offset", "timed", "dotted", "short")
_SHAPE = str.maketrans("123456789", "0" * 9)
_MONTH_STARTS = np.arange(f"{FIRST_YEAR}-01", f"{LAST_YEAR + 1}-02", dtype="M8[M]").astype("M8[D]").astype(np.int64)

Fields = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Stamps:
    """What each row's clock showed, in seconds from 1970, and its offset from UTC; NaN where unknown."""

    wall: Floats
    offset: Floats
    has_clock: bool
    hours_to_24: bool
    order: DateOrder | None


def is_date(text: str) -> bool:
    """Return whether the text is a date, with or without a time. A bare number is not, as it may be anything."""
    if not 6 <= len(text) <= MAX_STAMP_LENGTH:
        return False
    if len(text) <= 8 and (dotted := re.fullmatch(r"\d\d?\.(\d\d)\.\d\d", text)):  # or a time of day, as 18.00.00
        return 1 <= int(dotted[1]) <= 12
    return _is_shaped_as_date(text.translate(_SHAPE))


@lru_cache(maxsize=4096)
def _is_shaped_as_date(text: str) -> bool:
    match = _match(_shape(text))
    return bool(match and re.search(r"[^0.,]|\..*\.", match.string))


def is_clock(text: str) -> bool:
    """Return whether the text is a time of day."""
    shape = _shape(text[:MAX_STAMP_LENGTH])
    return bool(_ONLY_CLOCK.fullmatch(shape) and re.search(r":|\.00\.|[ap]m|[时時h]", shape))


def clock_text(seconds: float) -> str:
    """Return the seconds since midnight as a time of day, which may be 24:00:00."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def read_stamps(cells: Cells, order: DateOrder | None, usual: DateOrder | None = None) -> Stamps:
    """Return a column's times. `order` is known to hold; `usual` only settles what the dates leave open."""
    fields = _read_fields(cells.texts)
    days, order = _days(fields, order, usual, cells.texts)
    wall = days * DAY + fields["clock"]
    clock = fields["clock"][~np.isnan(wall)]
    return Stamps(
        wall[cells.codes],
        fields["offset"][cells.codes],
        has_clock=bool((fields["timed"] == 1).any()),
        hours_to_24=bool((clock == DAY).any() and not (clock == 0).any()),
        order=order,
    )


def _normal(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("−", "-").replace("–", "-")
    return re.sub("  +", " ", text) if "  " in text else text


def _shape(text: str) -> str:
    return _normal(text).translate(_SHAPE)


@lru_cache(maxsize=4096)
def _match(shape: str) -> re.Match[str] | None:
    matches = (pattern.fullmatch(shape) for pattern in _PATTERNS)
    return next((m for m in matches if m and _month_named(m.groupdict().get("name") or "jan")), None)


def _month_named(name: str) -> int | None:
    return next((month for month, start in enumerate(MONTHS.split(), 1) if re.match(start, name)), None)


def _read_fields(texts: list[str]) -> Fields:
    fields = {name: np.full(len(texts), np.nan) for name in _FIELDS}
    together = _normal("\0".join(texts))
    normal = np.array(together.split("\0"), object)
    for shape, members in _by_shape(together.translate(_SHAPE), len(normal)):
        if "0" in shape and len(shape) <= MAX_STAMP_LENGTH:
            for name, values in _read_shape(shape, normal[members].tolist()).items():
                fields[name][members] = values
    return fields


def _by_shape(shapes: str, count: int) -> Iterable[tuple[str, Ints | slice]]:
    """Return each distinct one of `count` shapes, which have NULs between them, with its places."""
    first = shapes.partition("\0")[0]
    if len(shapes) + 1 == count * (len(first) + 1) and shapes + "\0" == (first + "\0") * count:
        return [(first, slice(None))]
    cells = Cells.of(shapes.split("\0"))
    places = np.split(np.argsort(cells.codes, kind="stable"), np.cumsum(np.bincount(cells.codes))[:-1])
    return zip(cells.texts, places, strict=True)


def _read_shape(shape: str, texts: list[str]) -> Fields:
    number = re.fullmatch(r"(0+)(?:[.,]0+)?", shape)
    digits = len(number[1]) if number else 0
    match = _match(shape)
    fields = _read_digits(match, texts) if match else {}
    if digits == 10 and fields and np.isfinite(_date(fields["year"], fields["month"], fields["day"])).all():
        return fields  # 2025030108 is an hour of 2025, not a second of 2034
    if digits == 5 or digits in _EPOCH_TICKS:
        return _read_count(np.array([text.replace(",", ".") for text in texts], float), digits)
    return fields


def _read_count(counts: Floats, digits: int) -> Fields:
    """Return a spreadsheet's days from 1900, or Unix time."""
    serial = digits == 5
    seconds = np.round((counts - SPREADSHEET_1970) * DAY if serial else counts / _EPOCH_TICKS[digits])
    dates = pd.DatetimeIndex((seconds // DAY * DAY).astype("datetime64[s]"))
    return {
        **{name: getattr(dates, name).to_numpy(float) for name in ("year", "month", "day")},
        "clock": seconds % DAY,
        "offset": np.full(len(counts), np.nan if serial else 0),
        "timed": 1.0 * ((seconds % DAY > 0) | (not serial)),
    }


def _read_digits(match: re.Match[str], texts: list[str]) -> Fields:
    found = {name: text for name, text in match.groupdict().items() if text}
    digits = np.frombuffer("".join(texts).encode("ascii", "replace"), np.uint8).reshape(len(texts), -1)

    def all_rows(value: float) -> Floats:
        return np.full(len(texts), value, float)

    def number(name: str, default: float = 0) -> Floats:
        if name not in found:
            return all_rows(default)
        start, stop = match.span(name)
        return np.asarray((digits[:, start:stop] - ord("0")) @ 10.0 ** np.arange(stop - start)[::-1])

    hour, minute, seconds = number("hour"), number("minute"), number("seconds")
    possible = (minute < 60) & (seconds <= 60)
    if half := found.get("meridiem") or found.get("half"):
        hour = np.where(hour > 12, hour, hour % 12 + 12 * (half in ("p", "下午", "오후")))
    clock = hour * HOUR + minute * 60 + seconds + (number("tenths") >= 5)
    offset = all_rows(ABBREVIATIONS.get(found.get("letters", "").upper(), np.nan) * HOUR)
    if "sign" in found:
        offset = (number("east") * HOUR + number("east_minutes") * 60) * (-1 if found["sign"] == "-" else 1)
        possible &= np.abs(offset) <= 14 * HOUR
    return {
        "year": number("year"),
        "month": number("month", _month_named(found.get("name", "")) or np.nan),
        **{name: number(name, np.nan) for name in ("day", "first", "second")},
        "clock": np.where(possible & (clock <= DAY), clock, np.nan),
        "offset": offset,
        "timed": all_rows("hour" in found),
        "dotted": all_rows(found.get("mark") == "."),
        "short": all_rows(len(found["year"]) == 2),
    }


def _date(year: Floats, month: Floats, day: Floats) -> Floats:
    """Return days from 1970; NaN where there is no such date."""
    known = (year >= FIRST_YEAR) & (year <= LAST_YEAR) & (month >= 1) & (month <= 12)
    months = np.where(known, 12 * (year - FIRST_YEAR) + month - 1, 0).astype(np.int64)
    days = _MONTH_STARTS[months] + day - 1
    return np.where(known & (day >= 1) & (days < _MONTH_STARTS[months + 1]), days, np.nan)


def _days(
    fields: Fields, order: DateOrder | None, usual: DateOrder | None, texts: list[str]
) -> tuple[Floats, DateOrder | None]:
    """Return each stamp's date, and the order in which those like 01/02/2025 were read."""
    first, second, short = fields["first"], fields["second"], fields["short"] == 1

    def full(year: Floats) -> Floats:
        return np.where(short, year + np.where(year < 70, 2000, 1900), year)

    year = full(fields["year"])
    days = _date(year, fields["month"], fields["day"])
    unordered = ~np.isnan(first)
    if not unordered.any():
        return days, None
    readings: dict[DateOrder, Floats] = {
        "day-first": _date(year, second, first),
        "month-first": _date(year, first, second),
        "year-first": _date(full(first), second, fields["year"]),
    }
    if not order and (fields["dotted"][unordered] == 1).all() and np.isfinite(readings["day-first"]).any():
        readings["month-first"][np.isfinite(readings["day-first"])] = np.nan  # no locale writes it so
        readings["year-first"][:] = np.nan
    order = order or _only_order(readings, usual, texts)
    return np.where(unordered, readings[order], _unswapped(days, fields, readings[order])), order


def _only_order(readings: dict[DateOrder, Floats], usual: DateOrder | None, texts: list[str]) -> DateOrder:
    possible: dict[DateOrder, Bools] = {order: np.isfinite(days) for order, days in readings.items()}
    anyhow = np.logical_or.reduce(list(possible.values()))
    if not anyhow.any():
        return "day-first"  # they are unreadable in every order

    # One mistyped cell is no evidence: an order is out only when it fails for more, or for a whole date.
    failures = {order: int((anyhow & ~possible[order]).sum()) for order in readings}
    least = min(failures.values())
    dates = {order: np.unique(readings[order][possible[order]]) for order in readings}
    slack = 1 if anyhow.sum() > 12 * max(map(len, dates.values())) else 0
    orders = [order for order in readings if failures[order] <= least + slack and possible[order].any()]
    orders = [usual] if usual in orders else _settle_year({order: dates[order] for order in orders})
    if least > max(2, anyhow.sum() / 50):
        example = texts[int(np.argmax(anyhow & ~possible[orders[0]]))]
        raise InputError(
            f"most dates are {orders[0]}, but {quoted(example)} and others are not; "
            f'write them all one way, or pass `dates="{orders[0]}"` to drop those'
        )
    differ = np.logical_or.reduce([np.abs(readings[order] - readings[orders[0]]) > 0 for order in orders])
    if differ.any():
        example, fixes = quoted(texts[int(np.argmax(differ))]), (f'`dates="{order}"`' for order in orders)
        raise QuestionError(
            f"the date {example} could be {' or '.join(orders)}; pass {' or '.join(fixes)}", dates=orders[0]
        )
    return orders[0]


def _settle_year(dates: dict[DateOrder, Floats]) -> list[DateOrder]:
    """Return the orders that remain for 01/02/03: with the year at the wrong end, the next day is a year away."""
    spans = {order: np.ptp(days) for order, days in dates.items()}
    tightest = min(spans, key=spans.__getitem__)
    return [order for order in spans if spans[order] == spans[tightest] or "year-first" not in (order, tightest)]


def _unswapped(days: Floats, fields: Fields, others: Floats) -> Floats:
    """Return the dates after undoing a spreadsheet in the wrong locale, which reads 02/03 backwards."""
    converted, left = np.isfinite(days), np.isfinite(others)
    unswappable = np.maximum(fields["first"], fields["second"])[left] > 12
    if not (converted.any() and left.any() and unswappable.all() and (fields["day"][converted] <= 12).all()):
        return days
    swapped = _date(fields["year"], fields["day"], fields["month"])

    def breaks(dates: Floats) -> int:
        return int((np.diff(np.unique(np.append(dates[converted], others[left]))) > 1).sum())

    return swapped if breaks(swapped) < breaks(days) else days
