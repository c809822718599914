"""`hazecast status` in a terminal: a few lines a station, or one station in full."""

from collections.abc import Iterator
from datetime import datetime

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from hazecast.cli.display import badge, index_line, outlook_view, plain
from hazecast.field.overview import Overview
from hazecast.field.summary import CONDITIONS, Alert, Message, Messages, Summary, agent_trouble, current
from hazecast.field.words import ago, fault_text, faults_text, number, quantity_name

MOST_IN_FULL = 3
STATE_STYLES = {"warning": "bold red", "unknown": "bold red", "watch": "bold yellow", "clear": "green"}
CONDITION_STYLES = {"ok": "green", "stale": "bold red", "faulty": "bold yellow", "no_data": "bold yellow"}


def status_view(overview: Overview) -> RenderableType:
    parts: list[RenderableType] = [plain(f"PROBLEM: {trouble}", "bold red") for trouble in overview.troubles]
    parts += [
        plain(f"The agent {name} is online.", "green")
        for name, message in overview.agents.items()
        if not agent_trouble(message, overview.now)
    ]
    if not overview.stations:
        parts.append(plain("No station has been heard of."))
    elif len(overview.stations) > MOST_IN_FULL:
        parts += [Text(), _station_table(overview), plain("--station ID shows one in full.", "dim")]
    else:
        for summary, messages in overview.stations:
            parts += [Text(), *_station(overview, summary, messages)]
    parts += [plain(f"Not checked: {what}.", "dim") for what in overview.not_checked]
    return Group(*parts)


def alert_line(alert: Alert) -> Text:
    return plain(alert.state.upper(), STATE_STYLES[alert.state]) + plain(f" {alert.text}")


def _condition(overview: Overview, summary: Summary, messages: Messages) -> Text:
    if overview.watched(messages) or summary.troubled:
        return plain(CONDITIONS[summary.condition], CONDITION_STYLES.get(summary.condition, "cyan"))
    return plain("Not watched", "bold red")


def _age(summary: Summary, now: float) -> str:
    return "never" if summary.last_reading is None else ago(summary.last_reading, now)


def _station(overview: Overview, summary: Summary, messages: Messages) -> Iterator[RenderableType]:
    hour, forecast, outlook = (current(messages.get(kind), overview.now) for kind in ("now", "forecast", "outlook"))
    health = messages.get("health", {})
    title = summary.station if summary.name == summary.station else f"{summary.name} ({summary.station})"
    age = plain(f", last reading {_age(summary, overview.now)}")
    yield Text.assemble(plain(title, "bold"), ": ", _condition(overview, summary, messages), age)
    yield from map(alert_line, summary.alerts)
    if hour:
        start = plain(f"Hour from {datetime.fromisoformat(hour['time']):%a %H:%M %z}: ")
        yield start + (index_line(hour["index"]) if hour["index"] else plain(f"{hour['standard']} grades"))
        if forecast and any(one["value"] is not None for one in forecast["index"] or ()):
            ahead = (badge("-" if one["value"] is None else one["value"], one["colour"]) for one in forecast["index"])
            yield plain("Next six hours: ") + Text(" ").join(ahead)
        yield _pollutant_table(hour, forecast, health.get("skill", {}))
    elif summary.condition == "collecting":
        yield plain("Waiting for a full hour: it is graded when it ends, if readings cover 45 of its minutes.")
    else:
        yield plain("No current hour, so the air is unknown. `hazecast doctor` looks for the cause.")
    if summary.faults:
        yield plain(f"Faults: {faults_text(summary.faults)}", "yellow")
    if health.get("last_rejection"):
        yield plain(f"Rejected {sum(health['rejected'].values())}, last: {health['last_rejection']}", "yellow")
    if outlook and len(overview.stations) == 1:
        yield outlook_view(outlook)


def _pollutant_table(hour: Message, forecast: Message | None, skills: Message) -> Table:
    table = Table("", "Last hour", "Grade", "Next six hours", "Skill", box=None, pad_edge=False, header_style="dim")
    for pollutant, seen in hour["pollutants"].items():
        ahead = forecast["pollutants"].get(pollutant) if forecast else None
        medians = [badge(f"{number(one['q50']):>4}", one["colour"]) for one in ahead["hours"]] if ahead else []
        skill = skills.get(pollutant, {}).get("skill")
        table.add_row(
            plain(quantity_name(pollutant), "bold"),
            plain("-" if seen["value"] is None else f"{number(seen['value'])} {seen['unit']}"),
            badge(seen["name"], seen["colour"]) if seen["name"] else plain(fault_text(seen["flags"]) or "-"),
            Text("").join(medians) if medians else "-",
            "-" if skill is None else f"{skill:+.0%}",
        )
    for column in table.columns:
        column.no_wrap = column.header != "Grade"
    return table


def _station_table(overview: Overview) -> Table:
    table = Table(
        "Station", "State", "Last reading", "Air", "Alerts and faults", box=None, pad_edge=False, header_style="dim"
    )
    table.columns[0].overflow = "fold"
    for summary, messages in overview.stations:
        air = summary.headline
        notes = [plain(f"{alert.rule}: {alert.state}", STATE_STYLES[alert.state]) for alert in summary.alerts]
        table.add_row(
            plain(summary.station, "bold"),
            _condition(overview, summary, messages),
            _age(summary, overview.now),
            badge(air.name if air.value is None else f"{air.value} {air.name}", air.colour) if air else "-",
            Text("; ").join([*notes, plain(faults_text(summary.faults))] if summary.faults else notes),
        )
    return table
