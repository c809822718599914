"""From message to outbox on a real database and the real models, with a clock that the test turns."""

import json
import random
from datetime import UTC

import pytest

from hazecast.air.closing import Maintenance
from hazecast.air.hours import DAY, HOUR, rfc3339
from hazecast.air.quantities import POLLUTANTS
from hazecast.inputs.simulated import simulate
from hazecast.service.history import begin_maintenance, import_hours
from hazecast.service.ingest import recorder
from support.harness import NOON, ONE_STATION, hourly
from support.offline import OfflineAgent

ONE = NOON + HOUR


@pytest.fixture
def agent(tmp_path):
    with OfflineAgent(tmp_path) as running:
        yield running


def stored(agent, hour, station="yard"):
    return agent.store.hours.get(station, hour)[0]


def test_the_first_hour_is_graded_and_forecast(agent):
    agent.send(hourly(NOON, pm25=81), ONE + 60)
    forecast = agent.last("forecast")
    assert forecast["origin"] == rfc3339(NOON, UTC)
    assert forecast["expires"] == agent.last("now")["expires"] == rfc3339(ONE + 2 * HOUR, UTC)
    assert [(p, entry["method"], len(entry["hours"])) for p, entry in forecast["pollutants"].items()] == [
        ("pm25", "lstm", 6)
    ]


def test_an_hour_waits_25_minutes_for_an_expected_pollutant(agent):
    agent.send(hourly(NOON - HOUR, pm25=10, no2=20), NOON)
    agent.send(hourly(NOON, pm25=11), ONE)
    agent.run_at(ONE + 24 * 60)
    assert stored(agent, NOON) is None
    agent.run_at(ONE + 25 * 60)
    assert stored(agent, NOON).values == {"pm25": 11}
    assert agent.last("health")["faults"] == {"no2": ["missing"]}


def test_an_hour_closes_as_soon_as_its_last_pollutant_is_in(tmp_path):
    with OfflineAgent(tmp_path, ONE_STATION + 'pollutants = ["pm25", "no2"]') as agent:
        agent.send(hourly(NOON, pm25=11), ONE)
        assert agent.last("now") is None
        agent.send(hourly(NOON, no2=21), ONE + 5)
        assert stored(agent, NOON).values == {"pm25": 11, "no2": 21}


def test_samples_are_stamped_on_arrival_and_close_a_minute_after_the_hour(agent):
    for minute in range(60):
        agent.send({"pm25": minute}, NOON + 60 * minute + 30)
    agent.run_at(ONE + 58)
    assert stored(agent, NOON) is None
    agent.run_at(ONE + 60)
    assert stored(agent, NOON).values == {"pm25": 29.5}


def test_a_correction_is_announced_again_and_a_duplicate_is_not(agent):
    for step, value in enumerate((30, 30, 90, 30, 30)):
        agent.send(hourly(NOON, pm25=value), ONE + step)
    ids = [message["id"] for message in agent.posted("now")]
    assert len(ids) == len(set(ids)) == 3


def test_a_retained_copy_does_not_undo_a_correction(agent):
    agent.send(hourly(NOON, pm25=30), ONE)
    agent.send(hourly(NOON, pm25=90), ONE + 1)
    agent.send(hourly(NOON, pm25=30), ONE + 2, retained=True)
    assert stored(agent, NOON).values == {"pm25": 90}


def test_a_status_withdraws_the_value_and_its_forecast(agent):
    agent.send(hourly(NOON, pm25=300), ONE)
    agent.send(hourly(NOON, status="calibrating"), ONE + 60)
    assert stored(agent, NOON).rejected["pm25"] == (300, "calibrating")
    assert agent.last("forecast")["pollutants"] == {}
    agent.send(hourly(NOON, pm25=12), ONE + 120)
    assert stored(agent, NOON).values == {"pm25": 12}


def test_expired_hours_are_stored_and_raise_no_message(agent):
    agent.send(hourly(NOON, pm25=400), ONE + 2 * HOUR)
    agent.run_at(ONE + 2 * HOUR + 5)
    assert stored(agent, NOON).values == {"pm25": 400}
    assert agent.last("now") is agent.last("forecast") is agent.last("alert/index") is None
    assert agent.last("health")["status"] == "stale"


def test_a_pollutant_unobserved_for_three_hours_has_no_forecast(agent):
    agent.send(hourly(NOON, pm25=10, o3=50), ONE)
    listed = []
    for hour in range(ONE, ONE + 3 * HOUR, HOUR):
        agent.send(hourly(hour, pm25=10), hour + HOUR + 1500)
        listed.append("o3" in agent.last("forecast")["pollutants"])
    assert listed == [True, True, False]


def test_weather_alone_does_not_freshen_a_forecast(agent):
    agent.send(hourly(NOON, pm25=10), ONE)
    for hour in range(ONE, ONE + 5 * HOUR, HOUR):
        agent.send(hourly(hour, temperature=4), hour + HOUR + 1500)
    assert {message["origin"] for message in agent.posted("forecast")} == {rfc3339(NOON, UTC)}


