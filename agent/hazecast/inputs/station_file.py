"""Hours as a station file, with their details in columns of their own, such as `pm25_end`."""

from collections.abc import Mapping
from itertools import chain
from math import isfinite

import numpy as np

from hazecast.air import flags
from hazecast.air.details import ENDS, FLAGS, LOWEST, PARTICLES, amounts_in, flags_in
from hazecast.air.hours import DAY, HOUR, Hours, rfc3339
from hazecast.air.quality import raw_flags
from hazecast.air.quantities import POLLUTANTS, QUANTITIES
from hazecast.arrays import Floats

CORRECTED = "corrected"  # the column that says that the station's settings have been applied
MAX_EMPTY_HOURS = 366 * DAY // HOUR

_AMOUNTS = (("lowest", LOWEST, POLLUTANTS), ("end", ENDS, PARTICLES))
_STORED_FLAGS = flags.flag_names(
    flags.DOUBTFUL | flags.SATURATED | flags.SOURCE_FAILED | flags.THIN | flags.FULL_SCALE | flags.POSSIBLE_CODE
)
DETAIL_COLUMNS = frozenset(f"{p}_{name}" for p in POLLUTANTS for name in ("lowest", "end", *_STORED_FLAGS))


def station_csv(hours: Hours, *, corrected: bool = False) -> str:
    """Return a row for every hour and a column for each quantity that has a value. Numbers read back exactly.

    Details get columns where there are any. A gap of over a year, which a wrong clock leaves, gets no rows.
    """
    columns = {quantity: hours[quantity] for quantity in QUANTITIES if np.isfinite(hours[quantity]).any()}
    columns = columns or {name: hours[name] for name in POLLUTANTS}  # a file of times alone could not be read back
    columns |= _detail_columns(hours)
    if corrected:
        columns[CORRECTED] = np.ones(len(hours))
    kept, filled = np.ones(len(hours), bool), np.flatnonzero(np.isfinite(hours.values).any(axis=1))
    for gap in np.flatnonzero(np.diff(filled) > MAX_EMPTY_HOURS):
        kept[filled[gap] + 1 : filled[gap + 1]] = False
    times = [rfc3339(time, hours.zone) for time in hours.times[kept].tolist()]
    rows = chain([("time", *columns)], zip(times, *(_cells(values[kept]) for values in columns.values()), strict=True))
    return "".join(",".join(row) + "\n" for row in rows)


def fill_details(hours: Hours, columns: Mapping[str, Floats]) -> None:
    """Set the details of the hours from a station file's columns, which have a number for each hour."""
    assert hours.details is not None
    bits = flags_in(hours.details)
    for place, pollutant in enumerate(POLLUTANTS):
        for name in _STORED_FLAGS:
            if f"{pollutant}_{name}" in columns:
                bits[columns[f"{pollutant}_{name}"] > 0, place] |= flags.flag_bits([name])
        for name, part, owners in _AMOUNTS:
            if pollutant in owners and (amounts := columns.get(f"{pollutant}_{name}")) is not None:
                hours.details[:, part][:, place] = np.where(
                    raw_flags(pollutant, amounts) == flags.SENTINEL, np.nan, amounts
                )
    hours.details[:, FLAGS] = np.where(bits, bits, np.nan)


def _detail_columns(hours: Hours) -> dict[str, Floats]:
    if hours.details is None:
        return {}
    bits = flags_in(hours.details)
    columns: dict[str, Floats] = {}
    for name, part, owners in _AMOUNTS:
        columns |= {
            f"{p}_{name}": amounts for p, amounts in zip(owners, amounts_in(hours.details, part).T, strict=True)
        }
    for place in np.flatnonzero(bits.any(axis=0)):
        for name in _STORED_FLAGS:
            columns[f"{POLLUTANTS[place]}_{name}"] = np.where(bits[:, place] & flags.flag_bits([name]), 1, np.nan)
    return {name: values for name, values in columns.items() if np.isfinite(values).any()}


def _cells(values: Floats) -> list[str]:
    distinct, which = np.unique(values, return_inverse=True)  # most values repeat, and repr is slow
    texts = [repr(value).removesuffix(".0") if isfinite(value) else "" for value in distinct.tolist()]
    return [texts[at] for at in which.tolist()]
