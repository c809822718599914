"""Turns hourly forecasts into the chance that a threshold is exceeded within six hours."""

from dataclasses import replace

import numpy as np

from hazecast.air.hours import HOUR, Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.alerts.episodes import ExceedanceForecast
from hazecast.alerts.measures import history_needed, measure
from hazecast.alerts.rules import INDEX, Threshold
from hazecast.aqi.index import continue_paths
from hazecast.aqi.standards import Standard
from hazecast.arrays import Bools, Floats
from hazecast.forecasting.distribution import LEADS, LEVELS, PEAK, Forecasts, chance_at_most

ORIGINS_AT_ONCE = 256


def forecast_exceedance(
    threshold: Threshold, standard: Standard, hours: Hours, forecasts: Forecasts, wanted: Bools
) -> dict[tuple[int, int], ExceedanceForecast]:
    """Return a batch's exceedance forecasts by station and hour, where `wanted` [station, origin] is true."""
    rows = (forecasts.origins[0] - hours.start) // HOUR
    past = hours.windows(rows, history_needed(threshold, standard) + 1)
    stations, origins = wanted.nonzero()
    found: dict[tuple[int, int], ExceedanceForecast] = {}
    for start in range(0, len(stations), ORIGINS_AT_ONCE):
        some = stations[start : start + ORIGINS_AT_ONCE], origins[start : start + ORIGINS_AT_ONCE]
        ahead, times = _paths(forecasts.quantiles[some]), forecasts.origins[some].tolist()
        measures = measure(threshold, standard, continue_paths(past[some][:, 1:], ahead))
        unfounded = np.isnan(ahead[:, 0, 0] + past[some][:, -1])
        likeliest = _likeliest(threshold, times, np.where(unfounded[:, None, None], np.nan, measures))
        for place in np.flatnonzero(forecasts.neighbour_effect.provisional[some]) if forecasts.neighbour_effect else ():
            likeliest[place] = replace(likeliest[place], provisional=True)
        found |= {(station, time): one for station, time, one in zip(some[0].tolist(), times, likeliest, strict=True)}
    return {place: one for place, one in found.items() if one.chance >= 0}


def _paths(quantiles: Floats) -> Floats:
    """Return a course of the next hours for each quantile level, as [origin, level, lead, pollutant].

    Each runs along its quantiles, with its highest hour set to that quantile of the six hours' peak. The
    chance is therefore the model's own for an hourly value, and an approximation for longer means.
    """
    hourly, peak = quantiles[:, :, :LEADS], quantiles[:, :, PEAK:]
    highest = np.arange(LEADS)[:, None] == hourly.argmax(axis=2, keepdims=True)
    return np.where(highest, peak, np.minimum(hourly, peak)).transpose(0, 3, 2, 1)


def _likeliest(threshold: Threshold, origins: list[int], measures: Floats) -> list[ExceedanceForecast]:
    """Return the likeliest pollutant's exceedance, from measures [origin, level, lead, pollutant]; -1 for none."""
    peaks = np.fmax.accumulate(np.fmax.reduce(measures, axis=2), axis=1).transpose(0, 2, 1)
    edge = threshold.edge // 1 + 0.5 if threshold.pollutant == INDEX else threshold.edge  # a whole number
    chances = np.fmax(1 - chance_at_most(peaks, np.array([edge]))[..., 0], -1)
    each, columns = np.arange(len(origins)), chances.argmax(axis=1)
    chances = chances[each, columns]

    # Of the courses that go above the threshold, the middle one.
    courses = measures[each, np.abs(LEVELS - (1 - chances[:, None] / 2)).argmin(axis=1), :, columns]
    over = courses > threshold.edge
    leads = (over.argmax(axis=1) + 1) * over.any(axis=1)
    tops = np.fmax.reduce(courses, axis=1)
    return [
        ExceedanceForecast(chance, POLLUTANTS[column], hour + lead * HOUR if lead else None, peak)
        for hour, chance, column, lead, peak in zip(
            origins, chances.tolist(), columns.tolist(), leads.tolist(), tops.tolist(), strict=True
        )
    ]