def test_order_duplicates_and_restarts_do_not_change_the_result(tmp_path):
    hours = simulate(40, until=ONE)
    readings = [hourly(hours.time(row), **{p: hours.at(row)[p]}) for row in range(40) for p in POLLUTANTS]

    def outcome(folder, payloads):
        for first in range(0, len(payloads), 100):
            with OfflineAgent(folder) as agent:
                for payload in payloads[first : first + 100]:
                    agent.send(payload, ONE + 60, periodic=False)
        with OfflineAgent(folder) as agent:
            agent.run_at(ONE + 1600)
            return [agent.last(kind) | {"issued": None, "id": None} for kind in ("now", "forecast", "outlook")]

    shuffled = random.Random(0).sample(readings + readings[-30:], len(readings) + 30)
    assert outcome(tmp_path / "shuffled", shuffled) == outcome(tmp_path / "tidy", readings)


def test_a_review_finds_nothing_to_change_in_the_hours_own_announcement(agent):
    hours = simulate(100 * 24, until=ONE)
    import_hours(agent.store, agent.registry.station("yard"), hours.rows(0, len(hours) - 1), NOON, replace=False)
    agent.run_at(NOON)
    agent.send(hourly(NOON, **hours.at(-1)), ONE, periodic=False)
    agent.run_at(ONE + 600)
    assert [len(agent.posted(kind)) for kind in ("now", "forecast", "health")] == [2, 2, 3]


def test_health_is_renewed_every_ten_minutes_and_turns_stale(agent):
    agent.send(hourly(NOON, pm25=10, no2=-999), ONE)
    for now in range(ONE + 600, ONE + 3 * HOUR, 600):
        agent.run_at(now)
    reports = agent.posted("health")
    assert [report["data_age"] for report in reports] == list(range(0, 3 * HOUR, 600))
    assert [report["status"] for report in reports] == ["faulty"] * 12 + ["stale"] * 6


def test_the_outlook_follows_the_last_hour_of_the_local_day(tmp_path):
    with OfflineAgent(tmp_path, ONE_STATION.replace("UTC", "Asia/Shanghai")) as agent:
        midnight = NOON + 4 * HOUR
        hours = simulate(47, until=midnight - HOUR)
        import_hours(agent.store, agent.registry.station("yard"), hours, midnight - HOUR, replace=False)
        agent.run_at(midnight - 5)
        before = agent.posted("outlook")
        agent.send(hourly(midnight - HOUR, **hours.at(46)), midnight, periodic=False)
        assert len(agent.posted("outlook")) == len(before) + 1


@pytest.mark.parametrize("doubt", [{"retained": True}, {"queued": True}])
def test_an_old_message_with_no_time_is_not_booked_as_now(agent, doubt):
    agent.send({"pm25": 500}, NOON + 5, **doubt)
    assert agent.store.readings.count("yard", NOON) == 0
    assert agent.health.rejected.total() == 1


def test_a_sender_whose_clock_runs_ahead_never_becomes_fresh_data(agent):
    agent.send(hourly(NOON + DAY, pm25=5), NOON)
    agent.run_at(NOON + DAY + 30)
    agent.step_clock(60, ONE + DAY)
    assert stored(agent, NOON + DAY) is None


def test_readings_held_while_the_gateways_clock_was_behind_are_booked_when_it_is_set(agent):
    agent.send(hourly(NOON, pm25=5), ONE - 3 * DAY)
    agent.step_clock(3 * DAY, ONE)
    assert stored(agent, NOON).values == {"pm25": 5}


def test_samples_taken_in_1970_find_their_hour_when_the_clock_is_set(agent):
    for minute in range(60):
        agent.send({"pm25": 7}, 100 + 60 * minute)
    agent.step_clock(NOON - 100, ONE + 70)
    assert stored(agent, NOON).values == {"pm25": 7}


@pytest.mark.parametrize("leaps_again", [False, True])
def test_hours_dated_during_a_leap_of_the_clock_go_before_their_date_unless_the_leap_was_right(agent, leaps_again):
    later = NOON + 30 * DAY
    agent.send(hourly(NOON - HOUR, pm25=5), NOON)
    agent.step_clock(30 * DAY, later)
    agent.send({"period": HOUR, "pm25": 7}, later + HOUR)
    agent.step_clock(-30 * DAY, ONE + 60)
    assert stored(agent, later).values == {"pm25": 7}
    if leaps_again:
        agent.step_clock(30 * DAY, later + 2 * HOUR)
    else:
        agent.run_at(later - 3 * HOUR)
        agent.run_at(later + 2 * HOUR)
    assert agent.last("health")["status"] == ("ok" if leaps_again else "stale")
    assert stored(agent, NOON - HOUR).values == {"pm25": 5}


