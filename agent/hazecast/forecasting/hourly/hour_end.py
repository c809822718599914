"""Adjusts a forecast of particles by the last minutes of its origin hour, where a station sends samples.

It works on square roots, as the networks do. The *departure* is how far the hour's end lies from the hour's mean.
One of ordinary size carries on into the next hours. Of a larger one, a fall lasts and a rise mostly passes, and
either makes the forecast less certain.
"""

import numpy as np

from hazecast.air.details import ENDS, PARTICLES, amounts_in, flags_in
from hazecast.air.flags import DOUBTFUL
from hazecast.air.hours import Hours, take_rows
from hazecast.arrays import Bools, Floats, Ints
from hazecast.forecasting.distribution import LEADS, LEVELS, PEAK, Q10, Q50, Q90

# At leads 1, 2 and 6, as `benchmarks/hour_end.py --fit` chooses them.
FITTED_LEADS = (1, 2, 6)
CONSTANTS = np.array(
    [
        [0.5, 0.75, 0.85],  # the share of the network's own move that is kept
        [1.0, 1.0, 0.65],  # the share of an ordinary departure that carries on
        [0.3, 0.15, 0.05],  # of the rest of a rise
        [1.0, 1.0, 1.0],  # of the rest of a fall
        [0.65, 0.9, 1.05],  # the factor on the network's spread
        [0.8, 0.7, 0.5],  # the spread that a departure adds on its own side
        [0.95, 1.2, 1.1],  # and on the other
    ]
)

_PARTICLES = slice(len(PARTICLES))
_LOGISTIC = np.log(LEVELS / (1 - LEVELS)) / np.log(9)  # the quantiles of a distribution whose q90 is 1


def hour_ends(hours: Hours, rows: Ints) -> Floats:
    """Return the ends [..., origin, size of particles] of rising `rows`; NaN where there is none to rely on."""
    assert hours.details is not None
    details = take_rows(hours.details, int(rows[0]), int(rows[-1]) + 1, np.nan)[..., rows - rows[0], :]
    valid = ~np.isnan(hours.windows(rows, 1)[..., 0, _PARTICLES])
    return np.where(valid & (flags_in(details)[..., _PARTICLES] & DOUBTFUL == 0), amounts_in(details, ENDS), np.nan)


def from_hour_end(stages: Floats, hours: Hours, rows: Ints, last: Floats, modelled: Bools) -> Floats:
    """Return quantiles [stage, station, origin, pollutant, lead or PEAK, level], adjusted where an hour has an end.

    `last` and `modelled`, which says that a network made the forecast, are [station, origin, pollutant].
    """
    if hours.details is None:
        return stages
    ends = hour_ends(hours, rows)
    if not (some := ~np.isnan(ends) & modelled[..., _PARTICLES]).any():
        return stages
    adjusted, particles = stages.copy(), stages[..., _PARTICLES, :, :]
    adjusted[..., _PARTICLES, :, :][:, some] = adjust(particles[:, some], last[..., _PARTICLES][some], ends[some])
    return adjusted


def adjust(stages: Floats, mean: Floats, end: Floats, constants: Floats = CONSTANTS) -> Floats:
    """Return quantiles [stage, case, lead or PEAK, level] of cases whose last hour had this mean and this end.

    What a later stage adds to the first, from the neighbours, is kept whole.
    """
    leads = np.log([*range(1, LEADS + 1), LEADS / 2])  # the peak's spread is treated like that of a middle lead
    kept, carried, rise, fall, spread, along, against = (
        np.interp(leads, np.log(FITTED_LEADS), row) for row in constants
    )
    roots, level = np.sqrt(stages), np.sqrt(mean)[:, None]
    medians, departure = roots[..., Q50], np.sqrt(np.maximum(end, 0))[:, None] - level

    usual = (roots[0, :, :1, Q90] - roots[0, :, :1, Q10]) / 2 + 0.01
    ordinary = usual * np.tanh(departure / usual)
    rest = (departure - ordinary) * np.where(departure > 0, rise, fall)
    moved = medians + (kept - 1) * (medians[0] - level) + carried * ordinary + rest
    moved[..., PEAK] = medians[..., PEAK] + moved[..., :LEADS].max(axis=-1) - medians[..., :LEADS].max(axis=-1)

    added = np.where(_LOGISTIC * departure[..., None] > 0, along[:, None], against[:, None]) * departure[..., None]
    widths = np.hypot(spread[:, None] * (roots - medians[..., None]), added * _LOGISTIC)
    return np.asarray(np.maximum(moved[..., None] + np.sign(_LOGISTIC) * widths, 0) ** 2)
