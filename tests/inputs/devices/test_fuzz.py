"""Whatever arrives, decoding ends in sound readings or an InputError."""

import copy
import json
import math
from datetime import UTC
from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st

from hazecast.air.quantities import QUANTITIES
from hazecast.errors import InputError
from hazecast.inputs.devices import Source, decode, recognise
from hazecast.inputs.devices.native import native_document
from hazecast.inputs.devices.source import FormatName
from inputs.devices.test_formats import BERLIN, LAYOUTS, NOW, encoded

EVERYTHING_ON = {
    "period": 3600,
    "stamp": "end",
    "gain": {"pm25": 1e300, "pm10": 2},
    "calibration": [{"start": "02:30", "minutes": 60}],
}
OWN_PATHS = {
    "fields": {"pm25": ["pm25", "v"]},
    "time_field": "t",
    "status_field": "status",
    "correction": "epa",
}
LISTENED_TO = [name for name in get_args(FormatName) if name != "modbus"]
SOURCES = [
    *(Source(topic="#", format=name, **more) for name in LISTENED_TO for more in ({}, EVERYTHING_ON)),
    Source(topic="+/+", format="json", **OWN_PATHS),
]
KEYS = "time Time period status value unit units name date age timestamp tags fields pm25_b channels"
ODD_VALUES = f"ppm calibrating nan 0001-01-01T00:00:00 9999-12-31T23:59:59 2026-06-01T11:00 Min{'9' * 90}"
WORDS = st.sampled_from([*QUANTITIES, *KEYS.split(), "t", "bt", "v", "bv", "bn", *ODD_VALUES.split(), ""])
NUMBERS = st.sampled_from([0, -1, 1.7e308, -1.7e308, 10**400, NOW, 3600]) | st.floats() | st.integers()
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | NUMBERS | WORDS | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)


def survives(payload, topic="a/pm25"):
    recognise(topic, payload)
    for source in SOURCES:
        try:
            readings = decode(source, topic, payload, zone=BERLIN, arrived=NOW).readings
        except InputError:
            continue
        for reading in readings:
            assert all(math.isfinite(value) for value in reading.values.values())
            assert reading.values.keys() | reading.status.keys() <= set(QUANTITIES)
            if document := native_document(reading, UTC):
                again = decode(SOURCES[0], topic, json.dumps(document).encode(), zone=BERLIN, arrived=NOW)
                assert not again.problems


def containers(node):
    children = node.values() if isinstance(node, dict) else node
    return [node, *(c for child in children if isinstance(child, dict | list) for c in containers(child))]


@given(st.binary(max_size=60) | st.text(' ,="\\\nai1.-').map(str.encode), st.text("a/+#\0 ", max_size=6))
def test_any_bytes_on_any_topic(payload, topic):
    survives(payload, topic)


@given(DOCUMENTS)
def test_any_json(document):
    survives(json.dumps(document).encode())


@settings(max_examples=3 * settings.default.max_examples)
@given(st.sampled_from([payload for _, payload, _ in LAYOUTS if not isinstance(payload, str)]), st.data())
def test_a_good_payload_with_parts_replaced(payload, data):
    document = copy.deepcopy(payload)
    for node in data.draw(st.lists(st.sampled_from(containers(document)), min_size=1, max_size=3)):
        keys = st.sampled_from(list(node)) | WORDS if isinstance(node, dict) else st.just(0)
        node[data.draw(keys)] = data.draw(DOCUMENTS)
    survives(encoded(document))
