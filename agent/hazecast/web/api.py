"""What `/api/stations` answers, for dashboards. messages/openapi.py describes it."""

from typing import Any
from urllib.parse import quote

from hazecast.air.hours import HOUR, hour_start, rfc3339
from hazecast.air.quality import LOOKBACK, check
from hazecast.air.quantities import QUANTITIES
from hazecast.config.stations import Station
from hazecast.field.status.summary import Messages, Summary, alert_as_it_stands
from hazecast.messages.envelope import Message, if_current
from hazecast.messages.openapi import CURRENT
from hazecast.storage.store import Store

STATIONS_PATH = "/api/stations"


def listed(station: Station, summary: Summary) -> dict[str, Any]:
    """Return a station's entry in the list."""
    headline = summary.headline
    return _place(station) | {
        "condition": summary.condition,
        "last_reading": None if summary.last_reading is None else rfc3339(summary.last_reading, station.zone),
        "index": headline.value if headline else None,
        "level": headline.name if headline else None,
        "colour": headline.colour if headline else None,
        "live": bool(headline and headline.live),
        "indicative": bool(headline and headline.indicative),
        "alert": summary.air_alert,
        "url": f"{STATIONS_PATH}/{quote(station.id)}",
    }


def detailed(store: Store, station: Station, messages: Messages, hours: int, now: float) -> dict[str, Any]:
    """Return a station's current messages, and its last `hours`."""
    alerts = (_alert(message, now) for kind, message in sorted(messages.items()) if kind.startswith("alert/"))
    return {
        **_place(station),
        **{kind: if_current(messages.get(kind), now) for kind in CURRENT},
        "alerts": [alert for alert in alerts if alert],
        "history": _history(store, station, hours, now),
    }


def _place(station: Station) -> dict[str, Any]:
    about = {"id": station.id, "name": station.name, "timezone": str(station.zone)}
    return about | {"latitude": station.config.latitude, "longitude": station.config.longitude}


def _alert(message: Message, now: float) -> Message | None:
    """Return an alert as it stands. One that expired while open must not just vanish, as if it had ended."""
    if if_current(message, now) or message["state"] == "clear":
        return if_current(message, now)
    stands = alert_as_it_stands(message, now)
    no_air = dict.fromkeys(("value", "grade", "label", "probability", "onset", "peak"))
    return {**message, **no_air, "state": stands.state, "text": stands.text, "notify": False}


def _history(store: Store, station: Station, count: int, now: float) -> list[dict[str, Any]]:
    """Return the hours up to the clock, not up to the last data, so that silence shows."""
    last = max(hour_start(now, station.zone) - HOUR, store.hours.last_hour(station.id, now) or 0)
    hours = check(store.hours.span(station.id, last, count + LOOKBACK, station.zone)).hours
    return [
        {"time": rfc3339(hours.time(row), station.zone), **dict.fromkeys(QUANTITIES), **hours.at(row)}
        for row in range(LOOKBACK, len(hours))
    ]
