"""Numbers as locales write them."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from hazecast.arrays import Floats
from hazecast.inputs.files.notes import quoted
from hazecast.inputs.files.options import QuestionError

_EITHER = r"[1-9]\d{0,2}[.,]\d{3}"  # 1,234 may be a thousand or one
# A line that starts with a number in which this mark can only be decimal.
_DECIMAL = {
    mark: re.compile(rf"\n[-−]?(?!{_EITHER}(?!\d|[.,]\d))(?:\d[\d {other}]*)?[{mark}]\d+(?![\d.,])")
    for mark, other in (".,", ",.")
}
_DIGITS = re.compile(
    r"(?P<whole>[1-9]\d{0,2}(?:(?P<group>[., '’])\d{3})(?:(?P=group)\d{3})*|\d*)"
    r"(?:(?!(?P=group))[.,](?P<fraction>\d*))?(?P<power>[eE][-+]?\d+)?"
)
_CELL = re.compile(
    r"(?P<open>\()?(?P<sign>[-+]?) ?(?P<digits>[.,]?\d[\d., '’]*?(?:[eE][-+]?\d+)?)"
    r"(?P<minus>-)?(?(open)\)) ?(?P<unit>[^-\d.,'’: ].*)?"
)
MAX_NUMBER_LENGTH = 60


def decimal_marks(columns: Iterable[list[str]], separator: str | None) -> str:
    """Return the marks that the file uses for decimals, judged by the numbers that can be read only one way."""
    text = "\n" + "\n".join(cell for cells in columns for cell in cells) + "\n"
    marks = "".join(mark for mark in ".," if mark in text and _DECIMAL[mark].search(text))
    if len(marks) > 1:  # a few cells may have been typed or pasted the other way
        uses = {mark: len(_DECIMAL[mark].findall(text)) for mark in marks}
        marks = "".join(mark for mark in marks if uses[mark] > max(uses.values()) / 10)
    if separator is None:  # a workbook's own numbers have points
        doubtful, marks = "" if marks else ",", marks + "."
    elif not marks:  # so has the text of all but semicolon locales
        doubtful, marks = ".," if separator == ";" else ",", "."
    else:
        doubtful = marks if len(marks) > 1 else ""
    if doubtful and (unclear := re.search(rf"\n-?([1-9]\d{{0,2}}[{doubtful}]\d{{3}})(?![\d.,])", text)):
        raise QuestionError(
            f"the number {quoted(unclear[1])} may have a decimal mark or a thousands mark; "
            'pass `decimal="point"` or `decimal="comma"` to say which the decimal mark is',
            decimal="point",
        )
    return marks


def read_numbers(texts: list[str], marks: str) -> tuple[Floats, dict[int, str]]:
    """Return each text's number (NaN if it has none), and by position whatever follows a number, such as a unit."""
    numbers, suffixes = [], {}
    plain = "." in marks
    for at, text in enumerate(texts):
        try:
            if "_" in text or (not plain and "." in text):
                raise ValueError
            number = float(text.replace(",", ".") if "," in marks else text)
        except ValueError:
            number, suffix = _parse_formatted_number(text, marks)
            if suffix:
                suffixes[at] = suffix
        numbers.append(number)
    values = np.array(numbers, float)
    return np.where(np.abs(values) < 1e15, values, np.nan), suffixes


def _parse_formatted_number(text: str, marks: str) -> tuple[float, str]:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    cell = _CELL.fullmatch(text) if len(text) <= MAX_NUMBER_LENGTH else None
    if not cell:
        return np.nan, ""
    digits = cell["digits"].strip()
    if re.fullmatch(_EITHER, digits) and digits[-4] in marks:
        plain = digits.replace(",", ".")
    elif parts := _DIGITS.fullmatch(digits):
        whole = re.sub(r"\D", "", parts["whole"])
        plain = f"{whole}.{parts['fraction'] or 0}{parts['power'] or ''}"
    else:
        return np.nan, ""
    negative = cell["sign"] == "-" or cell["minus"] or cell["open"]
    return float(plain) * (-1 if negative else 1), cell["unit"] or ""
