"""Samples wait to be saved together, and nothing else does."""

import json
import time
from datetime import UTC
from types import SimpleNamespace

import pytest

import rig
from hazecast.air.hours import HOUR, rfc3339
from hazecast.service import tray
from hazecast.service.link import Letter
from offline import OfflineAgent
from rig import NOON, hourly, wait_for


def letter(reading):
    return Letter("hazecast/yard/reading", json.dumps(reading).encode(), False, NOON + 600, 1, 1, 1)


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
        assert [each for each in patient + pressing if agent.intake.can_wait(letter(each))] == patient


@pytest.mark.parametrize(
    ("since_last_save", "count", "waits"),
    [(5, 1, True), (55, 11, True), (5, 15, False), (0.1, 1, False), (300, 1, False)],
)
def test_only_a_trickle_waits(monkeypatch, since_last_save, count, waits):
    monkeypatch.setattr(tray, "time", SimpleNamespace(monotonic=iter([0, since_last_save]).__next__))
    waiting = tray.Tray()
    waiting.empty()
    for _ in range(count):
        waiting.add(letter({"pm25": 9}))
    assert waiting.may_wait(lambda _: True) == waits


@pytest.mark.skipif(not rig.MOSQUITTO, reason="needs Mosquitto")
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
        wait_for(lambda: store.inbox.count("yard", NOON) == 2)
