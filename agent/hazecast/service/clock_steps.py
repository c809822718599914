"""Notices when the gateway's clock is set, and repairs what the wrong time did to the store."""

import logging
import time
from collections.abc import Callable

from hazecast.air.hours import DAY, HOUR
from hazecast.config.stations import StationRegistry
from hazecast.service.ingest.recorder import route_reading
from hazecast.service.timing import EARLIEST, SKEW
from hazecast.storage.store import Store

log = logging.getLogger(__name__)

MIN_STEP_SECONDS = 5


class ClockMonitor:
    """Compares the clock with the monotonic one, which is never set."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._offset = clock, clock() - time.monotonic()

    def step(self) -> float:
        """Return how far the clock has been set since the last call; 0 if it has just run on."""
        before, self._offset = self._offset, self._clock() - time.monotonic()
        if abs(step := self._offset - before) < MIN_STEP_SECONDS:
            return 0.0
        log.warning("the clock was set %s by %.0f s", "forward" if step > 0 else "back", abs(step))
        return step


class ClockRepair:
    """Decides the fate of readings that were stamped, or judged, while one of the clocks was wrong."""

    def __init__(self, store: Store, registry: StationRegistry) -> None:
        self._store, self._registry = store, registry
        self._quarantined_before = store.quarantine.last_number()  # an earlier run's unset clock began elsewhere

    def after_step(self, step: float, now: float) -> None:
        """Store the quarantined readings that were ahead by no more than the step, and so were right."""
        store, stations = self._store, self._registry.stations
        if now - step < EARLIEST <= now:
            store.quarantine.shift_timestamps(self._quarantined_before, EARLIEST, step)
        store.open_hours.rewind(now)
        self._record_step(step, now)
        for name, source, reading in store.quarantine.release(EARLIEST, now + SKEW, step + SKEW):
            if name in stations:
                store.readings.insert([route_reading(stations[name], source, reading, now, retained=True)])

    def as_time_passes(self, now: float) -> None:
        """Discard future timestamps as the clock reaches them without a step, which shows them to be wrong.

        If the clock jumped forward and later back, we cannot tell which jump was wrong. So the hours stamped in
        between are kept, and deleted just before the clock reaches their dates. A new forward jump cancels that.
        """
        store = self._store
        store.quarantine.invalidate_timestamps(EARLIEST, now + SKEW)
        # The first hour in doubt may have begun two hours before the jump landed, as a late mean's does.
        first, last = store.get_meta("leap_landed") - 2 * HOUR, store.get_meta("leap_ended")
        if last and first - HOUR <= now < first:
            store.delete_hours(first, last)
            store.set_meta("leap_ended", 0)
            days = store.get_meta("leap") / DAY
            log.warning("dropped the readings that were dated while the clock was %.0f days ahead", days)

    def _record_step(self, step: float, now: float) -> None:
        store = self._store
        if step > DAY:
            store.set_meta("leap", step)
            store.set_meta("leap_landed", now)
            store.set_meta("leap_ended", 0)
        elif store.get_meta("leap_landed") > now + DAY and abs(store.get_meta("leap") + step) < SKEW:
            store.set_meta("leap_ended", now - step)
