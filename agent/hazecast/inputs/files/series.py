"""Fourth stage: gives each value the start and the length of the time that it stands for."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.arrays import Bools, Floats, Ints
from hazecast.errors import InputError
from hazecast.inputs.files.notes import duration
from hazecast.inputs.files.times.rows import HOURS_ONLY, RowTimes
from hazecast.inputs.files.times.spacing import NEARLY_AN_HOUR, periods_of, usual_step
from hazecast.inputs.files.values.channels import Channel
from hazecast.inputs.files.values.conversion import Twins, Values

MAX_HOLD_SECONDS = 6 * HOUR  # a value that has not changed for longer may well be a dead sensor


@dataclass(frozen=True, eq=False)
class Series:
    """Values in file order, each the mean of `periods` seconds from `starts`, or a sample if that is 0.

    `step` is the usual time from one row to the next. `invalid` marks the rows that the file itself disowns.
    """

    quantity: str
    starts: Floats
    periods: Floats
    values: Floats
    step: float
    invalid: Bools | None = None
    twins: Twins | None = None

    @property
    def hourly(self) -> Bools:
        return self.periods >= NEARLY_AN_HOUR

    @property
    def middles(self) -> Floats:
        # A second short for hours, so that one from 10:30 counts as that of 10:00.
        return self.starts + self.periods / 2 - self.hourly

    def take(self, rows: Ints | Bools) -> "Series":
        if rows.dtype == bool and rows.all():
            return self
        invalid = None if self.invalid is None else self.invalid[rows]
        twins = self.twins and Twins(self.twins.parted[rows], self.twins.saturated[rows])
        starts, periods, values = self.starts[rows], self.periods[rows], self.values[rows]
        return Series(self.quantity, starts, periods, values, self.step, invalid, twins)

    def rows_in(self, hours: Hours) -> Ints:
        """Return the row of the hour that each value belongs to."""
        return np.floor((self.middles - hours.start) / HOUR).astype(np.int64)


def place_in_time(read: dict[Channel, Values], times: RowTimes, changes_only: bool) -> list[Series]:
    """Return each channel's values as a series in time."""
    values = {channel: each.numbers for channel, each in read.items()}
    sharing: defaultdict[bytes, list[Channel]] = defaultdict(list)  # a wide table's rows are timed once
    for channel in values:
        sharing[channel.rows.tobytes()].append(channel)
    series: dict[Channel, Series] = {}
    for channels in sharing.values():
        rows = channels[0].rows
        stamps = times.instants(rows, np.logical_or.reduce([~np.isnan(values[each]) for each in channels]))
        step, stated = usual_step(stamps), times.period[rows]
        if changes_only:
            series |= {each: _from_changes(each.quantity, stamps, values[each], step) for each in channels}
            continue
        if np.isnan(stated).any() and step >= DAY - HOUR and np.ptp(times.wall[rows] % DAY) <= HOUR:
            raise InputError(f"its rows are daily or rarer: {duration(step)} apart. {HOURS_ONLY}")
        spaced = periods_of(stamps)
        for each in channels:
            periods = np.where(np.isnan(stated), _own_pace(stamps, spaced, values[each]), stated)
            if each.quantity == "rain":  # an amount, so even a loose sample stands for a whole step
                periods = np.where(periods > 0, periods, step)
            # A loose sample that is stamped at an end, on the hour, belongs to the hour before.
            starts = stamps - np.maximum(periods, 1) if times.at_end else stamps
            series[each] = Series(
                each.quantity, starts, periods, values[each], step, read[each].invalid, read[each].twins
            )
    return [series[channel] for channel in values]


def _own_pace(stamps: Floats, periods: Floats, values: Floats) -> Floats:
    """Return the table's periods, unless the column is filled in at a slower, steady pace."""
    present = ~np.isnan(values)
    if 3 < present.sum() <= len(stamps) / 2:
        gaps = np.diff(np.unique(stamps[present]))
        if len(gaps) and usual_step(stamps[present]) == np.median(gaps) <= HOUR:
            periods = periods.copy()
            periods[present] = periods_of(stamps[present])
    return periods


def _from_changes(quantity: str, times: Floats, values: Floats, step: float) -> Series:
    """Return a record of changes as minutes: each value lasts until the next. Older records are hourly."""
    order = np.argsort(times, kind="stable")
    first = np.ceil(times[order] / 60).astype(np.int64)
    lengths = np.minimum(np.diff(first, append=first[-1] + (60 if step == HOUR else 1)), MAX_HOLD_SECONDS // 60)
    minutes = np.repeat(first - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
    periods = np.full(len(minutes), 60.0)
    return Series(quantity, 60.0 * minutes, periods, np.repeat(values[order], lengths), step)
