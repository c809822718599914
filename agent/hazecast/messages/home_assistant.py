"""Home Assistant's MQTT discovery: a device for each station, and one flat state for all its sensors.

Home Assistant takes any message on a state topic for news, even a retained one that has expired. So it
does not read the retained topics. It gets a state of its own, unretained and renewed every minute, from
which everything expired has been left out; if that stops coming, its sensors turn unavailable.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, get_args

from hazecast import __version__
from hazecast.air.hours import HOUR
from hazecast.air.quantities import DISPLAY_NAMES, POLLUTANTS
from hazecast.alerts.rules import INDEX, SENSOR_RULE, Rule
from hazecast.aqi.standards import Standard
from hazecast.messages.envelope import Message, if_current, parse_time
from hazecast.messages.health import Status
from hazecast.messages.live import measured_now, silent_since
from hazecast.messages.topics import ROOT, agent_topic

EXPIRE_AFTER = 180  # seconds: three missed renewals
MICROGRAMS = "\u00b5g/m\u00b3"  # the micro sign, which both older and newer releases take
_MICROGRAMS = {"unit_of_measurement": MICROGRAMS, "suggested_display_precision": 1}
CONCENTRATIONS: dict[str, dict[str, object]] = {
    "pm25": {"device_class": "pm25", **_MICROGRAMS},
    "pm10": {"device_class": "pm10", **_MICROGRAMS},
    "so2": {"device_class": "sulphur_dioxide", **_MICROGRAMS},
    "no2": {"device_class": "nitrogen_dioxide", **_MICROGRAMS},
    "o3": {"device_class": "ozone", **_MICROGRAMS},
    # Older releases refuse the whole sensor if it has the class carbon_monoxide and a unit other than ppm.
    "co": {"icon": "mdi:molecule-co", "unit_of_measurement": "mg/m\u00b3", "suggested_display_precision": 2},
}
AQI = {"device_class": "aqi"}
MEASURED = {"state_class": "measurement"}  # keeps statistics, so it is not for forecasts


@dataclass(frozen=True)
class Sensor:
    """One of a device's sensors in Home Assistant, with its present state."""

    key: str
    name: str
    settings: Mapping[str, Any]
    value: object
    attributes: Message


def home_assistant(
    station: str,
    name: str,
    agent: str,
    standard: Standard,
    rules: Sequence[Rule],
    latest: Mapping[str, Message],
    now: float,
) -> tuple[tuple[str, Message], tuple[str, Message]]:
    """Return the topic and payload of a station's discovery (send it retained), then of its state (never retained).

    `latest` has the station's last message of each kind.
    """
    current = {kind: message for kind, message in latest.items() if if_current(message, now)}
    pollutants = latest.get("now", {}).get("pollutants", {})
    subjects = {rule.id: rule.pollutant for rule in rules if rule.applies_to(station)} | {SENSOR_RULE: INDEX}
    hour, silent = current.get("now", {}).get("pollutants", {}), silent_since(latest.get("live"), now)
    seen = {name: one for name, one in hour.items() if name not in silent} | measured_now(latest.get("live"), now)
    observed = [name for name in POLLUTANTS if seen.get(name, {}).get("value") is not None]
    sensors = [
        *(_index_sensors(standard, current, now) if standard.has_index else ()),
        *(sensor for each in pollutants for sensor in _pollutant_sensors(each, standard, current, now)),
        *_live_sensors(latest, now),
        *(
            _alert_sensor(rule, subject, latest.get(f"alert/{rule}"), current, observed)
            for rule, subject in subjects.items()
        ),
        *_health_sensors(current.get("health", {})),
    ]
    device = f"{ROOT}_{_safe(station)}"
    config_topic, state_topic = (f"homeassistant/device/{device}/{level}" for level in ("config", "state"))
    config = {
        "device": {
            "identifiers": [device],
            "name": name,
            "manufacturer": "Hazecast",
            "model": standard.title,
        },
        "origin": {"name": "Hazecast", "sw_version": __version__},
        "state_topic": state_topic,
        "availability": [{"topic": agent_topic(agent), "value_template": "{{ value_json.status }}"}],
        "components": {sensor.key: _component(sensor, station, state_topic) for sensor in sensors},
    }
    state = {sensor.key: {"value": sensor.value, "attributes": sensor.attributes} for sensor in sensors}
    return (config_topic, config), (state_topic, state)


def _component(sensor: Sensor, station: str, state_topic: str) -> Message:
    # A template that fails leaves the old state showing, so these also answer for a sensor that has gone.
    own = f"value_json.get('{sensor.key}', {{}})"
    return {
        "platform": "sensor",
        "unique_id": f"{ROOT}/{station}/{sensor.key}",
        "name": sensor.name,
        "value_template": f"{{{{ {own}.get('value') }}}}",
        "json_attributes_topic": state_topic,
        "json_attributes_template": f"{{{{ {own}.get('attributes', {{}}) | tojson }}}}",
        "expire_after": EXPIRE_AFTER,
        **sensor.settings,
    }


