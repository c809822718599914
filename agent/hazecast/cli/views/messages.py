"""Messages as people read them in a terminal. Words always go with the colours."""

import re
from collections.abc import Iterable
from datetime import datetime

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from hazecast.field.words import fault_text, ink, number, pollutant_names, quantity_name
from hazecast.messages.envelope import Message


def plain(text: object, style: str = "") -> Text:
    """Return text from a file or a broker in a form that can neither be markup nor steer the terminal."""
    letters = str(text)
    return Text(letters if letters.isprintable() else "".join(c if c.isprintable() else "?" for c in letters), style)


def badge(text: object, colour: str | None) -> Text:
    """Return text on a level's colour, in black or white, whichever stands out."""
    if colour is None or not re.fullmatch(r"#[0-9A-Fa-f]{6}", colour):
        return plain(text)
    return plain(f" {text} ", f"{ink(colour)} on {colour}")


def amount(value: float | None) -> str:
    """Return a value to about three figures, or a dash."""
    return "-" if value is None else number(value)


def measured_line(pollutant: str, seen: Message, *, graded: bool = True) -> Text:
    """Return a pollutant's value on its colour, with its flags and, if `graded`, its level's name."""
    return (
        plain(f"{quantity_name(pollutant)} ")
        + badge("-" if seen["value"] is None else f"{number(seen['value'])} {seen['unit']}", seen["colour"])
        + plain(f" {seen['name']}" if seen["name"] and graded else "")
        + plain(f" ({fault_text(seen['flags'])})" if seen["flags"] else "")
    )


def index_line(index: Message) -> Text:
    """Return one line: the index with its level and cause, or why there is none."""
    line = plain(f"{index['standard']} index ")
    if index["value"] is None:
        parts = [f"{quantity_name(name)} {sub['value']}" for name, sub in index["sub_indices"].items()]
        line += plain(f"not given: too few pollutants; {', '.join(parts)}" if parts else "not given: too few hours")
    else:
        line += badge(f"{index['value']} {index['name']}", index["colour"])
        line += plain(f" from {pollutant_names(index['primary'])}" if index["primary"] else "")
        line += plain(" (indicative)" if index["indicative"] else "")
    return line + plain(f"; without {pollutant_names(index['missing'])}" if index["missing"] else "")


def now_view(message: Message) -> RenderableType:
    """Return a `now` message as a table."""
    table = _table("", "Value", "", "Grade", "Sub-index", "Quality")
    table.columns[1].justify = "right"
    sub_indices = message["index"]["sub_indices"] if message["index"] else {}
    for pollutant, seen in message["pollutants"].items():
        sub = sub_indices.get(pollutant)
        table.add_row(
            plain(quantity_name(pollutant), "bold"),
            amount(seen["value"]),
            plain(seen["unit"], "dim"),
            "-" if seen["grade"] is None else badge(seen["name"] + _star(seen), seen["colour"]),
            plain(f"{sub['value']} ({sub['window']}){_star(sub)}" if sub else "-"),
            plain(", ".join([seen["quality"], *seen["flags"]])),
        )
    title = plain(f"{message['station']}: the hour from {_moment(message['time'])}", "bold")
    headline = index_line(message["index"]) if message["index"] else plain(f"{message['standard']} grades")
    return Group(title, headline, table, *_footnote([*message["pollutants"].values(), *sub_indices.values()]))


