"""A station's last minutes: the mean of each quantity, and which sensors have fallen silent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import isclose

import numpy as np

from hazecast.air.closing import ClosedHour, Maintenance, average_span
from hazecast.air.hourly_means import MINUTES_NEEDED
from hazecast.air.hours import HOUR
from hazecast.air.quality import DOUBTS, ROUND_NUMBERS, fine_exceeds_coarse, value_fault
from hazecast.air.quantities import POLLUTANTS
from hazecast.air.readings import COUNTING, Reading
from hazecast.air.samples import LIVE_SECONDS, MAX_PERIOD, Samples

CONTEXT_SECONDS = 2400  # before a live mean, for the checks of its samples
# A sensor is silent after this many of its own intervals, and some slack. Until it has two samples, one is assumed.
SILENT_INTERVALS, SLACK_SECONDS, MIN_SILENT_SECONDS, ASSUMED_INTERVAL = 3, 30, 90, 600
SILENT_DELAYS = 2
RHYTHM_SECONDS, RHYTHM_GAPS = 1800, 8  # an interval is judged by the gaps of this long, and by at least so many
SATURATIONS = frozenset({"saturated", "saturated_abruptly"})
UNCHANGING = ("stuck", "repeating")  # faults that take hours to show, and last for as long as the value does


@dataclass(frozen=True, slots=True)
class LiveValue:
    """One quantity's mean over the LIVE_SECONDS up to its last sample. Without a `value`, `flags` say why."""

    value: float | None
    raw: float | None
    flags: tuple[str, ...]
    latest: float | None  # the last sample, if it counts
    last_sample: float
    silent_at: float  # unless another sample comes

    @property
    def doubtful(self) -> bool:
        return not DOUBTS.isdisjoint(self.flags) or "pm25_above_pm10" in self.flags


@dataclass(frozen=True, eq=False)
class LiveAir:
    """What a station's samples say at `now`. Each source's readings are in order of time, and cover some hours."""

    now: float
    sources: Mapping[str, Sequence[Reading]]
    maintenance: Sequence[Maintenance]
    last_hour: ClosedHour
    last_faults: Mapping[str, Sequence[str]]  # what the hourly checks found in that hour
    delay: float = 0  # how old its newest sample usually is when the next ones arrive, as from a logger's uploads

    @cached_property
    def values(self) -> dict[str, LiveValue]:
        """Each quantity that has samples, silent ones included."""
        heard: dict[str, list[list[Reading]]] = {}
        for readings in self.sources.values():
            for quantity in {quantity for reading in readings for quantity in (*reading.values, *reading.status)}:
                own = [reading for reading in readings if quantity in reading.values or quantity in reading.status]
                heard.setdefault(quantity, []).append(own)
        means: dict[tuple[float, float], ClosedHour] = {}  # quantities that are sent together share their span
        values = {quantity: self._value(quantity, sources, means) for quantity, sources in heard.items()}
        fine, coarse = (values[name].value if name in values else None for name in ("pm25", "pm10"))
        if fine is not None and coarse is not None and fine_exceeds_coarse(np.array(fine), np.array(coarse)):
            for name in ("pm25", "pm10"):
                values[name] = replace(values[name], flags=(*values[name].flags, "pm25_above_pm10"))
        return values

    @property
    def last_sample(self) -> float:
        return max(one.last_sample for one in self.values.values())

    def next_full_hour(self, hour: int) -> int:
        """Return the end of the first hour that its samples can cover: the one under way, or else the next."""
        starts = (one.time or self.now for readings in self.sources.values() for one in readings)
        first = min((start for start in starts if start >= hour), default=hour)
        return hour + HOUR if first - hour <= HOUR - 60 * MINUTES_NEEDED else hour + 2 * HOUR

    def mean_since(self, start: float) -> dict[str, float]:
        """Return the usable means from `start` until now."""
        return average_span(start, self.now + 1, self.sources, self.maintenance).values

    def samples(self, quantity: str) -> list[Samples]:
        """Return the usable samples of each source that measures a quantity now. One that reads zero may be dead."""
        found, live = [], self.values[quantity]
        for readings in self.sources.values():
            own = [
                (_end(one), one.period, one.values[quantity])
                for one in readings
                if self._counts(quantity, one, live.flags)
            ]
            if any(value > 0 for end, _, value in own if end > live.last_sample - LIVE_SECONDS):
                found.append(Samples(*np.array(sorted(own)).T).by_minute())
        return found

    def _counts(self, quantity: str, reading: Reading, flags: Sequence[str]) -> bool:
        """Return whether a sample counts. A possible code or ceiling does only if its mean's `flags` say saturated."""
        value, status = reading.values.get(quantity), reading.status.get(quantity)
        if value is None or (status and status not in COUNTING):
            return False
        if (
            status or (value in ROUND_NUMBERS and quantity in POLLUTANTS) or value_fault(quantity, value)
        ) and SATURATIONS.isdisjoint(flags):
            return False
        start = reading.time or self.now
        return not any(quantity in span.quantities and span.touches(start, reading.period) for span in self.maintenance)

    def _value(
        self, quantity: str, sources: list[list[Reading]], means: dict[tuple[float, float], ClosedHour]
    ) -> LiveValue:
        newest = max((readings[-1] for readings in sources), key=_end)
        last, silent_at = _end(newest), max(*map(_silent_at, sources), _end(newest) + SILENT_DELAYS * self.delay)
        if self.now >= silent_at:
            return LiveValue(None, None, ("silent",), None, last, silent_at)
        span = start, stop = last + 1 - max(LIVE_SECONDS, newest.period), last + 1
        if span not in means:
            recent = {
                name: [reading for reading in readings if _end(reading) > start - CONTEXT_SECONDS]
                for name, readings in self.sources.items()
            }
            means[span] = average_span(start, stop, recent, self.maintenance)
        value, flags = means[span].values.get(quantity), tuple(means[span].flags.get(quantity, ()))
        if value is None:
            raw, reason = means[span].rejected.get(quantity, (None, "missing"))
            return LiveValue(None, raw, (reason,), None, last, silent_at)
        if isclose(value, self.last_hour.values.get(quantity, np.nan)):
            flags += tuple(fault for fault in self.last_faults.get(quantity, ()) if fault in UNCHANGING)
        if "stuck" in flags:
            return LiveValue(None, value, flags, None, last, silent_at)
        latest = newest.values[quantity] if self._counts(quantity, newest, flags) else None
        return LiveValue(value, value, flags, latest, last, silent_at)


def is_sample(reading: Reading) -> bool:
    """Return whether a reading is short enough to speak for the last minutes."""
    return reading.period <= MAX_PERIOD and bool(reading.values or reading.status)


def _end(reading: Reading) -> float:
    return (reading.time or 0) + reading.period


def _silent_at(readings: Sequence[Reading]) -> float:
    """Return when a source counts as silent, by its longest recent gap. Among many, one is put down to an outage."""
    last, gaps = _end(readings[-1]), list[float]()
    for later, earlier in pairwise(map(_end, reversed(readings))):
        if len(gaps) >= RHYTHM_GAPS and later < last - RHYTHM_SECONDS:
            break
        gaps.append(later - earlier)
    longest = sorted(gaps)[-2 if len(gaps) >= RHYTHM_GAPS else -1] if gaps else ASSUMED_INTERVAL
    interval = max(longest, readings[-1].period) if gaps or not readings[-1].period else readings[-1].period
    return last + max(SILENT_INTERVALS * interval + SLACK_SECONDS, MIN_SILENT_SECONDS)
