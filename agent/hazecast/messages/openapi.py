"""The OpenAPI description of the HTTP API. It refers to the messages' own schemas, which are beside it."""

from collections.abc import Collection, Mapping
from typing import Any

from hazecast.air.quantities import UNITS

CURRENT = ("live", "now", "forecast", "outlook", "health")
HISTORY_HOURS, MAX_HISTORY_HOURS = 48, 31 * 24

_TEXT = {"type": "string"}
_TIME = {"type": "string", "format": "date-time"}
_PLACE: dict[str, Any] = {
    "id": _TEXT,
    "name": _TEXT,
    "timezone": _TEXT,
    "latitude": {"type": ["number", "null"]},
    "longitude": {"type": ["number", "null"]},
}
_SUMMARY: dict[str, Any] = {
    "condition": {"enum": ["ok", "faulty", "maintenance", "collecting", "stale", "no_data"]},
    "last_reading": _TIME | {"type": ["string", "null"]},
    "index": {"type": ["integer", "null"], "description": "Null unless the station's data is current."},
    "level": {"type": ["string", "null"], "description": "The name of the index's level, or of the worst grade."},
    "colour": {"type": ["string", "null"]},
    "live": {"type": "boolean", "description": "`index` and `level` are of the last minutes."},
    "indicative": {"type": "boolean", "description": "They stand in for the official figure."},
    "alert": {"enum": ["warning", "unknown", "watch", None], "description": "The worst open alert on the air."},
    "url": _TEXT | {"description": "The path of the station's own object."},
}


def openapi(messages: Collection[str]) -> dict[str, Any]:
    """Return the document. `messages` are the kinds that have a schema."""
    hour = {"time": _TIME} | {name: {"type": ["number", "null"], "description": unit} for name, unit in UNITS.items()}
    station: dict[str, Any] = _PLACE | {
        kind: {"anyOf": [_message(kind, messages), {"type": "null"}]} for kind in CURRENT
    }
    station["alerts"] = _array(
        _message("alert", messages), "Each rule's current message. An open one that was not renewed is `unknown`."
    )
    station["history"] = _array(_object(hour), "Hourly means up to the present; null where missing or invalid.")
    hours = {"type": "integer", "minimum": 0, "maximum": MAX_HISTORY_HOURS, "default": HISTORY_HOURS}
    error, unready = _object({"error": _TEXT}), "The agent's data cannot be read yet."
    return {
        "openapi": "3.1.0",
        "info": {"title": "Hazecast", "version": "1", "description": "Read-only, and without a login."},
        "paths": {
            "/api/stations": {
                "get": {
                    "operationId": "listStations",
                    "responses": {
                        "200": _answer(
                            "Every station.", _array(_object(_PLACE | _SUMMARY), "In the order configured.")
                        ),
                        "503": _answer(unready, error),
                    },
                }
            },
            "/api/stations/{id}": {
                "get": {
                    "operationId": "getStation",
                    "parameters": [
                        {"name": "id", "in": "path", "required": True, "schema": _TEXT},
                        {"name": "hours", "in": "query", "description": "The length of `history`.", "schema": hours},
                    ],
                    "responses": {
                        "200": _answer("The station. A message that has expired is null.", _object(station)),
                        "400": _answer("`hours` is out of range.", error),
                        "404": _answer("There is no such station.", error),
                        "503": _answer(unready, error),
                    },
                }
            },
        },
    }


def _message(kind: str, messages: Collection[str]) -> dict[str, Any]:
    return {"$ref": f"schemas/{kind}.json"} if kind in messages else {"type": "object"}


def _object(properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _array(items: dict[str, Any], description: str) -> dict[str, Any]:
    return {"type": "array", "description": description, "items": items}


def _answer(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
