"""Loads what live values are made from."""

from collections.abc import Iterable

from hazecast.air.closing import ClosedHour
from hazecast.air.hours import HOUR, hour_start, is_current
from hazecast.air.live import LiveAir, is_sample
from hazecast.air.readings import Reading
from hazecast.config.stations import Station
from hazecast.storage.readings import RoutedReading
from hazecast.storage.store import Store

HOURS_READ, MOST_HOURS_READ = 2, 4  # the more, while they have brought fewer samples than this:
ENOUGH_SAMPLES = 120


def load_live_air(
    store: Store, station: Station, now: float, delay: float, unsaved: Iterable[RoutedReading] = ()
) -> LiveAir | None:
    """Return a station's last minutes, from its stored and `unsaved` readings; None if it has no recent samples."""
    hour = first = hour_start(now, station.zone)
    sources: dict[str, list[Reading]] = {}
    for age in range(MOST_HOURS_READ):
        if age < HOURS_READ or sum(map(len, sources.values())) < ENOUGH_SAMPLES:
            for source, readings in store.readings.of_hour(station.id, first := hour - age * HOUR).items():
                if samples := list(filter(is_sample, readings)):
                    sources[source] = samples + sources.get(source, [])
    for routed in unsaved:
        if is_sample(routed.reading):
            own = sources.setdefault(routed.source, [])
            own.append(routed.reading)
            own.sort(key=lambda reading: reading.time or now)
    if not sources:
        return None
    last = store.hours.last_hour(station.id, now)
    closed = store.hours.get(station.id, last)[0] if last is not None and is_current(last, now) else None
    maintenance, faults = store.hours.maintenance(station.id, first, now), store.stations.status(station.id).faults
    air = LiveAir(now, sources, maintenance, closed or ClosedHour(), faults, delay)
    return None if last and closed and closed.values and last > air.last_sample else air  # it went on in hourly means
