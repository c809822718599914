"""The sensor alert: a warning for as long as any pollutant has stopped giving valid hours."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from hazecast.air.flags import INVALID, SATURATED_ABRUPTLY, SOURCE_FAILED, SOURCES_DISAGREE, flag_names
from hazecast.air.hours import DAY, HOUR, LIFETIME
from hazecast.air.quality import CLIMB_FROM, Checked
from hazecast.air.quantities import POLLUTANTS
from hazecast.alerts.episodes import episode_id

Recovery = Literal["recovered", "retired"]

SILENT_AFTER = 4 * HOUR  # from the start of the last valid hour; one missed for a calibration is no fault
RETIRED_AFTER = 7 * DAY
AT_FULL_SCALE = "saturated_abruptly"  # may be smoke, so somebody should look at once


@dataclass(frozen=True, slots=True)
class Outage:
    """One spell of trouble, as last announced. It is over when `faults` is empty."""

    id: str
    sequence: int
    notify: bool
    began: int
    expires: int
    faults: dict[str, str]  # by pollutant: "silent", or the check that its values fail
    notified: frozenset[str]  # each pollutant notifies once in an outage, however often it comes and goes
    reason: Recovery | None = None


@dataclass(frozen=True, slots=True)
class SensorState:
    """When each of a station's pollutants last had a valid hour, and the last outage."""

    last_valid: dict[str, int] = field(default_factory=dict)  # each pollutant's last valid hour that came in time
    outage: Outage | None = None


def current_validity(checked: Checked, clock: int) -> tuple[dict[str, int], dict[str, str]]:
    """Return each pollutant's latest hour without a fault among the current ones, and any fault that it had."""
    hours = checked.hours
    valid: dict[str, int] = {}
    invalid: dict[str, str] = {}
    for row in range(max(hours.row(clock - LIFETIME) + 1, 0), len(hours)):
        for column, pollutant in enumerate(POLLUTANTS):
            value, flags = hours.values[row, column], checked.flags[row, column]
            if flags & SATURATED_ABRUPTLY and value >= CLIMB_FROM[column, 0]:  # for more than a moment
                invalid[pollutant] = AT_FULL_SCALE
                valid.pop(pollutant, None)
            elif faults := flag_names(flags & (INVALID | SOURCE_FAILED | SOURCES_DISAGREE)):
                invalid[pollutant] = faults[0]
            elif not np.isnan(value):
                valid[pollutant] = hours.time(row)
    return valid, invalid


def update_sensor_state(
    name: str,
    sensors: SensorState,
    valid: dict[str, int],
    invalid: dict[str, str],
    expected: tuple[str, ...],
    clock: int,
) -> SensorState:
    """Return the state after the current hours: the latest `valid` hour of each pollutant, or why it is `invalid`.

    Silence counts from when a pollutant was first expected, so old hours that are loaded raise nothing.
    """
    last_valid = dict.fromkeys(expected, clock) | sensors.last_valid
    last_valid = {pollutant: min(hour, clock) for pollutant, hour in last_valid.items()} | valid
    if valid:  # the rest of the station lives on, so an instrument that stays away was taken out
        gone = max(valid.values()) - RETIRED_AFTER
        last_valid = {pollutant: hour for pollutant, hour in last_valid.items() if hour > gone or pollutant in expected}
    known = sensors.outage.faults if sensors.outage else {}
    faults = {
        pollutant: invalid.get(pollutant, "silent")
        for pollutant, hour in last_valid.items()
        if pollutant not in valid
        and (hour + SILENT_AFTER <= clock or pollutant in known or invalid.get(pollutant) == AT_FULL_SCALE)
    }
    return SensorState(last_valid, _update_outage(name, sensors.outage, faults, frozenset(valid), clock))


def _update_outage(
    name: str, outage: Outage | None, faults: dict[str, str], working: frozenset[str], clock: int
) -> Outage | None:
    expires = clock + LIFETIME
    if outage is None or not outage.faults:
        if not faults:
            return outage
        identity = episode_id(name, clock, outage.id if outage else None)
        return Outage(identity, 1, True, clock, expires, faults, frozenset(faults))
    if (faults, expires) == (outage.faults, outage.expires):
        return outage
    renewed = replace(outage, sequence=outage.sequence + 1, expires=expires, faults=faults)
    if faults:
        return replace(renewed, notify=not outage.notified.issuperset(faults), notified=outage.notified.union(faults))
    return replace(renewed, notify=True, reason="recovered" if working >= outage.faults.keys() else "retired")
