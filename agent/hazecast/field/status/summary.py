"""How a station or an agent is doing, judged from its last messages and the time. Pure.

A retained message outlives its truth, so nothing here takes one at its word without reading `expires`.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from hazecast.air.hours import HOUR
from hazecast.air.quantities import POLLUTANTS
from hazecast.aqi.standards import Standard
from hazecast.field.status.headline import Headline, choose_headline
from hazecast.field.words import ago, fault_text, quantity_name
from hazecast.messages.envelope import Message, if_current, parse_time
from hazecast.messages.live import SILENT, present_faults, silent_since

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
class Alert:
    """One rule's alert, as it stands now."""

    rule: str
    kind: str
    state: str
    text: str


@dataclass(frozen=True, slots=True)
class Summary:
    """How a station is doing. `headline` is None unless its air is being measured; `alerts` has the worst first."""

    station: str
    name: str
    condition: Condition
    last_reading: float | None
    headline: Headline | None
    alerts: tuple[Alert, ...]
    faults: Mapping[str, list[str]]
    suspect: Collection[str]  # the faulty quantities whose values are used all the same
    silent: Mapping[str, str]  # pollutants whose samples have stopped, with the time of the last
    maintenance_until: str | None
    first_hour_due: str | None

    @property
    def state_name(self) -> str:
        return "Silent" if self.condition == "stale" and self.silent else CONDITIONS[self.condition]

    @property
    def fault_lines(self) -> list[str]:
        return [f"{quantity_name(quantity)} {self.verdict(quantity)}" for quantity in self.faults]

    def verdict(self, quantity: str) -> str:
        """Return whether a faulty quantity is still used, and what is wrong with it."""
        return f"{'suspect' if quantity in self.suspect else 'unusable'}: {fault_text(self.faults[quantity])}"

    @property
    def air_alert(self) -> str | None:
        return next((alert.state for alert in self.alerts if alert.kind == "pollution"), None)

    @property
    def troubled(self) -> bool:
        return self.condition in ("faulty", "stale", "no_data")


def summarise(
    station: str,
    messages: Messages,
    now: float,
    heard: float | None = None,
    name: str = "",
    standard: Standard | None = None,
) -> Summary:
    """Return a station's summary. The store's last reading (`heard`) and its `name` may be newer than `health`."""
    health, last_hour, live = messages.get("health", {}), messages.get("now"), messages.get("live")
    if live and last_hour and parse_time(last_hour["time"]) > parse_time(live["expires"]):
        live = None  # a retained one, from before the station went over to hourly means
    samples = {**live["pollutants"], **live["weather"]} if live else {}
    times = [health.get("last_reading"), last_hour and last_hour["time"], *(s["last_sample"] for s in samples.values())]
    last_reading = max([*(parse_time(time) for time in times if time), *([heard] if heard else [])], default=None)

    hour, alerts = if_current(last_hour, now), _open_alerts(messages, now)
    silent = {q: since for q, since in health.get("silent", {}).items() if q not in samples} | silent_since(live, now)
    warnings = [messages[f"alert/{one.rule}"] for one in alerts if (one.kind, one.state) == ("pollution", "warning")]
    headline = choose_headline(hour, if_current(live, now), silent, warnings, standard)
    faults = present_faults(health.get("faults", {}) if hour else {}, live, now) | {q: [SILENT] for q in silent}
    seen = {**hour["pollutants"], **hour["weather"]} if hour else {}
    usable = {q for q, one in seen.items() if one["value"] is not None}
    suspect = {q for q in faults if q in usable and samples.get(q, seen[q])["value"] is not None} - silent.keys()

    until = health.get("maintenance_until")
    until = until if until and now < parse_time(until) else None
    condition: Condition
    if until and faults.keys() <= set(health.get("maintained", faults)):
        condition = "maintenance"
    elif last_reading is None:
        condition = "no_data"
    elif not if_current(live, now) and (silent or (hour is None and now - last_reading >= HOUR)):
        condition = "stale"
    elif faults or (hour and any(alert.kind == "sensor" for alert in alerts) and not health.get("first_hour_due")):
        condition = "faulty"
    elif usable.isdisjoint(POLLUTANTS):
        condition = "collecting" if hour is None or headline else "faulty"
    else:
        condition = "ok"
    name, due = name or health.get("name", station), health.get("first_hour_due")
    return Summary(station, name, condition, last_reading, headline, alerts, faults, suspect, silent, until, due)


def alert_as_it_stands(message: Message, now: float) -> Alert:
    """Return an alert as it stands now. One that was not renewed has not ended: it is unknown."""
    state, text = message["state"], message["text"]
    if state != "clear" and not if_current(message, now):
        state, text = "unknown", f"Not renewed, which is no all-clear. It last said: {text}"
    return Alert(message["rule"], message["kind"], state, text)


def _open_alerts(messages: Messages, now: float) -> tuple[Alert, ...]:
    found = [message for kind, message in messages.items() if kind.startswith("alert/") and message["state"] != "clear"]
    alerts = [alert_as_it_stands(message, now) for message in sorted(found, key=lambda one: -(one["grade"] or 0))]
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
