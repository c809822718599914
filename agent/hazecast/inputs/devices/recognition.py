"""Which format an overheard message is in."""

import re
from datetime import UTC

from hazecast.air.quantities import QUANTITIES, UNITS
from hazecast.air.units import MOLAR_MASSES
from hazecast.errors import InputError
from hazecast.inputs.devices.decoder import decode, split_bare_topic
from hazecast.inputs.devices.formats import FORMATS
from hazecast.inputs.devices.native import OTHER_KEYS
from hazecast.inputs.devices.payload import MAX_PAYLOAD_BYTES, first_of, parse_json
from hazecast.inputs.devices.source import Source
from hazecast.inputs.stamps import LATEST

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
    trial = Source.model_validate(
        {"topic": topic, "format": name, "units": {gas: UNITS[gas] for gas in MOLAR_MASSES}, "period": 0}
    )
    try:
        if not decode(trial, topic, payload, zone=UTC, arrived=LATEST).readings:
            return None
    except InputError:
        return None
    if name == "esphome":  # one source for all of the node's sensors
        topic = f"{split_bare_topic(topic)[0]}/sensor/+/state"
    return Source(topic=topic, format=trial.format)


def _is_native(document: dict[str, object]) -> bool:
    values = {key: value for key, value in document.items() if key not in OTHER_KEYS}
    return bool(values) and all(key in QUANTITIES and not isinstance(v, dict) for key, v in values.items())


def _format(topic: str, payload: bytes) -> str:
    if re.fullmatch(".+/sensor/[^/]+/state", topic):
        return "esphome"
    if topic.startswith("zigbee2mqtt/"):
        return "zigbee2mqtt"
    try:
        document = parse_json(payload)
    except InputError:
        return "telegraf"  # its line protocol is the only format that is not JSON
    if isinstance(document, list) and document and first_of(document[0], ("n", "bn")):
        return "senml"
    if isinstance(document, dict) and _is_native(document):
        return "native"
    marked = (name for name, form in FORMATS.items() if first_of(document, form.marks) is not None)
    return next(marked, "json")
