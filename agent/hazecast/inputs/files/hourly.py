"""Stage 7: series of any order and spacing, as consecutive hours."""

from dataclasses import dataclass, replace
from datetime import UTC, tzinfo

import numpy as np

from hazecast.air.hours import HOUR, Hours, hour_start
from hazecast.air.means import hourly_means
from hazecast.air.quality import faulty
from hazecast.air.quantities import QUANTITIES, Bools, Floats, Ints
from hazecast.errors import InputError
from hazecast.inputs.files.spacing import NEARLY_AN_HOUR
from hazecast.inputs.files.wording import counted, duration

LONGEST_HOLD = 6 * HOUR  # a value that has not changed for longer may well be a dead sensor


@dataclass(frozen=True, eq=False)
class Series:
    """Values in file order, each the mean of `periods` seconds from `starts`, or a sample if that is 0."""

    quantity: str
    starts: Floats
    periods: Floats
    values: Floats

    @property
    def hourly(self) -> Bools:
        return self.periods >= NEARLY_AN_HOUR

    def take(self, rows: Ints | Bools) -> "Series":
        return replace(self, starts=self.starts[rows], periods=self.periods[rows], values=self.values[rows])


def held(quantity: str, times: Floats, values: Floats) -> Series:
    """A record of changes as minutes: each value lasts until the next, and the last for a minute."""
    order = np.argsort(times, kind="stable")
    first = np.ceil(times[order] / 60).astype(np.int64)
    lengths = np.minimum(np.diff(first, append=first[-1] + 1), LONGEST_HOLD // 60)
    minutes = np.repeat(first - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
    return Series(quantity, 60.0 * minutes, np.full(len(minutes), 60.0), np.repeat(values[order], lengths))


def empty_hours(series: list[Series], zone: tzinfo, notes: list[str]) -> Hours:
    """The hours that the series span."""
    first = min(float(_middles(each).min()) for each in series)
    last = max(float(_middles(each).max()) for each in series)
    start = hour_start(first, zone)
    late = np.concatenate([(each.starts[each.hourly] - start) % HOUR for each in series])
    usual = float(np.median(np.minimum(late, HOUR - late))) if len(late) else 0
    if usual and zone is UTC and (late == late[0]).all() and late[0] % 900 == 0:
        start = int(min(each.starts.min() for each in series) + 1 - late[0]) // HOUR * HOUR + int(late[0])
        notes.append("its hours are not those of UTC; pass --timezone to show them on the station's clock")
    elif usual > 60:
        notes.append(f"its rows are {duration(usual)} off the hours of {zone}, and were moved to the nearest")
    return Hours(start, np.full((int(last - start) // HOUR + 1, len(QUANTITIES)), np.nan), zone)


def _middles(series: Series) -> Floats:
    # Just short of the middle, so that an hour from 10:30 counts as that of 10:00.
    return series.starts + series.periods / 2 - series.hourly


def fill(hours: Hours, series: Series, notes: list[str]) -> None:
    """Rows that are whole hours go in as they are, and shorter ones are averaged."""
    quantity, column = series.quantity, hours[series.quantity]
    series = series.take(~np.isnan(series.values))
    short = _sound(series.take(~series.hourly), notes)
    if len(short.values):
        kept = short.take(_latest(short.starts, short, notes))
        column[:] = hourly_means(quantity, kept.starts - hours.start, kept.periods, kept.values, len(hours))
        touched = np.unique((_middles(kept) - hours.start) // HOUR)
        if thin := len(touched) - np.isfinite(column).sum():
            notes.append(f"{quantity}: dropped {counted(thin, 'hour')} with under 45 minutes of values")
    whole = series.take(series.hourly)
    off_the_hour = np.abs((whole.starts - hours.start + HOUR / 2) % HOUR - HOUR / 2)
    whole = whole.take(np.argsort(-(off_the_hour // 60), kind="stable"))
    rows = ((_middles(whole) - hours.start) // HOUR).astype(np.int64)
    latest = _latest(rows, whole, notes)
    column[rows[latest]] = whole.values[latest]


def _sound(series: Series, notes: list[str]) -> Series:
    """Once averaged, a sensor's error code could no longer be told from smog."""
    bad = faulty(series.quantity, series.values)
    if count := bad.sum():
        notes.append(f"{series.quantity}: dropped {counted(count, 'impossible or saturated sample')}")
    return series.take(~bad)


def _latest(keys: Floats | Ints, series: Series, notes: list[str]) -> Bools:
    """Of rows with the same time, the last one corrects the others."""
    _, from_end, which = np.unique(keys[::-1], return_index=True, return_inverse=True)
    winner = (len(keys) - 1 - from_end)[which][::-1]
    latest = winner == np.arange(len(keys))
    differing = series.values != series.values[winner]
    times = len(np.unique(keys[differing]))
    if times > max(3, latest.sum() / 2):
        clash = f"{counted(times, 'time')} have several different values"
        fix = "if a column tells stations apart, pass --column site=NAME"
        if np.median(series.periods) > 60:
            raise InputError(f"{clash} of {series.quantity}; {fix}, else split the file")
        notes.append(f"{series.quantity}: {clash}, averaged as samples that lost their seconds; {fix}")
        return np.ones(len(keys), bool)
    if repeats := (~latest).sum():
        verdict = f"{differing.sum():,} differed, and the last was kept" if times else "all alike"
        notes.append(f"{series.quantity}: dropped {counted(repeats, 'repeated row')} ({verdict})")
    return np.asarray(latest)
