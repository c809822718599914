"""Judges one source's samples of one quantity by what the sensor itself sent, and averages those that count.

Messages and files both come through here. A sample is judged within its own hour; what that cannot settle is
flagged for `quality.check`, which sees the hours before.
"""

from typing import NamedTuple

import numpy as np

from hazecast.air.details import END_SECONDS, PARTICLES
from hazecast.air.flags import (
    FULL_SCALE,
    INCOMPLETE,
    POSSIBLE_CEILING,
    POSSIBLE_CODE,
    SATURATED,
    SATURATED_ABRUPTLY,
    SENTINEL,
    THIN,
    Flags,
)
from hazecast.air.hourly_means import hourly_means, weighted_means
from hazecast.air.hours import HOUR
from hazecast.air.quality import CLIMB_FROM, SPIKE_STEP
from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.arrays import Floats, Ints


class RawSamples(NamedTuple):
    """One source's samples or short means in order of time. `flags` are those of `quality.raw_flags`."""

    seconds: Floats
    periods: Floats
    values: Floats
    flags: Flags

    def take(self, rows: Ints) -> "RawSamples":
        return RawSamples(self.seconds[rows], self.periods[rows], self.values[rows], self.flags[rows])


class SourceHours(NamedTuple):
    """One source's means, NaN for an hour that does not count, and their details."""

    means: Floats
    flags: Flags
    lowest: Floats
    ends: Floats
    dropped: int  # samples that were no measurement


def screen(quantity: str, samples: RawSamples, group: Ints) -> Flags:
    """Return each sample's flags in the light of the others of its group. One with SENTINEL does not count."""
    values, raw = samples.values, samples.flags
    if not (raw & ~SENTINEL).any():
        return raw
    plain = np.where(raw == 0, values, np.nan)
    before, after = _last_known(plain, group), _last_known(plain[::-1], group[::-1])[::-1]
    near = np.where(np.isnan(before), after, before)
    same = (raw[1:] == raw[:-1]) & (group[1:] == group[:-1])
    repeated = np.append(same, False) | np.append(False, same)
    ceiling, code = (raw & FULL_SCALE > 0) | ((raw & POSSIBLE_CEILING > 0) & repeated), raw & POSSIBLE_CODE > 0
    verdicts = [
        (ceiling & (before >= CLIMB_FROM[COLUMN[quantity], 0]), SATURATED),
        (ceiling & np.isnan(before), FULL_SCALE),
        (ceiling, SATURATED_ABRUPTLY if quantity in PARTICLES else SENTINEL),
        (code & (near > values / 2), SATURATED * repeated),
        (code & np.isnan(near), POSSIBLE_CODE),
        (code, SENTINEL),
    ]
    conditions, flags = zip(*verdicts, strict=True)
    return np.asarray(np.select(conditions, flags, raw & ~POSSIBLE_CEILING), np.uint16)


def average_hours(quantity: str, samples: RawSamples, count: int, earlier: Ints | None = None) -> SourceHours:
    """Return the means of `count` hours, within which all the samples lie. See `hourly_means` for the arguments."""
    hour = ((samples.seconds + samples.periods / 2) // HOUR).astype(np.int64)
    samples = samples._replace(flags=screen(quantity, samples, hour))
    kept = np.flatnonzero(samples.flags != SENTINEL)
    dropped, samples, hour = len(hour) - len(kept), samples.take(kept), hour[kept]
    found = hourly_means(quantity, samples.seconds, samples.periods, samples.values, count, earlier)
    flags, lowest = summarise(quantity, samples, hour, count)
    counts, ends = found.complete, np.full(count, np.nan)
    if quantity in POLLUTANTS:
        flags[found.thin] |= THIN
        # Too few minutes still count if they would make the hour dirty even were the rest of it spotless.
        share = found.minutes / 60
        dirty = ~counts & (found.means * share >= SPIKE_STEP[COLUMN[quantity], 0])
        lowest[dirty] = (np.where(flags & (FULL_SCALE | SATURATED_ABRUPTLY), lowest, found.means) * share)[dirty]
        flags[dirty] |= INCOMPLETE
        counts = counts | dirty
    if quantity in PARTICLES:
        last = (samples.seconds + samples.periods / 2) % HOUR >= HOUR - END_SECONDS
        ends = weighted_means(quantity, hour, last.astype(float), samples.periods, samples.values, count)
    means, lowest, ends = (np.where(counts, each, np.nan) for each in (found.means, lowest, ends))
    return SourceHours(means, flags * counts, lowest, ends, dropped)


def summarise(quantity: str, samples: RawSamples, group: Ints, count: int) -> tuple[Flags, Floats]:
    """Return each group's flags from its screened samples and, where those are in doubt, the mean of the others."""
    flags, lowest = np.zeros(count, np.uint16), np.full(count, np.nan)
    if samples.flags.any():
        np.bitwise_or.at(flags, group, samples.flags)
        for stronger in (SATURATED, FULL_SCALE, SATURATED_ABRUPTLY):
            flags[flags & stronger > 0] = stronger
        sound = (samples.flags == 0).astype(float)
        others = weighted_means(quantity, group, sound, samples.periods, samples.values, count)
        lowest = np.where(flags & (FULL_SCALE | SATURATED_ABRUPTLY), others, np.nan)
    return flags, lowest


def _last_known(values: Floats, group: Ints) -> Floats:
    """Return at each place the latest value of its group that is not NaN."""
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    return np.where(group[latest] == group, values[latest], np.nan)
