"""Daily values and the daily index. A day is a date on the station's clock."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.aqi.index import IndexSeries, SubIndices, combine, sub_indices_of_means
from hazecast.aqi.running_means import running_means
from hazecast.aqi.scales import AVERAGE_HOURS, MILLION, NO_VALUE
from hazecast.aqi.standards import Standard
from hazecast.arrays import Bools, Floats, Ints

MAX_OVERRUN_HOURS = 7  # hours by which a day's last window may reach into the next


@dataclass(frozen=True)
class Series:
    """A daily statistic: a pollutant's mean over the day, or its highest mean over 1 or 8 hours."""

    pollutant: str
    hours: int

    @property
    def maximum(self) -> bool:
        return self.hours < 24

    @property
    def name(self) -> str:
        return f"max {self.hours}h" if self.maximum else "24h"


@dataclass(frozen=True, eq=False)
class Days:
    """Every date that the hours touch."""

    dates: Ints  # [day]: days since 1970
    last_rows: Ints  # [day]: the last row that lies in it
    values: Floats  # [day, series]: in our units, not rounded; NaN if incomplete
    series: tuple[Series, ...]

    def __len__(self) -> int:
        return len(self.dates)


def daily_series(standard: Standard) -> tuple[Series, ...]:
    """Return the statistics of the daily index. Where a pollutant has two, the usual one comes first."""
    scales = standard.daily
    return tuple(
        Series(scale.pollutant, AVERAGE_HOURS[average])
        for scale, average in zip(scales.scales, scales.averages, strict=True)
    )


def daily_values(standard: Standard, hours: Hours, *, at_midnight: bool = False) -> Days:
    """Return each day's values. `at_midnight` gives them as known when the day ends, without later hours.

    That matters only where windows run into the next day, as those of US ozone do until 07:00.
    """
    scales, series, count = standard.daily, daily_series(standard), len(hours)
    dates, seconds = np.divmod(hours.local_times, DAY)
    firsts = np.flatnonzero(np.diff(dates, prepend=np.iinfo(np.int32).min))
    whole, present = scales.millionths(hours.rows(-scales.memory, count + MAX_OVERRUN_HOURS).values.T[scales.columns])
    totals, counts, valid = running_means(scales, whole[..., None], present[..., None])
    own = slice(scales.memory, scales.memory + count)

    means, enough = np.empty((len(series), len(firsts))), np.empty((len(series), len(firsts)), bool)
    for number, scale in enumerate(scales.scales):
        needs = scale.table.daily_needs or standard.rules.day_needs
        if series[number].maximum:
            first, last = scale.table.daily_ends
            if at_midnight:
                needs, last = ceil(needs * (25 - first) / (last + 1 - first)), 24
            ends = (number, slice(last - 24, last - 24 + count), 0)
            counted = valid[ends] & (seconds >= (first + 23 - last) * HOUR)
            means[number] = np.fmax.reduceat(totals[ends] / np.where(counted, counts[ends], np.nan), firsts)
            found = np.add.reduceat(counted, firsts)
        else:
            found = np.add.reduceat(present[number, own], firsts)
            means[number] = np.add.reduceat(whole[number, own], firsts) / np.maximum(found, 1)
        enough[number] = found >= needs

    means = means / MILLION * scales.factors
    values = np.where(enough | _already_polluted(standard, series, means), means, np.nan)
    return Days(dates[firsts], np.append(firsts, count)[1:] - 1, values.T, series)


def daily_index(standard: Standard, values: Floats, expected: Bools) -> IndexSeries:
    """Return the index of daily values [..., series], observed or forecast."""
    scales = standard.daily
    whole, present = scales.millionths(values.reshape(-1, len(scales.scales)).T)
    flat = sub_indices_of_means(scales, whole, np.ones_like(whole), present)
    shaped = (part.reshape(*values.shape[:-1], len(POLLUTANTS)) for part in vars(flat).values())
    return combine(standard, scales, SubIndices(*shaped), expected)


def _already_polluted(standard: Standard, series: tuple[Series, ...], means: Floats) -> Bools:
    """Return maxima past the alert level. They count on an incomplete day, as more hours could only raise them."""
    scales = standard.daily
    whole, present = scales.millionths(means)
    values, standing = scales.read(*scales.rounded(whole, np.ones_like(whole)), present)
    maxima = np.array([one.maximum and standard.has_index for one in series])
    return np.asarray(maxima[:, None] & (standing > NO_VALUE) & (values > standard.rules.alert_above))
