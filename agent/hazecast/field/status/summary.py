"""How a station or an agent is doing, judged from its last messages and the time. Pure.

A retained message outlives its truth, so nothing here takes one at its word without reading `expires`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from hazecast.air.hours import HOUR
from hazecast.field.words import ago, pollutant_names
from hazecast.messages.envelope import Message, if_current, parse_time

Messages = Mapping[str, Message]  # by the topic's levels after the station: now, health, alert/smog...
Condition = Literal["ok", "faulty", "maintenance", "collecting", "stale", "no_data"]

CONDITIONS: dict[Condition, str] = {
    "ok": "Up to date",
    "faulty": "Sensor fault",
    "maintenance": "Maintenance",
    "collecting": "Collecting",
    "stale": "Stale",
    "no_data": "No data yet",
}
URGENCY = {"warning": 3, "unknown": 2, "watch": 1}


@dataclass(frozen=True, slots=True)
class Headline:
    """The index or, where the standard gives none, the worst grade, which has no `value`."""

    value: int | None
    level: int
    name: str
    colour: str
    cause: str


@dataclass(frozen=True, slots=True)
class Alert:
    """One rule's alert, as it stands now."""

    rule: str
    kind: str
    state: str
    text: str


@dataclass(frozen=True, slots=True)
class Summary:
    """How a station is doing. `headline` is None unless its last hour is current; `alerts` has the worst first."""

    station: str
    name: str
    condition: Condition
    last_reading: float | None
    headline: Headline | None
    alerts: tuple[Alert, ...]
    faults: Mapping[str, list[str]]

    @property
    def air_alert(self) -> str | None:
        return next((alert.state for alert in self.alerts if alert.kind == "pollution"), None)

    @property
    def troubled(self) -> bool:
        return self.condition in ("faulty", "stale", "no_data")


def summarise(station: str, messages: Messages, now: float, heard: float | None = None, name: str = "") -> Summary:
    """Return a station's summary. The store's last reading (`heard`) and its `name` may be newer than `health`."""
    health, last_hour = messages.get("health", {}), messages.get("now")
    times = [
        heard,
        parse_time(health["last_reading"]) if health.get("last_reading") else None,
        parse_time(last_hour["time"]) if last_hour else None,
    ]
    last_reading = max((time for time in times if time is not None), default=None)
    hour = if_current(last_hour, now)
    headline = headline_of(hour) if hour else None
    alerts = _open_alerts(messages, now)
    faults = health.get("faults", {}) if hour else {}

    condition: Condition
    if health.get("maintenance_until") and now < parse_time(health["maintenance_until"]):
        condition = "maintenance"
    elif last_reading is None:
        condition = "no_data"
    elif hour is None:
        condition = "collecting" if now - last_reading < HOUR else "stale"
    elif faults or not _has_pollutant(hour) or any(alert.kind == "sensor" for alert in alerts):
        condition = "faulty"
    else:
        condition = "ok"
    return Summary(station, name or health.get("name", station), condition, last_reading, headline, alerts, faults)


def _has_pollutant(hour: Message) -> bool:
    return any(measured["value"] is not None for measured in hour["pollutants"].values())


def headline_of(hour: Message) -> Headline | None:
    """Return the headline of a `now` message."""
    index = hour["index"]
    if index and index["value"] is not None:
        cause = pollutant_names(index["primary"])
        return Headline(index["value"], index["level"], index["name"], index["colour"], cause)
    graded = {name: one for name, one in hour["pollutants"].items() if one["grade"] is not None}
    if not graded:
        return None
    name, worst = max(graded.items(), key=lambda item: item[1]["grade"])
    return Headline(None, worst["grade"], worst["name"], worst["colour"], pollutant_names([name]))


def alert_as_it_stands(message: Message, now: float) -> Alert:
    """Return an alert that was not renewed has not ended: nobody knows."""
    state, text = message["state"], message["text"]
    if state != "clear" and not if_current(message, now):
        state, text = "unknown", f"Not renewed, which is no all-clear. It last said: {text}"
    return Alert(message["rule"], message["kind"], state, text)


def _open_alerts(messages: Messages, now: float) -> tuple[Alert, ...]:
    alerts = [
        alert_as_it_stands(message, now)
        for kind, message in messages.items()
        if kind.startswith("alert/") and message["state"] != "clear"
    ]
    return tuple(sorted(alerts, key=lambda alert: (alert.kind == "sensor", -URGENCY[alert.state])))


def worst_first(summary: Summary) -> tuple[float | str, ...]:
    """Return a sort key: pollution alerts, then stations that cannot be relied on, then the rest by their air."""
    air = summary.headline
    return (
        -URGENCY.get(summary.air_alert or "", 0),
        -(summary.troubled and not summary.air_alert),
        -air.level if air else 1,
        -(air.value or 0) if air else 0,
        summary.station,
    )


def agent_trouble(message: Message, now: float) -> str | None:
    """Return what is wrong with an agent, by its own status message."""
    if message["status"] == "offline":
        return "is offline"
    if not message["expires"] or not if_current(message, now):
        return f"is silent: its last heartbeat was {ago(parse_time(message['issued']), now)}"
    problems = "; ".join(f"{part}: {problem}" for part, problem in message["problems"].items())
    return f"is online, but reports {problems}" if problems else None
