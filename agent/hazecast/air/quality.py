"""Automatic quality control of hourly values, the same for training, backtests and the live agent.

An invalid value is taken out. A suspect one stays in, with a flag. Each hour is judged by itself and the
LOOKBACK hours before it, never by later ones, so a backtest knows no more than the agent would have.
"""

from dataclasses import dataclass, replace

import numpy as np

from hazecast.air.details import ENDS, LOWEST, PARTICLES, amounts_in, flags_in
from hazecast.air.flags import (
    DOUBTFUL,
    FULL_SCALE,
    IMPOSSIBLE,
    INVALID,
    PM25_ABOVE_PM10,
    POSSIBLE_CEILING,
    POSSIBLE_CODE,
    REPEATING,
    SATURATED,
    SATURATED_ABRUPTLY,
    SENTINEL,
    SPIKE,
    STUCK,
    SUSPECT,
    THIN,
    UNSETTLED,
    Flags,
    flag_names,
)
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
POSITIVE_CODES = (6553.4, 6553.5, 6999, 7999, 9999, 9999.9, 32767, 65534, 65535, 99999)
FULL_SCALES = (999.9, 999.99, 1999.9)
CODES = dict.fromkeys(NEGATIVE_CODES + POSITIVE_CODES, "sentinel") | dict.fromkeys(FULL_SCALES, "saturated")
CODE_DECIMALS = 3  # a device that holds 6553.4 in 32 bits sends 6553.399902
# Instruments stop at these or use them as error codes, but real air passes through them too.
DOUBTFUL_CODES = (985, 999)
ROUND_NUMBERS: dict[float, np.uint16] = dict.fromkeys(DOUBTFUL_CODES, POSSIBLE_CODE)
ROUND_NUMBERS |= {999: POSSIBLE_CODE | POSSIBLE_CEILING, 1000: POSSIBLE_CEILING}


def _per_pollutant(**levels: float) -> Floats:
    return np.array([[levels[pollutant]] for pollutant in POLLUTANTS], float)


DETECTION_LIMIT = _per_pollutant(pm25=3, pm10=5, so2=3, no2=2, co=0.2, o3=2)
# Up to here, values that are reported in whole steps can honestly repeat for a day.
COARSE_BELOW = _per_pollutant(pm25=5, pm10=5, so2=15, no2=5, co=1, o3=5)
SPIKE_STEP = _per_pollutant(pm25=50, pm10=100, so2=75, no2=100, co=3, o3=120)
SPIKE_FACTOR = 3
CLIMB_FROM = 2 * SPIKE_STEP  # air this dirty may well go on to a sensor's full scale

RECENT_HOURS = 3  # what a value is compared with, and so the longest gap that a run of repeats bridges
STUCK_SUSPECT_HOURS = 12
STUCK_HOURS = 24
COARSE_STUCK_HOURS = 120
HABIT_HOURS = 48
HABITUAL_REPEATS = 0.75  # the share of those hours
LOOKBACK = COARSE_STUCK_HOURS + HABIT_HOURS + 2 * RECENT_HOURS

DOUBTS = frozenset(flag_names(DOUBTFUL))

_LOW, _HIGH = np.array([RANGES[quantity] for quantity in QUANTITIES], float).T[:, :, None]
_FAULT_FLAGS: dict[str | None, np.uint16] = {"sentinel": SENTINEL, "impossible": IMPOSSIBLE, "saturated": FULL_SCALE}
_PM25, _PM10 = COLUMN["pm25"], COLUMN["pm10"]


@dataclass(frozen=True, eq=False)
class Checked:
    """The result of quality control: `hours` is `raw` without its invalid values."""

    raw: Hours
    hours: Hours
    flags: Flags  # [hour, quantity]

    @property
    def suspect(self) -> Bools:
        """Whether each value is in doubt, but stays in."""
        return np.asarray((self.flags & SUSPECT > 0) & (self.flags & INVALID == 0))

    @property
    def lowest(self) -> Floats:
        """The pollutants at the least that their readings allow: [hour, pollutant], NaN where that is not known."""
        values, details = self.hours.pollutant_values, self.hours.details
        bound = np.nan if details is None else np.minimum(amounts_in(details, LOWEST), values)
        return np.where(self.flags[..., : len(POLLUTANTS)] & DOUBTFUL, bound, values)

    def stations(self, key: Key) -> "Checked":
        """Return some stations, as `Hours.stations` does."""
        return Checked(self.raw.stations(key), self.hours.stations(key), self.flags[key])

    def rows(self, first: int, stop: int) -> "Checked":
        """Return some rows, as `Hours.rows` does."""
        return Checked(self.raw.rows(first, stop), self.hours.rows(first, stop), take_rows(self.flags, first, stop, 0))

    def reasons(self, row: int) -> dict[str, list[str]]:
        """Return the flags of each quantity that has any in an hour."""
        flags = zip(QUANTITIES, self.flags[row].tolist(), strict=True)
        return {quantity: list(flag_names(bits)) for quantity, bits in flags if bits}

    def faults(self, row: int) -> dict[str, list[str]]:
        """Return the `reasons` that say that something is wrong, which a slow sensor's thin hour does not."""
        flags = zip(QUANTITIES, (self.flags[row] & ~THIN).tolist(), strict=True)
        return {quantity: list(flag_names(bits)) for quantity, bits in flags if bits}


