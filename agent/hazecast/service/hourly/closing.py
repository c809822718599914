"""Closes a station's hours when their readings are all in, or have been waited for long enough."""

from hazecast.air.closing import ClosedHour, close_hour, revise
from hazecast.air.hours import HOUR
from hazecast.config.stations import Station
from hazecast.pipeline.batch import EXPECTED_HOURS
from hazecast.service.timing import SETTLE, deadline
from hazecast.storage.store import Store


def try_to_close(store: Store, station: Station, hour: int, now: float) -> bool:
    """Return whether the hour was closed or revised. If it is still short of a pollutant, it is put off."""
    sources = store.readings.of_hour(station.id, hour)
    closed = close_hour(hour, sources, store.hours.maintenance(station.id, hour, hour + HOUR))
    stored, sealed = store.hours.get(station.id, hour)
    if stored is None and (due := _wait_until(store, station, hour, closed, now)) > now + SETTLE:
        store.open_hours.postpone(station.id, hour, due)
        return False
    if stored and sealed:
        closed = revise(stored, closed)
    store.open_hours.close(station.id, hour)
    if closed != stored and (closed.values or closed.rejected):
        store.hours.put(station.id, hour, closed, sealed=sealed)
    return True


def _wait_until(store: Store, station: Station, hour: int, closed: ClosedHour, now: float) -> float:
    wait = station.config.wait
    if now >= deadline(hour, wait, hourly_means=True):
        return now
    expected = (
        station.config.pollutants
        or store.hours.span(station.id, hour - HOUR, EXPECTED_HOURS, station.zone).pollutants()
    )
    if all(closed.accounts_for(pollutant) for pollutant in expected):
        return now
    return deadline(hour, wait, hourly_means=store.readings.has_hourly_means(station.id, hour - 3 * HOUR, hour))
