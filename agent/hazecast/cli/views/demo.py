"""One hour or minute of the demo, short enough that several fit a terminal."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from hazecast.air.quantities import DISPLAY_NAMES
from hazecast.cli.views.messages import amount, badge, index_line, plain
from hazecast.forecasting.distribution import LEADS
from hazecast.messages.envelope import Message


def hour_view(hour: int, zone: tzinfo, messages: Sequence[tuple[str, Message]], page: str) -> RenderableType:
    """Return one hour's values, forecast and alerts."""
    newest = dict(messages)
    title = plain(f"{datetime.fromtimestamp(hour, zone):%a %d %b %Y, %H:%M}  ", "bold")
    if "now" not in newest:
        return Group(Text(), title + plain("no readings"))
    now = newest["now"]
    headline = index_line(now["index"]) if now["index"] else plain(f"{now['standard']} grades")
    return Group(Text(), title + headline, _table(now, newest.get("forecast")), *_alerts(messages), plain(page, "dim"))


def network_view(
    hour: int, zone: tzinfo, stations: Sequence[str], messages: Sequence[tuple[str, Message]], page: str
) -> RenderableType:
    """Return one hour's PM2.5 and its forecast at each station, and the alerts."""
    table = _leads_table()
    for station in stations:
        newest = {kind: body for kind, body in messages if body["station"] == station}
        table.add_row(plain(station, "bold"), *_cells("pm25", newest["now"], newest.get("forecast")))
    title = plain(f"{datetime.fromtimestamp(hour, zone):%a %d %b %Y, %H:%M}  ", "bold") + plain("PM2.5 in ug/m3")
    return Group(Text(), title, table, *_alerts(messages), plain(page, "dim"))


def minute_view(minute: int, zone: tzinfo, messages: Sequence[tuple[str, Message]]) -> RenderableType:
    """Return one minute's sample of PM2.5 beside its live value, and what that set off."""
    newest = dict(messages)
    seen, clock = newest["live"]["pollutants"]["pm25"], f"{datetime.fromtimestamp(minute, zone):%H:%M}"
    lines = [
        plain(f"  {clock}  ", "bold")
        + plain(f"PM2.5 sample {amount(seen['latest']):>4}, last 10 minutes ")
        + badge(f"{amount(seen['value'])} {seen['name'] or ''}".strip(), seen["colour"])
    ]
    if "revised_for" in (ahead := newest.get("forecast", {}).get("pollutants", {}).get("pm25", {})):
        medians = (badge(amount(each["q50"]), each["colour"]) for each in ahead["hours"])
        lines.append(plain("Forecast of PM2.5, revised: ") + Text(" ").join(medians))
    return Group(*lines, *_alerts(messages))


def _alerts(messages: Sequence[tuple[str, Message]]) -> list[Text]:
    return [plain(f"Alert: {body['text']}", "bold") for kind, body in messages if kind == "alert" and body["notify"]]


def _table(now: Message, forecast: Message | None) -> Table:
    table = _leads_table()
    for pollutant, seen in now["pollutants"].items():
        name = plain(DISPLAY_NAMES[pollutant], "bold") + plain(f" {seen['unit']}", "dim")
        table.add_row(name, *_cells(pollutant, now, forecast))
    return table


def _leads_table() -> Table:
    table = Table("", "now", "", box=None, padding=(0, 1, 0, 0), header_style="dim")
    table.columns[1].justify = "right"
    for lead in range(1, LEADS + 1):
        table.add_column(f"+{lead} h", justify="right")
    return table


def _cells(pollutant: str, now: Message, forecast: Message | None) -> list[Text]:
    seen = now["pollutants"][pollutant]
    ahead = forecast["pollutants"].get(pollutant, {}).get("hours", []) if forecast else []
    medians = (badge(amount(each["q50"]), each["colour"]) for each in ahead)
    return [badge(amount(seen["value"]), seen["colour"]), plain(seen["name"] or "-"), *medians]
