"""Learns how far a device's clock is off, from when its samples arrive.

A wrong clock is off by the same amount message after message. A backlog is not: it comes faster than it was
measured, so each of its stamps is less late than the one before.
"""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from hazecast.air.hours import DAY, HOUR
from hazecast.air.readings import Reading
from hazecast.service.timing import EARLIEST, SKEW

STEADY_READINGS, STEADY_SECONDS = 3, 120
JITTER = (10, 90)  # seconds: at least, and at most, of a quarter of the time that has passed
HARMLESS_LEAD = 120
DRIFT = 60  # after which a known offset is learned again
# Zones lie up to 26 hours apart, and a clock that was reset is years behind. Between the two, ours may be wrong.
MAX_OFFSET, RESET_BEHIND = 26 * HOUR, 300 * DAY
ZONE_STEP = 900
MAX_REMEMBERED = 500

Booking = TypeVar("Booking")


@dataclass
class Trial(Generic[Booking]):
    """Consecutive samples that suggest one new offset, and how each was booked in the meantime."""

    began: float
    lead: float
    count: int = 0
    bookings: list[Booking] = field(default_factory=list)


@dataclass
class DeviceClock(Generic[Booking]):
    """One source's clock. `offset` is the seconds by which it is ahead."""

    offset: int = 0
    trial: Trial[Booking] | None = None

    def observe(self, stamped: Reading, arrived: float) -> list[Booking] | None:
        """Take note of a sample that did not wait at the broker.

        If it settles a new offset, return the bookings of the samples before it, which had that offset too.
        """
        assert stamped.time is not None
        lead = stamped.time + stamped.period - arrived
        offset = _offset_for(lead, stamped.period)
        agrees = offset == self.offset or (self.offset and abs(lead - self.offset) <= DRIFT)
        if offset is None or agrees or arrived < EARLIEST:
            self.trial = None
            return None
        trial = self.trial
        if trial is None or abs(lead - trial.lead) > min(max((arrived - trial.began) / 4, JITTER[0]), JITTER[1]):
            self.trial = trial = Trial(arrived, lead)
        trial.count += 1
        if trial.count < STEADY_READINGS or arrived - trial.began < STEADY_SECONDS:
            return None
        self.offset, self.trial = offset, None
        return trial.bookings

    def remember(self, booking: Booking) -> None:
        """Keep how the last sample observed was booked, in case it has to be moved."""
        if self.trial and len(self.trial.bookings) < MAX_REMEMBERED:
            self.trial.bookings.append(booking)


def _offset_for(lead: float, period: float) -> int | None:
    """Return the offset that a steady lead stands for, or None if it says nothing about the device."""
    if -SKEW - period <= lead <= HARMLESS_LEAD + period:
        return 0
    if abs(lead) > MAX_OFFSET and lead > -RESET_BEHIND:
        return None
    zone = ZONE_STEP * round(lead / ZONE_STEP)
    return zone if abs(lead - zone) <= DRIFT / 2 else round(lead)
