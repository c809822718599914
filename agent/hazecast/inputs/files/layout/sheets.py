"""A file's bytes, unpacked and split into rectangles of text."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import islice, pairwise
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from hazecast.errors import InputError
from hazecast.inputs.files.notes import Notes, listed
from hazecast.inputs.files.parsing.cells import Texts
from hazecast.inputs.files.parsing.dates import clock_text
from hazecast.inputs.files.parsing.headings import header_score
from hazecast.text import MEGABYTE, decode_text

MAX_FILE_BYTES = 500 * MEGABYTE
MAX_CELLS = 100_000_000
MAX_COLUMNS = 5000
MAX_LINES = 10_000_000
MAX_STRAY_CELLS, STRAY_AFTER_ROWS = 100, 10_000
TITLE_ROWS = 200
SEPARATORS = "\t;|, "  # of two that fit equally well the first wins: commas are also decimal marks

# Detection cannot tell these from the first three, but known headings can.
_CODE_PAGES = ("utf-8", "gb18030", "cp1252", "cp950", "cp949", "cp932", "cp1251")
_FAR_CELL = re.compile(rb'<c r="(?:[H-Z][A-Z]{2}\d|[A-Z]+\d{6})')  # past MAX_COLUMNS, or past row 99,999
_FILLED_CELL = re.compile(rb'<c r="(([A-Z]+)(\d{1,9}))"[^<>]*+(?<!/)>(?:[^<]++|<(?!/?c[ >]))*+</c>')
_XLS, _GZIP = b"\xd0\xcf\x11\xe0", b"\x1f\x8b"
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
_OTHER_FORMATS = {b"PAR1": "Parquet", b"%PDF": "PDF", b"\x89HDF": "HDF or NetCDF", b"SQLite f": "SQLite"}
_OTHER_FORMATS |= {b"{": "JSON", b"[{": "JSON", b"<": "HTML or XML"}


@dataclass(frozen=True, eq=False)
class Sheet:
    """A rectangle of text. `widths` counts the cells that each line really has; a workbook has no separator."""

    grid: Texts
    separator: str | None = None
    widths: list[int] | None = None


def open_sheets(data: bytes, encoding: str | None, notes: Notes) -> dict[str, Callable[[], Sheet]]:
    """Return the sheets of a workbook, the files in an archive, or the text itself; each read when called."""
    split = partial(_split, encoding=encoding, notes=notes)
    if data.startswith(_GZIP):
        return {"": lambda: split(_unpacked(lambda: gzip.GzipFile(fileobj=io.BytesIO(data))))}
    if data.startswith(_XLS):
        return _workbook(data)
    if not data.startswith(b"PK\x03\x04"):
        return {"": partial(split, data)}
    try:
        archive = ZipFile(io.BytesIO(data))
    except (BadZipFile, NotImplementedError, ValueError):
        raise InputError("the workbook or archive is damaged; download or save it again") from None
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        _check_size(sum(member.file_size for member in archive.infolist()))
        return _workbook(_without_stray_cells(archive, notes) or data)

    def member(name: str) -> Sheet:
        return split(_unpacked(partial(archive.open, name)))

    return {name: partial(member, name) for name in archive.namelist() if not name.endswith("/")}


def _unpacked(opener: Callable[[], IO[bytes] | gzip.GzipFile]) -> bytes:
    try:
        with opener() as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, ValueError, RuntimeError, BadZipFile, zlib.error):
        raise InputError("the archive is damaged or locked; unpack it yourself") from None
    _check_size(len(data))
    return data


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"it unpacks to over {MAX_FILE_BYTES // MEGABYTE} MB; split or shorten it")


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that is over the limits of size."""
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns are over the limit of {MAX_COLUMNS:,} columns "
            f"and {MAX_CELLS:,} cells; split or shorten the file"
        )


