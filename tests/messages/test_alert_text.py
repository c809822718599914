from dataclasses import replace
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from hazecast.air.hourly_means import DECIMALS
from hazecast.air.units import convert
from hazecast.alerts.causes import NeighbourCause
from hazecast.alerts.rules import Rule
from hazecast.aqi.standards import BUILT_IN, load_standard
from hazecast.messages.alert import alert_message
from hazecast.storage.alert_state import load_alert_state
from support.alert_scenario import INDEX, AlertScenario


def test_a_warning_has_the_name_the_local_time_and_the_advice():
    yard = AlertScenario(INDEX, standard="us-epa")
    yard.hours(pm25=[60, 61, 62])
    event = load_alert_state(yard.state)[0].rules["index"]
    message = alert_message("yard", event, yard.standard, ZoneInfo("Asia/Tokyo"), 0, name="Mill {Lane}")
    assert message["station"] == "yard"
    assert message["text"] == (
        f"Air-quality warning at Mill {{Lane}}: the US AQI is {message['value']:g} (Unhealthy) at 12:00, from PM2.5, "
        f"above the alert level of 100. {yard.standard.levels[3].advice}"
    )


def test_an_index_that_counts_levels_is_told_by_their_names():
    yard = AlertScenario(Rule(id="index", pollutant="index", above=3), standard="eu-eea")
    yard.hour(pm25=40, ahead=70)
    yard.hours(pm25=[60, 49])
    watch, warning, easing = (message["text"] for message in yard.sent())
    assert "that the European AQI reaches 4 (Poor) within 6 hours" in watch
    assert "the European AQI is 4 (Poor) at 02:00, from PM2.5. Anyone" in warning
    assert easing.endswith("is 3 (Moderate) at 03:00, from PM2.5. The warning stands until the air is cleaner.")


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "fine"])
def test_every_level_that_is_about_health_has_advice(name):
    assert all(level.advice.endswith(".") for level in load_standard(name).levels)


def test_a_watch_names_the_neighbour_that_raised_it_and_a_warning_its_minutes():
    yard = AlertScenario()
    yard.hour(pm25=60, ahead=100)
    event = replace(
        load_alert_state(yard.state)[0].rules["smog"], cause=NeighbourCause("mill", "pm25", 123.4, 270, True)
    )
    watch = alert_message("yard", event, yard.standard, UTC, 0)
    assert (watch["neighbour"], "PM2.5 is rising 120 km to the west." in watch["text"]) == ("mill", True)

    yard.hour(pm25=90)
    event = load_alert_state(yard.state)[0].rules["smog"]
    evidence = replace(event.episode.evidence, minutes=8, until=event.episode.evidence.hour + 1200)
    warning = alert_message(
        "yard", replace(event, episode=replace(event.episode, evidence=evidence)), yard.standard, UTC, 0
    )
    assert (warning["minutes"], "over the 8 minutes to 01:20, PM2.5 was 90" in warning["text"]) == (8, True)


def test_a_rule_has_its_own_words_and_unit():
    text = {"warning": "{station}: 臭氧 {value} {unit} > {above} {{{time}}} {peak}"}
    yard = AlertScenario(Rule(id="ozone", pollutant="o3", above=70, clear_below=60, unit="PPB", text=text))
    assert yard.hours(o3=[round(convert("o3", ppb, "ppb"), DECIMALS) for ppb in (69, 70, 71, 61, 59)]) == [
        "warning",
        "improved",
    ]
    warning = yard.sent()[0]
    assert warning["text"] == "yard: 臭氧 71 ppb > 70 {03:00} -"
    assert (round(warning["above"], 1), warning["unit"]) == (137.4, "ug/m3")
    assert "has improved: O3 is 59 ppb" in yard.last["text"]


def test_withdrawn_data_never_gets_the_words_of_the_all_clear():
    yard = AlertScenario(Rule(id="smog", pollutant="pm25", above=75, text={"clear": "All clear"}))
    yard.hours(pm25=[70, 80])
    assert yard.revise(pm25=60) == ["withdrawn"]
    assert "withdrawn" in yard.last["text"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"text": "{vaule}"}, "no placeholder"),
        ({"text": "{station.__class__}"}, "no placeholder"),
        ({"text": "{value:>999999999}"}, "no placeholder"),
        ({"text": "{}"}, "no placeholder"),
        ({"text": "smog {"}, "lone"),
        ({"unit": "ppb"}, "not a unit of pm25"),
        ({"pollutant": "index", "unit": "ppb"}, "has no unit"),
    ],
)
def test_words_or_a_unit_that_cannot_work_are_refused(change, words):
    with pytest.raises(ValidationError, match=words):
        Rule.model_validate({"id": "smog", "pollutant": "pm25", "above": 75} | change)
