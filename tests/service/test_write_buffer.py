"""Samples wait to be saved together, and nothing else does."""

import json
import time
from datetime import UTC
from types import SimpleNamespace

import pytest

from hazecast.air.hours import HOUR, rfc3339
from hazecast.service.ingest import write_buffer
from support import harness
from support.harness import NOON, hourly, wait_for
from support.offline import OfflineAgent


def routed(agent, reading):
    return agent.routed("hazecast/yard/reading", json.dumps(reading).encode(), NOON + 600)


def test_only_samples_of_the_hour_under_way_can_wait(tmp_path):
    patient = [{"pm25": 9}, {"pm25": 9, "period": 60}, {"pm25": 9, "time": rfc3339(NOON + 595, UTC)}]
    pressing = [
        hourly(NOON - HOUR, pm25=9),
        hourly(NOON, pm25=9),
        {"pm25": 9, "period": HOUR},
        {"pm25": 9, "time": rfc3339(NOON - 5, UTC)},
        "unreadable",
    ]
    with OfflineAgent(tmp_path) as agent:
        assert [each for each in patient + pressing if routed(agent, each).can_wait()] == patient


@pytest.mark.parametrize(
    ("since_last_save", "count", "waits"),
    [(5, 1, True), (55, 11, True), (5, 15, False), (0.1, 1, False), (300, 1, False)],
)
def test_only_a_trickle_waits(tmp_path, monkeypatch, since_last_save, count, waits):
    monkeypatch.setattr(write_buffer, "time", SimpleNamespace(monotonic=iter([0, since_last_save]).__next__))
    waiting = write_buffer.WriteBuffer()
    with OfflineAgent(tmp_path) as agent:
        waiting.add(routed(agent, {"pm25": 9}))
        waiting.clear()
        for _ in range(count):
            waiting.add(routed(agent, {"pm25": 9}))
    assert waiting.should_flush() != waits


def test_a_new_sensor_is_saved_at_once_and_a_known_one_is_seen_while_it_waits(tmp_path, monkeypatch):
    monkeypatch.setattr(write_buffer, "time", SimpleNamespace(monotonic=iter([0, 5, 5]).__next__))
    waiting = write_buffer.WriteBuffer()
    with OfflineAgent(tmp_path) as agent:
        waiting.add(routed(agent, {"pm25": 9}))
        waiting.clear()
        waiting.add(routed(agent, {"pm25": 12}))
        assert not waiting.should_flush()
        (seen,) = waiting.preview(agent.registry)
        assert [seen] == agent.session.recorder.record(waiting.messages)
        assert (waiting.preview(agent.registry), waiting.samples) == ([], [seen])
        waiting.add(routed(agent, {"no2": 12}))
    assert waiting.should_flush()


@pytest.mark.skipif(not harness.MOSQUITTO, reason="needs Mosquitto")
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_waiting_samples_outlive_the_agent(start_agent, listener, end):
    agent = start_agent(clock=NOON + 600)
    listener.expect("yard/health")
    for second in (590, 595):
        time.sleep(0.7)  # a trickle
        listener.send({"time": rfc3339(NOON + second, UTC), "pm25": 9})
    getattr(agent, end)()
    agent.start()
    with agent.store() as store:
        wait_for(lambda: store.readings.count("yard", NOON) == 2)
