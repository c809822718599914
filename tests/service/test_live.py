"""Live values, early alerts and revised forecasts, from made-up samples."""

import json
from itertools import pairwise

import pytest

from hazecast.air.closing import Maintenance
from hazecast.air.hours import HOUR
from hazecast.field.status.stored import station_messages
from hazecast.messages.envelope import parse_time
from hazecast.messages.home_assistant import home_assistant
from hazecast.service.history import begin_maintenance
from support.harness import NOON, ONE_STATION, SMOG_RULE, hourly
from support.sampling import SampledAgent, clean, sample


@pytest.fixture
def agent(tmp_path):
    with SampledAgent(tmp_path) as running:
        running.history(6)
        yield running


def smoke(minute):
    return 290 + clean(minute)


def warnings(agent, rule="smog"):
    return [minute for minute, state in agent.told(rule) if state == "warning"]


def test_live_is_the_mean_of_ten_minutes_and_comes_at_most_once_a_minute(agent):
    agent.live.clear()
    agent.play([third / 3 for third in range(45)], lambda minute: 10 if minute < 10 else 30)
    issued = [parse_time(message["issued"]) for message in agent.live]
    assert [later - earlier for earlier, later in pairwise(issued)] == [60] * 14
    newest = json.loads(agent.health.live["yard"])
    assert {"value": 20, "latest": 30, "quality": "ok", "label": "moderate"}.items() <= newest["pollutants"][
        "pm25"
    ].items()
    assert newest["pollutants"]["pm25"]["indicative"]
    assert 60 < parse_time(newest["expires"]) - parse_time(newest["issued"]) < 20 * 60
    assert agent.posted("live") == []  # nothing of it is written


def test_hourly_means_have_no_live_values(tmp_path):
    with SampledAgent(tmp_path) as agent:
        agent.hear([hourly(NOON - HOUR, pm25=300)], NOON)
        agent.at(1)
        assert (agent.live, agent.health.live) == ([], {})


@pytest.mark.parametrize("interval", [1 / 3, 1, 2, 5])
def test_sustained_smoke_warns_within_ten_minutes(agent, interval):
    minutes = [step * interval for step in range(int(25 / interval))]
    agent.play(minutes, lambda minute: smoke(minute) if minute > 10.01 else clean(minute))
    (minute,) = warnings(agent)
    assert 15 <= minute <= 20
    assert agent.last("alert/smog")["value"] == pytest.approx(296, abs=1)


@pytest.mark.parametrize("standard", ["us-epa", "cn-2026", "in-naqi", "uk-daqi", "eu-eea"])
def test_one_default_rule_warns_in_a_stations_first_hour(tmp_path, standard):
    with SampledAgent(tmp_path, ONE_STATION, standard) as agent:
        agent.play(range(30, 40), smoke)
        assert warnings(agent, "index") + warnings(agent, "pm25") == [37]


@pytest.mark.parametrize(("level", "warned"), [(65, False), (75, True)])
def test_the_us_index_warns_early_of_air_that_its_nowcast_would_confirm(tmp_path, level, warned):
    with SampledAgent(tmp_path, ONE_STATION) as agent:
        agent.play(range(10), level)
        assert bool(warnings(agent, "index")) == warned


def test_the_closed_hour_carries_the_episode_on_and_clean_air_ends_it(agent):
    agent.play(range(62), smoke)
    first, *later = agent.posted("alert/smog")
    assert {(alert["state"], alert["episode"], alert["notify"]) for alert in later} == {
        ("warning", first["episode"], False)
    }
    assert later[-1]["value"] == round(agent.last("now")["pollutants"]["pm25"]["value"], 2)
    agent.play(range(62, 185, 2))
    assert agent.last("alert/smog")["reason"] == "improved"
    assert len({alert["episode"] for alert in agent.posted("alert/smog")}) == 1


@pytest.mark.parametrize(("interval", "length"), [(1, 1), (1, 5), (2, 4), (5, 1), (20, 1)])
def test_a_puff_raises_nothing(agent, interval, length):
    agent.play(range(0, 65, interval), lambda minute: 170 if 20 <= minute < 20 + length else clean(minute))
    assert warnings(agent) == []


def test_an_hour_that_hardly_shows_the_smoke_at_its_end_is_no_all_clear(agent):
    agent.play(range(75), lambda minute: smoke(minute) if minute >= 51 else clean(minute))
    assert agent.last("now")["pollutants"]["pm25"]["value"] < 60
    assert agent.told() == [(58, "warning")]


def test_a_sensor_that_dies_in_smoke_gives_no_all_clear(agent):
    agent.play(range(56), lambda minute: smoke(minute) if minute >= 47 else clean(minute))
    for minute in range(60, 200, 10):
        agent.at(minute + 1)
    assert [state for _, state in agent.told()] == ["warning", "unknown"]


def test_smoke_that_passes_ends_with_its_hour(agent):
    agent.play(range(63), lambda minute: smoke(minute) if 10 <= minute < 19 else clean(minute))
    assert [state for _, state in agent.told()] == ["warning", "clear"]


def test_a_restart_does_not_repeat_an_early_warning(agent, tmp_path):
    agent.play(range(10), smoke)
    with SampledAgent(tmp_path) as again:
        again.play(range(10, 15), smoke)
        assert warnings(again) == [7]


