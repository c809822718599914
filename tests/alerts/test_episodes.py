import json

import jsonschema
import pytest

from hazecast.alerts.rules import Rule
from hazecast.messages.schemas import json_schema
from support.alert_scenario import INDEX, SMOG, AlertScenario, told


def test_an_episode_is_watched_warned_escalated_and_cleared_under_one_id():
    yard = AlertScenario()
    assert yard.hour(pm25=50, ahead=40) == []
    assert yard.hour(pm25=60, ahead=90) == ["watch"]
    watch = yard.last
    assert yard.hours(pm25=[80, 90, 120, 100, 125, 70, 67.5]) == ["warning", "warning"]
    assert yard.hour(pm25=60) == ["improved"]

    assert watch["probability"] == 0.72
    assert watch["onset"] == "2026-01-01T02:00:00+00:00"
    assert 90 < watch["peak"] < 110
    assert len({message["episode"] for message in yard.sent()}) == 1
    assert [message["sequence"] for message in yard.sent()] == list(range(1, 10))
    assert [message["expires"][11:13] for message in yard.sent()] == [f"{hour:02}" for hour in range(4, 13)]
    assert yard.sent()[3]["text"] == (
        "Air-quality warning at yard: PM2.5 is 120 ug/m3 (Moderately polluted) at 05:00, above the alert level of "
        f"75 ug/m3. {yard.standard.levels[3].advice}"
    )
    for message in yard.messages:
        jsonschema.validate(message, json_schema("alert"))


def test_the_level_itself_is_not_above_it():
    assert AlertScenario().hours(pm25=[74, 75, 75.1]) == ["warning"]


def test_a_watch_outlasts_a_dip_in_its_probability_and_then_says_that_it_did_not_come_true():
    yard = AlertScenario()
    assert yard.hour(pm25=60, ahead=80) == ["watch"]
    assert yard.hour(pm25=61, ahead=67) == []
    assert 0.2 < yard.last["probability"] < 0.4
    assert yard.hour(pm25=70, ahead=30) == []  # not clean
    assert yard.hour(pm25=40, ahead=30) == ["not_reached"]


def test_a_watch_with_no_more_forecasts_lasts_its_six_hours():
    yard = AlertScenario()
    yard.hour(pm25=60, ahead=80)
    assert yard.hours(pm25=[50, 51, 52, 53, 54]) == []
    assert yard.hour(pm25=55) == ["not_reached"]


def test_a_lull_that_is_not_expected_to_last_is_a_watch_and_no_all_clear():
    yard = AlertScenario()
    yard.hour(pm25=100)
    assert yard.hour(pm25=60, ahead=90) == ["watch"]
    assert yard.hour(pm25=50, ahead=30) == ["improved"]


def test_hours_that_close_together_tell_what_they_would_have_told_apart():
    yard = AlertScenario()
    yard.stored = {0: {"pm25": 100}, 1: {"pm25": 30}}
    assert yard.wait(2) == ["warning", "improved"]
    assert yard.evaluate() == []


def test_expired_hours_raise_nothing():
    yard = AlertScenario()
    yard.stored = {hour: {"pm25": 200 + hour} for hour in range(30)}
    yard.medians = {"pm25": 250}
    yard.wait(32)
    assert yard.messages == []


@pytest.mark.parametrize("correction", [None, 20])
def test_an_alert_whose_only_hour_is_withdrawn_or_corrected_says_so(correction):
    yard = AlertScenario()
    yard.hours(pm25=[50, 100])
    assert yard.revise(pm25=correction) == ["withdrawn"]
    assert yard.last["value"] is None
    assert yard.revise(pm25=100) == ["warning"]
    assert yard.last["episode"] != yard.sent()[0]["episode"]


def test_a_withdrawn_watch_says_so():
    yard = AlertScenario()
    yard.hour(pm25=60, ahead=90)
    yard.medians = {}
    assert yard.revise(pm25=None) == ["withdrawn"]


