"""Computes a standard's official index: the worst of the pollutants' sub-indices, where its rules allow one."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.aqi.running_means import running_means
from hazecast.aqi.scales import FIRM, MILLION, NO_VALUE, Scales
from hazecast.aqi.standards import Standard
from hazecast.arrays import Bools, Floats, Ints, Stacked

CASES_AT_ONCE = 2048  # keeps the working arrays small, however long the history
VALUE_BITS, SCALE_BITS = 55, 5
TOP_OF_INDEX = 500  # a table that is extended from below this, as India's is, runs up to it


@dataclass(frozen=True, eq=False)
class SubIndices(Stacked):
    """Each pollutant's part in an index. The arrays are [..., pollutant]."""

    values: Floats  # NaN where a pollutant has none
    concentrations: Floats  # the rounded average behind each, in our units
    sources: Ints  # the place among the standard's scales of the one behind each
    indicative: Bools  # rests on a stand-in for the official average


@dataclass(frozen=True, eq=False)
class IndexSeries(Stacked):
    """The index of many hours or days."""

    sub_indices: SubIndices
    value: Floats  # NaN where the standard gives none
    worst: Floats  # the highest sub-index, also where too few pollutants are there for an index
    category: Ints  # the place in the standard's levels; -1 where there is no index
    indicative: Bools  # rests on a stand-in, or on too few pollutants
    primary: Bools  # [..., pollutant]: sets the index, where the standard names it
    missing: Bools  # [..., pollutant]: is expected, counts in the index, and has no sub-index
    beyond_table: Bools  # what sets it is past the top of its table, so it is held there or extrapolated


def hourly_index(standard: Standard, hours: Hours, expected: Bools, first: int = 0) -> IndexSeries:
    """Return the index at each hour from row `first` on. Earlier rows serve as history.

    `expected` marks the pollutants that the station measures, for all hours or for each.
    """
    paths = hours.rows(first - standard.hourly.memory, len(hours)).pollutant_values
    return combine(standard, standard.hourly, sub_indices_along(standard.hourly, paths), expected)


def index_ahead(standard: Standard, hours: Hours, rows: Ints, ahead: Floats, expected: Bools) -> IndexSeries:
    """Return the index [origin, path, lead] of the hours observed up to each of `rows`, followed by forecast ones.

    `ahead` is [origin, path, lead, pollutant], with a path for each quantile, say. `expected` is [origin, pollutant].
    """
    paths = continue_paths(hours.windows(rows, standard.hourly.memory), ahead)
    return combine(standard, standard.hourly, sub_indices_along(standard.hourly, paths), expected[..., None, None, :])


def continue_paths(past: Floats, ahead: Floats) -> Floats:
    """Return each path of `ahead` [..., path, lead, pollutant] with `past` [..., hour, pollutant] put before it."""
    shared = np.broadcast_to(past[..., None, :, :], (*ahead.shape[:-2], *past.shape[-2:]))
    return np.concatenate([shared, ahead], axis=-2)


