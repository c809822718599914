"""Averages an hour's readings. The result does not depend on the order in which they arrived."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, mode

import numpy as np

from hazecast.air.hourly_means import DECIMALS, hourly_means
from hazecast.air.hours import HOUR
from hazecast.air.readings import Reading

INCOMPLETE = "incomplete"

Rejection = tuple[float | None, str]


@dataclass(frozen=True)
class ClosedHour:
    """The means that count, and for other quantities the value that was kept out and why."""

    values: dict[str, float] = field(default_factory=dict)
    rejected: dict[str, Rejection] = field(default_factory=dict)

    def accounts_for(self, quantity: str) -> bool:
        """Return whether it has a value, or a reason for having none that more readings would not change."""
        return quantity in self.values or self.rejected.get(quantity, (None, INCOMPLETE))[1] != INCOMPLETE


@dataclass(frozen=True)
class Maintenance:
    """A span in which the named quantities are not air, since their instruments are being serviced."""

    start: float
    stop: float
    quantities: tuple[str, ...]

    def touches(self, start: float, period: float) -> bool:
        return start < self.stop and (start + period > self.start or start == self.start)


def close_hour(hour: int, sources: Mapping[str, Sequence[Reading]], maintenance: Sequence[Maintenance]) -> ClosedHour:
    """Return an hour's means: of each source on its own, and then of the sources that have one, with equal weight."""
    verdicts: dict[str, list[float | Rejection]] = {}
    for name in sorted(sources):
        readings = sources[name]
        for quantity in {quantity for reading in readings for quantity in (*reading.values, *reading.status)}:
            about = [reading for reading in readings if quantity in reading.values or quantity in reading.status]
            spans = [span for span in maintenance if quantity in span.quantities]
            verdicts.setdefault(quantity, []).append(_verdict(quantity, hour, about, spans))

    closed = ClosedHour()
    for quantity in sorted(verdicts):
        means = [verdict for verdict in verdicts[quantity] if not isinstance(verdict, tuple)]
        if len(means) > 1 and quantity != "wind_direction":
            closed.values[quantity] = round(fmean(means), DECIMALS)
        elif means:
            closed.values[quantity] = means[0]
        else:
            closed.rejected[quantity] = next(v for v in verdicts[quantity] if isinstance(v, tuple))
    return closed


def revise(sealed: ClosedHour, later: ClosedHour) -> ClosedHour:
    """Return an hour whose own readings are gone, corrected by later ones. A few late samples do not undo its means."""
    withdrawn = {
        quantity: (sealed.values.get(quantity) if value is None else value, reason)
        for quantity, (value, reason) in later.rejected.items()
        if reason != INCOMPLETE
    }
    values = {q: value for q, value in sealed.values.items() if q not in withdrawn} | later.values
    rejected = later.rejected | sealed.rejected | withdrawn
    return ClosedHour(values, {q: rejection for q, rejection in rejected.items() if q not in values})


def _verdict(quantity: str, hour: int, readings: list[Reading], spans: list[Maintenance]) -> float | Rejection:
    def objection(reading: Reading) -> str | None:
        serviced = any(span.touches(reading.time or hour, reading.period) for span in spans)
        return reading.status.get(quantity, "maintenance" if serviced else None)

    # The instrument's own hourly mean, or its withdrawal, stands above any samples.
    readings = [reading for reading in readings if reading.period >= HOUR][-1:] or readings
    objections = [objection(reading) for reading in readings]
    good = [reading for reading, reason in zip(readings, objections, strict=True) if reason is None]
    if good and good[0].period >= HOUR:
        return float(good[0].values[quantity])
    if good:
        table = np.array([((r.time or hour) - hour, r.period, r.values[quantity]) for r in good], float)
        mean = hourly_means(quantity, table[:, 0], table[:, 1], table[:, 2], 1)[0]
        if not np.isnan(mean):
            return float(mean)
    reason = mode([reason for reason in objections if reason] or [INCOMPLETE])
    kept_out = [
        reading.values[quantity]
        for reading, objected in zip(readings, objections, strict=True)
        if quantity in reading.values and (objected or INCOMPLETE) == reason
    ]
    return (round(sum(value / len(kept_out) for value in kept_out), DECIMALS) if kept_out else None, reason)
