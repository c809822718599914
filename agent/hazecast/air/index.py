"""A standard's official index: the worst of the pollutants' sub-indices, where its rules allow one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hazecast.air.averages import running_means
from hazecast.air.hours import Hours
from hazecast.air.quantities import COLUMN, POLLUTANTS, Bools, Floats, Ints
from hazecast.air.scales import FIRM, MILLION, NO_VALUE, Scales
from hazecast.air.standards import Standard

CASES_AT_ONCE = 2048  # keeps the working arrays small, however long the history
VALUE_BITS, SCALE_BITS = 55, 5


@dataclass(frozen=True, eq=False)
class IndexSeries:
    """The index of many hours or days. The fields have a last axis in the order of POLLUTANTS."""

    standard: Standard
    scales: Scales
    expected: Bools  # [pollutant], or one such row for each hour
    sub_indices: Floats  # NaN where a pollutant has none
    concentrations: Floats  # the rounded average behind each sub-index, in our units
    sources: Ints  # the place in `scales` of the scale behind each sub-index
    stand_ins: Bools  # sub-indices that are only indicative

    @cached_property
    def worst(self) -> Floats:
        """The highest sub-index, also where too few pollutants are there for an official index."""
        return np.asarray(np.fmax.reduce(self.sub_indices, axis=-1))

    @cached_property
    def missing(self) -> Bools:
        """Expected pollutants that the index takes, and that have no sub-index."""
        return np.asarray(np.isnan(self.sub_indices) & (self.scales.covered & self.expected))

    @cached_property
    def short(self) -> Bools:
        """Whether the standard asks for more pollutants than there are."""
        rules, present = self.standard.rules, ~np.isnan(self.sub_indices)
        short = present.sum(axis=-1) < rules.needs_count
        for group in rules.needs_one_of:
            short |= ~present[..., [COLUMN[pollutant] for pollutant in group]].any(axis=-1)
        if rules.needs_all_up_to >= 0:
            short |= self.missing.any(axis=-1) & (self.worst <= rules.needs_all_up_to)
        return np.asarray(short)

    @cached_property
    def value(self) -> Floats:
        """The index; NaN where the standard gives none."""
        if self.standard.rules.when_short == "indicative":
            return self.worst
        return np.where(self.short, np.nan, self.worst)

    @cached_property
    def level(self) -> Ints:
        """The place in the standard's levels; -1 where there is no index."""
        return self.standard.level_of(self.value)

    @cached_property
    def primary(self) -> Bools:
        """The pollutants that set the index, where the standard names them."""
        value = self.value[..., None]
        return np.asarray((self.sub_indices == value) & (value > self.standard.rules.primary_above))

    @cached_property
    def indicative(self) -> Bools:
        """Whether the index rests on a stand-in for the official figure, or on too few pollutants."""
        official = ((self.sub_indices == self.value[..., None]) & ~self.stand_ins).any(axis=-1)
        return np.asarray((self.short | ~official) & ~np.isnan(self.value))


def index_series(standard: Standard, hours: Hours, expected: tuple[str, ...], first: int = 0) -> IndexSeries:
    """The index at each hour from row `first` on. Earlier rows serve as history."""
    scales = standard.hourly
    parts = []
    for start in range(first, max(len(hours), first + 1), CASES_AT_ONCE):
        block = hours.rows(start - scales.memory, min(start + CASES_AT_ONCE, len(hours))).values
        parts.append(_along_paths(scales, block.T[scales.columns, :, None]))
    return collect(standard, scales, expected, parts, (len(hours) - first,))


def index_as_it_went(standard: Standard, raw: Hours, hours: Hours) -> IndexSeries:
    """The index as the agent would have given it: each hour expects what `raw` had in the day up to it."""
    series = index_series(standard, hours, ())
    seen = np.cumsum(~np.isnan(raw.rows(-24, len(raw)).values[:, : len(POLLUTANTS)]), axis=0)
    return replace(series, expected=(seen[24:] > seen[:-24]) & standard.has_index)


def index_ahead(standard: Standard, hours: Hours, rows: Ints, paths: Floats, expected: tuple[str, ...]) -> IndexSeries:
    """The index at each forecast hour, from the hours observed up to each of `rows` and the forecast ones.

    `paths` is [origin, path, lead, pollutant], with a path for each quantile level, say. The result is
    [origin, path, lead].
    """
    scales, (origins, width, leads, _) = standard.hourly, paths.shape
    count, at_once = len(scales.columns), max(CASES_AT_ONCE // (width * leads), 1)
    parts = []
    for start in range(0, max(origins, 1), at_once):
        some, ahead = rows[start : start + at_once], paths[start : start + at_once]
        past = some + np.arange(1 - scales.memory, 1)[:, None]
        observed = np.where(past >= 0, hours.values[np.maximum(past, 0), scales.columns[:, None, None]], np.nan)
        values = np.empty((count, scales.memory + leads, len(some), width))
        values[:, : scales.memory] = observed[..., None]
        values[:, scales.memory :] = ahead.transpose(3, 2, 0, 1)[scales.columns]
        parts.append(_along_paths(scales, values.reshape(count, scales.memory + leads, len(some) * width)))
    return collect(standard, scales, expected, parts, (origins, width, leads))


Part = tuple[Floats, Floats, Ints, Bools]  # the array fields of an IndexSeries, each [case, pollutant]


def _along_paths(scales: Scales, values: Floats) -> Part:
    """From hours laid out [scale, hour, path], the cases path by path."""
    count, length, paths = values.shape
    whole, present = scales.millionths(values.reshape(count, length * paths))
    totals, counts, valid = running_means(scales, whole.reshape(values.shape), present.reshape(values.shape))
    flat = (count, (length - scales.memory) * paths)
    return sub_indices(scales, totals.mT.reshape(flat), counts.mT.reshape(flat), valid.mT.reshape(flat))


def sub_indices(scales: Scales, totals: Ints, counts: Ints, valid: Bools) -> Part:
    """Each pollutant's sub-index, from means [scale, case]: the highest that a firm scale of it gives."""
    totals, counts = scales.rounded(totals, counts)
    values, standing = scales.read(totals, counts, valid)
    cases = np.arange(totals.shape[1])
    # Packed into one number, so that one maximum picks by standing, then by value, and keeps the scale.
    keys = standing << (VALUE_BITS + SCALE_BITS) | values << SCALE_BITS | np.arange(len(totals))[:, None]
    best = np.zeros((len(POLLUTANTS), len(cases)), np.int64)
    for column, key in zip(scales.columns.tolist(), keys, strict=True):
        np.maximum(best[column], key, out=best[column])
    rest, sources = np.divmod(best.T, 1 << SCALE_BITS)
    standing, highest = np.divmod(rest, 1 << VALUE_BITS)
    found = standing > NO_VALUE
    means = totals / counts * (scales.factors / MILLION)
    return (
        np.where(found, highest, np.nan),
        np.where(found, means[sources, cases[:, None]], np.nan),
        sources,
        found & (scales.indicative[sources] | (standing < FIRM)),
    )


def collect(
    standard: Standard, scales: Scales, expected: tuple[str, ...], parts: list[Part], shape: tuple[int, ...]
) -> IndexSeries:
    values, concentrations, sources, stand_ins = (
        np.concatenate(arrays).reshape(*shape, len(POLLUTANTS)) for arrays in zip(*parts, strict=True)
    )
    if not standard.has_index:
        values[:], expected = np.nan, ()
    wanted = np.array([pollutant in expected for pollutant in POLLUTANTS])
    return IndexSeries(standard, scales, wanted, values, concentrations, sources, stand_ins)
