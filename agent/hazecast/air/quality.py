"""Automatic quality control of hourly values, the same for training, backtests and the live agent.

An invalid value is taken out. A suspect one stays in, with a flag. Each hour is judged by itself and the
LOOKBACK hours before it, never by later ones, so a backtest knows no more than the agent would have.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hazecast.air.hours import Hours, take_rows
from hazecast.air.quantities import COLUMN, POLLUTANTS, QUANTITIES
from hazecast.arrays import Bools, Floats, Key

# Wide enough for dust storms, fires and volcanoes, and for an analyser's noise around zero.
RANGES = {
    "pm25": (-15, 10_000),
    "pm10": (-15, 30_000),
    "so2": (-15, 30_000),
    "no2": (-15, 5_000),
    "co": (-0.5, 200),
    "o3": (-15, 2_000),
    "temperature": (-90, 65),
    "humidity": (0, 105),
    "pressure": (300, 1_100),
    "wind_speed": (0, 95),
    "wind_direction": (0, 360),
    "rain": (0, 400),
}
NEGATIVE_CODES = (-99, -99.9, -200, -999, -999.9, -7999, -9999, -99999, -32768, -2147483648)
POSITIVE_CODES = (6553.5, 6999, 7999, 9999, 9999.9, 32767, 65535, 99999)
CODES = dict.fromkeys(NEGATIVE_CODES + POSITIVE_CODES, "sentinel")
CODES |= dict.fromkeys((999.9, 999.99, 1999.9), "saturated")
# Instruments stop at these or use them as error codes, but real air passes through them too.
DOUBTFUL_CODES = (985, 999)
DOUBTFUL_CEILING = 1000


def _per_pollutant(**levels: float) -> Floats:
    return np.array([[levels[pollutant]] for pollutant in POLLUTANTS], float)


DETECTION_LIMIT = _per_pollutant(pm25=3, pm10=5, so2=3, no2=2, co=0.2, o3=2)
# Up to here, values that are reported in whole steps can honestly repeat for a day.
COARSE_BELOW = _per_pollutant(pm25=5, pm10=5, so2=15, no2=5, co=1, o3=5)
SPIKE_STEP = _per_pollutant(pm25=50, pm10=100, so2=75, no2=100, co=3, o3=120)
SPIKE_FACTOR = 3

RECENT_HOURS = 3  # what a value is compared with, and so the longest gap that a run of repeats bridges
STUCK_SUSPECT_HOURS = 12
STUCK_HOURS = 24
COARSE_STUCK_HOURS = 120
HABIT_HOURS = 48
HABITUAL_REPEATS = 0.75  # the share of those hours
LOOKBACK = COARSE_STUCK_HOURS + HABIT_HOURS + 2 * RECENT_HOURS

# Bit i of a flag stands for REASONS[i].
REASONS = ("sentinel", "saturated", "impossible", "stuck", "repeating", "spike", "pm25_above_pm10")
SENTINEL, SATURATED, IMPOSSIBLE, STUCK, REPEATING, SPIKE, PM25_ABOVE_PM10 = (
    np.uint8(1 << bit) for bit in range(len(REASONS))
)
INVALID = SENTINEL | SATURATED | IMPOSSIBLE | STUCK

_LOW, _HIGH = np.array([RANGES[quantity] for quantity in QUANTITIES], float).T[:, :, None]
_PM25, _PM10 = COLUMN["pm25"], COLUMN["pm10"]


@dataclass(frozen=True, eq=False)
class Checked:
    """The result of quality control: `hours` is `raw` without its invalid values."""

    raw: Hours
    hours: Hours
    flags: NDArray[np.uint8]  # [hour, quantity]

    @property
    def suspect(self) -> Bools:
        """Whether each value is flagged, but stays in."""
        return np.asarray((self.flags > 0) & (self.flags & INVALID == 0))

    def stations(self, key: Key) -> "Checked":
        """Return some stations, as `Hours.stations` does."""
        return Checked(self.raw.stations(key), self.hours.stations(key), self.flags[key])

    def rows(self, first: int, stop: int) -> "Checked":
        """Return some rows, as `Hours.rows` does."""
        return Checked(self.raw.rows(first, stop), self.hours.rows(first, stop), take_rows(self.flags, first, stop, 0))

    def reasons(self, row: int) -> dict[str, list[str]]:
        """Return why each flagged quantity of an hour is invalid or suspect."""
        return {
            quantity: [reason for bit, reason in enumerate(REASONS) if flag >> bit & 1]
            for quantity, flag in zip(QUANTITIES, self.flags[row].tolist(), strict=True)
            if flag
        }


def value_fault(quantity: str, value: float) -> str | None:
    """Return why one value, a sample or a mean, cannot be a measurement; None if it can."""
    low, high = RANGES[quantity]
    if low <= value <= high:
        return CODES.get(value) if quantity in POLLUTANTS else None  # 999.9 hPa is ordinary weather
    return CODES.get(value, "impossible")


def faulty(quantity: str, values: Floats) -> Bools:
    """Return which of many values have a value_fault."""
    low, high = RANGES[quantity]
    return (values < low) | (values > high) | (np.isin(values, list(CODES)) & (quantity in POLLUTANTS))


def check(hours: Hours) -> Checked:
    """Return the hours of a station or a batch with their invalid values taken out and their suspect ones flagged."""
    values = hours.values.mT.copy()  # a row for each quantity, so that every pass runs along memory
    flags = np.zeros(values.shape, np.uint8)
    _flag_values(values, flags)
    values[flags > 0] = np.nan

    pollutants, found = values[..., : len(POLLUTANTS), :], flags[..., : len(POLLUTANTS), :]
    previous, peak = _recent(pollutants)
    _flag_ceilings(pollutants, previous, found)
    _flag_repeats(pollutants, previous, found)
    pollutants[found & INVALID > 0] = np.nan
    found |= SPIKE * _lone_jumps(pollutants, peak)
    too_fine = pollutants[..., [_PM25], :] > 1.2 * np.abs(pollutants[..., [_PM10], :]) + 5
    found[..., [_PM25, _PM10], :] |= PM25_ABOVE_PM10 * too_fine
    return Checked(hours, replace(hours, values=values.mT.copy()), flags.mT)


def _flag_values(values: Floats, flags: NDArray[np.uint8]) -> None:
    """Flag error codes and values outside a quantity's range."""
    odd = (values < _LOW) | (values > _HIGH)
    odd[..., : len(POLLUTANTS), :] |= values[..., : len(POLLUTANTS), :] > max(DOUBTFUL_CODES)
    for column in np.flatnonzero(odd.any(axis=-1).reshape(-1, len(QUANTITIES)).any(axis=0)):
        these = odd[..., column, :]
        distinct, which = np.unique(values[..., column, :][these], return_inverse=True)
        faults = [value_fault(QUANTITIES[column], value) for value in distinct.tolist()]
        flags[..., column, :][these] = np.array([1 << REASONS.index(fault) if fault else 0 for fault in faults])[which]