@pytest.mark.parametrize("standard", ["cn-2026", "us-epa"])
def test_a_particle_sensor_that_dies_to_zero_gives_no_all_clear(tmp_path, standard):
    with OfflineAgent(tmp_path, top=f'standard = "{standard}"') as agent:
        for age, value in enumerate([200, 210, *[0] * 8, 6, 5]):
            agent.send(hourly(NOON + age * HOUR, pm25=value), ONE + age * HOUR)
        told = [(alert["state"], alert["issued"]) for alert in agent.posted("alert/index") if alert["notify"]]
    assert [state for state, _ in told[-3:]] == ["warning", "unknown", "clear"]
    assert told[-1][1] == rfc3339(ONE + 10 * HOUR, UTC)


def test_a_station_that_sends_only_weather_for_days_is_not_healthy(agent):
    agent.send(hourly(NOON, pm25=10), ONE)
    for hour in range(ONE, ONE + 2 * DAY, 2 * HOUR):
        agent.send(hourly(hour, temperature=4), hour + HOUR + 1500)
    assert (agent.last("health")["status"], agent.last("health")["faults"]) == ("faulty", {"pm25": ["missing"]})


def test_a_wildcard_source_makes_a_station_for_each_device_up_to_its_limit(tmp_path):
    tables = ONE_STATION.replace("yard", "ag-{device}") + (
        'max_devices = 2\n[[station.source]]\ntopic = "airgradient/readings/+"\nformat = "airgradient"'
    )
    for devices in (["a1", "b2"], ["c3", "a1"]):
        with OfflineAgent(tmp_path, tables) as agent:
            for device in devices:
                agent.deliver(f"airgradient/readings/{device}", json.dumps({"pm02": 9}).encode(), NOON)
            assert sorted(agent.registry.stations) == ["ag-a1", "ag-b2"]
    assert agent.health.rejected["device_limit"] == 1


def test_maintenance_reaches_back_and_ends_by_itself(agent):
    agent.send(hourly(NOON, no2=400, pm25=9), ONE)
    begin_maintenance(
        agent.store, agent.registry.station("yard"), Maintenance(NOON + 600, ONE + 900, ("no2",)), ONE + 60
    )
    agent.run_at(ONE + 61)
    assert stored(agent, NOON).rejected == {"no2": (400, "maintenance")}
    assert agent.last("health")["status"] == "maintenance"
    agent.send(hourly(ONE + HOUR, no2=30, pm25=9), ONE + 2 * HOUR)
    assert stored(agent, ONE + HOUR).values == {"no2": 30, "pm25": 9}


def test_a_replay_cannot_enter_a_live_station(agent):
    agent.send(hourly(NOON, pm25=9), ONE)
    agent.send(hourly(NOON, pm25=500, device="replay"), ONE + 1)
    assert stored(agent, NOON).values == {"pm25": 9}


def test_retention_counts_hours_so_a_wrong_clock_purges_nothing(tmp_path):
    with OfflineAgent(tmp_path, top="keep_days = 60") as agent:
        hours = simulate(61 * 24, until=NOON)
        import_hours(agent.store, agent.registry.station("yard"), hours, NOON, replace=False)
        agent.run_at(NOON + 4000 * DAY)
        assert len(agent.store.hours.everything("yard", UTC)) == 60 * 24
        assert agent.health.totals["hours_dropped"] == 24


def test_an_import_fills_gaps_and_overwrites_only_when_told(agent):
    agent.send(hourly(NOON, pm25=1234), ONE)
    hours, station = simulate(2, until=ONE), agent.registry.station("yard")
    assert import_hours(agent.store, station, hours, ONE, replace=False).kept == 1
    assert stored(agent, NOON).values == hours.at(1) | {"pm25": 1234}
    import_hours(agent.store, station, hours, ONE, replace=True)
    agent.send(hourly(NOON, no2=3), ONE + 5)
    assert stored(agent, NOON).values == hours.at(1) | {"no2": 3}


def test_a_flood_of_samples_is_cut_off_and_spares_the_hourly_mean(agent, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_READINGS_AN_HOUR", 50)
    monkeypatch.setattr(recorder, "COUNT_EVERY", 10)
    for second in range(100):
        agent.send({"pm25": 900}, NOON + second, periodic=False)
    agent.send(hourly(NOON, pm25=9), ONE)
    assert (agent.store.readings.count("yard", NOON), agent.health.rejected["flood"]) == (60, 41)
    assert stored(agent, NOON).values == {"pm25": 9}


def test_a_full_outbox_drops_alerts_last(agent):
    outbox = agent.store.outbox
    for number, kind in enumerate(("alert/smog", "now", "now", "forecast")):
        outbox.add("yard", f"hazecast/yard/{kind}", {"id": str(number)})
    assert outbox.trim(2) == 2
    assert [topic for _, topic, _ in outbox.waiting(0, 9)] == [
        "hazecast/yard/alert/smog",
        "hazecast/yard/forecast",
    ]
