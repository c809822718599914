"""When an hour is looked at, and how long it waits for readings that are still missing."""

from hazecast.air.hours import HOUR
from hazecast.messages.envelope import LIFETIME

EARLIEST = 946_684_800  # the year 2000: a clock before it has not been set
SKEW = 300  # how far a sender's clock may run ahead of ours
MEANS_WAIT, SAMPLES_WAIT = 25 * 60, 60
SETTLE = 1.0  # late readings come in bursts, and their hour is closed once for the whole burst


def is_current(hour: int, now: float) -> bool:
    return now < hour + LIFETIME


def first_look(hour: int, reading_end: float, period: float, now: float) -> float:
    """At once for a mean that reaches the end of a current hour; for others, when the hour is over."""
    end = hour + HOUR
    if period > 0 and reading_end >= end and is_current(hour, now):
        return now
    return max(end + SAMPLES_WAIT, now + SETTLE)


def deadline(hour: int, wait_minutes: float | None, *, hourly_means: bool) -> float:
    usual = MEANS_WAIT if hourly_means else SAMPLES_WAIT
    return hour + HOUR + (usual if wait_minutes is None else 60 * wait_minutes)