def sub_indices_along(scales: Scales, paths: Floats) -> SubIndices:
    """Return the sub-indices along paths [..., hour, pollutant], whose first `scales.memory` hours are history."""
    count = paths.shape[-2] - scales.memory
    flat = paths.reshape(-1, *paths.shape[-2:]) if paths.size else np.empty((0, *paths.shape[-2:]))
    shape = (*paths.shape[:-2], count, len(POLLUTANTS))
    result = SubIndices(np.empty(shape), np.empty(shape), np.empty(shape, np.int64), np.empty(shape, bool))
    paths_at_once = max(CASES_AT_ONCE // max(count, 1), 1)
    for path in range(0, len(flat), paths_at_once):
        for hour in range(0, count, CASES_AT_ONCE):
            some = slice(path, path + paths_at_once)
            part = _sub_indices_of_block(scales, flat[some, hour : hour + CASES_AT_ONCE + scales.memory])
            for whole, block in zip(vars(result).values(), vars(part).values(), strict=True):
                target = whole.reshape(len(flat), count, -1)[some, hour : hour + CASES_AT_ONCE]
                target[:] = block.reshape(target.shape)
    return result


def _sub_indices_of_block(scales: Scales, paths: Floats) -> SubIndices:
    values = paths.T[scales.columns]  # [scale, hour, path]
    whole, present = scales.millionths(values.reshape(len(values), -1))
    whole, present = whole.reshape(values.shape), present.reshape(values.shape)
    totals, counts, valid = running_means(scales, whole, present)
    flat = (len(values), -1)
    totals, counts, valid = totals.mT.reshape(flat), counts.mT.reshape(flat), valid.mT.reshape(flat)
    latest, measured = whole[:, scales.memory :].mT.reshape(flat), present[:, scales.memory :].mT.reshape(flat)
    official = sub_indices_of_means(scales, totals, counts, valid)
    if not (measured & ~valid).any():
        return official
    # With too few hours for its average, a pollutant stands in with the mean of those it has, or its last if higher.
    higher = valid | (totals > latest * counts)
    stand_in = sub_indices_of_means(scales, np.where(higher, totals, latest), np.where(higher, counts, 1), measured)
    stand_in.indicative[:] = ~np.isnan(stand_in.values)
    pairs = zip(vars(stand_in).values(), vars(official).values(), strict=True)
    return SubIndices(*(np.where(np.isnan(official.values), *pair) for pair in pairs))


def sub_indices_of_means(scales: Scales, totals: Ints, counts: Ints, valid: Bools) -> SubIndices:
    """Return the sub-indices [case, pollutant] of means [scale, case]: the highest that a firm scale gives."""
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
    return SubIndices(
        np.where(found, highest, np.nan),
        np.where(found, means[sources, cases[:, None]], np.nan),
        sources,
        found & (scales.indicative[sources] | (standing < FIRM)),
    )


def combine(standard: Standard, scales: Scales, sub_indices: SubIndices, expected: Bools) -> IndexSeries:
    """Return the index that the standard's rules make of these sub-indices."""
    rules, values = standard.rules, sub_indices.values
    if not standard.has_index:
        values[:] = np.nan
    present, worst = ~np.isnan(values), np.fmax.reduce(values, axis=-1)
    missing = ~present & (scales.covered & expected & standard.has_index)
    too_few = present.sum(axis=-1) < rules.needs_count
    for group in rules.needs_one_of:
        too_few |= ~present[..., [COLUMN[pollutant] for pollutant in group]].any(axis=-1)
    if rules.needs_all_up_to >= 0:
        too_few |= missing.any(axis=-1) & (worst <= rules.needs_all_up_to)
    value = worst if rules.when_short == "indicative" else np.where(too_few, np.nan, worst)
    sets_index = values == value[..., None]
    official = (sets_index & ~sub_indices.indicative).any(axis=-1)
    return IndexSeries(
        sub_indices,
        value,
        worst,
        standard.category_of(value),
        indicative=(too_few | ~official) & ~np.isnan(value),
        primary=sets_index & (value[..., None] > rules.primary_above),
        missing=missing,
        beyond_table=(sets_index & (sub_indices.concentrations > _table_tops(scales)[sub_indices.sources])).any(
            axis=-1
        ),
    )


@lru_cache(maxsize=32)
def _table_tops(scales: Scales) -> Floats:
    """Return the concentration at which each scale's table ends. An open top level, as of the UK's index, has none."""
    tops = np.full(len(scales.scales), np.inf)
    for number, scale in enumerate(scales.scales if scales.index.method != "levels" else ()):
        *_, below, top = [0, *filter(None, scale.edges)]
        if scale.table.above == "extend" and scales.index.points[len(scale.edges) - 1] < TOP_OF_INDEX:
            points = [0, *scales.index.points][len(scale.edges) - 1 : len(scale.edges) + 1]
            top += (top - below) * (TOP_OF_INDEX - points[1]) // (points[1] - points[0])
        tops[number] = (top + scale.grain) / MILLION * scale.factor
    return tops
