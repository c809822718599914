"""Revises a forecast that the hour under way has overtaken.

The later hours move part of the way to the air's new level, on the scale of square roots, and their ranges widen
with the move. The constants were chosen on the sensors troy-1 and troy-3, where most rises soon passed and falls
lasted.
"""

from dataclasses import dataclass, replace

import numpy as np

from hazecast.aqi.standards import Bands
from hazecast.arrays import Floats
from hazecast.forecasting.distribution import LEADS, LEVELS, PEAK, Q10, Q50, Q90

MARGIN = 1.25  # how far outside the range from q10 to q90 the air must be
# By hour, from the rest of the one under way: the share of a move that is expected to last.
RISE_LASTS, FALL_LASTS = np.array([0.7, 0.4, 0.2, 0.2, 0.1, 0.1]), np.array([1, 1, 1, 1, 0.9, 0.8])
RISE_SPREAD, FALL_SPREAD = 0.8, 0.3  # what a move adds to the distance from q50 to q90, as a share of itself

_LOGITS = np.log(LEVELS / (1 - LEVELS))


@dataclass(frozen=True)
class RunningHour:
    """What is known of one pollutant in the hour under way."""

    elapsed: float  # the share of the hour
    so_far: float  # its mean until now
    lowest: float  # of the last minutes
    mean: float  # of the same minutes

    def level(self, expected: float) -> float:
        """Return the air's present level: as near to `expected` as the last minutes allow, so that a puff is none."""
        return max(min(max(expected, self.lowest), self.mean), 0.0)


def is_overtaken(running: RunningHour, q10: float, q50: float, q90: float, bands: Bands | None) -> bool:
    """Return whether the air, or the mean that the hour is heading for, is out of range and in another grade."""
    level = running.level(q50)
    values = np.array([level, running.elapsed * running.so_far + (1 - running.elapsed) * level])
    outside = (values > MARGIN * q90) | (values < q10 / MARGIN)
    return bool((outside & (bands.grade(values) != bands.grade(np.array(q50)) if bands else True)).any())


def has_moved_on(running: RunningHour, level: float, bands: Bands | None) -> bool:
    """Return whether the air has left the `level` for which a forecast was revised."""
    return is_overtaken(replace(running, elapsed=0), level / MARGIN, level, level * MARGIN, bands)


def revise(quantiles: Floats, lead: int, running: RunningHour, bands: Bands | None) -> Floats | None:
    """Return quantiles [lead or PEAK, level] revised from the running hour's `lead` on; None if they still hold."""
    q10, q50, q90 = quantiles[lead - 1, [Q10, Q50, Q90]].tolist()
    if not is_overtaken(running, q10, q50, q90, bands):
        return None
    roots, level = np.sqrt(quantiles[lead - 1 : LEADS]), running.level(q50)
    medians = roots[:, [Q50]]
    moves = np.sqrt(level) - medians
    lasts, spread = (RISE_LASTS, RISE_SPREAD) if level > q50 else (FALL_LASTS, FALL_SPREAD)
    distances = np.sign(_LOGITS) * np.hypot(roots - medians, spread * moves * _LOGITS / _LOGITS[Q90])
    revised = quantiles.copy()
    revised[lead - 1 : LEADS] = np.maximum(medians + lasts[: len(roots), None] * moves + distances, 0) ** 2
    revised[lead - 1] += running.elapsed * (max(running.so_far, 0) - revised[lead - 1])
    revised[PEAK] = revised[:LEADS].max(axis=0)
    return revised
