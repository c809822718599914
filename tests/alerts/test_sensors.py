from datetime import UTC

import jsonschema

from hazecast.messages.alert import trial_alert
from hazecast.messages.schemas import json_schema
from support.alert_scenario import AlertScenario, told


def test_two_missed_hours_pass_and_the_third_raises_the_alert():
    yard = AlertScenario()
    yard.hours(pm25=[10, 11, 12], no2=[5, None, None])
    assert yard.sent("sensor") == []
    yard.hour(pm25=13)
    (warning,) = yard.sent("sensor")
    assert (warning["state"], warning["faults"]) == ("warning", {"no2": "silent"})
    yard.hour(pm25=14, no2=6)
    assert told(yard.sent("sensor")) == ["warning", "recovered"]
    for message in yard.messages:
        jsonschema.validate(message, json_schema("alert"))


def test_a_sensor_that_sends_error_codes_is_faulty_and_not_silent():
    yard = AlertScenario()
    yard.hours(pm25=[10, -999, -999, -999])
    assert "PM2.5 sensor is faulty (sentinel" in yard.sent("sensor")[0]["text"]


def test_each_pollutant_notifies_once_in_an_outage():
    yard = AlertScenario()
    yard.hour(pm25=10, no2=5, o3=40)
    yard.hours(pm25=[10, 11] * 8, o3=[40, None, None, None] * 4)
    assert told(yard.sent("sensor")) == ["warning", "warning"]


def test_silence_after_loaded_history_counts_from_the_first_review():
    yard = AlertScenario()
    yard.stored = {0: {"pm25": 10}}
    yard.wait(100)
    yard.wait(3)
    assert yard.messages == []
    yard.wait(1)
    assert told(yard.messages) == ["warning"]


def test_an_instrument_that_was_taken_out_is_let_go_after_a_week():
    yard = AlertScenario()
    yard.hour(pm25=10, no2=5)
    yard.hours(pm25=[10, 11] * 83)
    assert told(yard.sent("sensor")) == ["warning"]
    yard.hours(pm25=[10, 11] * 3)
    assert told(yard.sent("sensor")) == ["warning", "retired"]


def test_a_wholly_silent_station_is_never_let_go():
    yard = AlertScenario()
    yard.hour(pm25=10)
    for _ in range(30):
        yard.wait(24)
    assert told(yard.messages) == ["warning"]
    assert yard.messages[-1]["expires"] == "2026-01-31T04:00:00+00:00"


def test_a_test_alert_is_marked_and_stays_off_the_topics_of_real_alerts():
    topic, message = trial_alert("yard", UTC, 1_767_225_600.5)
    jsonschema.validate(message, json_schema("alert"))
    assert (topic, message["kind"], message["text"][:4]) == ("hazecast/yard/test-alert", "test", "TEST")
    assert message["id"] != trial_alert("yard", UTC, 1_767_225_600.6)[1]["id"]
