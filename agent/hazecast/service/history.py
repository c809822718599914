"""What an operator changes in a station's hours from outside the agent: imports and maintenance."""

from dataclasses import dataclass

from hazecast.air.closing import INCOMPLETE, ClosedHour, Maintenance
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
    future: int = 0


def check_grid(station: Station, hours: Hours) -> None:
    """Refuse hours that do not start on the station's hour."""
    if hour_start(hours.last, station.zone) != hours.last:
        raise InputError(
            f"the file's hours do not start on the hour in {station.zone}, the zone of {station.id}; "
            "check --timezone and the station's timezone"
        )


def import_hours(store: Store, station: Station, hours: Hours, now: float, *, replace: bool) -> Imported:
    """Fill the station's gaps from a file. With `replace`, the file also wins where they differ."""
    check_grid(station, hours)
    result = Imported()
    for first in range(0, len(hours), HOURS_A_COMMIT):
        with store.transaction():
            for row in range(first, min(first + HOURS_A_COMMIT, len(hours))):
                values = hours.at(row)
                if values and hours.time(row) > now:
                    result.future += 1
                elif values:
                    result.hours += 1
                    result.kept += _merge(store, station.id, hours.time(row), values, replace=replace)
    if result.hours:
        with store.transaction():
            store.stations.mark_live(station.id, station.config.id if station.config.per_device else None)
            store.stations.request_republish(station.id)
    return result


def _merge(store: Store, station: str, hour: int, values: dict[str, float], *, replace: bool) -> int:
    stored = store.hours.get(station, hour)[0] or ClosedHour()
    settled = {q: v for q, (v, reason) in stored.rejected.items() if reason != INCOMPLETE} | stored.values
    taken = {quantity: value for quantity, value in values.items() if replace or quantity not in settled}
    if replace and any(settled.get(quantity, value) != value for quantity, value in values.items()):
        store.readings.delete(station, hour, hour)  # or the next revision would bring the old values back
    if taken:
        rejected = {quantity: why for quantity, why in stored.rejected.items() if quantity not in taken}
        store.hours.put(station, hour, ClosedHour(stored.values | taken, rejected), sealed=True)
    return sum(quantity not in taken and settled[quantity] != value for quantity, value in values.items())


def begin_maintenance(store: Store, station: Station, span: Maintenance, now: float) -> None:
    """Record a span of maintenance, and have the hours closed since it began closed again."""
    with store.transaction():
        store.hours.begin_maintenance(station.id, span)
        for hour in range(hour_start(span.start, station.zone), int(min(span.stop, now)), HOUR):
            if store.hours.get(station.id, hour)[0]:
                store.open_hours.open(station.id, hour, now)
        store.stations.request_republish(station.id)


def end_maintenance(store: Store, station: Station, now: float) -> bool:
    """End a station's maintenance now, and return whether there was any."""
    with store.transaction():
        store.stations.request_republish(station.id)
        return store.hours.end_maintenance(station.id, now)