def test_withdrawing_one_hour_of_several_leaves_the_warning_on_the_hour_before():
    yard = AlertScenario()
    yard.hours(pm25=[100, 110])
    assert yard.revise(pm25=None) == []
    assert (yard.last["state"], yard.last["value"]) == ("warning", 100)


def test_revisions_around_the_level_do_not_flap():
    yard = AlertScenario()
    yard.hour(pm25=76)
    assert [yard.revise(pm25=value) for value in (74, 77, 73)] == [[], [], []]


def test_a_revision_to_a_saturated_value_is_no_all_clear():
    yard = AlertScenario()
    yard.hour(pm25=900)
    assert yard.revise(pm25=999.9) + yard.wait(3) == ["unknown"]


def test_withdrawing_the_clean_hour_brings_the_warning_back():
    yard = AlertScenario()
    yard.hours(pm25=[100, 20])
    assert yard.revise(pm25=None) == ["warning"]


def test_revising_an_older_hour_does_not_reopen_a_finished_episode():
    yard = AlertScenario()
    yard.hours(pm25=[100, 20])
    assert yard.revise(ago=2, pm25=300) == []


def test_silence_is_unknown_for_as_long_as_it_lasts_and_the_episode_then_goes_on():
    yard = AlertScenario()
    yard.hour(pm25=100)
    assert [yard.wait(hours) for hours in (1, 1, 1, 100)] == [[], ["unknown"], [], []]
    assert yard.last["expires"] == "2026-01-05T11:00:00+00:00"
    assert yard.hour(pm25=70) == ["warning"]
    assert yard.hour(pm25=20) == ["improved"]
    assert len({message["episode"] for message in yard.sent()}) == 1


def test_a_stuck_sensor_turns_a_warning_unknown_and_raises_its_own_alert():
    yard = AlertScenario()
    assert yard.hours(pm25=[120] * 30) == ["warning", "unknown"]
    assert yard.sent("sensor")[0]["faults"] == {"pm25": "stuck"}


@pytest.mark.parametrize("standard", ["cn-2026", "cn-2012", "us-epa", "in-naqi", "eu-eea"])
def test_the_index_does_not_clear_when_the_pollutant_behind_it_falls_silent(standard):
    yard = AlertScenario(Rule(id="index", pollutant="index", grade=3), standard=standard)
    assert yard.hours(pm25=[140, 141] * 10, no2=[5, 6] * 10)[-1] == "warning"
    assert yard.hours(no2=[5, 6] * 30) == ["unknown"]
    assert yard.last["causes"] == ["pm25"]


def test_the_index_clears_when_its_cause_is_seen_clean_though_another_pollutant_is_silent():
    yard = AlertScenario(INDEX)
    yard.hour(pm25=100, so2=5)
    assert yard.hour(pm25=20) == ["improved"]


def test_a_dead_sensor_does_not_hide_other_pollutants():
    yard = AlertScenario(INDEX)
    yard.hour(o3=250, pm25=30)
    assert yard.hours(pm25=[31, 32, 33]) == ["unknown"]
    assert yard.hour(pm25=60, ahead=100) + yard.hour(pm25=90) == ["watch", "warning"]


def test_an_instrument_that_reports_an_hour_late_still_warns():
    yard = AlertScenario(INDEX)
    yard.hour(no2=20)
    yard.hour(no2=21, pm25=None)
    assert yard.revise(ago=2, pm25=140) == ["warning"]
    assert yard.evaluate() == []


def test_an_index_of_levels_clears_by_a_margin_in_concentration():
    yard = AlertScenario(Rule(id="index", pollutant="index", above=3), standard="eu-eea")
    assert yard.hours(pm25=[55, 48, 52, 46]) == ["warning"]
    assert yard.hour(pm25=44) == ["improved"]


def test_eight_hour_ozone_counts_for_the_us_index():
    yard = AlertScenario(INDEX, standard="us-epa")
    assert yard.hours(o3=[130, 131, 132, 133, 134, 135, 160]) == []
    assert yard.hour(o3=165) == ["warning"]


