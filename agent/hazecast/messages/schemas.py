"""JSON Schemas of the published messages, and an AsyncAPI document, made from the message types.

`python -m hazecast.messages.schemas docs` writes them.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from hazecast.air.quantities import UNITS
from hazecast.air.readings import STATUSES
from hazecast.messages.alert import AlertMessage
from hazecast.messages.forecast import ForecastMessage
from hazecast.messages.health import AgentMessage, HealthMessage
from hazecast.messages.live import LiveMessage
from hazecast.messages.now import NowMessage
from hazecast.messages.openapi import openapi
from hazecast.messages.outlook import OutlookMessage
from hazecast.messages.topics import agent_topic, station_topic

MESSAGES: dict[str, type] = {
    "live": LiveMessage,
    "now": NowMessage,
    "forecast": ForecastMessage,
    "outlook": OutlookMessage,
    "alert": AlertMessage,
    "health": HealthMessage,
    "agent": AgentMessage,
}
PARAMETERS = {"station": "A station's id.", "rule": "An alert rule's id.", "agent": "An agent's id."}


@dataclass(frozen=True)
class Channel:
    """A topic, and the type of message on it."""

    topic: str
    message: str
    summary: str
    retained: bool = True


CHANNELS = {
    "live": Channel(station_topic("{station}", "live"), "live", "The last ten minutes of samples."),
    "now": Channel(station_topic("{station}", "now"), "now", "The last hour, graded."),
    "forecast": Channel(station_topic("{station}", "forecast"), "forecast", "The next six hours."),
    "outlook": Channel(station_topic("{station}", "outlook"), "outlook", "The next three days."),
    "alert": Channel(station_topic("{station}", "alert", "{rule}"), "alert", "The state of one rule."),
    "testAlert": Channel(station_topic("{station}", "test-alert"), "alert", "A trial.", retained=False),
    "health": Channel(station_topic("{station}", "health"), "health", "Data age, faults and skill."),
    "agent": Channel(agent_topic("{agent}"), "agent", "The agent's heartbeat, or its will."),
}


class _WithoutFieldTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def json_schema(message: str) -> dict[str, Any]:
    """Return a message's schema. It allows extra keys, so that a later release can add some."""
    schema = TypeAdapter(MESSAGES[message]).json_schema(schema_generator=_WithoutFieldTitles)
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}


def asyncapi() -> dict[str, Any]:
    """Return the AsyncAPI document of all topics."""
    channels, operations = {}, {}
    for name, channel in CHANNELS.items():
        channels[name] = {
            "address": channel.topic,
            "summary": channel.summary,
            "parameters": {k: {"description": v} for k, v in PARAMETERS.items() if f"{{{k}}}" in channel.topic},
            "messages": {channel.message: {"$ref": f"#/components/messages/{channel.message}"}},
        }
        operations[name] = {
            "action": "send",
            "channel": {"$ref": f"#/channels/{name}"},
            "bindings": {"mqtt": {"qos": 1, "retain": channel.retained}},
        }
    channels["reading"] = {
        "address": station_topic("{station}", "reading"),
        "summary": "A station's readings in the native format, unless it has another source.",
        "parameters": {"station": {"description": PARAMETERS["station"]}},
        "messages": {"reading": {"payload": _reading_schema()}},
    }
    operations["reading"] = {"action": "receive", "channel": {"$ref": "#/channels/reading"}}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Hazecast", "version": "1", "description": "The agent's MQTT topics."},
        "defaultContentType": "application/json",
        "servers": {"broker": {"host": "127.0.0.1:1883", "protocol": "mqtt"}},
        "channels": channels,
        "operations": operations,
        "components": {"messages": {name: {"payload": {"$ref": f"schemas/{name}.json"}} for name in MESSAGES}},
    }


def _reading_schema() -> dict[str, Any]:
    by_quantity = {"type": "object", "additionalProperties": {"enum": list(STATUSES)}}
    return {
        "type": "object",
        "properties": {
            "time": {"type": "string", "format": "date-time", "description": "The start of `period`."},
            "period": {"type": "number", "description": "In seconds. Without it, the values are one sample."},
            "status": {"oneOf": [{"enum": list(STATUSES)}, by_quantity]},
            **{name: {"type": ["number", "null"], "description": unit} for name, unit in UNITS.items()},
        },
    }


def documents() -> dict[str, str]:
    """Return the text of each file, by its path under docs/."""
    import yaml  # a development dependency

    files = {f"schemas/{name}.json": json.dumps(json_schema(name), indent=2) + "\n" for name in MESSAGES}
    heading = "# Generated by `python -m hazecast.messages.schemas docs`.\n"
    files["openapi.yaml"] = heading + yaml.safe_dump(json.loads(json.dumps(openapi(MESSAGES))), sort_keys=False)
    return files | {"asyncapi.yaml": heading + yaml.safe_dump(asyncapi(), sort_keys=False)}


if __name__ == "__main__":
    for name, text in documents().items():
        path = Path(sys.argv[1], name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8", newline="\n")