def _index_sensors(standard: Standard, current: Mapping[str, Message], now: float) -> Iterator[Sensor]:
    index = current.get("now", {}).get("index") or {}
    about = _pick(index, "standard", "primary", "missing", "indicative", "sub_indices")
    yield Sensor("index", "Index", AQI | MEASURED, index.get("value"), about)
    yield Sensor("level", "Level", _levels(standard), index.get("label"), _pick(index, "name", "colour"))

    hours = _to_come(current.get("forecast", {}).get("index") or [], now)
    fields = ("time", "value", "low", "high", "label", "indicative")
    yield from _forecast_sensors("index", "Index", AQI, [_pick(hour, *fields) for hour in hours], "value")

    outlook = current.get("outlook")
    days = {day["date"]: day["index"] for day in outlook["days"]} if outlook else {}
    zone = datetime.fromisoformat(outlook["expires"]).tzinfo if outlook else None
    for ahead, when in enumerate(("today", "tomorrow")):
        day = days.get((datetime.fromtimestamp(now, zone).date() + timedelta(ahead)).isoformat()) or {}
        about = _pick(day, "low", "high", "label", "primary", "indicative")
        yield Sensor(f"outlook_{when}", f"Outlook {when}", AQI, day.get("value"), about)


def _pollutant_sensors(
    pollutant: str, standard: Standard, current: Mapping[str, Message], now: float
) -> Iterator[Sensor]:
    name, settings = DISPLAY_NAMES[pollutant], CONCENTRATIONS[pollutant]
    seen = current.get("now", {}).get("pollutants", {}).get(pollutant, {})
    yield Sensor(pollutant, name, settings | MEASURED, seen.get("value"), _pick(seen, "quality", "flags"))
    if standard.bands(pollutant):
        about = _pick(seen, "grade", "window", "indicative")
        yield Sensor(f"{pollutant}_grade", f"{name} grade", _levels(standard), seen.get("label"), about)
    hours = _to_come(current.get("forecast", {}).get("pollutants", {}).get(pollutant, {}).get("hours", []), now)
    hours = [_pick(hour, "time", "q10", "q50", "q90", "label") for hour in hours]
    yield from _forecast_sensors(pollutant, name, settings, hours, "q50")


def _live_sensors(latest: Mapping[str, Message], now: float) -> Iterator[Sensor]:
    """Yield the live values of a station that sends samples."""
    if live := latest.get("live"):
        measured = measured_now(live, now)
        for pollutant in live["pollutants"]:
            seen, name = measured.get(pollutant, {}), f"{DISPLAY_NAMES[pollutant]} live"
            about = _pick(seen, "label", "quality", "flags", "last_sample")
            yield Sensor(f"{pollutant}_live", name, CONCENTRATIONS[pollutant] | MEASURED, seen.get("value"), about)


def _forecast_sensors(key: str, name: str, settings: Message, hours: list[Message], field: str) -> Iterator[Sensor]:
    first = hours[0] if hours else {}
    peak: Message = max((h for h in hours if h[field] is not None), key=lambda h: h[field], default={})
    yield Sensor(f"{key}_forecast", f"{name} forecast", settings, first.get(field), {"hours": hours})
    yield Sensor(f"{key}_peak", f"{name} forecast peak", settings, peak.get(field), peak)


def _alert_sensor(
    rule: str, subject: str, last: Message | None, current: Mapping[str, Message], observed: Sequence[str]
) -> Sensor:
    """Return a rule's sensor. Without an open episode it is clear only while its air is observed."""
    alert = current.get(f"alert/{rule}", {})
    if last is None or last["state"] == "clear":
        state = "clear" if any(subject in (name, INDEX) for name in observed) else None
    else:
        state = alert.get("state") if last["state"] != "unknown" else None
    about = _pick(alert, "text", "episode", "sequence", "notify", "probability", "onset", "peak", "reason")
    settings = _choice(("clear", "watch", "warning")) | {"icon": "mdi:alert"}
    return Sensor(f"alert_{_safe(rule)}", f"Alert {rule}", settings, state, about)


def _health_sensors(health: Message) -> Iterator[Sensor]:
    aside = {"entity_category": "diagnostic"}
    yield Sensor("health", "Health", _choice(get_args(Status)) | aside, health.get("status"), _pick(health, "faults"))
    yield Sensor("last_hour", "Last hour", {"device_class": "timestamp"} | aside, health.get("last_hour"), {})


def _levels(standard: Standard) -> dict[str, Any]:
    return _choice([level.label for level in standard.levels])


def _choice(options: Sequence[str]) -> dict[str, Any]:
    return {"device_class": "enum", "options": list(dict.fromkeys(options))}


def _to_come(hours: list[Message], now: float) -> list[Message]:
    return [hour for hour in hours if parse_time(hour["time"]) + HOUR > now]


def _pick(message: Message, *keys: str) -> Message:
    return {key: message[key] for key in keys if key in message}


def _safe(name: str) -> str:
    """Return a name in the only characters that discovery takes in an id: ASCII letters, digits, _ and -."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda match: f"-{ord(match[0]):x}-", name)
