"""The table within a sheet, told apart from its title, units rows and repeated headers."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hazecast.arrays import Ints
from hazecast.errors import InputError
from hazecast.inputs.files.layout.sheets import TITLE_ROWS, Sheet, check_shape
from hazecast.inputs.files.notes import Notes, counted, listed, quoted
from hazecast.inputs.files.parsing.cells import Cells, Texts
from hazecast.inputs.files.parsing.dates import is_date
from hazecast.inputs.files.parsing.headings import header_score, role_of
from hazecast.inputs.files.parsing.units import is_concentration_unit

MAX_HEADER_ROWS = 12
SAMPLE_ROWS = 60
AIRNOW_HEADER = "ValidDate,ValidTime,AQSID,SiteName,GMTOffset,Parameter,Units,Value,Agency"
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")


def _bare(cell: str) -> str:
    # Some portals quote dates, to keep spreadsheets off them. UK-AIR puts ## before a provisional day.
    return cell.strip().strip("'").removeprefix("##")


@dataclass(frozen=True, eq=False)
class Column:
    """A table's column: `name` is its heading, and `label` adds its position where the heading is not unique.

    `above` has a cell for each row of the title, and `below` one for each row between header and data.
    """

    position: int
    name: str
    label: str
    above: list[str]
    below: list[str]
    raw: Texts

    @cached_property
    def cells(self) -> Cells:
        cells = Cells.of(self.raw)
        together = "".join(cells.texts)
        plain = "'" not in together and "##" not in together and list(map(str.strip, cells.texts)) == cells.texts
        return cells if plain else cells.rewritten(_bare)

    @cached_property
    def sample(self) -> list[str]:
        """Some cells that are not empty, from the top and from all the way down."""
        spread = self.raw[SAMPLE_ROWS :: len(self.raw) // SAMPLE_ROWS + 1]
        return [_bare(cell) for cell in (*self.raw[:SAMPLE_ROWS], *spread) if cell.strip()]

    @cached_property
    def role(self) -> str | None:
        """By its heading. Units give themselves away under a heading in any language."""
        return role_of(self.name) or ("unit" if any(map(is_concentration_unit, set(self.sample))) else None)


@dataclass(frozen=True, eq=False)
class Table:
    """A sheet's title and columns. `lines` gives each row's line number, as an editor or a spreadsheet shows it."""

    title: list[list[str]]
    columns: list[Column]
    lines: Ints
    separator: str | None

    def with_role(self, role: str | None) -> list[Column]:
        return [column for column in self.columns if column.role == role]

    def find(self, name: str) -> Column | None:
        wanted = name.strip().casefold()
        named = (c for c in self.columns if wanted in (c.label.casefold(), f"#{c.position + 1}"))
        return next(named, None)

    def column(self, name: str) -> Column:
        if column := self.find(name):
            return column
        raise InputError(f"no column is called {quoted(name)}; give `columns=` one of {self.labels}")

    @property
    def labels(self) -> str:
        return listed(column.label for column in self.columns)


def find_table(sheet: Sheet, notes: Notes) -> Table:
    """Return the table in a sheet."""
    top = [[_bare(cell) for cell in row] for row in sheet.grid[:TITLE_ROWS].tolist()]
    header, first = _find_header(top)
    names = top[header] if header >= 0 else _missing_header(top[0])
    title, below = top[: max(header, 0)], top[header + 1 : first]
    body, lines = sheet.grid[first:], np.arange(first, len(sheet.grid)) + 1
    if sheet.widths and header >= 0:
        body = _without_broken_lines(body, sheet.widths[header], sheet.widths[first:], lines, notes)
    names, body = _side_by_side(names, body)

    def cells_at(rows: list[list[str]], position: int) -> list[str]:
        return [row[position] if position < len(row) else "" for row in rows]

    repeats = Counter(name.casefold() for name in names)
    columns = []
    for at, name in enumerate(names):
        label = name if name and repeats[name.casefold()] == 1 else f"{name} #{at + 1}".strip()
        column = Column(at, name, label, cells_at(title, at), cells_at(below, at), body[:, at])
        if name or column.sample:
            columns.append(column)
    return Table(title, columns, lines, sheet.separator)


def _find_header(rows: list[list[str]]) -> tuple[int, int]:
    """Return the header's row (-1 if there is none) and the first row of data."""
    numeric = [any(map(_NUMBER.fullmatch, row)) for row in rows]
    dated = [any(map(is_date, row)) for row in rows]

    def data_after(header: int) -> int | None:
        near = range(header + 1, min(header + 1 + MAX_HEADER_ROWS, len(rows)))
        surely = (at for at in near if dated[at] or (numeric[at] and rows[at][0][:1].isdigit()))
        return next(surely, next((at for at in near if numeric[at]), None))

    starts = {at: start for at in range(len(rows)) if not dated[at] and (start := data_after(at))}
    if not starts and not any(dated):
        raise InputError(f"no rows with a date and values were found in the first {TITLE_ROWS} lines")
    scores = {at: header_score(rows[at]) for at in starts}
    if any(scores.values()):
        best = max(scores, key=lambda at: (scores[at], at))
        header = next(at for at in starts if at == best or _starts_block(rows[at], rows[best]))
        return header, starts[header]
    first = dated.index(True) if any(dated) else min(starts.values())
    fullest = max(range(first), key=lambda at: (sum(map(bool, rows[at])), at), default=-1)
    return fullest, first


