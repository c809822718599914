import json
import re

import pytest
from jinja2 import Environment, StrictUndefined

from hazecast.air.hours import DAY, HOUR
from hazecast.alerts.rules import Rule
from hazecast.aqi.standards import BUILT_IN, load_standard
from hazecast.messages.alert import trial_alert
from hazecast.messages.envelope import encode
from hazecast.messages.home_assistant import home_assistant
from support.factories import NEW_YEAR, forecast_of, made_up_hours, now_of, outlook_of

HOURS = made_up_hours(pm25=[80, 81] * 24, co=[1.1, 1.2] * 24, no2=[20, 21] * 23 + [20, None])
MIDNIGHT = NEW_YEAR + 2 * DAY
RULES = [
    Rule(id="smog", pollutant="pm25", above=75),
    Rule(id="no2.peak", pollutant="no2", above=200),
    Rule(id="elsewhere", pollutant="pm25", above=75, stations=("park",)),
]
JINJA = Environment(undefined=StrictUndefined)


def announce(now, name="cn-2026", station="yard", smog=None):
    standard, common = load_standard(name), {"issued": MIDNIGHT, "station": station}
    messages = {
        "now": now_of(HOURS, standard, **common),
        "forecast": forecast_of(HOURS, standard, {"pm25": 90, "co": 1, "no2": 20}, **common),
        "outlook": outlook_of(HOURS, standard, **common),
    }
    if smog:
        messages["alert/smog"] = trial_alert(station, HOURS.zone, MIDNIGHT)[1] | {"state": smog}
    return json.loads(encode(home_assistant(station, "The yard", "gateway", standard, RULES, messages, now)))


def shown(config, state):
    """Each sensor's state as Home Assistant renders it; "None" is its word for unknown."""
    return {
        key: JINJA.from_string(sensor["value_template"]).render(value_json=state)
        for key, sensor in config["components"].items()
    }


def states(now, **options):
    (_, config), (_, state) = announce(now, **options)
    return shown(config, state)


def test_a_station_is_one_device_with_current_and_forecast_sensors():
    (topic, config), (state_topic, state) = announce(MIDNIGHT)
    assert topic == "homeassistant/device/hazecast_yard/config"
    assert config["state_topic"] == state_topic
    assert config["availability"][0]["topic"] == "hazecast/_agent/gateway"
    wanted = {
        "pm25": "81.0",
        "pm25_grade": "lightly_polluted",
        "pm25_peak": "90.0",
        "no2": "None",
        "index": "120",
    }
    assert shown(config, state).items() >= wanted.items()
    assert shown(config, state)["outlook_tomorrow"].isdigit()
    attributes = JINJA.from_string(config["components"]["pm25_forecast"]["json_attributes_template"])
    assert len(json.loads(attributes.render(value_json=state))["hours"]) == 6


@pytest.mark.parametrize("name", BUILT_IN)
def test_sensors_keep_to_home_assistants_rules(name):
    (topic, config), (_, state) = announce(MIDNIGHT, name, station="东四.1")
    assert all(re.fullmatch(r"[\w-]+", part, re.ASCII) for part in [*topic.split("/"), *config["components"]])
    for key, value in shown(config, state).items():
        sensor = config["components"][key]
        assert sensor["expire_after"] > 0
        if sensor.get("device_class") == "enum":
            assert value in [*sensor["options"], "None"]
            assert not sensor.keys() & {"unit_of_measurement", "state_class"}


def test_nothing_expired_is_shown_and_the_sensors_stay():
    later = states(MIDNIGHT + 2 * HOUR, smog="warning")
    assert {key for key, value in later.items() if value != "None"} == {"outlook_today", "outlook_tomorrow"}
    assert set(states(MIDNIGHT + 2 * DAY).values()) == {"None"}
    assert announce(MIDNIGHT + 2 * DAY)[0] == announce(MIDNIGHT)[0]


def test_forecast_hours_that_have_passed_drop_out():
    _, (_, state) = announce(MIDNIGHT + HOUR)
    assert state["pm25_forecast"]["attributes"]["hours"][0]["time"] == "2026-01-03T01:00:00+00:00"


def test_a_sensor_that_left_the_state_turns_unknown():
    (_, config), _ = announce(MIDNIGHT)
    assert set(shown(config, {}).values()) == {"None"}


def test_a_rule_is_clear_only_while_its_air_is_observed():
    alerts = {key: value for key, value in states(MIDNIGHT).items() if key.startswith("alert")}
    assert alerts == {"alert_smog": "clear", "alert_no2-2e-peak": "None", "alert_sensor": "clear"}
    assert states(MIDNIGHT, smog="warning")["alert_smog"] == "warning"
    assert states(MIDNIGHT, smog="unknown")["alert_smog"] == "None"
    assert states(MIDNIGHT + HOUR, smog="warning")["alert_smog"] == "None"  # expired, and not renewed
