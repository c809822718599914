"""Writes a DataFrame as CSV, with times, booleans and missing values as Hazecast's other files have them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

ROWS_AT_ONCE = 50_000


def csv_parts(frame: pd.DataFrame) -> Iterator[str]:
    """Yield the header and then the rows, in blocks. Each distinct value is formatted once, which `to_csv` is not."""
    yield ",".join(frame.columns) + "\n"
    for start in range(0, len(frame), ROWS_AT_ONCE):
        columns = []
        for _, column in frame.iloc[start : start + ROWS_AT_ONCE].items():
            codes, distinct = pd.factorize(column)
            columns.append(np.array([*map(_cell, distinct.tolist()), ""], object)[codes].tolist())
        yield "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _cell(value: object) -> str:
    if isinstance(value, str):
        text = value.lstrip("=+-@\t\r")  # a spreadsheet would run a name that starts like a formula
        return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n') else text
    if isinstance(value, bool):
        return str(value).lower()
    return value.isoformat() if isinstance(value, pd.Timestamp) else str(value)