def _without_stray_cells(archive: ZipFile, notes: Notes) -> bytes | None:
    """Return an xlsx without the few cells that lie far from its table, if it has any. A sheet is read as a whole."""
    parts = {name: _unpacked(partial(archive.open, name)) for name in archive.namelist()}
    dropped = []
    for name in [name for name, xml in parts.items() if "worksheets/" in name and _FAR_CELL.search(xml)]:
        rows = sorted({int(cell[3]) for cell in _FILLED_CELL.finditer(parts[name])})
        last = next((row for row, below in pairwise(rows) if below - row > STRAY_AFTER_ROWS), np.inf)
        cells = _FILLED_CELL.finditer(parts[name])
        strays = list(islice((c for c in cells if int(c[3]) > last or c[2].rjust(3) >= b"HAA"), MAX_STRAY_CELLS + 1))
        for cell in strays if len(strays) <= MAX_STRAY_CELLS else ():
            parts[name] = parts[name].replace(cell[0], b"")
            dropped.append(cell[1].decode())
    if not dropped:
        return None
    notes.dropped(f"the stray cells {listed(dropped, 5)}, far from the table")
    with ZipFile(mended := io.BytesIO(), "w") as copy:
        for name, xml in parts.items():
            copy.writestr(name, xml)
    return mended.getvalue()


def _workbook(data: bytes) -> dict[str, Callable[[], Sheet]]:
    def unreadable(error: Exception) -> InputError:
        return InputError(f"cannot open the workbook ({error}); save it again as xlsx or CSV")

    def sheet(name: str) -> Sheet:
        try:
            found = book.get_sheet_by_name(name, load_merged_cells=False)
            check_shape(*(last + 1 for last in found.end or (0, 0)))
            rows = found.to_python(skip_empty_area=False)
        except CalamineError as error:
            raise unreadable(error) from None
        return Sheet(np.array([[_as_text(cell) for cell in row] for row in rows], object, ndmin=2))

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError as error:
        raise unreadable(error) from None
    return {name: partial(sheet, name) for name in book.sheet_names}


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, timedelta):  # how a spreadsheet holds 24:00
        return clock_text(cell.total_seconds())
    return str(cell).replace("\0", "")


def _split(data: bytes, encoding: str | None, notes: Notes) -> Sheet:
    for magic, name in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise InputError(f"this is {name}; save its table as CSV or xlsx")
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise InputError(f"it has over {MAX_LINES:,} lines; split or shorten it")
    plain = data.isascii() and b"\0" not in data  # nothing to detect; UTF-16 has NULs
    text, taken = decode_text(data, encoding := encoding or ("ascii" if plain else _code_page(data[:20_000])))
    notes.add(f"encoding: {taken}", kind="remark" if encoding or taken.startswith(("ascii", "utf")) else "code_page")
    text = text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")  # loggers leave NULs after a power cut
    if not text.strip():
        raise InputError("the file is empty")
    lines = text.removesuffix("\n").split("\n")
    separator = max(SEPARATORS, key=partial(_fit, [line for line in lines[:TITLE_ROWS] if line.strip()]))
    widths = [len(line.split()) if separator == " " else line.count(separator) + 1 for line in lines]
    del lines
    check_shape(len(widths), max(widths))
    if len(widths) * max(widths) > max(MAX_LINES, 2 * len(text)):
        raise InputError(
            f"nearly all of its {len(widths):,} lines are empty or far shorter than the longest; mend that"
        )
    try:
        frame = pd.read_csv(
            io.BytesIO(b"\n" + text.encode(errors="replace")),  # or a long first row would become an index
            sep=r"\s+" if separator == " " else separator,
            names=range(max(widths)),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise InputError(f"its quotation marks do not pair up ({str(error).strip()}); mend that row") from None
    return Sheet(frame.to_numpy()[1:], separator, widths if len(widths) + 1 == len(frame) else None)


def _code_page(head: bytes) -> str | None:
    """Return the encoding in which the most headings are known, unless detection can find it."""

    def known(page: str) -> int:
        lines = head.decode(page, "replace").splitlines()[:30]
        return max(_fit(lines, separator)[0] for separator in SEPARATORS)

    best = None if head.isascii() else max(_CODE_PAGES, key=known)
    return best if best in _CODE_PAGES[3:] else None


def _fit(lines: list[str], separator: str) -> tuple[int, int]:
    """Return how good a header the separator gives, then how many lines it splits alike."""
    lines = [line for line in lines if separator in line]
    try:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
    except csv.Error:
        return 0, 0
    rows = [row for row in rows if 1 < len(row) <= MAX_COLUMNS]
    widths = Counter(map(len, rows))
    if separator == " ":  # any title splits at spaces, so they count only when nothing else does
        return 0, bool(rows)
    return max(map(header_score, rows), default=0), max(widths.values(), default=0)
