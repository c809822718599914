"""Last stage: averages series of any order and spacing into consecutive hours."""

from collections.abc import Mapping
from datetime import UTC, tzinfo

import numpy as np

from hazecast.air.details import DETAIL_DECIMALS, ENDS, FLAGS, LOWEST, PARTICLES, no_details
from hazecast.air.flags import SATURATED, SENTINEL, Flags
from hazecast.air.hours import HOUR, Hours, hour_start
from hazecast.air.merging import hides_dirty_air
from hazecast.air.quality import hourly_flags, raw_flags
from hazecast.air.quantities import COLUMN, POLLUTANTS, QUANTITIES
from hazecast.air.screening import RawSamples, SourceHours, average_hours
from hazecast.arrays import Bools, Floats, Ints
from hazecast.errors import InputError
from hazecast.inputs.files.notes import Notes, counted, duration
from hazecast.inputs.files.series import Series
from hazecast.inputs.station_file import fill_details


def empty_hours(series: list[Series], zone: tzinfo, notes: Notes) -> Hours:
    """Return the hours that the series span."""
    first = min(float(each.middles.min()) for each in series)
    last = max(float(each.middles.max()) for each in series)
    start = hour_start(first, zone)
    late = np.concatenate([each.starts[each.hourly] for each in series]) - start
    late -= np.floor(late / HOUR) * HOUR  # as `%` does, at a tenth of its cost
    usual = float(np.median(np.minimum(late, HOUR - late))) if len(late) else 0
    if usual and zone is UTC and (late == late[0]).all() and late[0] % 900 == 0:
        start = int(min(each.starts.min() for each in series) + 1 - late[0]) // HOUR * HOUR + int(late[0])
        notes.add("its hours are not those of UTC; pass `timezone=` to show them on the station's clock")
    elif usual > 60:
        notes.add(f"its rows are {duration(usual)} off the hours of {zone}, and were moved to the nearest")
    count = int(last - start) // HOUR + 1
    return Hours(start, np.full((count, len(QUANTITIES)), np.nan), zone, no_details(count))


def fill(hours: Hours, series: Series, notes: Notes, sent: Floats | None = None) -> None:
    """Fill a series' column: rows that are whole hours go in as they are, and shorter ones are averaged.

    If its values have been corrected, `sent` has them as the sensor gave them.
    """
    assert hours.details is not None
    quantity, column, present = series.quantity, hours[series.quantity], ~np.isnan(series.values)
    raw = raw_flags(quantity, series.values if sent is None else sent)
    confirmed = series.twins.saturated if series.twins else np.zeros(len(raw), bool)
    raw[confirmed] = SATURATED
    flags, lowest, ends = np.zeros(len(hours), np.uint16), *np.full((2, len(hours)), np.nan)
    if len(short := np.flatnonzero(present & ~series.hourly)):
        column[:], flags, lowest, ends, _ = _averaged(hours, series, short, raw, notes)

    whole = np.flatnonzero(present & series.hourly)
    rows = series.rows_in(hours)[whole]
    if (np.diff(rows) <= 0).any():  # of several rows for one hour, the one nearest its start wins
        off_the_hour = np.abs((series.starts[whole] - hours.start + HOUR / 2) % HOUR - HOUR / 2)
        order = np.argsort(-(off_the_hour // 60), kind="stable")
        order = order[_latest(rows[order], series.take(whole[order]), notes)]
        rows, whole = rows[order], whole[order]
    column[rows], lowest[rows], ends[rows] = series.values[whole], np.nan, np.nan
    flags[rows] = SATURATED * confirmed[whole] if sent is None else hourly_flags(raw[whole])
    if quantity in POLLUTANTS:
        place = COLUMN[quantity]
        hours.details[:, FLAGS][:, place] = np.where(flags, flags, np.nan)
        hours.details[:, LOWEST][:, place] = lowest.round(DETAIL_DECIMALS)
        if quantity in PARTICLES:
            hours.details[:, ENDS][:, place] = ends.round(DETAIL_DECIMALS)


def fill_extras(hours: Hours, extras: Mapping[str, Series]) -> None:
    """Fill in the details that a station file has in columns of their own."""
    columns = {}
    for name, series in extras.items():
        rows = series.rows_in(hours)
        inside = (rows >= 0) & (rows < len(hours)) & series.hourly
        if inside.any():
            columns[name] = np.full(len(hours), np.nan)
            columns[name][rows[inside]] = series.values[inside]
    if columns:
        fill_details(hours, columns)


def _averaged(hours: Hours, series: Series, rows: Ints, raw: Flags, notes: Notes) -> SourceHours:
    """Return the hours that some rows of a series make, judged as a source's samples are."""
    faults = raw[rows] == SENTINEL  # once averaged, an error code would pass for smog
    rows = rows[~faults]
    rows = rows[_latest(series.starts[rows], series.take(rows), notes)]
    rows = rows[np.argsort(series.starts[rows], kind="stable")]
    samples = RawSamples(series.starts - hours.start, series.periods, series.values, raw).take(rows)
    found = average_hours(series.quantity, samples, len(hours))
    if count := faults.sum() + found.dropped:
        notes.dropped(counted(count, "impossible sample"), series.quantity)
    touched = np.bincount(series.rows_in(hours)[rows])
    if short := np.count_nonzero(touched) - np.isfinite(found.means).sum():
        notes.dropped(f"{counted(short, 'hour')} with under 45 minutes of values", series.quantity)
    if spoiled := _spoiled_by_twins(hours, series, found.means):
        notes.dropped(f"{counted(len(spoiled), 'hour')} that would look clean without those rows", series.quantity)
        found.means[spoiled] = found.lowest[spoiled] = found.ends[spoiled] = np.nan
        found.flags[spoiled] = 0
    return found


def _spoiled_by_twins(hours: Hours, series: Series, means: Floats) -> list[int]:
    """Return the hours whose means hide dirty air, because twin channels disagreed about it."""
    if series.twins is None:
        return []
    hour, parted = series.rows_in(hours), ~np.isnan(series.twins.parted)
    counts = np.bincount(hour[parted | ~np.isnan(series.values)])
    by_hour = grouped(hour[parted], series.twins.parted[parted])
    return [row for row, own in by_hour.items() if hides_dirty_air(series.quantity, means[row], own, counts[row])]


def grouped(rows: Ints, values: Floats) -> dict[int, list[float]]:
    """Return the values that fall in each row."""
    groups: dict[int, list[float]] = {}
    for row, value in zip(rows.tolist(), values.tolist(), strict=True):
        groups.setdefault(row, []).append(value)
    return groups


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
