"""Dirty air is never called clean, and a fault raises no warning. All the air here is made up."""

from random import Random

import pytest

from hazecast.air.hours import HOUR
from support.harness import NOON, ONE_STATION
from support.offline import OfflineAgent
from support.sensors import NATIVE, means, play, pm25_hours, samples, station_with, told, wobbling

US = 'standard = "us-epa"'
CLEAN = wobbling(5, 120)


def tasmota(values):
    chip = [{"PM2.5": value, "PM10": min(2 * value + 0.1, 1999.9)} for value in values]
    return [(NOON + 5 + 60 * n, "tele/yard/SENSOR", {"SDS0X1": fields}) for n, fields in enumerate(chip)]


@pytest.mark.parametrize("settings", ["", "gain.pm25 = 0.8"])
@pytest.mark.parametrize("ending", [[999.9] * 120, [5] * 46 + [999.9] * 14])
def test_a_jump_to_full_scale_is_a_watch_and_a_sensor_alert(tmp_path, settings, ending):
    with OfflineAgent(tmp_path, station_with(f'tele/yard/SENSOR\nformat = "tasmota"\n{settings}'), US) as agent:
        play(agent, tasmota(CLEAN + ending))
        last = agent.last("now")
        assert last["index"]["value"] > 100
        assert last["pollutants"]["pm25"]["flags"] == ["saturated_abruptly"]
        assert last["pollutants"]["pm25"]["quality"] == "suspect"
        assert (told(agent), told(agent, "sensor")) == (["watch"], ["warning"])
        assert agent.last("alert/sensor")["faults"]["pm25"] == "saturated_abruptly"
        for rule in ("index", "sensor"):
            assert "dense smoke or a dirty inlet" in agent.last(f"alert/{rule}")["text"]


def test_the_hours_at_full_scale_confirm_no_warning_once_the_inlet_is_cleaned(tmp_path):
    with OfflineAgent(tmp_path, top=US) as agent:
        play(agent, means([5, 6, 999.9, 999.9, *wobbling(5, 14)]))
        assert (told(agent), told(agent, "sensor")) == (["watch", "not_reached"], ["warning", "recovered"])


@pytest.mark.parametrize(
    "messages",
    [
        samples(CLEAN + list(range(20, 980, 40)) + [999.9] * 216),
        samples(CLEAN[:-4] + [100, 300, 500, 800] + [999.9] * 180),
        samples(CLEAN + list(range(20, 980, 40)) + [1000] * 216),
        means([5, 6, 600, 985, 985, 985]),
        means([5, 6, *[{"pm25": 999.9, "pm10": 1500 + n} for n in range(3)]]),
        means([5, 6, 999.9, 999.9], device="a") + means([5, 6, 800, 810], device="b"),
    ],
)
def test_full_scale_that_the_air_climbed_to_or_another_channel_confirms_is_a_warning(tmp_path, messages):
    with OfflineAgent(tmp_path, top=US) as agent:
        play(agent, messages)
        assert (agent.last("alert/index")["state"], told(agent, "sensor")) == ("warning", [])
        assert pm25_hours(agent)[-1]["flags"] == ["saturated"]
        assert agent.last("now")["index"]["beyond_table"]


def test_a_dead_source_does_not_halve_the_other(tmp_path):
    with OfflineAgent(tmp_path, station_with("a", "b"), US) as agent:
        play(agent, means(wobbling(59, 40), topic="a") + means([0] * 40, topic="b"))
        assert [hour["value"] for hour in pm25_hours(agent)] == wobbling(59, 40)
        assert told(agent) == ["warning"]
        assert agent.last("alert/sensor")["faults"] == {"pm25": "source_failed"}


@pytest.mark.parametrize(("one", "other", "alerts"), [(300, 6, ["watch"]), (300, 60, ["warning"])])
def test_sources_that_disagree_warn_only_if_both_are_above(tmp_path, one, other, alerts):
    with OfflineAgent(tmp_path, station_with("a", "b"), US) as agent:
        play(agent, means(wobbling(one, 4), topic="a") + means(wobbling(other, 4), topic="b"))
        assert (told(agent), pm25_hours(agent)[-1]["flags"]) == (alerts, ["sources_disagree"])


