"""Averages an hour's readings. The result does not depend on the order in which they arrived."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import isnan, nan
from statistics import mode

import numpy as np

from hazecast.air.details import DETAIL_DECIMALS, ENDS, FLAGS, LOWEST, PARTICLES, amounts_in, flags_in, no_details
from hazecast.air.flags import (
    FULL_SCALE,
    POSSIBLE_CODE,
    SATURATED,
    SATURATED_ABRUPTLY,
    SENTINEL,
    SOURCE_FAILED,
    flag_bits,
    flag_names,
)
from hazecast.air.hourly_means import DECIMALS, weighted_means
from hazecast.air.hours import HOUR
from hazecast.air.merging import Mean, hides_dirty_air, merge
from hazecast.air.quality import RANGES, ROUND_NUMBERS, hourly_flags, raw_flags
from hazecast.air.quantities import POLLUTANTS
from hazecast.air.readings import COUNTING, STATUSES, TWINS_DISAGREE, Reading, reads
from hazecast.air.screening import RawSamples, average_hours, screen, summarise
from hazecast.arrays import Float32Array, Ints

INCOMPLETE = "incomplete"

Rejection = tuple[float | None, str]
Withheld = Mapping[int, dict[str, Rejection]]  # by hour, then by quantity
Heard = Mapping[tuple[str, str], Ints]  # by source and quantity: the minutes, counted back from an hour, with a reading

_STATUS_FLAGS = {"saturated": FULL_SCALE, "saturated_twice": SATURATED}
_STATUS_FLAGS |= {reads(number): flags for number, flags in ROUND_NUMBERS.items()}


@dataclass(frozen=True)
class ClosedHour:
    """The means that count with their details, and for other quantities the value that was kept out and why."""

    values: dict[str, float] = field(default_factory=dict)
    rejected: dict[str, Rejection] = field(default_factory=dict)
    flags: dict[str, tuple[str, ...]] = field(default_factory=dict)
    lowest: dict[str, float] = field(default_factory=dict)
    ends: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, values: dict[str, float], rejected: dict[str, Rejection], details: Float32Array | None) -> "ClosedHour":
        """Return an hour whose details are a row of that array."""
        if details is None:
            return cls(values, rejected)
        flags = {p: flag_names(bits) for p, bits in zip(POLLUTANTS, flags_in(details).tolist(), strict=True) if bits}
        lowest, ends = (
            {
                p: amount
                for p, amount in zip(POLLUTANTS, amounts_in(details, part).tolist(), strict=False)
                if not isnan(amount)
            }
            for part in (LOWEST, ENDS)
        )
        return cls(values, rejected, flags, lowest, ends)

    def details(self) -> Float32Array | None:
        """Return the details as a row, if there are any."""
        if not (self.flags or self.lowest or self.ends):
            return None
        row = no_details()
        row[FLAGS] = [flag_bits(self.flags.get(pollutant, ())) or nan for pollutant in POLLUTANTS]
        row[LOWEST] = [self.lowest.get(pollutant, nan) for pollutant in POLLUTANTS]
        row[ENDS] = [self.ends.get(pollutant, nan) for pollutant in PARTICLES]
        return row

    @property
    def settled(self) -> set[str]:
        """The quantities that have a value, or a reason for having none that more readings would not change."""
        return self.values.keys() | {q for q, (_, reason) in self.rejected.items() if reason != INCOMPLETE}

    def taking(self, other: "ClosedHour", quantities: Collection[str]) -> "ClosedHour":
        """Return this hour with all that the other says of some quantities in place of what it said itself."""
        parts = (
            {q: x for q, x in own.items() if q not in quantities} | {q: x for q, x in new.items() if q in quantities}
            for own, new in zip(vars(self).values(), vars(other).values(), strict=True)
        )
        taken = ClosedHour(*parts)
        for quantity, (value, reason) in taken.rejected.items():
            if value is None and quantity in self.values:  # a withdrawn value stays on record
                taken.rejected[quantity] = self.values[quantity], reason
        return taken


@dataclass(frozen=True)
class Maintenance:
    """A span in which the named quantities are not air, since their instruments are being serviced."""

    start: float
    stop: float
    quantities: tuple[str, ...]

    def touches(self, start: float, period: float) -> bool:
        return start < self.stop and (start + period > self.start or start == self.start)


def close_hour(
    hour: int,
    sources: Mapping[str, Sequence[Reading]],
    maintenance: Sequence[Maintenance],
    heard: Callable[[], Heard] = dict,
    on_drop: Callable[[str, str, int], None] = lambda *_: None,
) -> ClosedHour:
    """Return an hour's means: of each source on its own, and then of those that work, with equal weight.

    `heard` is called for an hour that falls short, to learn the sources' rhythms. `on_drop` is told the source, the
    quantity and the number of samples that only the rest of the hour showed to be error codes.
    """

    def average(source: str, quantity: str, readings: list[Reading]) -> Mean | None:
        if readings[0].period >= HOUR:
            value, status = float(readings[0].values[quantity]), readings[0].status.get(quantity, "")
            flags = _STATUS_FLAGS.get(status, POSSIBLE_CODE * (quantity in POLLUTANTS and _is_code(value)))
            return Mean(value, int(hourly_flags(flags)))
        samples = _samples(quantity, hour, readings)
        found = average_hours(quantity, samples, 1)
        if (np.isnan(found.means[0]) or found.flags[0]) and (earlier := heard().get((source, quantity))) is not None:
            found = average_hours(quantity, samples, 1, earlier)
        if found.dropped:
            on_drop(source, quantity, found.dropped)
        mean = Mean(float(found.means[0]), int(found.flags[0]), float(found.lowest[0]), float(found.ends[0]))
        return None if isnan(mean.value) else mean

    return _close(sources, maintenance, average)


def average_span(
    start: float, stop: float, sources: Mapping[str, Sequence[Reading]], maintenance: Sequence[Maintenance] = ()
) -> ClosedHour:
    """Return the means of the samples from `start` up to `stop`, however few. Earlier ones help to judge them.

    With no earlier hours to go by, full scale counts as abrupt unless the samples show a climb.
    """

    def average(_: str, quantity: str, readings: list[Reading]) -> Mean | None:
        samples = _samples(quantity, start, readings)
        samples = samples._replace(flags=screen(quantity, samples, np.zeros(len(readings), np.int64)))
        kept = np.flatnonzero((samples.flags != SENTINEL) & (samples.seconds + samples.periods / 2 >= 0))
        if not len(kept):
            return None
        samples, group = samples.take(kept), np.zeros(len(kept), np.int64)
        flags, lowest = summarise(quantity, samples, group, 1)
        value = weighted_means(quantity, group, np.fmax(samples.periods, 1), samples.periods, samples.values, 1)
        return Mean(float(value[0]), int(flags[0]), float(lowest[0]))

    until = {name: [r for r in own if r.period < HOUR and _middle(r) < stop] for name, own in sources.items()}
    closed = _close(until, maintenance, average, since=start)
    for quantity, names in list(closed.flags.items()):
        bits = flag_bits(names)
        if bits & POSSIBLE_CODE or (bits & FULL_SCALE and quantity not in PARTICLES):
            closed = closed.taking(ClosedHour({}, {quantity: (closed.values[quantity], "sentinel")}), [quantity])
        elif bits & FULL_SCALE:
            closed.flags[quantity] = flag_names(bits & ~int(FULL_SCALE) | int(SATURATED_ABRUPTLY))
    return closed


def revise(sealed: ClosedHour, later: ClosedHour) -> ClosedHour:
    """Return an hour whose own readings are gone, corrected by later ones. A few late samples do not undo its means."""
    partial_means = {q for q, names in later.flags.items() if {INCOMPLETE, "thin"} & set(names)}
    decisive = later.settled - (partial_means & sealed.settled)
    return sealed.taking(later, decisive | (later.rejected.keys() - sealed.settled - sealed.rejected.keys()))


def _close(
    sources: Mapping[str, Sequence[Reading]],
    maintenance: Sequence[Maintenance],
    average: Callable[[str, str, list[Reading]], Mean | None],
    since: float = 0,
) -> ClosedHour:
    verdicts: dict[str, list[Mean | Rejection]] = {}
    for name in sorted(sources):
        readings = sources[name]
        for quantity in {q for r in readings if _middle(r) >= since for q in (*r.values, *r.status)}:
            about = [reading for reading in readings if quantity in reading.values or quantity in reading.status]
            spans = [span for span in maintenance if quantity in span.quantities]
            verdict = _verdict(quantity, about, spans, partial(average, name, quantity), since)
            verdicts.setdefault(quantity, []).append(verdict)

    closed = ClosedHour()
    for quantity in sorted(verdicts):
        means = [verdict for verdict in verdicts[quantity] if isinstance(verdict, Mean)]
        rejections = [verdict for verdict in verdicts[quantity] if not isinstance(verdict, Mean)]
        if not means:
            closed.rejected[quantity] = rejections[0]
            continue
        mean = merge(quantity, means)
        failed = quantity in POLLUTANTS and any(reason not in (INCOMPLETE, *STATUSES) for _, reason in rejections)
        closed.values[quantity] = mean.value
        if flags := mean.flags | int(SOURCE_FAILED) * failed:
            closed.flags[quantity] = flag_names(flags)
        for amounts, amount in ((closed.lowest, mean.lowest), (closed.ends, mean.end)):
            if not isnan(amount):
                amounts[quantity] = float(np.round(amount, DETAIL_DECIMALS))
    return closed


def _verdict(
    quantity: str,
    readings: list[Reading],
    spans: list[Maintenance],
    average: Callable[[list[Reading]], Mean | None],
    since: float,
) -> Mean | Rejection:
    """Return one source's mean of a quantity, or why it has none."""
    # The instrument's own hourly mean, or its withdrawal, stands above any samples.
    readings = [reading for reading in readings if reading.period >= HOUR][-1:] or readings
    good, kept_out = [], []
    for reading in readings:
        if (reason := _objection(quantity, reading, spans)) is None:
            good.append(reading)
        if _middle(reading) >= since:
            kept_out.append((reading.values.get(quantity), reason or INCOMPLETE))
    if good and (mean := average(good)):
        parted = [value for value, reason in kept_out if reason == TWINS_DISAGREE and value is not None]
        if not hides_dirty_air(quantity, mean.value, parted, len(kept_out)):
            return mean
    reason = mode([reason for _, reason in kept_out if reason != INCOMPLETE] or [INCOMPLETE])
    values = [value for value, objection in kept_out if value is not None and objection == reason]
    return round(sum(value / len(values) for value in values), DECIMALS) if values else None, reason


def _objection(quantity: str, reading: Reading, spans: list[Maintenance]) -> str | None:
    status, (low, high) = reading.status.get(quantity), RANGES[quantity]
    if status and (status not in COUNTING or quantity not in reading.values):
        return status
    if status and not low <= reading.values[quantity] <= high:
        return "sentinel"
    return "maintenance" if any(span.touches(reading.time or 0, reading.period) for span in spans) else None


def _samples(quantity: str, start: float, readings: list[Reading]) -> RawSamples:
    seconds, periods, values = np.array([((r.time or start) - start, r.period, r.values[quantity]) for r in readings]).T
    flags = raw_flags(quantity, values)
    for place, reading in enumerate(readings):
        if quantity in reading.status:
            flags[place] = _STATUS_FLAGS[reading.status[quantity]]
    return RawSamples(seconds, periods, values.astype(float), flags)


def _is_code(value: float) -> bool:
    return bool(ROUND_NUMBERS.get(value, 0) & POSSIBLE_CODE)


def _middle(reading: Reading) -> float:
    return (reading.time or 0) + reading.period / 2
