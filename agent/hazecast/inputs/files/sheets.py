"""Stage 1: a file's bytes, unpacked and split into rectangles of text."""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from hazecast.errors import InputError
from hazecast.inputs.files.cells import Texts
from hazecast.inputs.files.headings import header_score
from hazecast.inputs.text import MEGABYTE

LARGEST_FILE = 500 * MEGABYTE
MOST_CELLS = 100_000_000
MOST_COLUMNS = 5000
TITLE_ROWS = 200
SEPARATORS = "\t;|, "  # of two that fit equally well the first wins: commas are also decimal marks
# A few short lines fit almost any code page, so only those that can be told apart are offered.
# Under the wider GBK, the Western "µg" would pass for one Chinese character.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb2312"]
_XLS, _GZIP = b"\xd0\xcf\x11\xe0", b"\x1f\x8b"
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
_OTHER_FORMATS = {
    b"PAR1": "Parquet",
    b"%PDF": "PDF",
    b"\x89HDF": "HDF or NetCDF",
    b"SQLite f": "SQLite",
    b"{": "JSON",
    b"[{": "JSON",
    b"<": "HTML or XML",
}


@dataclass(frozen=True, eq=False)
class Sheet:
    """`widths` counts the cells that each line really has. A workbook's sheet has no separator."""

    grid: Texts
    separator: str | None = None
    widths: list[int] | None = None


def open_sheets(data: bytes) -> dict[str, Callable[[], Sheet]]:
    """The sheets of a workbook, the files in an archive, or the text itself; each read when called."""
    if data.startswith(_GZIP):
        return {"": lambda: _split(_unpacked(lambda: gzip.GzipFile(fileobj=io.BytesIO(data))))}
    if data.startswith(_XLS):
        return _workbook(data)
    if not data.startswith(b"PK\x03\x04"):
        return {"": partial(_split, data)}
    try:
        archive = ZipFile(io.BytesIO(data))
    except (BadZipFile, NotImplementedError, ValueError):
        raise InputError("the workbook or archive is damaged; download or save it again") from None
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        _check_size(sum(member.file_size for member in archive.infolist()))
        return _workbook(data)

    def member(name: str) -> Sheet:
        return _split(_unpacked(partial(archive.open, name)))

    return {name: partial(member, name) for name in archive.namelist() if not name.endswith("/")}


def _unpacked(opener: Callable[[], IO[bytes] | gzip.GzipFile]) -> bytes:
    try:
        with opener() as file:
            data = file.read(LARGEST_FILE + 1)
    except (OSError, EOFError, ValueError, RuntimeError, BadZipFile, zlib.error):
        raise InputError("the archive is damaged or locked; unpack it yourself") from None
    _check_size(len(data))
    return data


def _check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(f"it unpacks to over {LARGEST_FILE // MEGABYTE} MB; split or shorten it")


def check_shape(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns are over the limit of {MOST_COLUMNS:,} columns "
            f"and {MOST_CELLS:,} cells; split or shorten the file"
        )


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
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell).replace("\0", "")


def to_text(data: bytes) -> str:
    # Left to rank them, the library takes a table's one "μg" in UTF-8 for a Chinese character.
    readings = from_bytes(data, cp_isolation=ENCODINGS, threshold=1)
    best = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if best is None:
        raise InputError("this is not text in a known encoding; save it as UTF-8")
    # Loggers leave NULs after a power cut.
    return str(best).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def _split(data: bytes) -> Sheet:
    for magic, name in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise InputError(f"this is {name}; save its table as CSV or xlsx")
    text = to_text(data)
    if not text.strip():
        raise InputError("the file is empty")
    lines = text.removesuffix("\n").split("\n")
    separator = max(SEPARATORS, key=partial(_fit, [line for line in lines[:TITLE_ROWS] if line.strip()]))
    widths = [len(line.split()) if separator == " " else line.count(separator) + 1 for line in lines]
    del lines
    check_shape(len(widths), max(widths))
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


def _fit(lines: list[str], separator: str) -> tuple[int, int]:
    """How good a header the separator gives, then how many lines it splits alike."""
    try:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
    except csv.Error:
        return 0, 0
    rows = [row for row in rows if 1 < len(row) <= MOST_COLUMNS]
    widths = Counter(map(len, rows))
    if separator == " ":  # any title splits at spaces, so they count only when nothing else does
        return 0, bool(rows)
    return max(map(header_score, rows), default=0), max(widths.values(), default=0)
