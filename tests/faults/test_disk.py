import os
import subprocess
import time
from contextlib import contextmanager, suppress
from datetime import UTC

import psutil
import pytest

from faults.parts import MEASURED_SMOG, Feed, all_told, polled, smog_route
from hazecast.air.hours import HOUR, rfc3339
from support import harness
from support.harness import NOON, ONE_STATION, hourly, wait_for
from support.services import Webhook


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "gateway/state"
    folder.mkdir(parents=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder], check=False).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(folder):
    with suppress(OSError), (folder / "filler").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    yield
    (folder / "filler").unlink()


@contextmanager
def refusing_writes(agent):
    """Every write to a file fails, as on a card that has gone read-only."""
    process = psutil.Process(agent.process.pid)
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, before[1]))
    yield
    process.rlimit(psutil.RLIMIT_FSIZE, before)


@pytest.fixture
def feed():
    with Feed(window=3) as running:
        running.readings.append(hourly(NOON - HOUR, pm25=60))
        yield running


@pytest.fixture
def survive(listener, feed, quick_polls):
    """Gives an agent's settings, and what puts it through a fault.

    If it is killed during the fault, only what it left unacknowledged, or can poll again, can come back. One warning
    is under way when the fault begins, and a polled one comes during it.
    """

    def through(agent, fault, *, killed):
        listener.expect("polled/now")
        hook.awake.clear()
        listener.send(hourly(NOON, pm25=200), "s0")
        wait_for(lambda: hook.asked, "a delivery")
        agent.settle()
        with fault:
            for age in range(100):
                listener.send(hourly(NOON - age * HOUR, pm25=age))
            listener.expect("_agent/gateway", lambda message: "storage" in message["problems"])
            hook.awake.set()
            feed.readings.append(hourly(NOON, pm25=200))
            time.sleep(2.5)  # long enough for a failed retry
            assert agent.process.poll() is None
            if killed:
                psutil.Process(agent.process.pid).suspend()  # it must not see the disk recover
            else:
                feed.stop()  # so what it answered must have been kept
        if killed:
            agent.kill()
            agent.start()
        listener.expect("yard/forecast", lambda message: message["origin"] == rfc3339(NOON, UTC))
        assert listener.expect("polled/alert/smog")["state"] == "warning"
        wait_for(lambda: listener.messages("_agent/gateway")[-1]["problems"] == {})
        agent.settle()
        all_told(agent)
        with agent.store() as store:
            assert store.hours.everything("yard", UTC)["pm25"].tolist() == list(range(99, -1, -1))
            assert store.hours.everything("polled", UTC)["pm25"].tolist() == [60, 200]
        told = " ".join(body["message"] for body in hook.taken)
        assert told.count("polled") == 1
        assert told.count("s0") in ((1, 2) if killed else (1,))

    with Webhook() as hook:
        tables = ONE_STATION + harness.stations(1) + polled("polled", feed.url) + MEASURED_SMOG + smog_route(hook)
        yield {"tables": tables, "clock": NOON + HOUR + 100}, through


@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk(small_disk, start_agent, survive, killed):
    settings, through = survive
    through(start_agent(**settings), filled(small_disk), killed=killed)


def test_a_start_on_a_full_disk(small_disk, start_agent, listener):
    agent = start_agent()
    agent.stop()
    with filled(small_disk):
        agent.start()
        listener.expect("_agent/gateway", lambda message: "storage" in message["problems"])
        listener.send(hourly(harness.last_full_hour(), pm25=9))
    listener.expect("yard/forecast")


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux")
def test_a_disk_that_takes_no_writes(tmp_path, broker, listener, survive):
    settings, through = survive
    agent = harness.Agent(tmp_path, broker.port, **settings)
    (tmp_path / "agent.log").symlink_to(os.devnull)
    with agent:
        through(agent.online(listener), refusing_writes(agent), killed=False)
