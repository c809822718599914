"""What an operator changes in a station's hours from outside the agent: imports and maintenance."""

from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from hazecast.air.closing import ClosedHour, Maintenance, Withheld
from hazecast.air.details import no_details
from hazecast.air.hours import HOUR, Hours, hour_start
from hazecast.config.stations import Station
from hazecast.errors import InputError
from hazecast.storage.store import Store

HOURS_A_COMMIT = 5000  # short enough not to keep a running agent waiting


@dataclass
class Imported:
    """The counts of an import."""

    hours: int = 0
    kept: int = 0  # stored values that differ from the file's and were left alone
    withdrawn: int = 0
    future: int = 0


def check_grid(station: Station, hours: Hours) -> None:
    """Refuse hours that do not start on the station's hour."""
    if hour_start(hours.last, station.zone) != hours.last:
        raise InputError(
            f"the file's hours do not start on the hour in {station.zone}, the zone of {station.id}; "
            "check --timezone and the station's timezone"
        )


def import_hours(
    store: Store,
    station: Station,
    hours: Hours,
    now: float,
    *,
    replace: bool,
    withheld: Withheld = MappingProxyType({}),
) -> Imported:
    """Fill the station's gaps from a file. With `replace`, the file also wins where they differ.

    `withheld` has, by hour, what the file or the station's settings say is not air.
    """
    check_grid(station, hours)
    result = Imported()
    for first in range(0, len(hours), HOURS_A_COMMIT):
        with store.transaction():
            part = hours.rows(first, min(first + HOURS_A_COMMIT, len(hours)))
            _import_part(store, station.id, part, withheld, now, result, replace=replace)
    if result.hours:
        with store.transaction():
            store.stations.mark_live(station.id, station.config.id if station.config.per_device else None)
            store.stations.request_republish(station.id)
    return result


def _import_part(
    store: Store, station: str, hours: Hours, withheld: Withheld, now: float, result: Imported, *, replace: bool
) -> None:
    """Store the hours that are new as they are, and merge those in which the file says something else."""
    times, present = hours.times, ~np.isnan(hours.values)
    disowned = np.isin(times, list(withheld))
    given = present.any(axis=1) | disowned
    known = np.isin(times, store.station_rows.known_hours(station, hours.start, hours.last))
    result.future += int((given & (times > now)).sum())
    given &= times <= now
    result.hours += int(given.sum())
    stored = store.hours.span(station, hours.last, len(hours), hours.zone)
    differs = (present & (hours.values != stored.values)).any(axis=1) | disowned
    details = no_details(len(hours)) if hours.details is None else hours.details
    detailed = np.asarray(np.isfinite(details).any(axis=1))
    for row in np.flatnonzero(given & differs).tolist():
        hour = hours.time(row)
        own = ClosedHour.of(hours.at(row), withheld.get(hour, {}), details[row] if detailed[row] else None)
        if known[row] or disowned[row]:
            _merge(store, station, hour, own, result, replace=replace)
        else:
            store.hours.put(station, hour, own, sealed=True)


def _merge(store: Store, station: str, hour: int, given: ClosedHour, result: Imported, *, replace: bool) -> None:
    stored = store.hours.get(station, hour)[0] or ClosedHour()
    both = given.settled & stored.settled
    differing = {quantity for quantity in both if stored.values.get(quantity) != given.values.get(quantity)}
    taken = given.settled - both
    if replace:
        taken |= differing
        result.withdrawn += len(differing & given.rejected.keys())
        for quantity in taken:
            store.readings.forget(station, hour, quantity)  # or the next revision would bring the old value back
    else:
        result.kept += len(differing)
    # A gap that the file says is a gap stays open, so that a late reading or another file can fill it.
    taken -= {q for q, (value, _) in given.rejected.items() if value is None and not replace}
    if taken:
        store.hours.put(station, hour, stored.taking(given, taken), sealed=True)


def begin_maintenance(store: Store, station: Station, span: Maintenance, now: float) -> None:
    """Record a span of maintenance, and have the hours closed since it began closed again."""
    with store.transaction():
        store.hours.begin_maintenance(station.id, span)
        for hour in range(hour_start(span.start, station.zone), int(min(span.stop, now)), HOUR):
            closed, sealed = store.hours.get(station.id, hour)
            if closed and sealed:  # it stands without readings, as an hourly mean does
                serviced = {q: (value, "maintenance") for q, value in closed.values.items() if q in span.quantities}
                store.hours.put(station.id, hour, closed.taking(ClosedHour({}, {**serviced}), serviced), sealed=True)
            if closed:
                store.open_hours.open(station.id, hour, now)
        store.stations.request_republish(station.id)


def end_maintenance(store: Store, station: Station, now: float) -> bool:
    """End a station's maintenance now, and return whether there was any."""
    with store.transaction():
        store.stations.request_republish(station.id)
        return store.hours.end_maintenance(station.id, now)
