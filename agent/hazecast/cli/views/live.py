"""A `live` message in a terminal."""

from datetime import datetime

from rich.text import Text

from hazecast.cli.views.messages import measured_line, plain
from hazecast.field.words import quantity_name
from hazecast.messages.envelope import Message
from hazecast.messages.live import silent_since


def live_line(message: Message, now: float) -> Text:
    """Return each pollutant's mean of the last minutes with its grade, or since when it has been silent."""
    silent, parts = silent_since(message, now), []
    for pollutant, seen in message["pollutants"].items():
        if pollutant in silent:
            since = plain(f"SILENT since {datetime.fromisoformat(silent[pollutant]):%H:%M}", "bold red")
            parts.append(plain(f"{quantity_name(pollutant)} ") + since)
        else:
            parts.append(measured_line(pollutant, seen))
    return plain("last 10 minutes, indicative: ") + Text("; ").join(parts or [plain("no pollutant")])
