"""Made-up devices with wrong clocks, against the agent."""

import json
from datetime import UTC, datetime

import pytest

from hazecast.air.hours import DAY, HOUR, load_zone
from hazecast.service.timing import EARLIEST
from support.harness import NOON, hourly
from support.offline import OfflineAgent
from support.sensors import NATIVE, play, station_with

SUMMER = NOON + 180 * DAY
TASMOTA = 'tele\nformat = "tasmota"'


def stored(agent, zone=UTC):
    return agent.store.hours.everything("yard", zone)["pm25"].tolist()


def native(lead, start=NOON, hours=2, every=300):
    moments = range(start + 5, start + hours * HOUR, every)
    return [(now, NATIVE, {"time": now + lead, "pm25": 10 + (now - NOON) // HOUR}) for now in moments]


def tasmota(lead, start):
    """Its stamps name no zone, and are `lead` seconds ahead of UTC."""
    stamps = {
        now: f"{datetime.fromtimestamp(now + lead, UTC):%FT%T}" for now in range(start + 5, start + 2 * HOUR, 300)
    }
    return [(now, "tele", {"Time": text, "PMS": {"PM2.5": 10 + (now - start) // HOUR}}) for now, text in stamps.items()]


@pytest.mark.parametrize("lead", [420, 660, -1500, 5 * HOUR, EARLIEST - NOON, 100 - NOON])
def test_a_steady_offset_is_learned_and_loses_no_sample(tmp_path, lead):
    with OfflineAgent(tmp_path) as agent:
        play(agent, native(lead), together=1)
        assert stored(agent) == [10, 11]
        assert agent.store.readings.count("yard", NOON) == 12
        assert agent.last("health")["clock_offsets"] == {"yard": pytest.approx(lead, abs=30)}


@pytest.mark.parametrize(
    ("zone", "lead", "offset"),
    [("Europe/Berlin", HOUR, -HOUR), ("Asia/Kolkata", HOUR, -4.5 * HOUR), ("UTC", 420, 420), ("UTC", HOUR, HOUR)],
)
def test_tasmotas_factory_clock_books_the_right_hours(tmp_path, zone, lead, offset):
    start = SUMMER + 1800 * (zone == "Asia/Kolkata")
    with OfflineAgent(tmp_path, station_with(TASMOTA, zone=zone)) as agent:
        play(agent, tasmota(lead, start), together=1, until=start + 2 * HOUR + 90)
        hours = agent.store.hours.everything("yard", load_zone(zone))
        assert (hours.start, hours["pm25"].tolist()) == (start, [10, 11])
        assert agent.last("health")["clock_offsets"] == {"tele": offset}


def test_a_clock_that_falls_an_hour_behind_and_is_set_again_spoils_no_hour(tmp_path):
    with OfflineAgent(tmp_path) as agent:
        play(agent, native(0) + native(-HOUR, NOON + 2 * HOUR) + native(0, NOON + 4 * HOUR), together=1)
        assert stored(agent) == [10, 11, 12, 13, 14, 15]
        assert agent.last("health")["clock_offsets"] == {}


@pytest.mark.parametrize("pace", [0.01, 10, 150])
def test_a_backlog_is_no_offset(tmp_path, pace):
    with OfflineAgent(tmp_path) as agent:
        late = [(NOON + 3 * HOUR + pace * n, topic, sent) for n, (_, topic, sent) in enumerate(native(0))]
        play(agent, late, together=1)
        assert (stored(agent), agent.last("health")["clock_offsets"]) == ([10, 11], {})


def test_an_offset_outlasts_a_restart_and_serves_what_waited_at_the_broker(tmp_path):
    with OfflineAgent(tmp_path) as agent:
        play(agent, native(-HOUR, hours=1))
    with OfflineAgent(tmp_path) as agent:
        for _, topic, sent in native(-HOUR, NOON + HOUR, 1):
            agent.deliver(topic, json.dumps(sent).encode(), NOON + 2 * HOUR, queued=True)
        agent.run_at(NOON + 2 * HOUR + 90)
        assert stored(agent) == [10, 11]


def test_an_hourly_mean_from_a_clock_that_was_reset_is_held_and_reported(tmp_path):
    with OfflineAgent(tmp_path) as agent:
        agent.send(hourly(EARLIEST + HOUR, pm25=9), NOON)
        agent.run_at(NOON + 600)
        assert agent.store.hours.everything("yard", UTC) is None
        assert "clock is not set" in agent.last("health")["last_rejection"]


def test_a_held_reading_is_not_booked_because_its_time_passed_while_the_agent_was_down(tmp_path):
    with OfflineAgent(tmp_path, now=NOON) as agent:
        agent.send(hourly(NOON + DAY, pm25=500), NOON)
    with OfflineAgent(tmp_path, now=NOON + DAY + 2 * HOUR) as agent:
        agent.run_at(NOON + DAY + 2 * HOUR + 5)
        agent.step_clock(2 * DAY, NOON + 3 * DAY + 2 * HOUR)
        assert agent.store.hours.everything("yard", UTC) is None


@pytest.mark.parametrize("settings", ["", 'format = "json"', 'stamp = "end"', 'format = "json"\nstamp = "end"'])
def test_hourly_means_on_local_time_keep_both_hours_of_the_autumn_night(tmp_path, settings):
    zone, start = load_zone("Europe/Berlin"), int(datetime.fromisoformat("2026-10-25T00:00+02:00").timestamp())
    with OfflineAgent(tmp_path, station_with(f"a\n{settings}", zone=zone.key)) as agent:
        for n, hour in enumerate(range(start, start + 5 * HOUR, HOUR)):
            stamp = f"{datetime.fromtimestamp(hour + HOUR * ('end' in settings), zone):%FT%T}"
            agent.deliver("a", json.dumps({"time": stamp, "period": HOUR, "pm25": n}).encode(), hour + HOUR + 20)
        assert stored(agent, zone) == [0, 1, 2, 3, 4]
