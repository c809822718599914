"""The last alert of a station that is renamed or retired while an episode is open."""

from datetime import datetime

from hazecast.air.hours import LIFETIME
from hazecast.messages.envelope import Envelope, Message, envelope

# Says which episode it is, and what its rule was. The rest described the air, which is no longer known.
_KEPT = ("kind", "rule", "episode", "began", "standard", "pollutant", "window", "unit", "above", "hour")


def closing_alert(last: Message, name: str, successor: str | None, now: float) -> Message:
    """Return the message that ends the episode of an alert message."""
    subject = "sensor warning" if last["kind"] == "sensor" else "air-quality alert"
    cause = f"the station goes on as {successor}" if successor else "the station is no longer watched"
    body = {key: value if key in _KEPT else _nothing(value) for key, value in last.items()} | {
        "state": "clear",
        "reason": "station_removed",
        "sequence": last["sequence"] + 1,
        "notify": True,
        "text": f"The {subject} at {name} has ended: {cause}. This is not an all-clear.",
    }
    body = {key: value for key, value in body.items() if key not in Envelope.__annotations__}
    zone = datetime.fromisoformat(last["issued"]).tzinfo
    assert zone
    return {**envelope(last["station"], body, issued=now, expires=now + LIFETIME, zone=zone), **body}


def _nothing(value: object) -> object:
    return type(value)() if isinstance(value, bool | list | dict) else None
