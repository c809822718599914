import os
import subprocess
import time
from contextlib import contextmanager, suppress
from datetime import UTC

import psutil
import pytest

from hazecast.air.hours import HOUR, rfc3339
from support import harness
from support.harness import hourly, wait_for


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


def survive(agent, listener, fault, *, killed):
    """If the agent is killed during the fault, only what it left unacknowledged can come back."""
    hour = harness.last_full_hour()
    listener.expect("yard/health")
    agent.settle()
    with fault:
        for age in range(100):
            listener.send(hourly(hour - age * HOUR, pm25=age))
        listener.expect("_agent/gateway", lambda message: "storage" in message["problems"])
        time.sleep(2.5)  # long enough for a failed retry
        assert agent.process.poll() is None
        if killed:
            psutil.Process(agent.process.pid).suspend()  # it must not see the disk recover
    if killed:
        agent.kill()
        agent.start()
    listener.expect("yard/forecast", lambda message: message["origin"] == rfc3339(hour, UTC))
    wait_for(lambda: listener.messages("_agent/gateway")[-1]["problems"] == {})
    agent.settle()
    with agent.store() as store:
        assert store.hours.everything("yard", UTC)["pm25"].tolist() == list(range(99, -1, -1))


@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk(small_disk, start_agent, listener, killed):
    survive(start_agent(), listener, filled(small_disk), killed=killed)


def test_a_start_on_a_full_disk(small_disk, start_agent, listener):
    agent = start_agent()
    agent.stop()
    with filled(small_disk):
        agent.start()
        listener.expect("_agent/gateway", lambda message: "storage" in message["problems"])
        listener.send(hourly(harness.last_full_hour(), pm25=9))
    listener.expect("yard/forecast")


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux")
def test_a_disk_that_takes_no_writes(tmp_path, broker, listener):
    agent = harness.Agent(tmp_path, broker.port)
    (tmp_path / "agent.log").symlink_to(os.devnull)
    with agent:
        survive(agent.online(listener), listener, refusing_writes(agent), killed=False)
