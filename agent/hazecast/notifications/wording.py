"""Puts the alerts of one rule, at one station or many, into one notification."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from hazecast.messages.envelope import Message, if_current

TEXTS_SHOWN, NAMES_SHOWN = 3, 20  # the whole then fits the 4 kB that phones' services commonly take
TITLES = {
    ("pollution", "watch"): "Air-quality watch",
    ("pollution", "warning"): "Air-quality warning",
    ("pollution", "unknown"): "Air quality unknown",
    ("pollution", "clear"): "Air-quality alert ended",
    ("sensor", "warning"): "Sensor warning",
    ("sensor", "clear"): "Sensor warning ended",
    ("test", "warning"): "Test alert",
}


@dataclass(frozen=True)
class Notification:
    """What a phone shows."""

    title: str
    body: str
    state: str


def title_of(message: Message) -> str:
    """Return what kind of alert a message is, in a few words."""
    return TITLES[message["kind"], message["state"]]


def notification(
    messages: Sequence[Message], names: Mapping[str, str], now: float, title: str | None = None
) -> Notification:
    """Return the notification of messages with one rule and state, the worst first. `names` is by station id."""
    worst = sorted(messages, key=lambda message: -(message["value"] or 0))
    lines = [_dated(message, now) for message in worst[:TEXTS_SHOWN]]
    if others := [names[message["station"]] for message in worst[TEXTS_SHOWN:]]:
        more = f" and {len(others) - NAMES_SHOWN} more" if len(others) > NAMES_SHOWN else ""
        lines.append(f"Also at {', '.join(others[:NAMES_SHOWN])}{more}.")
    where = names[worst[0]["station"]] if len(worst) == 1 else f"{len(worst)} stations"
    return Notification(title or f"{title_of(worst[0])}: {where}", "\n\n".join(lines), worst[0]["state"])


def _dated(message: Message, now: float) -> str:
    """Return a message's text, with its date if it no longer speaks for the present."""
    if if_current(message, now):
        return str(message["text"])
    return f"[{datetime.fromisoformat(message['issued']):%Y-%m-%d %H:%M}] {message['text']}"
