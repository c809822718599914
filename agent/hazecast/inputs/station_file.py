"""Hours as a station file."""

from itertools import chain
from math import isfinite

import numpy as np

from hazecast.air.hours import Hours, rfc3339
from hazecast.air.quantities import POLLUTANTS, QUANTITIES
from hazecast.arrays import Floats


def station_csv(hours: Hours) -> str:
    """Return a row for every hour and a column for each quantity that has a value. Numbers read back exactly."""
    quantities = [quantity for quantity in QUANTITIES if np.isfinite(hours[quantity]).any()]
    quantities = quantities or list(POLLUTANTS)  # a file of times alone could not be read back
    times = [rfc3339(time, hours.zone) for time in hours.times.tolist()]
    columns = [_cells(hours[quantity]) for quantity in quantities]
    rows = chain([("time", *quantities)], zip(times, *columns, strict=True))
    return "".join(",".join(row) + "\n" for row in rows)


def _cells(values: Floats) -> list[str]:
    distinct, which = np.unique(values, return_inverse=True)  # most values repeat, and repr is slow
    texts = [repr(value).removesuffix(".0") if isfinite(value) else "" for value in distinct.tolist()]
    return [texts[at] for at in which.tolist()]