@pytest.mark.parametrize(
    "fault",
    [
        {"pm25": 985},
        {"pm25": 6553.5},
        {"pm25": 99999},
        {"pm25": 999.9},
        {"pm25": 300, "status": "calibrating"},
        {"pm25": 300, "pm10": 12},
    ],
)
def test_a_fault_raises_no_early_warning(agent, fault):
    agent.play(range(5))
    agent.play(range(5, 30), **fault)
    assert warnings(agent) == []
    assert agent.live[-1]["pollutants"]["pm25"]["quality"] in ("invalid", "suspect")


def test_smoke_that_climbs_to_full_scale_warns(agent):
    agent.play(range(12), lambda minute: min(clean(minute) + 300 * minute, 999.9))
    assert warnings(agent) == [8]


def test_maintenance_raises_no_early_warning(agent):
    begin_maintenance(agent.store, agent.registry.station("yard"), Maintenance(NOON, NOON + HOUR, ("pm25",)), NOON)
    agent.play(range(20), smoke)
    assert agent.told() == []


def test_a_stuck_sensor_raises_no_early_warning(tmp_path):
    with SampledAgent(tmp_path) as agent:
        agent.hear([sample(NOON + 60 * minute, pm25=300) for minute in range(-30 * 60, 5, 5)], NOON + 1)
        agent.play(range(1, 20), 300)
        assert warnings(agent) == []
        assert agent.live[-1]["pollutants"]["pm25"]["flags"] == ["stuck"]


@pytest.mark.parametrize(("other", "warned"), [(clean, False), (smoke, True), (lambda minute: 0, True)])
def test_two_sources_warn_unless_a_working_one_disagrees(tmp_path, other, warned):
    sources = '[[station.source]]\ntopic = "a"\n[[station.source]]\ntopic = "b"\n'
    with SampledAgent(tmp_path, ONE_STATION + sources + SMOG_RULE) as agent:
        for minute in range(20):
            for topic, air in (("a", smoke), ("b", other)):
                agent.hear([sample(NOON + 60 * minute, pm25=air(minute))], NOON + 60 * minute, topic)
            agent.at(minute)
        assert bool(warnings(agent)) == warned


def test_old_samples_raise_no_early_warning(agent):
    agent.hear([sample(NOON + 60 * minute, pm25=smoke(minute)) for minute in range(12)], NOON + 50 * 60)
    agent.at(50)
    assert agent.told() == []


def test_an_overtaken_forecast_is_revised_and_revised_again_when_the_smoke_has_gone(agent):
    agent.play(range(5))
    before = agent.last("forecast")
    assert before["pollutants"]["pm25"]["hours"][0]["label"] == "good"
    agent.play(range(5, 30), smoke)
    revised = agent.last("forecast")
    first, second, *_ = revised["pollutants"]["pm25"]["hours"]
    assert (revised["origin"], "revised" in revised, "revised" in before) == (before["origin"], True, False)
    assert first["q10"] > 35
    assert first["probabilities"][0] < 0.02
    assert second["q50"] > 35
    assert revised["index"][0]["value"] > 100
    assert len(agent.posted("forecast")) <= 3 + len([m for m in agent.posted("forecast") if "revised" not in m])

    agent.play(range(30, 55))
    first, second, *_ = agent.last("forecast")["pollutants"]["pm25"]["hours"]
    assert first["q50"] == pytest.approx((25 * 296 + 35 * 6.5) / 60, rel=0.1)
    assert second["q50"] < 15


def test_steady_air_writes_nothing_that_closed_hours_would_not(agent):
    agent.play(range(3))
    before = len(agent.store.outbox)
    agent.play(range(3, 53))
    assert len(agent.store.outbox) - before == 5  # `health`, every ten minutes


def test_health_says_since_when_a_sensor_is_silent_and_that_it_is_back(agent):
    agent.play(range(35), temperature=8)
    agent.at(39)
    health = agent.last("health")
    assert (health["status"], health["silent"]) == ("stale", {"pm25": "2026-01-01T12:34:00+00:00"})
    for minute in range(40, 6 * 60, 5):
        agent.hear([sample(NOON + 60 * minute, temperature=8 + minute % 3)], NOON + 60 * minute)
        agent.at(minute)
    health = agent.last("health")
    assert (health["status"], health["silent"]) == ("faulty", {"pm25": "2026-01-01T12:34:00+00:00"})
    agent.play(range(362, 365), temperature=8)
    assert "silent" not in agent.last("health")


def test_home_assistant_has_live_values_and_no_all_clear_from_a_silent_sensor(agent):
    def state(minute):
        latest = station_messages(agent.store, agent.registry.station("yard"), agent.health.live)
        config = agent.config
        return home_assistant("yard", "Yard", "a", config.standard, config.rules, latest, NOON + 60 * minute)[1][1]

    agent.play(range(35), 12)
    assert (state(35)["pm25_live"]["value"], state(35)["alert_smog"]["value"]) == (12, "clear")
    assert (state(40)["pm25_live"]["value"], state(40)["alert_smog"]["value"]) == (None, None)


def test_a_logger_that_uploads_every_half_hour_is_not_silent_in_between(tmp_path):
    with SampledAgent(tmp_path) as agent:
        for upload in (0, 30, 60):
            minutes = range(upload - 29, upload + 1)
            agent.hear([sample(NOON + 60 * minute, pm25=clean(minute)) for minute in minutes], NOON + 60 * upload)
            agent.at(upload)
        agent.at(89)
        assert agent.last("health")["status"] == "ok"
        agent.at(125)
        assert agent.last("health")["status"] == "stale"
