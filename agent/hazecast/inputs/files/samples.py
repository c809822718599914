"""Keeps a file's sub-hourly rows, from which a backtest works out the early alerts."""

import numpy as np

from hazecast.air.quality import raw_flags
from hazecast.air.quantities import POLLUTANTS
from hazecast.air.samples import MAX_PERIOD, Samples
from hazecast.inputs.files.series import Series


def samples_of(series: list[Series]) -> dict[str, Samples]:
    """Return the samples and short means of each pollutant, without those that may be codes or ceilings."""
    found = {}
    for each in series:
        usable = np.isfinite(each.values) & (each.periods <= MAX_PERIOD)
        if each.quantity in POLLUTANTS and (usable := usable & (raw_flags(each.quantity, each.values) == 0)).any():
            ends = (each.starts + each.periods)[usable]
            order = np.argsort(ends, kind="stable")
            found[each.quantity] = Samples(ends[order], each.periods[usable][order], each.values[usable][order])
    return found