def value_fault(quantity: str, value: float) -> str | None:
    """Return why one value, a sample or a mean, is not a plain measurement; None if it is."""
    low, high = RANGES[quantity]
    if not low <= value <= high:
        return "sentinel" if round(value, CODE_DECIMALS) in CODES else "impossible"
    if value < min(ROUND_NUMBERS) or quantity not in POLLUTANTS:  # 999.9 hPa is ordinary weather
        return None
    return CODES.get(round(value, CODE_DECIMALS))


def faulty(quantity: str, values: Floats) -> Bools:
    """Return which of many values have a value_fault."""
    return raw_flags(quantity, values) & (SENTINEL | FULL_SCALE) > 0


def raw_flags(quantity: str, values: Floats) -> Flags:
    """Return what each value shows by itself, as the sensor sent it: SENTINEL for no measurement, or UNSETTLED."""
    low, high = RANGES[quantity]
    flags: Flags = SENTINEL * ((values < low) | (values > high))
    if quantity in POLLUTANTS and (high_ones := (values >= min(ROUND_NUMBERS)) & (flags == 0)).any():
        distinct, which = np.unique(values[high_ones], return_inverse=True)
        found = [_FAULT_FLAGS.get(value_fault(quantity, v), ROUND_NUMBERS.get(v, 0)) for v in distinct.tolist()]
        flags[high_ones] = np.array(found)[which]
    return flags


def hourly_flags(raw: Flags | np.uint16) -> Flags:
    """Return the flags to keep with an hourly mean that has these `raw_flags`, as its value may no longer show them."""
    return np.where(raw == POSSIBLE_CEILING, FULL_SCALE, raw & ~(POSSIBLE_CEILING | SENTINEL))


def fine_exceeds_coarse(pm25: Floats, pm10: Floats) -> Bools:
    """Return where PM2.5 is further above PM10, which includes it, than two instruments' errors explain."""
    return np.asarray(pm25 > 1.2 * np.abs(pm10) + 5)


def check(hours: Hours) -> Checked:
    """Return the hours of a station or a batch with their invalid values taken out and their suspect ones flagged."""
    values = hours.values.mT.copy()  # a row for each quantity, so that every pass runs along memory
    flags = np.zeros(values.shape, np.uint16)
    _flag_values(values, flags)
    values[flags & INVALID > 0] = np.nan

    pollutants, found = values[..., : len(POLLUTANTS), :], flags[..., : len(POLLUTANTS), :]
    if hours.details is not None:
        found |= flags_in(hours.details).mT * ~np.isnan(pollutants)
    previous, peak = _recent(pollutants)
    if (found & UNSETTLED).any() or (found & SATURATED_ABRUPTLY).any():
        _settle_ceilings(pollutants, None if hours.details is None else amounts_in(hours.details, ENDS).mT, found)
    _flag_repeats(pollutants, previous, found)
    pollutants[found & INVALID > 0] = np.nan
    at_the_top = found & (SATURATED | SATURATED_ABRUPTLY) > 0  # which says more than that it leaps or repeats
    found &= ~(REPEATING * at_the_top)
    found |= SPIKE * (_lone_jumps(pollutants, peak) & ~at_the_top)
    too_fine = fine_exceeds_coarse(pollutants[..., [_PM25], :], pollutants[..., [_PM10], :])
    found[..., [_PM25, _PM10], :] |= PM25_ABOVE_PM10 * too_fine
    if (invalid := found & INVALID > 0).any():
        found[invalid] &= INVALID
    return Checked(hours, replace(hours, values=values.mT.copy()), flags.mT)


