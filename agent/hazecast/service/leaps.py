"""Readings that were dated while the clock had leapt ahead, and would pass for fresh ones when that date came.

A leap and a fall back look the same whichever of the two was the mistake. So nothing is dropped until the clock
has run by itself almost up to those dates, and another leap lifts the doubt.
"""

import logging

from hazecast.air.hours import DAY, HOUR
from hazecast.service.store import Store
from hazecast.service.timing import SKEW

log = logging.getLogger(__name__)


def note_step(store: Store, step: float, now: float) -> None:
    landed = store.fact("leap_landed")
    if step > DAY:
        store.note("leap", step)
        store.note("leap_landed", now)
        store.note("leap_ended", 0)
    elif landed > now + DAY and abs(store.fact("leap") + step) < SKEW:
        store.note("leap_ended", now - step)


def drop_misdated(store: Store, now: float) -> None:
    """The first hour in doubt may have begun two hours before the landing, as a late mean's does."""
    first, last = store.fact("leap_landed") - 2 * HOUR, store.fact("leap_ended")
    if last and first - HOUR <= now < first:
        store.forget_hours(first, last)
        store.note("leap_ended", 0)
        log.warning(
            "dropped the readings that were dated while the clock was %.0f days ahead", store.fact("leap") / DAY
        )
