"""Power cuts: a file system of the test's own is shut down without a flush, which drops all that was not synced."""

import fcntl
import os
import random
import struct
import subprocess
import time

import pytest

from faults.parts import Crashes, stored_times
from hazecast.air.hours import HOUR
from hazecast.storage.damage import find_damage
from hazecast.storage.database import FILE_NAME
from support import harness
from support.harness import NOON, hourly, wait_for

SHUTDOWN, NO_FLUSH = 0x8004587D, 2  # EXT4_IOC_SHUTDOWN, and its flag to write neither data nor journal

# The same agent, but one that does not sync. It shows that a cut does lose what was not synced.
UNSYNCED = """
from hazecast.storage import store
def unsynced(folder, real=store.open_database):
    db = real(folder)
    db.execute("PRAGMA synchronous=OFF")
    return db
store.open_database = unsynced
"""


class Card:
    def __init__(self, image, folder):
        self.image, self.folder = image, folder

    def mount(self):
        return subprocess.run(["mount", "-o", "loop,commit=600", self.image, self.folder], check=False).returncode == 0

    def cut_power(self, agent):
        agent.kill()
        descriptor = os.open(self.folder, os.O_RDONLY)
        assert os.fstat(descriptor).st_dev != self.folder.parent.stat().st_dev  # never any other file system
        fcntl.ioctl(descriptor, SHUTDOWN, struct.pack("I", NO_FLUSH))
        os.close(descriptor)
        subprocess.run(["umount", self.folder], check=True)
        assert self.mount()


@pytest.fixture
def card(tmp_path):
    card = Card(tmp_path / "card.img", tmp_path / "gateway/state")
    card.folder.mkdir(parents=True)
    made = subprocess.run(f"mkfs.ext4 -q {card.image} 128M", shell=True, check=False, capture_output=True)
    if made.returncode or not card.mount():
        pytest.skip("needs the right to mount a disk image")
    yield card
    subprocess.run(["umount", "--lazy", card.folder], check=True)


def test_power_cuts_lose_no_acknowledged_reading_and_no_alert(card, start_agent, listener, long):
    """The broker keeps its power, so it sends again just those readings that were not acknowledged."""
    cuts, chance = 50 if long else 3, random.Random(3)
    with Crashes(listener, cuts, 0.01, chance) as crashes:
        agent = start_agent(crashes.tables, clock=NOON + HOUR + 100)
        for number in crashes.rounds(agent):
            card.cut_power(agent)
            agent.start()
            wait_for(lambda: agent.log.count("connected to") > number + 1)  # noqa: B023
            time.sleep(chance.uniform(0, 1))
        print(f"\n{cuts} power cuts: {crashes.check(agent)}")
    assert find_damage(agent.state_dir / FILE_NAME) is None
    assert "corrupt" not in agent.log


def test_the_cut_does_lose_what_was_not_synced(card, start_agent, listener, monkeypatch):
    monkeypatch.setattr(harness, "SHIFTED_AGENT", UNSYNCED + harness.SHIFTED_AGENT)
    agent = start_agent(clock=NOON + HOUR + 100)
    listener.send(hourly(NOON - HOUR, pm25=9))
    wait_for(lambda: stored_times(agent))
    card.cut_power(agent)
    with harness.Store(agent.state_dir) as store:
        assert not store.readings.of_hour("yard", NOON - HOUR)
