"""Works out what hours and forecasts say about a threshold: one hour for the agent, or years for a backtest."""

from itertools import compress
from math import isnan
from typing import Any

import numpy as np

from hazecast.air.flags import INCOMPLETE, PM25_ABOVE_PM10, REPEATING, SATURATED, SATURATED_ABRUPTLY, SPIKE
from hazecast.air.hours import HOUR
from hazecast.air.quality import Checked
from hazecast.air.quantities import POLLUTANTS
from hazecast.alerts.episodes import Evidence
from hazecast.alerts.exceedance import forecast_exceedance
from hazecast.alerts.measures import history_needed, measure
from hazecast.alerts.rules import CLEAN_SHARE, INDEX, Threshold
from hazecast.aqi.standards import Standard
from hazecast.arrays import Floats, Ints
from hazecast.forecasting.distribution import Forecasts

_PARTICLES = np.array([pollutant.startswith("pm") for pollutant in POLLUTANTS])
_OPEN_ENDED = SATURATED | SATURATED_ABRUPTLY | INCOMPLETE
_BITS = 1 << np.arange(len(POLLUTANTS))
_SETS = [frozenset(compress(POLLUTANTS, bits & _BITS)) for bits in range(1 << len(POLLUTANTS))]


def assess_hours(
    threshold: Threshold, standard: Standard, checked: Checked, forecasts: Forecasts | None, rows: range
) -> list[list[Evidence]]:
    """Return the evidence of each station of a batch at each of `rows`. None of it depends on a later hour."""
    if not rows:
        return [[] for _ in checked.flags]
    memory = history_needed(threshold, standard)
    bounds = _bounds(checked.rows(rows.start - memory - 1, rows.stop))
    if threshold.clear_below is None:
        bounds[2] /= CLEAN_SHARE
    measures = measure(threshold, standard, bounds)
    # A mean outlives its sensor by hours, but only an hour with a value of its own is news.
    measures[np.isnan(bounds[..., memory:, :])] = np.nan
    # A particle sensor whose fan or laser has died reads zero, which must not pass for clean air.
    measures[2][(bounds[0, :, memory:] <= 0) & _PARTICLES] = np.nan
    # Full scale, or a part of an hour, says "at least this much".
    open_ended = checked.rows(rows.start, rows.stop).flags[..., : len(POLLUTANTS)] & _OPEN_ENDED > 0
    measures[2][open_ended & ~np.isnan(measures[0])] = np.inf

    values, least, most = measures
    present = ~np.isnan(checked.raw.rows(rows.start, rows.stop).pollutant_values)
    confirmed = least > threshold.edge
    clean = most <= threshold.edge if threshold.clear_below is None else most < threshold.clear_below
    masks = np.stack([present, ~np.isnan(most), values > threshold.edge, confirmed, clean], axis=-2) @ _BITS

    hours, exceedances = range(checked.hours.time(rows.start), checked.hours.time(rows.stop), HOUR), {}
    if forecasts is not None:
        places = (forecasts.origins[0] - hours.start) // HOUR
        inside = (places >= 0) & (places < len(rows))
        wanted = inside & ~confirmed.any(axis=-1)[:, places * inside]
        exceedances = forecast_exceedance(threshold, standard, checked.hours, forecasts, wanted)

    highest, trusted = np.fmax.reduce(measures[:2], axis=-1)
    columns = (highest, (values == highest[..., None]).argmax(axis=-1), grades_of(threshold, standard, trusted), masks)
    return [
        [
            _evidence(hour, *found, exceedances.get((station, hour)))
            for hour, *found in zip(hours, *of_station, strict=True)
        ]
        for station, of_station in enumerate(zip(*(column.tolist() for column in columns), strict=True))
    ]


def _bounds(checked: Checked) -> Floats:
    """Return the pollutants of all hours but the first as read, at the least and at the most: [3, station, ...].

    A suspect value is only known to lie between itself and the hour before. So a lone spike confirms nothing,
    while an extreme that goes on confirms itself. A value that keeps repeating tells nothing. One that its own
    readings put in doubt confirms only the lowest that they allow.
    """
    values, lowest, flags = checked.hours.pollutant_values, checked.lowest, checked.flags[:, 1:, : len(POLLUTANTS)]
    highest = np.fmax(values, 2 * values - lowest)  # of two sources that disagree
    bounds = [values[:, 1:]]
    for bound, outer in ((lowest, np.minimum), (highest, np.maximum)):
        before = np.where(flags & REPEATING, np.nan, bound[:, :-1])
        bounds.append(
            np.where(flags & (REPEATING | SPIKE | PM25_ABOVE_PM10), outer(before, bound[:, 1:]), bound[:, 1:])
        )
    return np.array(bounds)


def grades_of(threshold: Threshold, standard: Standard, values: Floats) -> Ints:
    """Return the grade of each measure of a threshold, or -1."""
    if threshold.pollutant == INDEX:
        return standard.category_of(values)
    bands = standard.bands(threshold.pollutant)
    return bands.grade(values) if bands else np.full(values.shape, -1)


def _evidence(hour: int, *found: Any) -> Evidence:
    value, column, severity, (present, measured, above, confirmed, clean), exceedance = found
    sets = _SETS[present], _SETS[measured], _SETS[above], _SETS[confirmed], _SETS[clean]
    if isnan(value):
        return Evidence(hour, None, None, severity, *sets, exceedance)
    return Evidence(hour, value, POLLUTANTS[column], severity, *sets, exceedance)
