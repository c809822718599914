"""One hour of the demo, short enough that several fit a terminal."""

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
    alerts = [plain(f"Alert: {m['text']}", "bold") for kind, m in messages if kind == "alert" and m["notify"]]
    return Group(Text(), title + headline, _table(now, newest.get("forecast")), *alerts, plain(page, "dim"))


def _table(now: Message, forecast: Message | None) -> Table:
    table = Table("", "now", "", box=None, padding=(0, 1, 0, 0), header_style="dim")
    table.columns[1].justify = "right"
    for lead in range(1, LEADS + 1):
        table.add_column(f"+{lead} h", justify="right")
    for pollutant, seen in now["pollutants"].items():
        ahead = forecast["pollutants"].get(pollutant, {}).get("hours", []) if forecast else []
        table.add_row(
            plain(DISPLAY_NAMES[pollutant], "bold") + plain(f" {seen['unit']}", "dim"),
            badge(amount(seen["value"]), seen["colour"]),
            plain(seen["name"] or "-"),
            *(badge(amount(each["q50"]), each["colour"]) for each in ahead),
        )
    return table