def _missing_header(row: list[str]) -> list[str]:
    """Return empty headings, unless the row is one of AirNow's HourlyData files, which never have any."""
    airnow = re.fullmatch(r"[\d/]{8,10}\|\d\d:00\|\w{9,12}\|[^|]*\|-?[\d.]+(?:\|[^|]*){4}", "|".join(row))
    return AIRNOW_HEADER.split(",") if airnow else [""] * len(row)


def _starts_block(row: list[str], header: list[str]) -> bool:
    """Return whether a row above the best header heads an earlier part of the same table."""
    same_time = any(cell in header and role_of(cell) == "time" for cell in row)
    return row == header or (same_time and header_score(row) > 2)


def _without_broken_lines(body: Texts, width: int, widths: list[int], lines: Ints, notes: Notes) -> Texts:
    """Return the body without lines that have too many cells, whose values may be misplaced."""
    too_long = (body[:, width:] != "").any(axis=1)
    if too_long.any():
        long = np.flatnonzero(too_long)
        long = long[[any(cell.strip() for cell in body[row, width:]) for row in long]]
        if role_of(body[long[0], 0] if len(long) else "") == "time":  # a wider table further down
            return body
        data = [row for row in long if any(map(is_date, body[row])) or body[row, 0][:1].isdigit()]
        if len(data) > len(body) / 10:
            raise InputError(
                f"line {lines[data[0]]} and {counted(len(data) - 1, 'other')} have more cells "
                "than the header; name every column, and quote numbers that hold the separator"
            )
        body = body.copy()
        body[long] = ""
        if data:
            notes.dropped(f"{counted(len(data), 'line')} with too many cells, first line {lines[data[0]]}")
    if len(widths) > 1 and 1 < widths[-1] < width <= min(widths[-SAMPLE_ROWS:-1]) and is_date(body[-1, 0]):
        body = body.copy()
        body[-1, widths[-1] - 1] = ""
        notes.add(f"line {lines[-1]} is cut short, so its last cell was dropped")
    return body


def _side_by_side(names: list[str], body: Texts) -> tuple[list[str], Texts]:
    """Return the names and the body with a column for each heading, where a report goes on under a new header."""
    at = next((at for at, name in enumerate(names) if role_of(name) == "time"), None)
    if at is None:
        return names, body
    headers = np.flatnonzero(pd.Series(body[:, at], dtype=object).isin(set(names) - {""})).tolist()
    blocks = {row: [_bare(cell) for cell in body[row]] for row in headers}
    blocks = {row: block for row, block in blocks.items() if names[at] in block and not any(map(is_date, block))}
    headers = list(blocks)
    if all(block == names for block in blocks.values()):
        return names, body
    places: dict[tuple[str, int], int] = {}
    moves = []
    for start, stop, block in zip([0, *headers], [*headers, len(body)], [names, *blocks.values()], strict=True):
        keys = [(name, block[:at].count(name)) for at, name in enumerate(block)]
        moves.append((start, stop, [places.setdefault(key, len(places)) for key in keys]))
    check_shape(len(body), len(places))
    wide = np.full((len(body), len(places)), "", object)
    for start, stop, targets in moves:
        wide[start:stop, targets] = body[start:stop]
    return [name for name, _ in places], wide
