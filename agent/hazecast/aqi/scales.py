"""Exact arithmetic on a standard's scales.

Concentrations are whole millionths of the scale's unit, and a mean is a total and a count, so no division
is ever inexact. All of a standard's scales are read at once: their first axis is the scale.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.aqi.schema import Average, IndexTable, Rounding, ScaleTable
from hazecast.arrays import Bools, Floats, Ints

MILLION = 1_000_000
MAX_MILLIONTHS = 10**7 * MILLION  # far past any real air, and low enough that no product overflows
AVERAGE_HOURS = {"1h": 1, "8h": 8, "24h": 24, "nowcast": 12}
# HELD: past the top of a scale that defers to another; its top value counts if the other gives none.
NO_VALUE, HELD, FIRM = 0, 1, 2

Period = Literal["hourly", "daily"]


@dataclass(frozen=True, eq=False)
class Scale:
    """One pollutant's breakpoints over one averaging time."""

    pollutant: str
    table: ScaleTable
    factor: float  # our units in one of the scale's
    step: int  # of the rounding, in millionths

    @property
    def edges(self) -> list[int | None]:
        return [None if edge is None else int(edge * MILLION) for edge in self.table.edges]

    @property
    def grain(self) -> int:
        """Millionths to which a value is read. A coarser grain lets 70 ppb come back from ug/m3 as 70."""
        return 10 if 1 < self.factor < 10 else 1

    def average(self, period: Period) -> Average:
        if period == "hourly" and self.table.hourly_average:
            return self.table.hourly_average
        return "1h" if self.table.window == "15min" else self.table.window

    def indicative(self, period: Period) -> bool:
        """Return whether hourly means cannot give the official figure."""
        stands_in = self.average(period) not in (self.table.window, "nowcast")
        return stands_in or (period == "hourly" and self.table.hourly_indicative)


def divide(top: Ints, bottom: Ints, rounding: Rounding) -> Ints:
    """Return top / bottom, rounded to a whole number."""
    if rounding == "up":
        return (top + bottom - 1) // bottom
    if rounding == "half-up":
        return (2 * top + bottom) // (2 * bottom)
    whole = top // bottom
    if rounding == "half-even":
        return whole + (2 * (top - whole * bottom) + (whole & 1) > bottom)
    return whole


class Scales:
    """The scales of the hourly or the daily index, laid out as arrays."""

    def __init__(self, scales: list[Scale], period: Period, index: IndexTable, rounding: Rounding) -> None:
        self.scales = [scale for scale in scales if getattr(scale.table, period) != "never"]
        self.index, self.rounding = index, rounding
        self.columns = np.array([COLUMN[scale.pollutant] for scale in self.scales], np.int64)
        self.averages = [scale.average(period) for scale in self.scales]
        self.indicative = np.array([scale.indicative(period) for scale in self.scales], bool)
        self.covered = np.isin(np.arange(len(POLLUTANTS)), self.columns)
        self.memory = max(AVERAGE_HOURS[average] for average in self.averages) - 1
        needs = {"1h": 1, "8h": index.eight_hours_need, "24h": index.day_needs, "nowcast": 1}
        self.needs = [needs[average] for average in self.averages]
        self.factors = np.array([scale.factor for scale in self.scales])[:, None]
        self._grains = np.array([scale.grain for scale in self.scales])[:, None]
        self._grains_per_unit = MILLION / self._grains / self.factors
        self._largest = MAX_MILLIONTHS / MILLION * self.factors
        self._steps = np.array([scale.step for scale in self.scales])[:, None]
        self._standby = np.array([getattr(s.table, period) == "standby" for s in self.scales])[:, None]
        self._siblings = self.columns[:, None] == self.columns

        width = max(len(scale.edges) for scale in self.scales)
        self._edges = np.full((width, len(self.scales), 1), 2 * MAX_MILLIONTHS)
        lines = np.ones((len(self.scales), width + 1, 5), np.int64)
        for number, scale in enumerate(self.scales):
            self._edges[: len(scale.edges), number, 0] = [edge or -1 for edge in scale.edges]
            lines[number, : len(scale.edges) + 1] = _lines(scale, index)
        self._lines = np.ascontiguousarray(lines.reshape(-1, 5).T)
        self._first_lines = (width + 1) * np.arange(len(self.scales))[:, None]

    def millionths(self, values: Floats) -> tuple[Ints, Bools]:
        """Return values [scale, case] as whole millionths (0 where missing), and which of them are present."""
        present = ~np.isnan(values)
        bounded = np.fmin(np.fmax(values, -self._largest), self._largest)
        grains = np.rint(bounded * self._grains_per_unit).astype(np.int64)
        return grains * self._grains * present, present

    def rounded(self, totals: Ints, counts: Ints) -> tuple[Ints, Ints]:
        """Return the means totals / counts after the standard's rounding. A negative mean is read as zero."""
        totals, counts = np.maximum(totals, 0), np.maximum(counts, 1)
        if self.rounding == "none":
            return totals, counts
        return divide(totals, counts * self._steps, self.rounding) * self._steps, np.ones_like(counts)

    def read(self, totals: Ints, counts: Ints, valid: Bools) -> tuple[Ints, Ints]:
        """Return the sub-index on each scale of rounded means, and its standing: NO_VALUE, HELD or FIRM."""
        band = (totals > self._edges * counts).sum(axis=0)
        low, width, first, rise, standing = self._lines.take(band + self._first_lines, axis=1)
        value = first + divide(rise * (totals - low * counts), width * counts, self.index.rounding)
        standing = standing * valid
        if self._standby.any():
            standing *= ~self._standby | (self._siblings @ (standing == HELD))
        return np.maximum(value, self.index.lowest), standing


def _lines(scale: Scale, index: IndexTable) -> list[tuple[int, int, int, int, int]]:
    """Return for each band, then for all above: lowest concentration, width, lowest index, rise and standing."""
    edges, above = scale.edges, scale.table.above
    lines = []
    for band, (low, high) in enumerate(zip([0, *edges], edges, strict=False)):
        if low is None or high is None:
            lines.append((0, 1, 0, 0, NO_VALUE))
        elif index.method == "levels":
            lines.append((0, 1, band + 1, 0, FIRM))
        else:
            first = index.points[band - 1] if band else 0
            if index.method == "gapped" and band:
                low, first = low + scale.step, first + 1
            lines.append((low, high - low, first, index.points[band] - first, FIRM))
    if index.method != "levels" and above == "extend":
        return [*lines, lines[-1]]
    top = len(edges) + 1 if index.method == "levels" else index.points[len(edges) - 1]
    return [*lines, (0, 1, top, 0, HELD if above == "defer" else FIRM)]
