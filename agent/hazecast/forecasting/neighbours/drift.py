"""Finds a sensor that has drifted away from its close neighbours. Its values are kept, since the air may be real."""

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import pollutant_mask, pollutant_names_in
from hazecast.arrays import Bools, Floats
from hazecast.forecasting.neighbours.selection import Neighbours

CLOSE_KM, MIN_CLOSE = 15, 2
DAYS, EARLIER_DAYS, MIN_HOURS_A_DAY = 3, 25, 12
FACTOR = 2
_SLACK = np.array([5, 10, 8, 10, 0.3, 10])  # added to both sides, so that clean air's small differences do not count
_REGIONAL = pollutant_mask(("pm25",))  # the others differ by nature between a kerb and a park


@np.errstate(invalid="ignore")
def drifted_pollutants(hours: Hours, neighbours: Neighbours) -> tuple[str, ...]:
    """Return the pollutants that were FACTOR times above, or below, every close neighbour on each of the last DAYS.

    All but PM2.5 must also have moved that far from where they stood beside those neighbours in the weeks before.
    """
    close = np.hypot(*neighbours.offsets.T) <= CLOSE_KM
    if close.sum() < MIN_CLOSE:
        return ()
    recent = _log_ratios(hours.rows(len(hours) - 24 * DAYS, len(hours)), neighbours, close)
    if not (far := _all_far(recent)).any():
        return ()
    earlier = _log_ratios(
        hours.rows(len(hours) - 24 * (DAYS + EARLIER_DAYS), len(hours) - 24 * DAYS), neighbours, close
    )
    usual = np.nansum(earlier, axis=1, keepdims=True) / (~np.isnan(earlier)).sum(axis=1, keepdims=True)
    return pollutant_names_in(far & (_REGIONAL | _all_far(recent - usual)))


def _log_ratios(days: Hours, neighbours: Neighbours, close: Bools) -> Floats:
    """Return the station's daily means against each close neighbour's, as [neighbour, day, pollutant]."""
    own, others = days.pollutant_values, neighbours.beside(days)[close]
    shared = ~np.isnan(own + others)

    def daily(values: Floats) -> Floats:
        return np.asarray(np.where(shared, values, 0).reshape(len(others), -1, 24, len(_SLACK)).sum(axis=2))

    ratios = np.log(daily(np.maximum(own, 0) + _SLACK) / daily(np.maximum(others, 0) + _SLACK))
    return np.where(daily(np.ones(1)) < MIN_HOURS_A_DAY, np.nan, ratios)


def _all_far(ratios: Floats) -> Bools:
    """Return the pollutants whose log ratios [neighbour, day, pollutant] are all far, and all on one side."""
    enough = ((~np.isnan(ratios)).sum(axis=0) >= MIN_CLOSE).all(axis=0)
    lowest, highest = np.fmin.reduce(ratios, axis=(0, 1)), np.fmax.reduce(ratios, axis=(0, 1))
    return np.asarray(enough & ((lowest > np.log(FACTOR)) | (highest < -np.log(FACTOR))))
