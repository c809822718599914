"""Computes what a rule compares with its threshold: a sub-index, or a pollutant's mean over the rule's window."""

import numpy as np

from hazecast.air.quantities import COLUMN
from hazecast.alerts.rules import INDEX, Threshold
from hazecast.aqi.index import sub_indices_along
from hazecast.aqi.standards import Standard
from hazecast.arrays import Floats, running_mean

COMPLETE = 0.75  # the share of a window's hours that a mean needs


def history_needed(threshold: Threshold, standard: Standard) -> int:
    """Return how many earlier hours a measure depends on."""
    return standard.hourly.memory if threshold.pollutant == INDEX else threshold.window - 1


def measure(threshold: Threshold, standard: Standard, paths: Floats) -> Floats:
    """Return the measures [..., hour, pollutant] along paths of that shape, which begin with the history needed."""
    if threshold.pollutant == INDEX:
        return sub_indices_along(standard.hourly, paths).values
    column, window = COLUMN[threshold.pollutant], threshold.window
    measures = np.full_like(paths, np.nan)
    measures[..., column] = paths[..., column]
    if window > 1:  # rounded, so that 75 throughout is 75
        measures[..., column] = running_mean(paths[..., column], window, needed=COMPLETE * window).round(9)
    return measures[..., window - 1 :, :]