def test_a_window_needs_three_quarters_of_its_hours_and_is_exact_at_the_level():
    rule = Rule(id="ozone", pollutant="o3", above=100.1, window=4)
    assert AlertScenario(rule).hours(o3=[100.1] * 8) == []
    assert AlertScenario(rule).hours(o3=[130, None, None, 131, 132]) == []
    assert AlertScenario(rule).hours(o3=[90, None, 100, 111]) == ["warning"]


def test_the_watch_of_a_window_counts_the_hours_already_observed():
    rule = Rule(id="day", pollutant="pm25", above=75, window=24)
    low, high = AlertScenario(rule), AlertScenario(rule)
    low.hours(pm25=[30, 31] * 12)
    high.hours(pm25=[70, 71] * 12)
    assert (low.hour(pm25=60, ahead=110), high.hour(pm25=60, ahead=110)) == ([], ["watch"])


@pytest.mark.parametrize("rule", [SMOG, INDEX])
def test_a_lone_spike_is_only_a_watch_even_while_it_stays_in_a_mean(rule):
    yard = AlertScenario(rule, standard="us-epa")
    assert yard.hours(pm25=[10, 11, 12, 900]) == ["watch"]
    assert yard.last["suspect"]
    assert yard.hours(pm25=[10, 11] * 8) == ["not_reached"]


@pytest.mark.parametrize("rule", [SMOG, INDEX])
@pytest.mark.parametrize("pm10", [None, 40])
def test_an_extreme_that_goes_on_is_a_warning_in_its_second_hour(rule, pm10):
    yard = AlertScenario(rule, standard="us-epa")
    assert yard.hours(pm25=[10, 11, 12, 900], pm10=[pm10] * 4) == ["watch"]
    assert yard.hour(pm25=3000, pm10=pm10) == ["warning"]


def test_a_removed_rule_ends_its_episode_once():
    yard = AlertScenario()
    yard.hour(pm25=100)
    yard.rules = (SMOG.model_copy(update={"stations": ("roof",)}),)
    assert yard.evaluate() + yard.evaluate() == ["rule_removed"]
    assert "not an all-clear" in yard.last["text"]
    yard.rules = (SMOG,)
    assert yard.evaluate() == ["warning"]


@pytest.mark.parametrize(
    ("edit", "news"),
    [
        ({"probability": 0.9, "clear_below": 10}, []),
        ({"above": 90}, []),
        ({"above": 200}, ["rule_changed"]),
        ({"pollutant": "pm10"}, ["rule_changed", "warning"]),
    ],
)
def test_an_edited_rule_notifies_only_if_the_news_differs(edit, news):
    yard = AlertScenario()
    yard.hours(pm25=[80, 100], pm10=[120, 130])
    yard.rules = (SMOG.model_copy(update=edit),)
    assert yard.evaluate() + yard.evaluate() == news


def test_a_clock_that_jumps_a_month_ahead_and_back_loses_nothing():
    yard = AlertScenario()
    yard.hour(pm25=100)
    assert yard.wait(720) + yard.wait(-720) == ["unknown", "warning"]
    assert yard.last["expires"] == "2026-01-01T03:00:00+00:00"
    assert yard.hour(pm25=20) == ["improved"]
    assert told(yard.sent("sensor")) == ["warning", "recovered"]


def test_an_episode_dated_a_month_ahead_follows_the_real_hours_once_the_clock_is_back():
    yard = AlertScenario()
    yard.wait(720)
    yard.hour(pm25=100)
    yard.stored, yard.clock = {}, 0
    assert yard.hours(pm25=[101, 20, 102]) == ["improved", "warning"]


def test_a_clock_behind_the_data_changes_nothing():
    yard = AlertScenario()
    yard.hour(pm25=100)
    yard.wait(5)
    count = len(yard.messages)
    yard.wait(-490_000)
    assert len(yard.messages) == count


def test_an_unreadable_state_does_not_stop_the_alerts():
    yard = AlertScenario()
    yard.state = json.dumps({"smog": "{", "sensor": '{"version": 99}'})
    assert yard.hour(pm25=100) == ["warning"]
