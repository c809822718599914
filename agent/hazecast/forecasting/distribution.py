"""Forecast distributions. A grade's probability is the mass between its edges, under any standard."""

from dataclasses import dataclass, field

import numpy as np

from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Bools, Floats, Ints, Stacked

LEADS = 6
PEAK = LEADS  # the row after the leads describes the highest of the six hours
LEVELS = np.array([0.01, 0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.96, 0.99])
Q10, Q50, Q90 = 2, 6, 10
METHODS = ("lstm", "persistence")

_LOGITS = np.log(LEVELS / (1 - LEVELS))


@dataclass(frozen=True, eq=False)
class NeighbourEffect(Stacked):
    """What a station's neighbours did to its forecasts."""

    alone: Floats  # the quantiles without their adjustment, under the same calibration
    used: Bools  # [origin, neighbour]
    provisional: Bools  # [origin]: most of those that reported the hour before have yet to report this one


@dataclass(frozen=True, eq=False)
class Forecasts(Stacked):
    """Forecasts of one station, from one origin or many. Pollutants are in the order of POLLUTANTS."""

    origins: Ints  # [origin]: the start of the last observed hour
    quantiles: Floats  # [origin, pollutant, lead or PEAK, level]: rising, not negative; NaN for no forecast
    last_observed: Ints  # [origin, pollutant]: the start of the pollutant's own last hour
    methods: Ints  # [origin, pollutant]: a place in METHODS
    model: str
    neighbour_effect: NeighbourEffect | None = field(default=None, kw_only=True)

    @classmethod
    def empty(cls, origin: int, model: str) -> "Forecasts":
        """Return forecasts from one origin that hold no pollutant."""
        quantiles = np.full((1, len(POLLUTANTS), LEADS + 1, len(LEVELS)), np.nan)
        shape = quantiles.shape[:2]
        return cls(np.array([origin]), quantiles, np.full(shape, origin), np.zeros(shape, np.int64), model)


def chance_at_most(quantiles: Floats, limits: Floats) -> Floats:
    """Return P(value <= limit) as [..., limit], from quantiles [..., level] and limits [limit] or [..., limit].

    The log-odds run straight between neighbouring quantiles and on past the outer ones, so that the tails thin out
    and no extreme is called impossible.
    """
    reached = (quantiles[..., None, :] <= limits[..., None]).sum(axis=-1)
    upper = np.clip(reached, 1, len(LEVELS) - 1)
    low, high = np.take_along_axis(quantiles, upper - 1, -1), np.take_along_axis(quantiles, upper, -1)
    share = (limits - low + 1e-9) / (high - low + 1e-9)
    logits = _LOGITS[upper - 1] + share * (_LOGITS[upper] - _LOGITS[upper - 1])
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def grade_probabilities(quantiles: Floats, edges: Floats) -> Floats:
    """Return the probability of each band, as [..., grade], from the upper edges of all bands but the top one."""
    return np.diff(chance_at_most(quantiles, edges), axis=-1, prepend=0.0, append=1.0)
