"""The stored form of a station's alert state.

Every key is spelled out here, so that renaming a field of the alerts' classes cannot lose an open episode.
A released key never changes. A new one needs a default, since older records lack it.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from hazecast.alerts.episodes import Episode, Evidence, ExceedanceForecast
from hazecast.alerts.evaluation import AlertState, PollutionEvent
from hazecast.alerts.rules import SENSOR_RULE, Threshold
from hazecast.alerts.sensors import Outage, SensorState

VERSION = 1

# For each class: its stored keys, and the field that each is kept in.
SCHEMA: dict[type, dict[str, str]] = {
    Threshold: {
        "standard": "standard",
        "pollutant": "pollutant",
        "window": "window",
        "above": "above",
        "edge": "edge",
        "clear_below": "clear_below",
    },
    Episode: {
        "id": "id",
        "sequence": "sequence",
        "notify": "notify",
        "state": "state",
        "began": "began",
        "expires": "expires",
        "evidence": "evidence",
        "drivers": "drivers",
        "warned": "warned",
        "severity": "severity",
        "likely": "last_at_risk",
        "reason": "reason",
        "early": "early",
    },
    Evidence: {
        "hour": "hour",
        "value": "value",
        "worst": "worst",
        "severity": "severity",
        "present": "present",
        "measured": "measured",
        "above": "above",
        "confirmed": "confirmed",
        "clean": "clean",
        "threat": "exceedance",
        "minutes": "minutes",
        "until": "until",
    },
    ExceedanceForecast: {
        "chance": "chance",
        "pollutant": "pollutant",
        "onset": "onset",
        "peak": "peak",
        "provisional": "provisional",
    },
    SensorState: {"heard": "last_valid", "outage": "outage"},
    Outage: {
        "id": "id",
        "sequence": "sequence",
        "notify": "notify",
        "began": "began",
        "expires": "expires",
        "faults": "faults",
        "told": "notified",
        "reason": "reason",
    },
}
_NESTED: dict[str, type] = {"evidence": Evidence, "threat": ExceedanceForecast, "outage": Outage}
_EVENT, _SENSORS = TypeAdapter(PollutionEvent), TypeAdapter(SensorState)


def dump_alert_state(state: AlertState) -> str:
    """Return a JSON object that holds, for each rule's id, its record as JSON text."""
    records = {
        rule: {"threshold": _to_record(event.threshold), "episode": _to_record(event.episode)}
        for rule, event in state.rules.items()
    }
    records[SENSOR_RULE] = {"sensors": _to_record(state.sensors)}
    return to_json({rule: to_json(record | {"version": VERSION}).decode() for rule, record in records.items()}).decode()


def load_alert_state(text: bytes) -> tuple[AlertState, list[str]]:
    """Return the state that could be read, and the ids of the rules whose records could not."""
    try:
        records = dict(from_json(text, cache_strings=False))
    except (ValueError, TypeError):
        return AlertState(), ["every rule"]
    rules, sensors, unreadable = {}, SensorState(), []
    for rule, stored in records.items():
        try:
            record = from_json(stored, cache_strings="keys")
            if record["version"] != VERSION:
                unreadable.append(rule)
            elif rule == SENSOR_RULE:
                sensors = _SENSORS.validate_python(_to_fields(SensorState, record["sensors"]))
            else:
                threshold, episode = _to_fields(Threshold, record["threshold"]), _to_fields(Episode, record["episode"])
                rules[rule] = _EVENT.validate_python({"rule": rule, "threshold": threshold, "episode": episode})
        except (ValueError, TypeError, KeyError, AttributeError):
            unreadable.append(rule)
    return AlertState(rules, sensors), unreadable


def _to_record(value: Any) -> Any:
    if type(value) in SCHEMA:
        return {key: _to_record(getattr(value, field)) for key, field in SCHEMA[type(value)].items()}
    return sorted(value) if isinstance(value, frozenset) else value


def _to_fields(kind: type, record: Mapping[str, Any]) -> dict[str, Any]:
    return {
        SCHEMA[kind][key]: _to_fields(_NESTED[key], value) if key in _NESTED and value is not None else value
        for key, value in record.items()
    }
