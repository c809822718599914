"""Which format an overheard message is in, and what has to be assumed to read it."""

import re
from contextlib import suppress

from hazecast.air.quantities import QUANTITIES
from hazecast.errors import InputError
from hazecast.inputs.devices.decoder import records_in, split_bare_topic
from hazecast.inputs.devices.formats import FORMATS
from hazecast.inputs.devices.mapper import assumed_units, best_fields
from hazecast.inputs.devices.native import OTHER_KEYS
from hazecast.inputs.devices.payload import MAX_PAYLOAD_BYTES, first_of, number, parse_json
from hazecast.inputs.devices.rows import with_header_applied
from hazecast.inputs.devices.source import Source

# Our own results, and Home Assistant's and Tasmota's descriptions of sensors, look like readings but are none.
_NEVER_A_SENSOR = re.compile(r"\$|hazecast/(?![^/]+/reading$)|homeassistant/.*/config$|tasmota/discovery/|$")


def recognise(topic: str, payload: bytes) -> Source | None:
    """Return a source that reads this message; None if it holds no quantity that we know.

    The source may still lack the unit of a gas, in which case decoding with it says so.
    """
    if len(payload) > MAX_PAYLOAD_BYTES or _NEVER_A_SENSOR.match(topic) or re.search(r"[+#\0]", topic):
        return None
    name = _format(topic, payload)
    if name == "native":
        return Source(topic=topic)
    trial = Source.model_validate({"topic": topic, "format": name})
    if not _holds_a_quantity(trial, topic, payload):
        return None
    if name == "esphome":  # one source for all of the node's sensors
        topic = f"{split_bare_topic(topic)[0]}/sensor/+/state"
    return Source(topic=topic, format=trial.format)


def units_assumed(source: Source, topic: str, payload: bytes) -> dict[str, str]:
    """Return the unit that is taken for each quantity for which neither the source nor the message gives one."""
    assumed: dict[str, str] = {}
    if form := FORMATS.get(source.format):
        with suppress(InputError):
            for record in records_in(source, form, topic, payload, []):
                assumed |= assumed_units(record.cells, source, form)
    return assumed


def units_text(units: dict[str, str]) -> str:
    """Return units as a list such as "no2 in ug/m3, temperature in C"."""
    return ", ".join(f"{quantity} in {unit}" for quantity, unit in units.items())


def _holds_a_quantity(source: Source, topic: str, payload: bytes) -> bool:
    """Return whether a field with a number is named like a quantity, even if doubtfully."""
    with suppress(InputError):
        for record in records_in(source, FORMATS[source.format], topic, payload, []):
            paths = (path for found in best_fields(record.cells).values() for path in found)
            if any(number(record.cells[path].value) is not None for path in paths):
                return not FORMATS[source.format].is_chatter(topic)
    return False


def _is_native(document: dict[str, object]) -> bool:
    values = {key: value for key, value in document.items() if key not in OTHER_KEYS}
    return bool(values) and all(key in QUANTITIES and not isinstance(v, dict) for key, v in values.items())


def _format(topic: str, payload: bytes) -> str:
    if re.fullmatch(".+/sensor/[^/]+/state", topic):
        return "esphome"
    if topic.startswith("zigbee2mqtt/"):
        return "zigbee2mqtt"
    try:
        document = with_header_applied(parse_json(payload))
    except InputError:
        return "telegraf"  # its line protocol is the only format that is not JSON
    if isinstance(document, list) and document and first_of(document[0], ("n", "bn")):
        return "senml"
    if isinstance(document, dict) and _is_native(document):
        return "native"
    marked = (name for name, form in FORMATS.items() if first_of(document, form.marks) is not None)
    return next(marked, "json")
