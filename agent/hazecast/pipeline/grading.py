"""Grades observed and forecast hours by a standard."""

from dataclasses import dataclass

import numpy as np

from hazecast.air.hours import HOUR, Hours
from hazecast.aqi.index import IndexSeries, hourly_index, index_ahead
from hazecast.aqi.standards import Standard
from hazecast.arrays import Bools, Floats, Ints, Stacked
from hazecast.forecasting.distribution import LEADS, Q10, Q50, Q90, Forecasts, grade_probabilities

DECIMALS = 3  # of the quantiles that are published, graded and scored
PROBABILITY_DECIMALS = 4


@dataclass(frozen=True, eq=False)
class Grades(Stacked):
    """The grades and the index of consecutive hours."""

    grades: Ints  # [hour, pollutant]: -1 for a pollutant without a value or without bands
    expected: Bools  # [hour, pollutant]: the station is taken to measure it
    index: IndexSeries  # [hour]


@dataclass(frozen=True, eq=False)
class GradedForecasts(Forecasts):
    """Forecasts as they are published. The added arrays are [origin, pollutant, lead, ...]."""

    ranges: Floats  # q10, q50 and q90
    probabilities: Floats  # of each of the standard's levels; 0 past a pollutant's last band
    grades: Ints  # the likeliest; -1 for a pollutant without a forecast or without bands


@dataclass(frozen=True, eq=False)
class ForecastIndex(Stacked):
    """The index of the observed hours followed by the forecast ones, as [origin, lead]."""

    median: IndexSeries  # along every q50
    low: Floats  # along the q10s
    high: Floats  # along the q90s


def grade_hours(standard: Standard, hours: Hours, rows: range, expected: Bools) -> Grades:
    """Return the grades of `rows`."""
    values = hours.rows(rows.start, rows.stop).pollutant_values
    grades = np.where(np.isnan(values) | ~standard.has_bands, -1, (values[..., None] > standard.all_edges).sum(-1))
    return Grades(grades, expected, hourly_index(standard, hours.rows(0, rows.stop), expected, rows.start))


def grade_forecasts(standard: Standard, forecasts: Forecasts) -> GradedForecasts:
    """Return the forecasts with their ranges, the probability of each grade, and the likeliest grade."""
    quantiles = forecasts.quantiles[..., :LEADS, :]
    edges = np.broadcast_to(standard.all_edges[:, None], (*quantiles.shape[:-2], 1, standard.all_edges.shape[1]))
    probabilities = grade_probabilities(quantiles, edges)
    ungraded = np.isnan(quantiles[..., 0]) | ~standard.has_bands[:, None]
    return GradedForecasts(
        **vars(forecasts),
        ranges=quantiles[..., [Q10, Q50, Q90]].round(DECIMALS),
        probabilities=probabilities,
        grades=np.where(ungraded, -1, probabilities.argmax(axis=-1)),
    )


def forecast_index(standard: Standard, hours: Hours, forecasts: GradedForecasts, expected: Bools) -> ForecastIndex:
    """Return the index of a batch's forecasts. It grades the published ranges, so a subscriber can arrive at it too."""
    rows = (forecasts.origins[0] - hours.start) // HOUR
    series = index_ahead(standard, hours, rows, forecasts.ranges.swapaxes(-1, -3), expected)
    return ForecastIndex(series[:, :, 1], np.fmin.reduce(series.worst, axis=2), np.fmax.reduce(series.worst, axis=2))