def _flag_values(values: Floats, flags: Flags) -> None:
    """Flag error codes, values outside a quantity's range, and those at which instruments stop."""
    odd = (values < _LOW) | (values > _HIGH)
    odd[..., : len(POLLUTANTS), :] |= values[..., : len(POLLUTANTS), :] >= min(ROUND_NUMBERS)
    for column in np.flatnonzero(odd.any(axis=-1).reshape(-1, len(QUANTITIES)).any(axis=0)):
        these = odd[..., column, :]
        distinct, which = np.unique(values[..., column, :][these], return_inverse=True)
        faults = [(value_fault(QUANTITIES[column], value), value) for value in distinct.tolist()]
        found = [_FAULT_FLAGS.get(fault, ROUND_NUMBERS.get(value, 0)) for fault, value in faults]
        flags[..., column, :][these] = np.array(found)[which]


def _recent(values: Floats) -> tuple[Floats, Floats]:
    """Return the latest and the highest value of the RECENT_HOURS before each hour."""
    previous, peak = np.full((2, *values.shape), np.nan)
    for lag in range(RECENT_HOURS, 0, -1):
        earlier = values[..., :-lag]
        np.copyto(previous[..., lag:], earlier, where=~np.isnan(earlier))
        np.fmax(peak[..., lag:], earlier, out=peak[..., lag:])
    return previous, peak


def _settle_ceilings(values: Floats, ends: Floats | None, flags: Flags) -> None:
    """Decide what a value at an instrument's ceiling is: real air that has reached it, a jump, or an error code.

    Such values are few, so they are handled one by one. A run stays real for a day after the last sign that it is.
    """
    given = flags.copy()
    odd = given & (UNSETTLED | SATURATED | SATURATED_ABRUPTLY) > 0
    real_at: dict[tuple[int, ...], int] = {}  # for each series, the last hour of its run with such a sign
    for *station, column, row in np.argwhere(odd).tolist():
        series, own = (*station, column), given[*station, column, row]
        first, value = max(row - RECENT_HOURS, 0), values[*series, row]
        known = np.flatnonzero(~np.isnan(values[series][first:row]))
        last = first + int(known[-1]) if len(known) else None
        in_run = last is not None and odd[*series, last]
        again = in_run and given[*series, last] & UNSETTLED == own & UNSETTLED
        before = np.nan if last is None or in_run else values[*series, last]
        if ends is not None and column < len(PARTICLES) and last is not None and not in_run:
            before = np.fmax(before, ends[*series, last])

        at_top = own & (FULL_SCALE | SATURATED | SATURATED_ABRUPTLY)
        code = own & POSSIBLE_CODE and not at_top
        if code:
            real = before > value / 2
        else:
            other = (*station, _PM25 + _PM10 - column, row)  # the other size of particles
            witness = values[other] if column < len(PARTICLES) and not odd[other] else np.nan
            climbed = before >= CLIMB_FROM[column, 0] and not own & SATURATED_ABRUPTLY
            real = own & SATURATED or climbed or witness >= max(value / 4, CLIMB_FROM[_PM25, 0])
        if real:
            real_at[series] = row
        elif not in_run:
            real_at.pop(series, None)

        if row - real_at.get(series, -STUCK_HOURS) < STUCK_HOURS and (real or not own & SATURATED_ABRUPTLY):
            verdict = SATURATED * bool(at_top or again)
        elif code:
            verdict = SENTINEL
        else:
            verdict = (SATURATED_ABRUPTLY if column < len(PARTICLES) else SENTINEL) * bool(at_top or again)
        flags[*series, row] = own & ~(UNSETTLED | SATURATED | SATURATED_ABRUPTLY) | verdict


def _flag_repeats(values: Floats, previous: Floats, flags: Flags) -> None:
    """Flag runs of one value, but spares clean air on an instrument that is in the habit of repeating."""
    same = values == previous
    continues = same | (np.isnan(values) & ~np.isnan(previous))
    # Runs are few, so they are handled one by one. Each row starts with False: no run spans two of them.
    edges = np.flatnonzero(np.diff(continues.ravel(), append=False)).reshape(-1, 2)
    for first, last in edges[edges[:, 1] - edges[:, 0] >= STUCK_SUSPECT_HOURS - 1].tolist():
        *series, start = map(int, np.unravel_index(first, values.shape))
        column, value, run = series[-1], values[*series, start], slice(start, start + last - first + 1)
        marks = np.zeros(run.stop - start, np.uint16)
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
    """Return the first hour of a leap that no other pollutant shares. After two hours unseen, a rise is no leap."""
    jump = values > SPIKE_FACTOR * peak + SPIKE_STEP
    if not jump.any():
        return jump
    rising = values > 1.5 * peak + SPIKE_STEP / 10
    lone: Bools = jump & (rising.sum(axis=-2, keepdims=True) - rising == 0)
    lone[..., 1:] &= ~jump[..., :-1]
    lone[..., 2:] &= ~(np.isnan(values[..., 1:-1]) & np.isnan(values[..., :-2]))
    return lone
