"""Last stage: averages series of any order and spacing into consecutive hours."""

from datetime import UTC, tzinfo

import numpy as np

from hazecast.air.hourly_means import hourly_means
from hazecast.air.hours import HOUR, Hours, hour_start
from hazecast.air.quality import faulty
from hazecast.air.quantities import QUANTITIES
from hazecast.arrays import Bools, Floats, Ints
from hazecast.errors import InputError
from hazecast.inputs.files.notes import Notes, counted, duration
from hazecast.inputs.files.series import Series


def empty_hours(series: list[Series], zone: tzinfo, notes: Notes) -> Hours:
    """Return the hours that the series span."""
    first = min(float(each.middles.min()) for each in series)
    last = max(float(each.middles.max()) for each in series)
    start = hour_start(first, zone)
    late = np.concatenate([(each.starts[each.hourly] - start) % HOUR for each in series])
    usual = float(np.median(np.minimum(late, HOUR - late))) if len(late) else 0
    if usual and zone is UTC and (late == late[0]).all() and late[0] % 900 == 0:
        start = int(min(each.starts.min() for each in series) + 1 - late[0]) // HOUR * HOUR + int(late[0])
        notes.add("its hours are not those of UTC; pass `timezone=` to show them on the station's clock")
    elif usual > 60:
        notes.add(f"its rows are {duration(usual)} off the hours of {zone}, and were moved to the nearest")
    return Hours(start, np.full((int(last - start) // HOUR + 1, len(QUANTITIES)), np.nan), zone)


def fill(hours: Hours, series: Series, notes: Notes) -> None:
    """Fill a series' column: rows that are whole hours go in as they are, and shorter ones are averaged."""
    quantity, column = series.quantity, hours[series.quantity]
    series = series.take(~np.isnan(series.values))
    short = _without_faults(series.take(~series.hourly), notes)
    if len(short.values):
        kept = short.take(_latest(short.starts, short, notes))
        column[:] = hourly_means(quantity, kept.starts - hours.start, kept.periods, kept.values, len(hours))
        touched = np.bincount(((kept.middles - hours.start) // HOUR).astype(np.int64))
        if thin := np.count_nonzero(touched) - np.isfinite(column).sum():
            notes.dropped(f"{counted(thin, 'hour')} with under 45 minutes of values", quantity)
    whole = series.take(series.hourly)
    off_the_hour = np.abs((whole.starts - hours.start + HOUR / 2) % HOUR - HOUR / 2)
    whole = whole.take(np.argsort(-(off_the_hour // 60), kind="stable"))
    rows = ((whole.middles - hours.start) // HOUR).astype(np.int64)
    latest = _latest(rows, whole, notes)
    column[rows[latest]] = whole.values[latest]


def _without_faults(series: Series, notes: Notes) -> Series:
    """Return the samples that can be measurements. Once averaged, an error code would pass for smog."""
    bad = faulty(series.quantity, series.values)
    if count := bad.sum():
        notes.dropped(counted(count, "impossible or saturated sample"), series.quantity)
    return series.take(~bad)


def _latest(keys: Floats | Ints, series: Series, notes: Notes) -> Bools:
    """Return which rows to keep: of those with the same time, the last one corrects the others."""
    if (np.diff(keys) > 0).all():
        return np.ones(len(keys), bool)
    _, from_end, which = np.unique(keys[::-1], return_index=True, return_inverse=True)
    winner = (len(keys) - 1 - from_end)[which][::-1]
    latest = winner == np.arange(len(keys))
    differing = series.values != series.values[winner]
    times = len(np.unique(keys[differing]))
    if times > max(1, latest.sum() / 2):
        clash = f"{counted(times, 'time')} have several different values"
        fix = 'if a column tells stations apart, pass `columns={"site": "NAME"}`'
        if np.median(series.periods) > 60:
            raise InputError(f"{clash} of {series.quantity}; {fix}, else split the file")
        notes.add(f"{series.quantity}: {clash}, averaged as samples that lost their seconds; {fix}")
        return np.ones(len(keys), bool)
    if repeats := (~latest).sum():
        verdict = f"{differing.sum():,} differed, and the last was kept" if times else "all alike"
        notes.dropped(f"{counted(repeats, 'repeated row')} ({verdict})", series.quantity)
    return np.asarray(latest)
