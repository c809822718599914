"""A `live` message in a terminal."""

from datetime import datetime

from rich.text import Text

from hazecast.cli.views.messages import badge, plain
from hazecast.field.words import fault_text, number, quantity_name
from hazecast.messages.envelope import Message
from hazecast.messages.live import silent_since


def live_line(message: Message, now: float) -> Text:
    """Return each pollutant's mean of the last minutes with its grade, or since when it has been silent."""
    silent, parts = silent_since(message, now), []
    for pollutant, seen in message["pollutants"].items():
        line = plain(f"{quantity_name(pollutant)} ")
        if pollutant in silent:
            line += plain(f"SILENT since {datetime.fromisoformat(silent[pollutant]):%H:%M}", "bold red")
        else:
            line += badge("-" if seen["value"] is None else f"{number(seen['value'])} {seen['unit']}", seen["colour"])
            line += plain(f" {seen['name']}" if seen["name"] else "")
            line += plain(f" ({fault_text(seen['flags'])})" if seen["flags"] else "")
        parts.append(line)
    return plain("last 10 minutes, indicative: ") + Text("; ").join(parts or [plain("no pollutant")])
