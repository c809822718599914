"""Turns the API's arguments into hours, a standard, a model and times."""

import os
from collections.abc import Mapping
from datetime import date, datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import IO, Literal, TypedDict

import numpy as np
import pandas as pd
from pydantic import ValidationError

from hazecast.air.hours import DAY, HOUR, Hours, hour_start, parse_zone
from hazecast.air.quantities import COLUMN, QUANTITIES
from hazecast.api.details import with_details
from hazecast.aqi.standards import BUILT_IN, Standard, load_standard
from hazecast.errors import InputError
from hazecast.forecasting.bundle import Bundle, load_bundle
from hazecast.inputs.files.layout.sheets import MAX_FILE_BYTES
from hazecast.inputs.files.options import DateOrder, FileOptions
from hazecast.inputs.files.parsing.units import check_co
from hazecast.inputs.files.read import MAX_YEARS, ReadResult, parse_file, read_hours
from hazecast.text import read_bytes
from hazecast.validation import describe_problems

File = str | os.PathLike[str] | IO[bytes]
HoursLike = pd.DataFrame | File
StandardLike = str | os.PathLike[str] | Standard
ModelLike = str | os.PathLike[str] | Bundle | None
TimeLike = str | date | datetime | None


class ReadOptions(TypedDict, total=False):
    """What settles the things that a file leaves open. docs/files.md explains each."""

    timezone: str | tzinfo | None
    encoding: str | None
    dates: DateOrder | None
    stamps: Literal["start", "end"] | None
    period: float | None  # minutes
    decimal: Literal["point", "comma"] | None
    site: str | None
    sheet: str | None
    columns: Mapping[str, str]
    units: Mapping[str, str]
    flags: Mapping[str, Literal["valid", "invalid"]]


def to_standard(standard: StandardLike) -> Standard:
    """Return the standard with this name or at this path."""
    if isinstance(standard, Standard):
        return standard
    return _built_in(standard) if standard in BUILT_IN else load_standard(os.fspath(standard))


def to_bundle(model: ModelLike) -> Bundle:
    """Return the bundle in this folder, or the starter for None."""
    if isinstance(model, Bundle):
        return model
    return _starter() if model is None else load_bundle(Path(model))


def to_time(moment: str | date | datetime, zone: tzinfo, argument: str) -> float:
    """Return a date or time in seconds. One without an offset is on the station's clock."""
    try:
        parsed = datetime.fromisoformat(moment.strip() if isinstance(moment, str) else moment.isoformat())
        return parsed.replace(tzinfo=parsed.tzinfo or zone).timestamp()
    except (ValueError, OverflowError, AttributeError):
        raise InputError(f"`{argument}=`: {moment!r} is not a date; write 2025-03-01 or 2025-03-01T08:00") from None


def to_options(options: ReadOptions, celsius: float = 25, default_zone: tzinfo | None = None) -> FileOptions:
    """Return the reader's arguments, checked."""
    try:
        return FileOptions.model_validate({**options, "celsius": celsius, "default_zone": default_zone})
    except ValidationError as error:
        name = error.errors()[0]["loc"][0]
        problem = describe_problems(error, lambda _: ReadOptions.__annotations__)[0].partition(": ")[2]
        raise InputError(f"`{name}=`: {problem.replace('unknown key', 'unknown argument')}") from None


def to_bytes(source: HoursLike) -> bytes:
    """Return a file's bytes, or a DataFrame's as CSV."""
    if isinstance(source, pd.DataFrame):
        return source.to_csv(index=False).encode()
    return read_bytes(_path_or_stream(source), MAX_FILE_BYTES)


def to_hours(source: HoursLike, options: FileOptions) -> ReadResult:
    """Return the hours of a file or a DataFrame, with notes on how they were read."""
    if not isinstance(source, pd.DataFrame):
        return read_hours(_path_or_stream(source), options)
    index = source.index
    if not isinstance(index, pd.DatetimeIndex) or (index.tz is None and options.timezone is None):
        raise InputError(
            "a DataFrame needs an index of times with a time zone; call set_index on its column of times, "
            'and then tz_localize, or pass `timezone="Asia/Shanghai"`'
        )
    if source.empty:
        raise InputError("the DataFrame is empty")
    zone = options.timezone or _zone_of(index)
    if (
        index.tz
        and options.model_fields_set <= {"timezone", "celsius", "default_zone"}
        and (hours := _as_hours(source, zone))
    ):
        return ReadResult(with_details(hours, source), [])
    # Other names, units and spacings are understood as they are in a file.
    text = source.drop(columns="time", errors="ignore").to_csv(index_label="time")
    return parse_file(text.encode(), options.model_copy(update={"timezone": zone, "encoding": "utf-8"}))


def _path_or_stream(source: File) -> Path | IO[bytes]:
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if not hasattr(source, "read") or not isinstance(source.read(0), bytes):
        raise InputError(f"give a DataFrame, a path or a file opened in binary mode, not a {type(source).__name__}")
    return source


def _zone_of(index: pd.DatetimeIndex) -> tzinfo:
    """Return the index's zone. Those of pytz misplace wall-clock times, so they are loaded again by name."""
    assert index.tz
    return parse_zone(name) if (name := getattr(index.tz, "zone", None)) else index.tz


def _as_hours(frame: pd.DataFrame, zone: tzinfo) -> Hours | None:
    """Return a frame that is already as `read` returns them: rising whole hours, and numbers under our own names."""
    numeric = all(dtype.kind in "fiu" for dtype in frame.dtypes)
    if not (numeric and frame.columns.is_unique and COLUMN.keys() >= set(frame.columns)) or frame.index.hasnans:
        return None
    seconds = pd.DatetimeIndex(frame.index).tz_convert(None).to_numpy("datetime64[s]").astype(np.int64)
    start = int(seconds[0])
    rows, past_the_hour = np.divmod(seconds - start, HOUR)
    on_the_hour = hour_start(start, zone) == start and not past_the_hour.any()
    steps = np.diff(rows)
    if not on_the_hour or (len(steps) and steps.min() != 1) or seconds[-1] - start > MAX_YEARS * 365 * DAY:
        return None
    values, given = np.full((rows[-1] + 1, len(QUANTITIES)), np.nan), frame.to_numpy(float, na_value=np.nan)
    for name, column in zip(frame.columns, given.T, strict=True):
        values[rows, COLUMN[name]] = np.where(np.isfinite(column), column, np.nan)
    hours = Hours(start, values, zone)
    try:
        check_co(hours["co"][~np.isnan(hours["co"])], "mg/m3")
    except InputError:
        return None  # the reader says what to do
    return hours


_built_in, _starter = cache(load_standard), cache(load_bundle)
