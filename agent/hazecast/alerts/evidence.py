"""What hours and forecasts say about a threshold: one hour for the agent, or years for a backtest."""

from datetime import UTC
from itertools import compress
from math import isnan

import numpy as np

from hazecast.air.hours import HOUR, Hours
from hazecast.air.index import index_ahead, index_series
from hazecast.air.quality import REPEATING, Checked
from hazecast.air.quantities import COLUMN, POLLUTANTS, Bools, Floats, Ints
from hazecast.air.standards import Standard
from hazecast.alerts.episodes import Evidence, Pollutants, Threat
from hazecast.alerts.rules import CLEAN_SHARE, INDEX, Threshold
from hazecast.forecast.distribution import LEADS, LEVELS, PEAK, Forecasts, chance_at_most

COMPLETE = 0.75  # the share of a window's hours that a mean needs
ORIGINS_AT_ONCE = 256

_PARTICLES = np.array([pollutant.startswith("pm") for pollutant in POLLUTANTS])
_BITS = 1 << np.arange(len(POLLUTANTS))
_SETS = [frozenset(compress(POLLUTANTS, bits & _BITS)) for bits in range(1 << len(POLLUTANTS))]


def gather(
    threshold: Threshold, standard: Standard, checked: Checked, forecasts: Forecasts | None, rows: range
) -> list[Evidence]:
    """The evidence of each of `rows`, which may run past the table. None of it depends on a later hour."""
    if not rows:
        return []
    memory = standard.hourly.memory if threshold.pollutant == INDEX else threshold.window - 1
    versions = _versions(checked, rows.start - memory, rows.stop)
    if threshold.clear_below is None:
        versions[2] /= CLEAN_SHARE
    measures = _measure(threshold, standard, versions, memory)
    # A mean outlives its sensor by hours, but only an hour with a value of its own is news.
    measures[np.isnan(versions[:, memory:])] = np.nan
    # A particle sensor whose fan or laser has died reads zero, which must not pass for clean air.
    measures[2][(versions[0, memory:] <= 0) & _PARTICLES] = np.nan
    values, least, most = measures
    present = ~np.isnan(checked.raw.rows(rows.start, rows.stop).values[:, : len(POLLUTANTS)])
    confirmed = least > threshold.edge
    clean = most <= threshold.edge if threshold.clear_below is None else most < threshold.clear_below
    sets = _sets(np.array([present, ~np.isnan(most), values > threshold.edge, confirmed, clean]))

    threats = {}
    if forecasts is not None:
        wanted = np.flatnonzero(~confirmed.any(axis=1)) + rows.start
        threats = foresee(threshold, standard, checked.hours, forecasts, wanted)
    highest = np.fmax.reduce(measures[:2], axis=2)
    worst = (values == highest[0, :, None]).argmax(axis=1).tolist()
    hours = range(checked.hours.time(rows.start), checked.hours.time(rows.stop), HOUR)
    return [
        Evidence(hour, *_reading(value, column), severity, sent, measured, above, sure, low, threats.get(hour))
        for hour, value, column, severity, (sent, measured, above, sure, low) in zip(
            hours, highest[0].tolist(), worst, _grades(threshold, standard, highest[1]), sets, strict=True
        )
    ]


def foresee(
    threshold: Threshold, standard: Standard, hours: Hours, forecasts: Forecasts, rows: Ints
) -> dict[int, Threat]:
    """The threat from each of `rows` that is an origin of `forecasts`, by its hour."""
    origins = (forecasts.origins - hours.start) // HOUR
    wanted = set(rows.tolist())
    places = [place for place, row in enumerate(origins.tolist()) if row in wanted and 0 <= row < len(hours)]
    threats: dict[int, Threat] = {}
    for start in range(0, len(places), ORIGINS_AT_ONCE):
        some = places[start : start + ORIGINS_AT_ONCE]
        paths = _paths(forecasts.quantiles[some])
        ahead = _measure_ahead(threshold, standard, hours, origins[some], paths)
        unfounded = np.isnan(paths[:, 0, 0] + hours.values[origins[some], : len(POLLUTANTS)])
        ahead = np.where(unfounded[:, None, None], np.nan, ahead)
        threats |= _threats(threshold, forecasts.origins[some].tolist(), ahead)
    return threats


def _versions(checked: Checked, first: int, stop: int) -> Floats:
    """The pollutants as read, at the least and at the most, as [version, hour, pollutant].

    A suspect value is only known to lie between itself and the hour before. So a lone spike confirms nothing,
    while an extreme that goes on confirms itself. A value that keeps repeating tells nothing.
    """
    values = checked.hours.rows(first - 1, stop).values[:, : len(POLLUTANTS)]
    versions = np.array([values[1:]] * 3)
    inside = slice(max(first, 0), max(stop, 0))
    rows, columns = checked.suspect[inside, : len(POLLUTANTS)].nonzero()
    if len(rows):
        repeating = checked.flags[inside][rows, columns] & REPEATING
        rows = rows + inside.start - first
        before, value = np.where(repeating, np.nan, values[rows, columns]), values[rows + 1, columns]
        versions[1:, rows, columns] = np.minimum(before, value), np.maximum(before, value)
    return versions


