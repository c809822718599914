"""A backtest as one HTML page that needs nothing else to be shown."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from hazecast import __version__
from hazecast.air.hours import HOUR
from hazecast.air.quantities import COLUMN, DISPLAY_NAMES, UNITS
from hazecast.charts import Plot, fan_chart
from hazecast.forecasting.distribution import LEADS
from hazecast.verification import tables
from hazecast.verification.backtest import Backtest
from hazecast.verification.comparison import Comparison
from hazecast.verification.scores import ForecastCases, Reliability, reliability

COLOURS = ("#2b7de9", "#e07b00", "#1a9c6b", "#d6457a", "#8b6be0", "#8a8f1c")
EPISODES = 2  # shown for each pollutant
EPISODES_APART = 72  # hours
FANS = range(-4 * LEADS, 2 * LEADS, LEADS)  # their origins, in hours from the peak


def report_html(backtest: Backtest, name: str, comparisons: Sequence[Comparison] = ()) -> str:
    """Return the page of a backtest of the station or file called `name`."""
    pages = Environment(loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined)
    pages.filters["percent"] = tables.percent
    scored = backtest.scored
    colours = {cases.pollutant: COLOURS[COLUMN[cases.pollutant]] for cases in scored}
    grades = {colours[cases.pollutant]: cases.reliability() for cases in scored if cases.bands}
    return pages.get_template("report.html").render(
        name=name,
        version=__version__,
        summary=tables.summary(backtest),
        legend=tables.LEGEND,
        pollutants=[_pollutant(backtest, cases) | {"colour": colours[cases.pollutant]} for cases in scored],
        skill_chart=_skill_chart({colours[cases.pollutant]: cases for cases in scored}),
        reliability_chart=_reliability_chart(grades),
        comparison=tables.comparison_table(comparisons),
        worst=tables.worst_table(backtest),
        outlook=tables.outlook_table(backtest),
        rules=tables.rule_table(backtest),
        watch_charts={
            rule.id: _reliability_chart({COLOURS[0]: reliability(score.stated, score.happened)})
            for rule, _, score in backtest.rules
            if len(score.stated)
        },
    )


def _pollutant(backtest: Backtest, cases: ForecastCases) -> dict[str, Any]:
    return {
        "name": DISPLAY_NAMES[cases.pollutant],
        "score": cases.score(cases.scored),
        "table": tables.lead_table(cases),
        "levels": cases.bands.levels if cases.bands else (),
        "confusion": cases.confusion().tolist() if cases.bands else [],
        "episodes": dict(_episodes(backtest, cases)),
    }


def _episodes(backtest: Backtest, cases: ForecastCases) -> Iterator[tuple[str, str]]:
    """Yield a caption and a chart for the highest peaks, however well or badly they were forecast."""
    hours, name, origins = backtest.result.checked.hours, cases.pollutant, backtest.result.forecasts.origins
    left = np.where(hours.times > origins[0], hours[name], np.nan)
    for _ in range(EPISODES):
        if np.isnan(left).all():
            return
        peak = int(np.nanargmax(left))
        left[max(peak - EPISODES_APART, 0) : peak + EPISODES_APART] = np.nan
        first, stop = max(peak + FANS.start, 0), min(peak + FANS.stop + 1, len(hours))
        places = np.flatnonzero(np.isin(origins, hours.time(peak) + HOUR * np.array(FANS)))
        fans = {int(origins[place]): cases.ranges[place] for place in places}
        suspect = backtest.result.checked.suspect[first:stop, COLUMN[name]]
        when = datetime.fromtimestamp(hours.time(peak), hours.zone)
        caption = f"{hours[name][peak]:g} {UNITS[name]} at {when:%H:%M on %d %B %Y}"
        yield caption, fan_chart(hours.rows(first, stop), name, fans, cases.bands, suspect)


def _skill_chart(by_colour: Mapping[str, ForecastCases]) -> str:
    leads = range(1, LEADS + 1)
    curves = {
        colour: [100 * cases.score(at).skill if (at := cases.at_lead(lead)).any() else np.nan for lead in leads]
        for colour, cases in by_colour.items()
    }
    skills = [0, 10, *(skill for curve in curves.values() for skill in curve)]
    plot = Plot((0.8, LEADS + 0.2), (1.1 * np.nanmin(skills), 1.1 * np.nanmax(skills)))
    marks = [plot.line(plot.across, [0, 0], dashed=True)]
    marks += [plot.line(leads, curve, colour) for colour, curve in curves.items()]
    return plot.svg("Skill against persistence by lead", marks, {lead: f"{lead} h" for lead in leads}, "%")


def _reliability_chart(by_colour: Mapping[str, Reliability]) -> str:
    plot = Plot((0, 100), (0, 100))
    marks = [plot.line(plot.across, plot.up, dashed=True)]
    for colour, bins in by_colour.items():
        marks.append(plot.line(100 * bins.stated, 100 * bins.happened, colour))
        for stated, happened, cases in zip(bins.stated, bins.happened, bins.cases, strict=True):
            title = f"stated {stated:.0%}, happened {happened:.0%}, {cases:,} cases"
            marks.append(plot.ring(100 * stated, 100 * happened, title, colour, 1 + np.log10(cases)))
    return plot.svg("Reliability diagram", marks, {tick: f"{tick}%" for tick in range(0, 101, 20)}, "%")
