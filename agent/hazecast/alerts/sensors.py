"""The sensor alert: a warning for as long as any pollutant has stopped giving valid hours."""

from dataclasses import dataclass, field, replace
from typing import Literal

from hazecast.air.hours import DAY, HOUR
from hazecast.alerts.episodes import episode_id
from hazecast.messages.envelope import LIFETIME

Recovery = Literal["recovered", "retired"]

SILENT_AFTER = 4 * HOUR  # from the start of the last valid hour; one missed for a calibration is no fault
RETIRED_AFTER = 7 * DAY


@dataclass(frozen=True, slots=True)
class Outage:
    """One spell of trouble, as last announced. It is over when `faults` is empty."""

    id: str
    sequence: int
    notify: bool
    began: int
    expires: int
    faults: dict[str, str]  # by pollutant: "silent", or the check that its values fail
    told: frozenset[str]  # each pollutant notifies once in an outage, however often it comes and goes
    reason: Recovery | None = None


@dataclass(frozen=True, slots=True)
class Sensors:
    heard: dict[str, int] = field(default_factory=dict)  # each pollutant's last valid hour that came in time
    outage: Outage | None = None


def listen(
    name: str,
    sensors: Sensors,
    valid: dict[str, int],
    invalid: dict[str, str],
    expected: tuple[str, ...],
    clock: int,
) -> Sensors:
    """The state after the current hours: the latest `valid` hour of each pollutant, or why it is `invalid`.

    Silence counts from when a pollutant was first expected, so old hours that are loaded raise nothing.
    """
    heard = dict.fromkeys(expected, clock) | sensors.heard
    heard = {pollutant: min(hour, clock) for pollutant, hour in heard.items()} | valid
    if valid:  # the rest of the station lives on, so an instrument that stays away was taken out
        gone = max(valid.values()) - RETIRED_AFTER
        heard = {pollutant: hour for pollutant, hour in heard.items() if hour > gone or pollutant in expected}
    known = sensors.outage.faults if sensors.outage else {}
    faults = {
        pollutant: invalid.get(pollutant, "silent")
        for pollutant, hour in heard.items()
        if pollutant not in valid and (hour + SILENT_AFTER <= clock or pollutant in known)
    }
    return Sensors(heard, _follow(name, sensors.outage, faults, frozenset(valid), clock))


def _follow(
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
        return replace(renewed, notify=not outage.told.issuperset(faults), told=outage.told.union(faults))
    return replace(renewed, notify=True, reason="recovered" if working >= outage.faults.keys() else "retired")
