"""Every reference payload, decoded with the least configuration that its device needs."""

import json
from datetime import datetime

import pytest

from hazecast.air.hours import parse_zone
from hazecast.errors import InputError
from hazecast.inputs.devices import Source, decode, recognise

FORMAT_OF = {"tts": "ttn", "generic": "json"}
UNITS = {"esphome": {"no2": "ppb"}, "chirpstack": {"o3": "ppm", "co": "ppm"}}


@pytest.fixture(scope="module")
def cases(shared):
    lines = (shared / "reference" / "payloads.jsonl").read_text(encoding="utf-8").splitlines()
    found = [json.loads(line) for line in lines]
    for case in found:
        family = case["device"].split("_")[0]
        case["format"] = FORMAT_OF.get(family, family)
    return found


def last_reading(case):
    source = Source(topic=case["topic"], format=case["format"], units=UNITS.get(case["format"], {}))
    payload = case["payload"].encode()
    try:
        readings = decode(source, case["topic"], payload, zone=parse_zone("+01:00"), arrived=1.8e9).readings
    except InputError:
        return None
    return readings[-1] if readings else None


def test_values_and_times(cases):
    for case in cases:
        reading = last_reading(case)
        counted = {q: v for q, v in reading.values.items() if q not in reading.status} if reading else {}
        assert counted == pytest.approx(case["expect"], rel=0.005), case["note"]
        if reading and case["time"]:
            stamp = datetime.fromisoformat(case["time"]).timestamp()
            assert reading.time + reading.period == pytest.approx(stamp, abs=0.001), case["note"]
        elif reading:
            assert reading.time is None, case["note"]


def test_each_device_is_recognised(cases):
    for case in (case for case in cases if case["expect"] and case["device"] != "telegraf_field"):
        expected = "native" if case["format"] == "json" else case["format"]
        assert recognise(case["topic"], case["payload"].encode()).format == expected, case["note"]
