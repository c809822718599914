"""Charts as inline SVG. They take their ink from the page (`currentColor`), so they suit light and dark."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import numpy as np
from markupsafe import escape
from numpy.typing import ArrayLike

from hazecast.air.hours import HOUR, Hours
from hazecast.air.quantities import DISPLAY_NAMES, UNITS
from hazecast.aqi.standards import Bands
from hazecast.arrays import Bools, Floats

WIDTH, HEIGHT = 480, 200
LEFT, RIGHT, TOP, BOTTOM = 42, 468, 10, 176
BLUE = "#2b7de9"


@dataclass(frozen=True)
class Plot:
    """Turns values into marks. `across` and `up` are the values at the edges of the plotting area."""

    across: tuple[float, float]
    up: tuple[float, float]

    def x(self, values: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(values, float), self.across, (LEFT, RIGHT)).round(1))

    def y(self, values: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(values, float), self.up, (BOTTOM, TOP)).round(1))

    def line(self, xs: ArrayLike, ys: ArrayLike, colour: str = "currentColor", dashed: bool = False) -> str:
        """Return a line that breaks at missing values. A value with no neighbours shows as a dot."""
        steps, joined = [], False
        for x, y in zip(self.x(xs), self.y(ys), strict=True):
            if not np.isnan(y):
                steps.append(f"L{x:g} {y:g}" if joined else f"M{x:g} {y:g}h0")
            joined = not np.isnan(y)
        pen = 'stroke-width="1" stroke-dasharray="3 4"' if dashed else 'stroke-width="2"'
        return f'<path d="{"".join(steps)}" fill="none" stroke="{colour}" {pen}/>'

    def area(self, xs: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, opacity: float) -> str:
        across = self.x(xs)
        corners = zip([*across, *across[::-1]], [*self.y(high), *self.y(low)[::-1]], strict=True)
        points = " ".join(f"{x:g},{y:g}" for x, y in corners)
        return f'<polygon points="{points}" fill="{escape(colour)}" fill-opacity="{opacity}"/>'

    def ring(self, x: float, y: float, title: str, colour: str = "currentColor", radius: float = 4) -> str:
        return (
            f'<circle cx="{self.x(x):g}" cy="{self.y(y):g}" r="{radius:.1f}" fill="{colour}" '
            f'fill-opacity="0.15" stroke="{colour}" stroke-width="1.5">'
            f"<title>{escape(title)}</title></circle>"
        )

    def svg(self, title: str, marks: Iterable[str], ticks: Mapping[float, str], suffix: str = "") -> str:
        """Return the whole chart. `ticks` label the bottom, and `suffix` follows the numbers up the side."""
        axes = [
            f'<path d="M{LEFT} {self.y(y):g}H{RIGHT}" stroke="currentColor" stroke-opacity="0.15"/>'
            + _label(LEFT - 5, float(self.y(y)) + 4, f"{y:g}{suffix}", "end")
            for y in _round_numbers(*self.up)
        ]
        axes += [
            f'<path d="M{self.x(x):g} {BOTTOM}v4" stroke="currentColor" stroke-opacity="0.5"/>'
            + _label(min(float(self.x(x)), WIDTH - 5 * len(text)), BOTTOM + 18, text, "middle")
            for x, text in ticks.items()
        ]
        return (
            f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(title)}" font-size="13" '
            f'stroke-linecap="round" stroke-linejoin="round">{"".join([*axes, *marks])}</svg>'
        )


def fan_chart(
    hours: Hours,
    pollutant: str,
    fans: Mapping[int, Floats],
    bands: Bands | None,
    suspect: Bools | None = None,
) -> str:
    """Return a pollutant's `hours` over its grade bands, with a fan for each origin of `fans`.

    A fan is [lead, (q10, q50, q90)], from lead 1. `suspect` has a flag for each hour.
    """
    observed = hours[pollutant]
    fans = {origin: fan for origin, fan in fans.items() if not np.isnan(fan).any()}
    end = max([hours.last, hours.start + HOUR, *(origin + HOUR * len(fan) for origin, fan in fans.items())])
    highest = np.nanmax([0, *observed, *(fan.max() for fan in fans.values())])
    plot = Plot((hours.start, end), (0, 1.12 * highest or 1))

    marks = list(_bands(plot, bands)) if bands else []
    for origin, fan in fans.items():
        marks += _fan(plot, origin, hours.rows(hours.row(origin), hours.row(origin) + 1)[pollutant][0], fan)
    marks.append(plot.line(hours.times, observed))
    for row in np.flatnonzero(suspect & ~np.isnan(observed)).tolist() if suspect is not None else ():
        marks.append(plot.ring(hours.time(row), observed[row], "suspect value"))
    title = f"{DISPLAY_NAMES[pollutant]} in {UNITS[pollutant]}, observed" + " and forecast" * bool(fans)
    return plot.svg(title, marks, _clock_ticks(hours, end))


def _bands(plot: Plot, bands: Bands) -> Iterator[str]:
    for (low, high), level in zip(pairwise([0, *bands.limits, np.inf]), bands.levels, strict=True):
        if low < plot.up[1]:
            yield plot.area(plot.across, [low, low], [high, high], level.colour, 0.16)


def _fan(plot: Plot, origin: int, last: float, fan: Floats) -> list[str]:
    """Return the marks of one forecast, which opens from the origin's value where there is one."""
    if not np.isnan(last):
        fan = np.vstack([[last] * 3, fan])
    times = origin + HOUR * (np.arange(len(fan)) + np.isnan(last))
    low, median, high = fan.T
    return [
        plot.line([origin, origin], plot.up, dashed=True),
        plot.area(times, low, high, BLUE, 0.3),
        plot.line(times, median, BLUE),
    ]


def _clock_ticks(hours: Hours, end: int) -> dict[float, str]:
    """Return labels for some hours of the station's clock, with the date at midnight."""
    count = hours.row(end) + 1
    every = next((step for step in (1, 3, 6, 12) if count <= 7 * step), 24)
    moments = [datetime.fromtimestamp(hours.time(row), hours.zone) for row in range(count)]
    return {
        moment.timestamp(): f"{moment:%H:%M}" if moment.hour else f"{moment.day} {moment:%b}"
        for moment in moments
        if moment.hour % every == 0
    }


def _round_numbers(low: float, high: float) -> list[float]:
    """Return up to six round numbers in a range, evenly spaced."""
    power = 10 ** np.floor(np.log10((high - low) / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 5.5)
    return [round(float(step * n), 9) for n in range(int(np.ceil(low / step)), int(high / step + 1e-9) + 1)]


def _label(x: float, y: float, text: str, anchor: str) -> str:
    look = 'fill="currentColor" fill-opacity="0.75"'
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" {look}>{escape(text)}</text>'
