"""`hazecast status` in a terminal: a few lines a station, or one station in full."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from statistics import fmean

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from hazecast.cli.views.live import live_line
from hazecast.cli.views.messages import badge, index_line, outlook_view, plain
from hazecast.field.status.overview import Overview
from hazecast.field.status.summary import CONDITIONS, Alert, Messages, Summary, agent_trouble
from hazecast.field.words import ago, fault_text, faults_text, last_heard, number, quantity_name
from hazecast.messages.envelope import Message, if_current

MAX_IN_FULL, MAX_ROWS = 3, 20
STATE_STYLES = {"warning": "bold red", "unknown": "bold red", "watch": "bold yellow", "clear": "green"}
CONDITION_STYLES = {"ok": "green", "stale": "bold red", "faulty": "bold yellow", "no_data": "bold yellow"}


def status_view(overview: Overview, *, brief: bool) -> Iterator[RenderableType]:
    """Yield what `status` prints. A `brief` table has only the worst stations, so that they stay in sight."""
    yield from (plain(f"PROBLEM: {trouble}", "bold red") for trouble in overview.troubles)
    for name, message in overview.agents.items():
        if agent_trouble(message, overview.now):
            yield plain(f"The agent {name} last ran release {message['version']}.")
        else:
            yield plain(f"The agent {name} is online, with release {message['version']}.", "green")
    if not overview.stations:
        yield plain("No station has been heard of.")
    elif len(overview.stations) <= MAX_IN_FULL:
        for summary, messages in overview.stations:
            yield from (Text(), *_station(overview, summary, messages))
    else:
        shown = overview.stations[:MAX_ROWS] if brief else overview.stations
        yield from (Text(), *_station_rows(overview, shown), Text(), _tally(overview))
        rest = (
            f"These are the worst {len(shown)}; a pipe or --json gets all. "
            if len(shown) < len(overview.stations)
            else ""
        )
        yield plain(f"{rest}--station ID shows one in full.", "dim")
    yield from (plain(f"Not checked: {what}.", "dim") for what in overview.not_checked)


def alert_line(alert: Alert) -> Text:
    """Return an alert's state and text."""
    return plain(alert.state.upper(), STATE_STYLES[alert.state]) + plain(f" {alert.text}")


def _model(messages: Messages) -> str:
    return (messages["health"]["model"] or "none") if "health" in messages else "-"


def _condition(overview: Overview, summary: Summary, messages: Messages) -> Text:
    if overview.watched(messages) or summary.troubled:
        return plain(summary.state_name, CONDITION_STYLES.get(summary.condition, "cyan"))
    return plain("Not watched", "bold red")


def _station(overview: Overview, summary: Summary, messages: Messages) -> Iterator[RenderableType]:
    hour, forecast, outlook = (if_current(messages.get(kind), overview.now) for kind in ("now", "forecast", "outlook"))
    health = messages.get("health", {})
    title = summary.station if summary.name == summary.station else f"{summary.name} ({summary.station})"
    age = plain(f", {last_heard(summary.last_reading, overview.now)}")
    yield Text.assemble(plain(title, "bold"), ": ", _condition(overview, summary, messages), age)
    yield from map(alert_line, summary.alerts)
    for pollutant, since in summary.silent.items():
        yield plain(
            f"{quantity_name(pollutant)} has been silent since {datetime.fromisoformat(since):%a %H:%M}.", "bold red"
        )
    if live := if_current(messages.get("live"), overview.now):
        yield plain("Live: ") + live_line(live, overview.now)
    if hour and summary.condition != "collecting" and (summary.headline or not summary.silent):
        start = plain(f"Hour from {datetime.fromisoformat(hour['time']):%a %H:%M %z}: ")
        yield start + (index_line(hour["index"]) if hour["index"] else plain(f"{hour['standard']} grades"))
        if forecast and any(one["value"] is not None for one in forecast["index"] or ()):
            ahead = (badge("-" if one["value"] is None else one["value"], one["colour"]) for one in forecast["index"])
            yield plain("Next six hours: ") + Text(" ").join(ahead)
        yield _pollutant_table(hour, forecast, health.get("skill", {}))
    elif summary.condition == "collecting":
        due = summary.first_hour_due
        when = f"the first is due at {datetime.fromisoformat(due):%H:%M}" if due else "it is graded when it ends"
        yield plain(f"Waiting for a full hour: {when}.")
        if summary.station in overview.newest:
            yield plain(f"Last reading: {overview.newest[summary.station]}")
    else:
        yield plain("No current hour, so the air is unknown. `hazecast doctor` looks for the cause.")
    if health:
        yield plain(f"Model: {_model(messages)}", "dim")
    if summary.faults:
        yield plain(f"Faults: {faults_text(summary.faults)}", "yellow")
    for source, seconds in health.get("clock_offsets", {}).items():
        error = f"{abs(seconds) / 60:,.0f} min {'ahead' if seconds > 0 else 'behind'}"
        yield plain(f"The clock of {source} is {error}, and its times are corrected.", "yellow")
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


def _station_rows(overview: Overview, stations: list[tuple[Summary, Messages]]) -> Iterator[Text]:
    """Yield a line for each station, padded by hand: a table takes seconds to lay out for thousands."""
    headings = ("Station", "State", "Heard", "Index", "Worst ahead", "Skill", "Model", "Air, alerts and faults")
    rows = [[plain(heading, "dim") for heading in headings], *(_cells(overview, *station) for station in stations)]
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        padded = (
            Text.assemble(cell, " " * (width - cell.cell_len)) for cell, width in zip(cells, widths, strict=False)
        )
        yield Text("  ").join([*padded, last])


def _cells(overview: Overview, summary: Summary, messages: Messages) -> list[Text]:
    air, forecast = summary.headline, if_current(messages.get("forecast"), overview.now)
    ahead = [hour for hour in (forecast["index"] or () if forecast else ()) if hour["value"] is not None]
    worst = max(ahead, key=lambda hour: hour["value"], default=None)
    skills = [one["skill"] for one in messages.get("health", {}).get("skill", {}).values() if one["skill"] is not None]
    notes = [
        plain(air.name if air else overview.newest.get(summary.station, "")),
        *(plain(f"{alert.rule}: {alert.state}", STATE_STYLES[alert.state]) for alert in summary.alerts),
        plain(faults_text(summary.faults), "yellow"),
    ]
    return [
        plain(summary.station, "bold"),
        _condition(overview, summary, messages),
        plain("never" if summary.last_reading is None else ago(summary.last_reading, overview.now)),
        badge(air.value, air.colour) if air and air.value is not None else plain(" -"),
        badge(worst["value"], worst["colour"]) if worst else plain(" -"),
        plain(f"{fmean(skills):+.0%}" if skills else "-"),
        plain(_model(messages)),
        Text("; ").join(filter(None, notes)),
    ]


def _tally(overview: Overview) -> Text:
    counts = Counter(CONDITIONS[summary.condition].lower() for summary, _ in overview.stations)
    counts.update(f"{summary.air_alert} alert(s)" for summary, _ in overview.stations if summary.air_alert)
    return plain(f"{len(overview.stations)} stations: {', '.join(f'{n} {what}' for what, n in counts.items())}.")
