"""Closes a station's hours when their readings are all in, or have been waited for long enough."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from hazecast.air.closing import ClosedHour, Heard, close_hour, revise
from hazecast.air.hourly_means import RHYTHM_HOURS
from hazecast.air.hours import HOUR
from hazecast.air.quantities import POLLUTANTS
from hazecast.air.readings import Reading
from hazecast.config.stations import Station
from hazecast.pipeline.batch import EXPECTED_HOURS
from hazecast.service.health import AgentHealth
from hazecast.service.timing import SETTLE, deadline
from hazecast.storage.store import Store

AWAITED_HOURS = 3  # a source that has been silent for longer is not waited for

Sources = Mapping[str, Sequence[Reading]]


def try_to_close(store: Store, station: Station, hour: int, now: float, health: AgentHealth) -> bool:
    """Return whether the hour was closed or revised. If it is still short of a pollutant or a source, it is put off."""

    @cache
    def heard() -> Heard:
        return {key: np.array(own) for key, own in store.readings.heard(station.id, hour, RHYTHM_HOURS).items()}

    sources, spans = store.readings.of_hour(station.id, hour), store.hours.maintenance(station.id, hour, hour + HOUR)
    dropped: list[tuple[str, str, int]] = []
    closed = close_hour(hour, sources, spans, heard, lambda *samples: dropped.append(samples))
    stored, sealed = store.hours.get(station.id, hour)
    if stored is None:
        if (due := _wait_until(store, station, hour, closed, sources, now)) > now + SETTLE:
            store.open_hours.postpone(station.id, hour, due)
            return False
        for source, quantity, count in dropped:
            detail = f"{source.strip() or station.id}: error codes in {quantity} are left out (sentinel)"
            health.reject(station.id, "value", detail, count)
    elif sealed:
        closed = revise(stored, closed)
    store.open_hours.close(station.id, hour)
    if not (closed.values or closed.rejected):  # its readings were moved to another hour
        store.hours.delete(station.id, hour)
    elif closed != stored:
        store.hours.put(station.id, hour, closed, sealed=sealed)
    return True


def _wait_until(store: Store, station: Station, hour: int, closed: ClosedHour, sources: Sources, now: float) -> float:
    wait = station.config.wait
    if now >= deadline(hour, wait, hourly_means=True):
        return now
    means = store.readings.has_hourly_means(station.id, hour - AWAITED_HOURS * HOUR, hour)
    if now + SETTLE >= (due := deadline(hour, wait, hourly_means=means)):
        return now
    expected = (
        station.config.pollutants
        or store.hours.span(station.id, hour - HOUR, EXPECTED_HOURS, station.zone).pollutants()
    )
    return now if closed.settled.issuperset(expected) and _all_in(store, station, hour, sources) else due


def _all_in(store: Store, station: Station, hour: int, sources: Sources) -> bool:
    """Return whether each source has sent the pollutants that it sent lately; at the start, whether each is heard."""
    if lately := store.readings.heard(station.id, hour, AWAITED_HOURS):
        return all(
            any(quantity in reading.values or quantity in reading.status for reading in sources.get(source, ()))
            for source, quantity in lately
            if quantity in POLLUTANTS
        )
    named = [source for source in station.config.sources if not {"+", "#"} & set(source.name)]
    return station.config.per_device or all(
        any(name.startswith(f"{source.name} {source.device or ''}") for name in sources) for source in named
    )
