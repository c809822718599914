"""Merges the means that a station's sources give of one quantity, after setting each against the others."""

from collections.abc import Sequence
from math import isnan, nan
from statistics import fmean, median
from typing import NamedTuple

from hazecast.air.flags import (
    DOUBTFUL,
    FULL_SCALE,
    INCOMPLETE,
    POSSIBLE_CODE,
    SATURATED,
    SATURATED_ABRUPTLY,
    SOURCE_FAILED,
    SOURCES_DISAGREE,
    THIN,
)
from hazecast.air.hourly_means import DECIMALS
from hazecast.air.quality import CLIMB_FROM, SPIKE_STEP
from hazecast.air.quantities import COLUMN, POLLUTANTS

DISAGREEMENT = 0.7  # of the two values' mean, as in the US EPA's test of twin channels
# As shares of a pollutant's spike step: 10 and 1 ug/m3 of PM2.5.
NEGLIGIBLE_GAP, DEAD_UP_TO = 0.2, 0.02

_AT_THE_TOP = int(FULL_SCALE | SATURATED_ABRUPTLY | SATURATED)


class Mean(NamedTuple):
    """A mean that counts, with its details."""

    value: float
    flags: int = 0
    lowest: float = nan
    end: float = nan


def merge(quantity: str, means: Sequence[Mean]) -> Mean:
    """Return the mean of the sources that work, with equal weight."""
    if len(means) == 1 or quantity == "wind_direction":
        return means[0]
    if quantity not in POLLUTANTS:
        return Mean(round(fmean(mean.value for mean in means), DECIMALS))
    means = [mean for mean in means if not mean.flags & INCOMPLETE] or means
    working = _without_failures(quantity, means)
    values, flags = [mean.value for mean in working], int(SOURCE_FAILED) * (len(working) < len(means))
    for mean in working:
        flags |= mean.flags & ~int(THIN | POSSIBLE_CODE)
    flags |= sum(int(flag) for flag in (THIN, POSSIBLE_CODE) if all(mean.flags & flag for mean in working))
    if disagree(quantity, min(values), max(values)):
        flags |= int(SOURCES_DISAGREE)
    if len(working) > 1 and flags & _AT_THE_TOP:
        confirmed = min(values) >= CLIMB_FROM[COLUMN[quantity], 0] or all(mean.flags & _AT_THE_TOP for mean in working)
        flags = flags & ~_AT_THE_TOP | int(SATURATED) if confirmed else flags
    doubts = int(DOUBTFUL | FULL_SCALE)
    bounds = [mean.lowest if mean.flags & flags & doubts else mean.value for mean in working]
    lowest = min((bound for bound in bounds if not isnan(bound)), default=nan) if flags & doubts else nan
    return Mean(round(fmean(values), DECIMALS), flags, lowest, fmean(mean.end for mean in working))


def disagree(pollutant: str, one: float, other: float) -> bool:
    """Return whether two values are too far apart to be of the same air."""
    negligible = NEGLIGIBLE_GAP * float(SPIKE_STEP[COLUMN[pollutant], 0])
    return abs(one - other) > max(negligible, DISAGREEMENT * (one + other) / 2)


def hides_dirty_air(pollutant: str, mean: float, parted: Sequence[float], count: int) -> bool:
    """Return whether a mean would be far higher with those of its `count` samples in which twin channels `parted`.

    They part when smoke comes. What is left of the hour must not then pass for clean air.
    """
    if not parted:
        return False
    whole = fmean([*parted, *[mean] * (count - len(parted))])
    return whole > mean and disagree(pollutant, whole, mean)


def _without_failures(pollutant: str, means: Sequence[Mean]) -> Sequence[Mean]:
    """Leave out an error code that no other source comes near, a dead source, and one that a majority outvotes."""
    if plain := [mean.value for mean in means if not mean.flags & POSSIBLE_CODE]:
        means = [mean for mean in means if not mean.flags & POSSIBLE_CODE or max(plain) > mean.value / 2]
    middle = median(mean.value for mean in means)
    majority = [mean for mean in means if not disagree(pollutant, mean.value, middle)]
    dead = DEAD_UP_TO * SPIKE_STEP[COLUMN[pollutant], 0]
    if 2 * len(majority) > len(means) > 2 and middle > dead:
        means = majority
    highest = max(mean.value for mean in means)
    return [mean for mean in means if mean.value > dead or not disagree(pollutant, mean.value, highest)]
