"""When an hour is looked at, and how long it waits for readings that are still missing."""

import time

from hazecast.air.hours import HOUR, is_current

EARLIEST = 946_684_800  # the year 2000: a clock before it has not been set
SKEW = 300  # how far a sender's clock may run ahead of ours
MEANS_WAIT, SAMPLES_WAIT = 25 * 60, 60
SETTLE = 1.0  # late readings come in bursts, and their hour is closed once for the whole burst


def first_due(hour: int, reading_end: float, period: float, now: float) -> float:
    """Return when to look at a reading's hour: at once for a mean that ends a current hour, or else when it is over."""
    end = hour + HOUR
    if period > 0 and reading_end >= end and is_current(hour, now):
        return now
    return max(end + SAMPLES_WAIT, now + SETTLE)


def deadline(hour: int, wait_minutes: float | None, *, hourly_means: bool) -> float:
    """Return the time until which an hour waits for missing readings."""
    usual = MEANS_WAIT if hourly_means else SAMPLES_WAIT
    return hour + HOUR + (usual if wait_minutes is None else 60 * wait_minutes)


class Timer:
    """Measures an interval on the monotonic clock, which a clock step does not disturb. It starts out expired."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._expires = seconds, float("-inf")

    @property
    def expired(self) -> bool:
        return time.monotonic() >= self._expires

    def restart(self) -> None:
        self._expires = time.monotonic() + self._seconds

    def fire(self) -> bool:
        """Return whether the interval has passed and, if it has, start the next."""
        if expired := self.expired:
            self.restart()
        return expired
