import json

import pytest

from hazecast.air.readings import Reading
from inputs.devices.test_formats import at, logger, reading


def test_the_command_prints_what_the_agent_would_accept(hazecast):
    payload = json.dumps(logger("Hourly", "2020-06-01T11:00:00", "2020-06-01T12:00:00"))
    done = hazecast("decode", "--timezone", "Europe/Berlin", "--set", "gain.no2 = 2", input=payload)
    assert "format: campbell" in done.stderr
    assert [reading("native", line) for line in done.stdout.splitlines()] == [
        Reading(at(f"2020-06-01T0{hour}:00Z"), 3600, {"no2": pytest.approx(37.632, abs=0.001)}) for hour in (8, 9)
    ]


def test_the_command_leaves_out_an_error_code_and_keeps_a_full_scale_value(hazecast):
    done = hazecast("decode", "--format", "tasmota", input='{"SDS0X1": {"PM2.5": 999.9, "PM10": -999}}')
    assert json.loads(done.stdout) == {"pm25": 999.9}
    assert "pm25: 999.9 may be the sensor's full scale" in done.stderr
    assert "pm10: -999 does not count (sentinel)" in done.stderr


def test_the_command_says_why_not(hazecast):
    done = hazecast("decode", "--format", "esphome", "--topic", "a/sensor/no2/state", input="21\n")
    assert (done.returncode, done.stdout) == (2, "")
    assert "has no unit" in done.stderr


def test_the_command_takes_the_hours_from_the_payloads_offset(hazecast):
    sent = {"time": "2020-06-01T10:00:00+05:30", "period": 3600, "pm25": 81}
    assert json.loads(hazecast("decode", "--format", "native", input=json.dumps(sent)).stdout) == sent
