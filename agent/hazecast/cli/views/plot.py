"""A picture of a forecast: the last two days running into the next six hours, over the grade bands."""

from datetime import datetime
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hazecast.air.hours import HOUR, Hours
from hazecast.air.quantities import DISPLAY_NAMES
from hazecast.aqi.standards import Bands, Level, Standard
from hazecast.messages.forecast import ForecastMessage, PollutantForecast

PAST_HOURS = 48
OBSERVED, FORECAST, BAND_OPACITY = "#222222", "#1552b0", 0.22


def draw_forecast(path: Path, hours: Hours, message: ForecastMessage, standard: Standard) -> None:
    """Save a picture of a forecast and the hours before it."""
    recent, count = hours.rows(max(len(hours) - PAST_HOURS, 0), len(hours)), len(message["pollutants"])
    columns = min(count, 2)
    rows = -(-count // columns)
    figure = Figure(figsize=(11, 1.4 + 2.5 * rows), layout="constrained")
    shown: set[Level] = set()
    for place, (pollutant, forecast) in enumerate(message["pollutants"].items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        _draw_values(axes, recent, pollutant, forecast)
        title = f"{DISPLAY_NAMES[pollutant]}, {forecast['unit']} ({forecast['method']})"
        if bands := standard.bands(pollutant):
            shown.update(_draw_bands(axes, bands))
            title += f"; {bands.window} bands, indicative" if bands.indicative else ""
        axes.set_title(title, loc="left", fontsize=10)

    levels = [Patch(color=one.colour, alpha=BAND_OPACITY, label=one.name) for one in standard.levels if one in shown]
    handles = [*figure.axes[0].get_legend_handles_labels()[0], *levels]
    legend = figure.legend(handles=handles, loc="outside lower center", ncols=5, frameon=False)
    title = f"{message['station']}: forecast after {message['origin']}, {standard.title}"
    for text in (figure.suptitle(title), *legend.get_texts()):
        text.set_parse_math(False)  # a name with dollar signs is not a formula
    figure.savefig(path, dpi=120)


def _draw_values(axes: Axes, recent: Hours, pollutant: str, forecast: PollutantForecast) -> None:
    past = np.arange(1 - len(recent), 1)
    ahead = [hour["lead"] for hour in forecast["hours"]]
    low, median, high = np.array([(h["q10"], h["q50"], h["q90"]) for h in forecast["hours"]]).T
    axes.plot(past, recent[pollutant], ".-", color=OBSERVED, markersize=3, label="observed")
    axes.plot(ahead, median, ".--", color=FORECAST, label="median forecast")
    axes.fill_between(ahead, low, high, color=FORECAST, alpha=0.3, linewidth=0, label="80% range")
    axes.axvline(past[-1], color=OBSERVED, linewidth=0.6, linestyle=":")
    every = 12 if len(recent) > 12 else 3
    clocks = {step: datetime.fromtimestamp(recent.last + step * HOUR, recent.zone) for step in [*past.tolist(), *ahead]}
    ticks = {step: f"{clock:%H:%M\n%d %b}" for step, clock in clocks.items() if clock.hour % every == 0}
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_ylim(bottom=0)


def _draw_bands(axes: Axes, bands: Bands) -> list[Level]:
    """Shade the bands that are in view, and return their levels."""
    top = axes.get_ylim()[1]
    edges = [0.0, *(limit for limit in bands.limits.tolist() if limit < top), top]
    for low, high, level in zip(edges, edges[1:], bands.levels, strict=False):
        axes.axhspan(low, high, color=level.colour, alpha=BAND_OPACITY, linewidth=0, zorder=0)
    return list(bands.levels[: len(edges) - 1])
