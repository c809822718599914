"""A backtest, or the verification of a record, as one HTML page that needs nothing else to be shown."""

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
from hazecast.verification import issued_tables, tables
from hazecast.verification.backtest import Backtest
from hazecast.verification.comparison import Comparison
from hazecast.verification.issued import Verification
from hazecast.verification.scores import ForecastCases, Reliability, reliability
from hazecast.verification.tables import Results

COLOURS = ("#2b7de9", "#e07b00", "#1a9c6b", "#d6457a", "#8b6be0", "#8a8f1c")
EPISODES = 2  # shown for each pollutant
EPISODES_APART = 72  # hours
FANS = range(-4 * LEADS, 2 * LEADS, LEADS)  # their origins, in hours from the peak


def report_html(backtest: Backtest, name: str, comparisons: Sequence[Comparison] = ()) -> str:
    """Return the page of a backtest of the station or file called `name`."""
    part = _part(
        backtest, name, tables.summary(backtest), [tables.comparison_table(comparisons), tables.early_table(backtest)]
    )
    return _page("backtest", name, [part])


def record_html(records: Mapping[str, Verification], names: Mapping[str, str]) -> str:
    """Return the page of some stations' records. Both mappings are by station id."""
    parts = [
        _part(record, names[station], issued_tables.summary(record), [issued_tables.episode_table({station: record})])
        for station, record in records.items()
    ]
    return _page("verification", parts[0]["name"] if len(parts) == 1 else f"{len(parts)} stations", parts)


def _page(kind: str, name: str, parts: list[dict[str, Any]]) -> str:
    pages = Environment(loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined)
    pages.filters["percent"] = tables.percent
    page = pages.get_template("report.html")
    return page.render(kind=kind, name=name, parts=parts, version=__version__, legend=tables.LEGEND)


def _part(results: Results, name: str, summary: str, more: list[tables.Table]) -> dict[str, Any]:
    """Return all that the page shows of one station."""
    scored = results.scored
    colours = {cases.pollutant: COLOURS[COLUMN[cases.pollutant]] for cases in scored}
    grades = {colours[cases.pollutant]: cases.reliability() for cases in scored if cases.bands}
    return {
        "name": name,
        "summary": summary,
        "pollutants": [_pollutant(results, cases) | {"colour": colours[cases.pollutant]} for cases in scored],
        "skill_chart": _skill_chart({colours[cases.pollutant]: cases for cases in scored}),
        "reliability_chart": _reliability_chart(grades),
        "tables": [*more, tables.worst_table(results), tables.rule_table(results)],
        "outlook": tables.outlook_table(results),
        "watch_charts": {
            rule.id: _reliability_chart({COLOURS[0]: reliability(score.stated, score.happened)})
            for rule, _, score in results.rules
            if len(score.stated)
        },
    }


def _pollutant(results: Results, cases: ForecastCases) -> dict[str, Any]:
    return {
        "name": DISPLAY_NAMES[cases.pollutant],
        "score": tables.lead_scores(cases)[tables.ALL_LEADS],
        "table": tables.lead_table(cases),
        "levels": cases.bands.levels if cases.bands else (),
        "confusion": cases.confusion().tolist() if cases.bands else [],
        "episodes": dict(_episodes(results, cases)),
    }


def _episodes(results: Results, cases: ForecastCases) -> Iterator[tuple[str, str]]:
    """Yield a caption and a chart for the highest peaks, however well or badly they were forecast."""
    hours, name, origins = results.checked.hours, cases.pollutant, results.origins
    left = np.where((hours.times > origins[0]) & (hours.times <= origins[-1] + LEADS * HOUR), hours[name], np.nan)
    for _ in range(EPISODES):
        if np.isnan(left).all():
            return
        peak = int(np.nanargmax(left))
        left[max(peak - EPISODES_APART, 0) : peak + EPISODES_APART] = np.nan
        first, stop = max(peak + FANS.start, 0), min(peak + FANS.stop + 1, len(hours))
        places = np.flatnonzero(np.isin(origins, hours.time(peak) + HOUR * np.array(FANS)))
        fans = {int(origins[place]): cases.ranges[place] for place in places}
        suspect = results.checked.suspect[first:stop, COLUMN[name]]
        when = datetime.fromtimestamp(hours.time(peak), hours.zone)
        caption = f"{hours[name][peak]:g} {UNITS[name]} at {when:%H:%M on %d %B %Y}"
        yield caption, fan_chart(hours.rows(first, stop), name, fans, cases.bands, suspect)


def _skill_chart(by_colour: Mapping[str, ForecastCases]) -> str:
    leads = range(1, LEADS + 1)
    scores = {colour: tables.lead_scores(cases) for colour, cases in by_colour.items()}
    curves = {
        colour: [100 * own[lead].skill if lead in own else np.nan for lead in leads] for colour, own in scores.items()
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
