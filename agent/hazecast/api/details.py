"""Lets the DataFrame that `read` returns carry its hours' details, which are no quantities and so get no columns.

They travel in `attrs` as text, which pandas can copy, compare and save, together with the means that they belong to.
"""

from base64 import b64decode, b64encode
from dataclasses import replace

import numpy as np
import pandas as pd

from hazecast.air.details import WIDTH, no_details
from hazecast.air.hours import HOUR, Hours
from hazecast.air.quantities import POLLUTANTS

_KEY = "hazecast_details"
_RECORD = np.dtype([("hour", "<i8"), ("means", "<f8", len(POLLUTANTS)), ("details", "<f4", WIDTH)])
_OWNERS = np.arange(WIDTH) % len(POLLUTANTS)  # the pollutant that each column of the details is about


def attach_details(frame: pd.DataFrame, hours: Hours) -> pd.DataFrame:
    """Return the frame of these hours, with their details."""
    if hours.details is not None and (rows := np.asarray(~np.isnan(hours.details).all(axis=1))).any():
        records = np.empty(rows.sum(), _RECORD)
        records["hour"], records["means"] = hours.times[rows], hours.pollutant_values[rows]
        records["details"] = hours.details[rows]
        frame.attrs[_KEY] = b64encode(records.tobytes()).decode()
    return frame


def with_details(hours: Hours, frame: pd.DataFrame) -> Hours:
    """Return a frame's hours with the details that it carries, but for the means that have been changed since."""
    if _KEY not in frame.attrs:
        return hours
    records = np.frombuffer(b64decode(frame.attrs[_KEY]), _RECORD)
    rows, past_the_hour = np.divmod(records["hour"] - hours.start, HOUR)
    inside = (rows >= 0) & (rows < len(hours)) & (past_the_hour == 0)
    records, rows, details = records[inside], rows[inside], no_details(len(hours))
    unchanged = records["means"] == hours.pollutant_values[rows]
    details[rows] = np.where(unchanged[:, _OWNERS], records["details"], np.nan)
    return replace(hours, details=details)
