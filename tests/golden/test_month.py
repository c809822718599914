"""Every message of a made-up month with smoke, faults, silence and a correction.

After a change that is meant to alter them, run this file with --update-golden. Keys may be added without that.
"""

import json
import lzma
from math import sin
from pathlib import Path

import pytest

from hazecast.air.hours import HOUR
from support.harness import NOON, hourly
from support.offline import OfflineAgent

STORED = Path(__file__).with_name("stored")
MONTH = STORED / "month.jsonl.xz"
TOP = f'standard = "us-epa"\nmodel = {json.dumps(str(STORED / "bundle-format-1"))}'
TABLES = """
[[station]]
id = "yard"
timezone = "Europe/Berlin"
[[alert]]
id = "index"
pollutant = "index"
above = 100
[[alert]]
id = "smoke"
pollutant = "pm25"
above = 55
window = 3
"""
SILENT, STUCK = range(400, 408), range(500, 530)
CORRECTED = 303


def made_up_reading(number):
    smoke = sum(max(peak - 9 * abs(number - at), 0) for at, peak in ((100, 60), (300, 240), (402, 150), (650, 45)))
    pm25 = 14 + 6 * sin(number / 3.8) + number**2 % 7 + smoke
    return {
        "pm25": round(pm25 + 200 * (number == 200), 1),
        "no2": 61.5 if number in STUCK else round(35 + 18 * sin(number / 3.82 + 2) + number % 5, 1),
        "o3": -999 if number % 97 == 50 else round(70 + 45 * sin(number / 3.82), 1),
        "temperature": round(4 + 5 * sin(number / 3.82), 1),
    }


def month_of_messages(folder):
    with OfflineAgent(folder, TABLES, TOP) as agent:
        for number in range(30 * 24):
            hour = NOON + number * HOUR
            if number not in SILENT:
                agent.send(hourly(hour, **made_up_reading(number)), hour + HOUR + 20)
            if number == CORRECTED:
                agent.send(hourly(hour, pm25=12.0), hour + HOUR + 900)
            agent.run_at(hour + HOUR + 1800)
        return [[topic, json.loads(payload)] for _, topic, payload in agent.store.outbox.waiting(0, -1)]


def assert_holds(found, expected, place):
    """Ids are digests of numbers, whose last digits differ between processors."""
    if isinstance(expected, dict):
        for key in expected.keys() - {"id"}:
            assert_holds(found[key], expected[key], (*place, key))
        assert place[-1] not in ("pollutants", "faults", "sub_indices") or found.keys() == expected.keys(), place
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for number, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, (*place, number))
    elif found != expected:
        assert isinstance(expected, float), (place, found, expected)
        assert found == pytest.approx(expected, rel=1e-3, abs=2e-3), place


def test_the_messages_of_a_month(tmp_path, request):
    messages = month_of_messages(tmp_path)
    if request.config.getoption("--update-golden"):
        MONTH.write_bytes(lzma.compress("\n".join(map(json.dumps, messages)).encode()))
    expected = [json.loads(line) for line in lzma.decompress(MONTH.read_bytes()).splitlines()]
    assert [(topic, body["issued"]) for topic, body in messages] == [(t, body["issued"]) for t, body in expected]
    for (topic, found), (_, body) in zip(messages, expected, strict=True):
        assert_holds(found, body, (topic, body["issued"]))
    states = {(body["kind"], body["state"]) for topic, body in messages if "/alert/" in topic}
    assert states == {("sensor", "warning"), ("sensor", "clear")} | {
        ("pollution", state) for state in ("watch", "warning", "unknown", "clear")
    }