def _recent(values: Floats) -> tuple[Floats, Floats]:
    """Return the latest and the highest value of the RECENT_HOURS before each hour."""
    previous, peak = np.full((2, *values.shape), np.nan)
    for lag in range(RECENT_HOURS, 0, -1):
        earlier = values[..., :-lag]
        np.copyto(previous[..., lag:], earlier, where=~np.isnan(earlier))
        np.fmax(peak[..., lag:], earlier, out=peak[..., lag:])
    return previous, peak


def _flag_ceilings(values: Floats, previous: Floats, flags: NDArray[np.uint8]) -> None:
    """Flag an instrument's ceiling when it comes twice, and a doubtful code unless the air was already near it."""
    if not (values >= min(DOUBTFUL_CODES)).any():
        return
    code, again = np.isin(values, DOUBTFUL_CODES), values == previous
    flags |= SENTINEL * (code & ~again & ~(previous > values / 2))
    flags |= SATURATED * (again & (code | (values == DOUBTFUL_CEILING)))


def _flag_repeats(values: Floats, previous: Floats, flags: NDArray[np.uint8]) -> None:
    """Flag runs of one value, but spares clean air on an instrument that is in the habit of repeating."""
    same = values == previous
    continues = same | (np.isnan(values) & ~np.isnan(previous))
    # Runs are few, so they are handled one by one. Each row starts with False: no run spans two of them.
    edges = np.flatnonzero(np.diff(continues.ravel(), append=False)).reshape(-1, 2)
    for first, last in edges[edges[:, 1] - edges[:, 0] >= STUCK_SUSPECT_HOURS - 1].tolist():
        *series, start = map(int, np.unravel_index(first, values.shape))
        column, value, run = series[-1], values[*series, start], slice(start, start + last - first + 1)
        marks = np.zeros(run.stop - start, np.uint8)
        if value <= 0:  # a dead channel or very clean air: worth a look, but no proof
            marks[STUCK_HOURS - 1 :] = REPEATING
        elif value <= DETECTION_LIMIT[column, 0]:
            continue
        elif value <= COARSE_BELOW[column, 0] and not _lively(values[*series], same[*series], start):
            marks[COARSE_STUCK_HOURS - 1 :] = STUCK
        else:
            marks[STUCK_SUSPECT_HOURS - 1 :] = REPEATING
            marks[STUCK_HOURS - 1 :] = STUCK
        flags[*series][run] |= marks * same[*series][run]


def _lively(values: Floats, same: Bools, start: int) -> bool:
    """Return whether the hours before `start` changed so often that a day of repeats is out of character."""
    before = slice(max(start - HABIT_HOURS, 0), start)
    return bool(same[before].sum() < HABITUAL_REPEATS * np.isfinite(values[before]).sum())


def _lone_jumps(values: Floats, peak: Floats) -> Bools:
    """Return the first hour of a leap that no other pollutant shares."""
    jump = values > SPIKE_FACTOR * peak + SPIKE_STEP
    if not jump.any():
        return jump
    rising = values > 1.5 * peak + SPIKE_STEP / 10
    lone: Bools = jump & (rising.sum(axis=-2, keepdims=True) - rising == 0)
    lone[..., 1:] &= ~jump[..., :-1]
    return lone