@pytest.mark.parametrize(("every", "first"), [(30, 0), (60, 12), (20, 7)])
def test_a_slow_sampler_makes_thin_hours_and_warns(tmp_path, every, first):
    with OfflineAgent(tmp_path) as agent:
        play(agent, samples([300] * (180 // every), 60 * every, NOON + 60 * first + 1))
        last = pm25_hours(agent)[-1]
        assert (last["value"], last["quality"], last["flags"]) == (300, "ok", ["thin"])
        assert (told(agent), agent.last("health")["status"]) == (["warning"], "ok")


def test_smoke_in_too_few_minutes_for_an_hour_still_counts(tmp_path):
    with OfflineAgent(tmp_path, top=US) as agent:
        play(agent, samples(CLEAN + [600] * 30 + [None] * 30 + [600] * 30), until=NOON + 4 * HOUR + 90)
        assert (pm25_hours(agent)[-1]["flags"], told(agent)[-1]) == (["incomplete"], "warning")


def test_twin_channels_that_part_in_smoke_leave_no_clean_hour(tmp_path):
    with OfflineAgent(tmp_path, station_with('a\nformat = "json"\nfields.pm25 = ["a", "b"]')) as agent:
        pairs = [(5, 5)] * 46 + [(900, 300)] * 14
        play(agent, [(NOON + 60 * n, "a", {"a": a, "b": b}) for n, (a, b) in enumerate(pairs)])
        assert (pm25_hours(agent)[-1]["value"], pm25_hours(agent)[-1]["flags"]) == (None, ["twins_disagree"])


def test_after_a_gap_a_pollutant_stands_in_for_its_sub_index(tmp_path):
    with OfflineAgent(tmp_path, top=US) as agent:
        hours = [{"pm25": 5, "no2": 15}] * 3 + [{"no2": 15}] * 2 + [{"pm25": 900, "no2": 15}]
        play(agent, means(hours, delay=1600))
        index = agent.last("now")["index"]
        assert (index["label"], index["primary"], index["indicative"]) == ("hazardous", ["pm25"], True)
        assert told(agent) == ["warning"]


@pytest.mark.parametrize("standard", ["in-naqi", "uk-daqi"])
@pytest.mark.parametrize(("before", "rule"), [(3, "index"), (30, "pm25")])
def test_standards_with_daily_means_hear_of_smoke_within_the_hour(tmp_path, standard, before, rule):
    with OfflineAgent(tmp_path, top=f'standard = "{standard}"') as agent:
        play(agent, means([{"pm25": v, "pm10": v + 9, "no2": v / 50 + 9} for v in [*wobbling(8, before), 300]]))
        assert told(agent, rule) == ["warning"]
        assert agent.last("now")["index"]["indicative"] == (before == 3)


@pytest.mark.parametrize(
    "send", [lambda value, **to: means([value] * 4, **to), lambda v, **to: samples([v] * 240, **to)]
)
@pytest.mark.parametrize(
    ("code", "settings", "alone"),
    [(985, "", False), (985, "gain.pm25 = 1.05", False), (985, "gain.pm25 = 1.05", True), (6553.4, "", True)],
)
def test_an_error_code_raises_no_alert_whatever_disguises_it(tmp_path, send, code, settings, alone):
    with OfflineAgent(tmp_path, station_with(f"a\n{settings}", *[] if alone else ["b"])) as agent:
        play(agent, send(code, topic="a") + ([] if alone else send(8, topic="b")))
        assert told(agent) == []
        assert {hour["value"] for hour in pm25_hours(agent)} == {None if alone else 8}
        assert agent.last("health")["status"] == "faulty"


def test_real_air_that_passes_through_a_code_is_corrected_like_any(tmp_path):
    with OfflineAgent(tmp_path, station_with("a\ngain.pm25 = 0.5")) as agent:
        play(agent, means([900, 985, 1100], topic="a"))
        assert [hour["value"] for hour in pm25_hours(agent)] == [450, 492.5, 550]


def test_dropped_samples_are_counted(tmp_path):
    with OfflineAgent(tmp_path) as agent:
        play(agent, samples([5] * 30 + [99999, 985] + [5] * 28))
        assert (pm25_hours(agent)[-1]["value"], agent.last("health")["rejected"]) == (5, {"value": 2})


def test_an_hour_waits_for_its_second_source(tmp_path):
    with OfflineAgent(tmp_path, station_with("a", "b"), US) as agent:
        play(agent, means([54] * 3, topic="a") + means([6] * 3, delay=22, topic="b"), together=1)
        assert [now["pollutants"]["pm25"]["value"] for now in agent.posted("now")] == [30] * 3
        assert "warning" not in told(agent)


@pytest.mark.parametrize("delays", [(20, 22), (22, 20)])
def test_two_devices_on_one_native_topic_are_two_sources(tmp_path, delays):
    with OfflineAgent(tmp_path) as agent:
        play(agent, means([20], delays[0], device="a") + means([30], delays[1], device="b"), together=1)
        assert pm25_hours(agent)[-1]["value"] == 25


def test_two_sources_in_one_message_do_not_overwrite_each_other(tmp_path):
    tables = station_with(*(f'a\nformat = "json"\nfields.pm25 = "{name}"' for name in "xy"))
    with OfflineAgent(tmp_path, tables) as agent:
        play(agent, means([{"x": 20, "y": 30}], topic="a"))
        assert pm25_hours(agent)[-1]["value"] == 25


def test_each_device_keeps_a_station_of_its_own(tmp_path):
    names, found = ["कमला", "कमली", "a b", "a/b"], []
    for order in (names, names[::-1]):
        with OfflineAgent(tmp_path, station_with("all").replace('"yard"', '"{device}"')) as agent:
            play(agent, [(NOON, "all", {"pm25": 5, "device": name}) for name in order])
            pattern = agent.registry.routes("all")[0].station
            found.append([agent.registry.station_for(pattern, name).id for name in names])
    assert found[0] == found[1]
    assert (found[0][:3], len(set(found[0]))) == (["कमला", "कमली", "a-b"], 4)


def test_a_station_that_was_stored_without_its_devices_name_is_taken_over(tmp_path):
    tables = station_with("all").replace('"yard"', '"{device}"')
    with OfflineAgent(tmp_path, tables) as agent:
        agent.store.stations.mark_live("कमल-", "{device}")
    with OfflineAgent(tmp_path, tables) as agent:
        play(agent, [(NOON, "all", {"pm25": 5, "device": name}) for name in ("कमला", "कमली")])
        assert sorted(agent.registry.stations) == ["कमल-", "कमली"]


def test_a_source_on_every_topic_does_not_hear_the_agent(tmp_path):
    with OfflineAgent(tmp_path, station_with('#\nformat = "json"'), "home_assistant = true") as agent:
        play(agent, means([200], topic="air"))
        own = [(topic, payload) for _, topic, payload in agent.store.outbox.waiting(0, -1)]
        own += agent.session.worker.take_transient_messages()
        assert len(own) > 4
        assert [topic for topic, _ in own if agent.registry.routes(topic)] == []
        assert agent.registry.routes(NATIVE)


def test_a_steady_delay_looks_like_the_clock_so_a_sample_counts_when_it_arrives(tmp_path):
    """Taken at :57 and sent 200 s later by a clock 7 minutes fast, or taken at :00:20: the messages are the same."""
    arrivals = {NOON + HOUR * hour + 20: 5 if hour < 4 else 600 for hour in range(6)}
    messages = [(now, NATIVE, {"time": now + 420 - 200, "pm25": value}) for now, value in arrivals.items()]
    with OfflineAgent(tmp_path, top=US) as agent:
        play(agent, messages, until=NOON + 6 * HOUR + 90)
        assert [hour["value"] for hour in pm25_hours(agent)][-3:] == [5, 600, 600]
        assert (told(agent)[-1], agent.last("health")["clock_offsets"]) == ("warning", {"yard": 220})


def awkward_sensors(random, air):
    """Return the messages of a sensor with random habits, and perhaps of a broken one beside it."""
    every, lost = random.choice([2, 5, 10, 20, 30, 60]), random.choice([0, 0.1])
    ceiling, clock = random.choice([999.9, 1000, 9000]), random.choice([0, 0, 420, -HOUR, 4.5 * HOUR])
    copies, late = random.choice([1, 2]), random.choice([0, 0, 200])
    second = random.choice([None, None, 0, 985, 6553.4, "same"])
    messages = []
    for minute in range(random.randrange(every), len(air), every):
        taken, value = NOON + 60 * minute + 1, min(round(air[minute] * random.uniform(0.95, 1.05), 1), ceiling)
        if every > 10 or random.random() >= lost:
            reading = {"time": taken + clock, "pm25": value, "device": "main"}
            messages += [(taken + late + random.uniform(0, 5), NATIVE, reading)] * copies
        if second is not None:
            messages.append((taken, NATIVE, {"pm25": value if second == "same" else second, "device": "second"}))
    return messages


@pytest.mark.parametrize("seed", range(30))
def test_whatever_the_sensor_dirty_air_is_never_clean_and_clean_air_never_warns(tmp_path, seed):
    random = Random(seed)
    dirty, level = range(4, 4 + random.randint(3, 4)), random.choice([200, 600, 1500, 3000])
    air = [level if minute // 60 in dirty else random.uniform(3, 8) for minute in range(60 * dirty.stop)]
    standard = random.choice(["us-epa", "cn-2026", "eu-eea", "uk-daqi"])
    with OfflineAgent(tmp_path, ONE_STATION, f'standard = "{standard}"') as agent:
        play(agent, awkward_sensors(random, air), until=NOON + dirty.stop * HOUR + 400)
        hours = {int(now["time"][11:13]) - 12: now for now in agent.posted("now")}
        for hour in dirty:
            assert hours[hour]["pollutants"]["pm25"]["value"] > 100
            assert hours[hour]["index"]["level"] >= 2
        alerts = agent.posted("alert/index")
        assert not [alert for alert in alerts if alert["state"] == "warning" and alert["issued"][11:13] < "16"]
        assert "clear" not in [alert["state"] for alert in alerts if alert["issued"][11:13] >= "17"]
        in_doubt = "saturated_abruptly" in hours[dirty[-1]]["pollutants"]["pm25"]["flags"]
        assert alerts[-1]["state"] == "warning" or (in_doubt and told(agent, "sensor"))