def _measure(threshold: Threshold, standard: Standard, versions: Floats, memory: int) -> Floats:
    """Sub-indices or means, as [version, hour, pollutant], for all but the first `memory` hours."""
    measures = np.full(versions.shape, np.nan)
    if threshold.pollutant == INDEX:  # one pass serves all versions, since each brings its own history
        end_to_end = Hours(0, versions.reshape(-1, len(POLLUTANTS)), UTC)
        measures.reshape(-1, len(POLLUTANTS))[memory:] = index_series(standard, end_to_end, (), memory).sub_indices
    else:
        column = COLUMN[threshold.pollutant]
        measures[:, memory:, column] = _running_mean(versions[..., column], threshold.window)
    return measures[:, memory:]


def _paths(quantiles: Floats) -> Floats:
    """A course of the next hours for each level, as [origin, level, lead, pollutant].

    Each runs along its quantiles, with its highest hour set to that quantile of the six hours' peak. The
    chance is therefore the model's own for an hourly value, and an approximation for longer means.
    """
    hourly, peak = quantiles[:, :, :LEADS], quantiles[:, :, PEAK:]
    highest = np.arange(LEADS)[:, None] == hourly.argmax(axis=2, keepdims=True)
    return np.where(highest, peak, np.minimum(hourly, peak)).transpose(0, 3, 2, 1)


def _measure_ahead(threshold: Threshold, standard: Standard, hours: Hours, rows: Ints, paths: Floats) -> Floats:
    if threshold.pollutant == INDEX:
        return index_ahead(standard, hours, rows, paths, ()).sub_indices
    column, window = COLUMN[threshold.pollutant], threshold.window
    past = rows[:, None, None] + np.arange(2 - window, 1)
    courses = np.empty((*paths.shape[:2], window - 1 + LEADS))
    courses[..., : window - 1] = np.where(past >= 0, hours.values[np.maximum(past, 0), column], np.nan)
    courses[..., window - 1 :] = paths[..., column]
    ahead = np.full(paths.shape, np.nan)
    ahead[..., column] = _running_mean(courses, window)
    return ahead


def _threats(threshold: Threshold, origins: list[int], ahead: Floats) -> dict[int, Threat]:
    """From measures [origin, level, lead, pollutant], the threat of the likeliest pollutant."""
    peaks = np.fmax.accumulate(np.fmax.reduce(ahead, axis=2), axis=1).transpose(0, 2, 1)
    edge = threshold.edge // 1 + 0.5 if threshold.pollutant == INDEX else threshold.edge  # a whole number
    chances = np.fmax(1 - chance_at_most(peaks, np.array([edge]))[..., 0], -1)
    each, columns = np.arange(len(origins)), chances.argmax(axis=1)
    chances = chances[each, columns]
    # Of the courses that go above the level, the middle one.
    courses = ahead[each, np.abs(LEVELS - (1 - chances[:, None] / 2)).argmin(axis=1), :, columns]
    over = courses > threshold.edge
    leads = (over.argmax(axis=1) + 1) * over.any(axis=1)
    tops = np.fmax.reduce(courses, axis=1)
    return {
        hour: Threat(chance, POLLUTANTS[column], hour + lead * HOUR if lead else None, peak)
        for hour, chance, column, lead, peak in zip(
            origins, chances.tolist(), columns.tolist(), leads.tolist(), tops.tolist(), strict=True
        )
        if chance >= 0
    }


def _running_mean(values: Floats, window: int) -> Floats:
    """Along the last axis, for each hour that has `window` - 1 before it."""
    if window == 1:
        return values
    windows = np.lib.stride_tricks.sliding_window_view(values, window, axis=-1)
    counts = (~np.isnan(windows)).sum(axis=-1)
    means = np.nansum(windows, axis=-1) / np.maximum(counts, 1)
    return np.where(counts >= COMPLETE * window, means.round(9), np.nan)  # so that 75 throughout is 75


def _grades(threshold: Threshold, standard: Standard, values: Floats) -> list[int]:
    bands = standard.bands(threshold.pollutant)
    if threshold.pollutant != INDEX and bands is None:
        return [-1] * len(values)
    return list((bands.grade(values) if bands else standard.level_of(values)).tolist())


def _sets(masks: Bools) -> list[list[Pollutants]]:
    """From masks [kind, hour, pollutant], each hour's sets of pollutants."""
    return [[_SETS[bits] for bits in hour] for hour in (masks @ _BITS).T.tolist()]


def _reading(value: float, column: int) -> tuple[float | None, str | None]:
    return (None, None) if isnan(value) else (value, POLLUTANTS[column])