def forecast_view(message: Message) -> RenderableType:
    """Return a `forecast` message as a table."""
    pollutants = message["pollutants"]
    title = plain(f"{message['station']}: forecast after the hour from {_moment(message['origin'])}", "bold")
    if not pollutants:
        return Group(title, plain("No pollutant has been observed recently enough for a forecast."))
    times = [hour["time"] for hour in next(iter(pollutants.values()))["hours"]]
    table = _table("", *(f"{datetime.fromisoformat(time):%H:%M}" for time in times), lines=True)
    indices = [hour for hour in message["index"] or [] if hour["value"] is not None]
    if indices:
        table.add_row(plain("Index", "bold"), *map(_index_cell, message["index"]))
    for pollutant, forecast in pollutants.items():
        heading = _lines(plain(quantity_name(pollutant), "bold"), plain(forecast["unit"], "dim"))
        table.add_row(heading, *map(_forecast_cell, forecast["hours"]))

    hours = [hour for forecast in pollutants.values() for hour in forecast["hours"]]
    levels = {hour["grade"]: hour for hour in hours} | {hour["level"]: hour for hour in indices}
    legend = [
        badge(f"g{grade} {levels[grade]['name']}", levels[grade]["colour"]) for grade in sorted(levels.keys() - {None})
    ]
    notes = ["Median, 80% range, and the likeliest grade (g0 is cleanest) with its chance."]
    if missing := dict.fromkeys(name for hour in message["index"] or [] for name in hour["missing"]):
        notes.append(f"The index lacks {pollutant_names(missing)} in some or all of these hours.")
    if neighbours := message.get("neighbours"):
        notes.append(f"With the neighbours {', '.join(neighbours)}.")
    if fallen := [name for name, forecast in pollutants.items() if forecast["method"] == "persistence"]:
        notes.append(f"{pollutant_names(fallen)}: persistence (the last value again), not the model.")
    return Group(
        title,
        plain(f"standard {message['standard']}, model {message['model']}"),
        table,
        Text("  ").join(legend),
        *(plain(note, "dim") for note in notes),
        *_footnote([*hours, *indices]),
    )


def outlook_view(message: Message) -> RenderableType:
    """Return an `outlook` message as a table."""
    days = message["days"]
    table = _table("", *(f"{datetime.fromisoformat(day['date']):%a %d %b}" for day in days))
    indices = [day["index"] for day in days if day["index"]]
    if indices:
        table.add_row(plain("Index", "bold"), *map(_daily_index_cell, indices), end_section=True)
    for pollutant, first in days[0]["pollutants"].items():
        heading = plain(quantity_name(pollutant), "bold") + plain(
            f" {first['statistic']}, {first['unit']}", "not bold dim"
        )
        cells = (
            plain(amount(value["q50"])) + plain(f" ({amount(value['q10'])}-{amount(value['q90'])})", "dim")
            for value in (day["pollutants"][pollutant] for day in days)
        )
        table.add_row(heading, *cells)
    method = ", by persistence" if message["method"] == "persistence" else ""
    title = f"{message['station']}: {message['standard']} outlook after {message['origin']}{method}"
    return Group(plain(title, "bold"), table, *_footnote(indices))


def _daily_index_cell(index: Message) -> Text:
    if index["value"] is None:
        return Text("too few pollutants")
    cause = f" {pollutant_names(index['primary'])}" if index["primary"] else ""
    level = badge(f"{index['value']} {index['name']}{_star(index)}", index["colour"])
    return _lines(level, _range(index["low"], index["high"]) + plain(cause))


def _forecast_cell(hour: Message) -> Text:
    lines = [badge(amount(hour["q50"]), hour["colour"]), _range(amount(hour["q10"]), amount(hour["q90"]))]
    if hour["grade"] is not None:
        chance = min(hour["probabilities"][hour["grade"]], 0.99)  # no forecast is certain
        lines.append(plain(f"g{hour['grade']} {chance:.0%}{_star(hour)}"))
    return _lines(*lines)


def _index_cell(hour: Message) -> Text:
    if hour["value"] is None:
        return Text("-")
    level = plain(f"g{hour['level']}{_star(hour)}")
    return _lines(badge(hour["value"], hour["colour"]), _range(hour["low"], hour["high"]), level)


def _table(*headings: str, lines: bool = False) -> Table:
    table = Table(*headings, box=box.HORIZONTALS, show_edge=False, show_lines=lines, border_style="dim")
    table.padding = (0, 0, 0, 1)
    for column in table.columns:
        column.overflow = "fold"  # a number cut short would mislead
    return table


def _footnote(figures: Iterable[Message]) -> list[Text]:
    note = plain("* indicative: the standard's own figure needs another averaging time.", "dim")
    return [note] if any(figure["indicative"] for figure in figures) else []


def _star(figure: Message) -> str:
    return "*" if figure["indicative"] else ""


def _range(low: object, high: object) -> Text:
    return plain(f"{low}-{high}", "dim")


def _lines(*lines: Text) -> Text:
    return Text("\n").join(lines)


def _moment(time: str) -> str:
    return datetime.fromisoformat(time).isoformat(" ", "minutes")
