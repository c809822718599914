"""Finds the neighbour behind a watch that the station's own forecast would not have raised."""

from dataclasses import dataclass, replace

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.positions import bearings
from hazecast.air.quantities import COLUMN
from hazecast.alerts.episodes import Episode
from hazecast.alerts.exceedance import forecast_exceedance
from hazecast.alerts.rules import Threshold
from hazecast.aqi.standards import Standard
from hazecast.arrays import nan_median
from hazecast.forecasting.distribution import Forecasts
from hazecast.forecasting.neighbours.selection import Neighbours

RISE_HOURS, MIN_RISE = 3, 1.2  # rising is this many times the median of the hours before


@dataclass(frozen=True, slots=True)
class NeighbourCause:
    """The neighbour whose air is worst, of those where it is rising or, failing that, above the station's."""

    station: str
    pollutant: str
    km: float
    bearing: float  # from the station, in degrees
    rising: bool


def neighbour_cause(
    episode: Episode,
    threshold: Threshold,
    probability: float,
    standard: Standard,
    hours: Hours,
    forecasts: Forecasts,
    neighbours: Neighbours,
) -> NeighbourCause | None:
    """Return the cause of a watch from the station's last forecast, if that is its neighbours."""
    evidence, forecasts = episode.evidence, forecasts[-1:]
    effect, exceedance = forecasts.neighbour_effect, evidence.exceedance
    by_forecast = episode.state == "watch" and not evidence.above and evidence.hour == forecasts.origins[0]
    if not (by_forecast and effect and exceedance and exceedance.chance >= probability):
        return None
    alone = replace(forecasts, quantiles=effect.alone)[None]
    without = forecast_exceedance(threshold, standard, hours.stations(None), alone, np.ones((1, 1), bool))
    if any(one.chance >= probability for one in without.values()):
        return None

    row, column = hours.row(evidence.hour), COLUMN[exceedance.pollutant]
    values = neighbours.beside(hours.rows(row - RISE_HOURS, row + 1))[..., column]
    newest = np.where(np.isnan(values[:, -1]), values[:, -2], values[:, -1])
    higher, rising = newest > hours.values[row, column], newest > MIN_RISE * nan_median(values[:, :-1])
    if not higher.any():
        return None
    place = int(np.where(higher & rising if (higher & rising).any() else higher, newest, -np.inf).argmax())
    offset = neighbours.offsets[place]
    km, bearing = float(np.hypot(*offset)), float(bearings(offset))
    return NeighbourCause(neighbours.ids[place], exceedance.pollutant, km, bearing, bool(rising[place]))
