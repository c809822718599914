"""From the store's messages and hours to HTML.

Keep each template small: compiling the largest one sets the page's peak of memory.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hazecast import __version__
from hazecast.air.hours import HOUR, hour_start
from hazecast.air.quality import LOOKBACK, Checked, check
from hazecast.air.quantities import COLUMN, POLLUTANTS, UNITS
from hazecast.aqi.standards import Bands, Standard
from hazecast.charts import fan_chart
from hazecast.config.schema import Config
from hazecast.config.stations import Station
from hazecast.field import words
from hazecast.field.status.headline import rate
from hazecast.field.status.stored import newest_values, station_messages, stored_summary
from hazecast.field.status.summary import Summary, worst_first
from hazecast.messages.envelope import Message, if_current, parse_time
from hazecast.messages.live import measured_now
from hazecast.service.health import AgentHealth
from hazecast.storage.store import Store
from hazecast.web import ahead, station_map

HOURS_SHOWN = 48
STATIONS_A_PAGE = 100
GROUPS: dict[str, tuple[str, Callable[[Summary], bool]]] = {
    "all": ("All stations", lambda summary: True),
    "warning": ("Warnings", lambda summary: summary.air_alert == "warning"),
    "watch": ("Watches", lambda summary: summary.air_alert == "watch"),
    "faulty": ("Sensor faults", lambda summary: summary.condition == "faulty"),
    "stale": ("Stale or no data", lambda summary: summary.condition in ("stale", "no_data")),
}
PRINTED_UNITS = {"ug/m3": "µg/m³", "mg/m3": "mg/m³", "C": "°C", "degrees": "°"}


@dataclass(frozen=True)
class Panel:
    """One pollutant. `measured` and `forecast` are its parts of the messages, while those are current."""

    pollutant: str
    bands: Bands | None
    chart: str
    measured: Message | None
    forecast: Message | None


def agent_problems(agent_health: AgentHealth) -> list[str]:
    """Return a line for each thing that is wrong with the agent."""
    problems = dict(agent_health.problems)
    if not agent_health.connected:
        problems.setdefault("broker", "not connected")
    if not agent_health.loop_alive:
        problems["agent"] = "its loop has stalled; restart it"
    return [f"{part}: {problem}" for part, problem in problems.items()]


class Pages:
    """Renders the overview and the stations' pages."""

    def __init__(self, config: Config, agent_health: AgentHealth) -> None:
        self._standard, self._agent_health = config.standard, agent_health
        self._map = station_map.lay_out({one.id: one.position for one in config.stations if one.position})
        self._templates = Environment(
            loader=FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters.update(
            ago=words.ago,
            number=words.number,
            named=words.quantity_name,
            names=words.pollutant_names,
            fault=words.fault_text,
            paint=lambda colour: f"background:{colour};color:{words.ink(colour)}" if colour else "",
            moment=_moment,
            day_name=_day_name,
            unit=lambda quantity: PRINTED_UNITS.get(UNITS[quantity], UNITS[quantity]),
            clock=lambda time, form="%H:%M": f"{datetime.fromisoformat(time):{form}}",
            percent=lambda share: f"{share:.0%}",
        )

    def notice(self, title: str, text: str) -> str:
        return self._render("notice.html", title=title, text=text)

    def overview(self, summaries: list[Summary], query: Mapping[str, str], now: float) -> str:
        group = query["show"] if query.get("show") in GROUPS else "all"
        sought = query.get("q", "").strip()
        found = [s for s in summaries if sought.casefold() in f"{s.station} {s.name}".casefold()]
        shown = sorted(filter(GROUPS[group][1], found), key=worst_first)
        starts = {str(page): first for page, first in enumerate(range(0, len(shown), STATIONS_A_PAGE), 1)}
        first = starts.get(query.get("page", ""), 0)
        return self._render(
            "overview.html",
            groups={key: (title, sum(map(belongs, found))) for key, (title, belongs) in GROUPS.items()},
            group=group,
            sought=sought,
            rows=shown[first : first + STATIONS_A_PAGE],
            map=self._map,
            map_size=(station_map.WIDTH, station_map.HEIGHT),
            # The worst are drawn last, and so on top.
            placed=[row for row in reversed(shown) if self._map and row.station in self._map.points],
            page=first // STATIONS_A_PAGE + 1,
            pages=len(starts),
            total=len(summaries),
            quiet=any(s.headline for s in summaries) and not any(s.alerts for s in summaries),
            now=now,
        )

    def station(self, store: Store, station: Station, now: float, *, alone: bool) -> str:
        messages, standard = station_messages(store, station, self._agent_health.live), self._standard
        summary, local = (
            stored_summary(store, station, messages, now, standard),
            datetime.fromtimestamp(now, station.zone),
        )
        hour, issued, outlook = (self._usable(messages.get(kind), now) for kind in ("now", "forecast", "outlook"))
        measured, forecast = measured_now(messages.get("live"), now), ahead.still_to_come(issued, summary.silent, now)
        live = {name: one for name, one in measured.items() if name in POLLUTANTS}
        outrun = ahead.outrun(forecast, live)
        # The charts run up to the clock, not to the last data, so that silence shows as a gap.
        last = parse_time(hour["time"]) if hour else hour_start(now, station.zone) - HOUR
        checked = check(store.hours.span(station.id, int(last), HOURS_SHOWN + LOOKBACK, station.zone))
        weather = hour["weather"] if hour and "live" not in messages else {}
        return self._render(
            "station.html",
            summary=summary,
            basis=_basis(summary, hour, standard),
            hour=hour,
            live=live,
            weather=weather | {name: one for name, one in measured.items() if name not in live},
            expired=None if hour else _last_known(messages.get("now"), standard),
            forecast=forecast,
            outrun=outrun,
            hours_ahead=ahead.hour_cells(forecast, standard, {*summary.silent, *outrun}),
            outlook=outlook,
            days_ahead=ahead.day_cells(outlook, standard, local.date().isoformat(), coloured=bool(summary.headline)),
            newest=_newest(measured) or newest_values(store, station, now) if summary.condition == "collecting" else "",
            health=messages.get("health"),
            panels=self._panels(checked, hour, issued, forecast, summary.silent),
            rejections=sum(dict(self._agent_health.station_rejected.get(station.id, {})).values()),
            last_rejection=self._agent_health.last_rejection.get(station.id),
            sources=[source.name for source in station.sources],
            local=local,
            now=now,
            alone=alone,
        )

    def _usable(self, message: Message | None, now: float) -> Message | None:
        """Return a message if it is current and of the present standard, whose bands it must fit."""
        return if_current(message, now) if message and message["standard"] == self._standard.name else None

    def _panels(
        self,
        checked: Checked,
        hour: Message | None,
        issued: Message | None,
        coming: Message | None,
        silent: Collection[str],
    ) -> list[Panel]:
        hours = checked.hours.rows(LOOKBACK, len(checked.hours))
        seen = checked.raw.rows(LOOKBACK, len(checked.raw)).pollutants()
        panels = []
        for pollutant in POLLUTANTS:
            measured = hour["pollutants"].get(pollutant) if hour else None
            forecast = coming["pollutants"].get(pollutant) if coming else None
            if not (measured or pollutant in seen):
                continue
            fans = {}
            if issued and forecast:
                fan = [[one["q10"], one["q50"], one["q90"]] for one in issued["pollutants"][pollutant]["hours"]]
                fans[int(parse_time(issued["origin"]))] = np.array(fan)
            bands = self._standard.bands(pollutant)
            chart = fan_chart(hours, pollutant, fans, bands, checked.suspect[LOOKBACK:, COLUMN[pollutant]])
            panels.append(Panel(pollutant, bands, chart, None if pollutant in silent else measured, forecast))
        return panels

    def _render(self, template: str, **values: Any) -> str:
        return self._templates.get_template(template).render(
            standard=self._standard,
            problems=agent_problems(self._agent_health),
            working=self._agent_health.working,
            version=__version__,
            **values,
        )


def _basis(summary: Summary, hour: Message | None, standard: Standard) -> str:
    """Return the sentences under the headline: what it rests on, and what it lacks."""
    if (air := summary.headline) is None:
        return ""
    span = f"The hour from {datetime.fromisoformat(hour['time']):%H:%M}" if hour else ""
    index = hour["index"] if hour else None
    sentences = [
        f"{'The last 10 minutes' if air.live else span}, set by {air.cause}." + " Indicative." * air.indicative
    ]
    if index and index["value"] is not None and (air.live or air.value is None):
        sentences.append(f"{span} has an index of {index['value']}.")
    elif index and index["value"] is None and not air.live:
        sentences.append(f"{standard.title} needs more pollutants or hours for an official index.")
    absent = {*summary.silent, *(index["missing"] if index and not air.live else ())} - set(air.pollutants)
    if absent:
        sentences.append(f"Without {words.pollutant_names(name for name in POLLUTANTS if name in absent)}.")
    if not air.colour:
        warned = summary.air_alert == "warning"
        sentences.append("The warning still holds." if warned else f"{air.cause} is not being measured now.")
    return " ".join(sentences)


def _newest(measured: Mapping[str, Message]) -> str:
    """Return the last samples as text, if a pollutant is among them."""
    latest = {name: one["latest"] for name, one in measured.items() if one["latest"] is not None}
    return words.values_text(latest) if latest.keys() & POLLUTANTS else ""


def _last_known(hour: Message | None, standard: Standard) -> dict[str, Any] | None:
    return {"time": hour["time"], "headline": rate(hour["index"], hour["pollutants"], standard)} if hour else None


def _moment(time: str | float, local: datetime) -> str:
    """Return a time on the station's clock, with its date unless that is today's."""
    moment = datetime.fromtimestamp(parse_time(time) if isinstance(time, str) else time, local.tzinfo)
    return f"{moment:%H:%M}" if moment.date() == local.date() else f"{moment:%H:%M on %d %B}"


def _day_name(day: str, today: date) -> str:
    named = date.fromisoformat(day)
    return {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}.get((named - today).days, f"{named:%A}")
