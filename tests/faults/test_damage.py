"""Damaged databases, and the agent's own backup."""

import random
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC

import pytest

from hazecast.air.closing import ClosedHour
from hazecast.air.hours import DAY, HOUR
from hazecast.service import safekeeping
from hazecast.service.health import AgentHealth
from hazecast.storage.damage import find_damage
from hazecast.storage.database import FILE_NAME
from hazecast.storage.incoming import READY, finish_swap
from hazecast.storage.recovery import recover
from hazecast.storage.snapshot import OWN_BACKUP, take_snapshot
from hazecast.storage.store import Store
from support import harness
from support.harness import NOON, hourly, last_full_hour, wait_for
from support.offline import OfflineAgent


def history(store):
    return store.hours.everything("yard", UTC)["pm25"].tolist()


@pytest.fixture
def state(tmp_path):
    """A state folder with 60 hours, of which its backup has 50."""
    with OfflineAgent(tmp_path / "filled", harness.ONE_STATION + harness.SMOG_RULE, now=NOON) as agent:
        for number in range(60):
            if number == 50:
                take_snapshot(agent.config.state_dir, agent.config.state_dir / OWN_BACKUP)
            agent.send(hourly(NOON + number * HOUR, pm25=70 + number), NOON + (number + 1) * HOUR)
            agent.store.outbox.delete(range(agent.store.outbox.last_number()))
    return agent.config.state_dir


def test_an_agent_with_a_ruined_database_goes_on_from_its_backup(start_agent, listener):
    agent, hour = start_agent(), last_full_hour()
    for age in range(30, 0, -1):
        listener.send(hourly(hour - age * HOUR, pm25=age))
    listener.expect("yard/now")
    agent.settle()
    agent.stop()
    (agent.state_dir / FILE_NAME).write_bytes(b"\xa5" * 50_000)
    agent.start()
    listener.expect("_agent/gateway", lambda status: "backup" in status["problems"].get("database", ""))
    listener.send(hourly(hour, pm25=0.5))
    listener.expect("yard/now", lambda now: now["pollutants"]["pm25"]["value"] == 0.5)
    with agent.store() as store:
        assert history(store) == [*range(30, 0, -1), 0.5]


@pytest.mark.parametrize("bit", [0x01, 0x80])
def test_a_flipped_bit_in_a_reading_costs_only_that_reading(start_agent, listener, bit):
    agent = start_agent(clock=NOON + 3500)
    for minute in range(55):
        listener.send({"time": harness.rfc3339(NOON + 60 * minute, UTC), "pm25": 777 if minute == 7 else 10})
    with agent.store() as store:
        wait_for(lambda: store.readings.count("yard", NOON) >= 45)
    agent.stop()
    (agent.state_dir / OWN_BACKUP).unlink()
    data = bytearray((agent.state_dir / FILE_NAME).read_bytes())
    data[data.index(b'{"pm25":777')] ^= bit
    (agent.state_dir / FILE_NAME).write_bytes(data)
    agent.set_clock(NOON + HOUR + 100)
    agent.start()
    assert listener.expect("yard/now")["pollutants"]["pm25"]["value"] == 10
    assert "it was corrupt" in agent.log


def test_after_any_flipped_bit_the_database_works_or_is_rebuilt(tmp_path, state, long):
    chance, sound, rebuilt, short = random.Random(5), (state / FILE_NAME).read_bytes(), 0, 0
    used = [place for place, byte in enumerate(sound) if byte and place >= 100]  # the header holds its version
    # Every third flip is in the definitions of the tables, at the start of the file.
    for trial in range(flips := 1000 if long else 30):
        folder = tmp_path / str(trial)
        shutil.copytree(state, folder / "state")
        data = bytearray(sound)
        data[chance.choice(used[:3000] if trial % 3 == 0 else used)] ^= 1 << chance.randrange(8)
        (folder / "state" / FILE_NAME).write_bytes(data)
        if find_damage(folder / "state" / FILE_NAME):
            rebuilt += 1
            recover(folder / "state", lambda: None)
            assert find_damage(folder / "state" / FILE_NAME) is None
        with OfflineAgent(folder, harness.ONE_STATION + harness.SMOG_RULE, now=NOON + 61 * HOUR) as agent:
            agent.send(hourly(NOON + 60 * HOUR, pm25=200), NOON + 61.5 * HOUR)  # a flip may add a pollutant to wait for
            assert agent.last("now")["pollutants"]["pm25"]["value"] == 200
            assert agent.store.hours.hour_before_newest("yard", 50)  # those of the backup, at the least
            short += not agent.store.hours.hour_before_newest("yard", 59)
        shutil.rmtree(folder)
    assert rebuilt
    assert short <= flips / 100
    print(f"\n{flips} flipped bits: {rebuilt} databases were rebuilt, {short} lost more than an hour")


def test_a_lost_page_is_filled_from_the_backup_and_newer_hours_stay(state):
    with closing(sqlite3.connect(state / FILE_NAME)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'hours'").fetchone()
    with (state / FILE_NAME).open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(bytes(4096))
    assert recover(state, lambda: None).from_backup == 50
    with OfflineAgent(state.parent, harness.ONE_STATION + harness.SMOG_RULE, now=NOON + 60 * HOUR) as agent:
        agent.run_at(NOON + 60 * HOUR + 100)
        assert history(agent.store) == list(range(70, 130))
        assert not any(alert["notify"] for alert in agent.posted("alert/smog"))


@pytest.mark.parametrize("place", [100, 111, 4094])  # the first page's kind, and its pointers to the list's two halves
@pytest.mark.parametrize("crashed", [False, True])  # a crash leaves the last hour only in the write-ahead log
def test_a_damaged_list_of_tables_loses_no_hour(tmp_path, state, place, crashed):
    with Store(state) as store:
        with store.transaction():
            store.hours.put("yard", NOON + 60 * HOUR, ClosedHour({"pm25": 130}), sealed=True)
        if crashed:
            state = shutil.copytree(state, tmp_path / "crashed", ignore=shutil.ignore_patterns("*-shm"))
            assert (state / f"{FILE_NAME}-wal").stat().st_size
    data = bytearray((state / FILE_NAME).read_bytes())
    data[place] ^= 1
    (state / FILE_NAME).write_bytes(data)
    assert find_damage(state / FILE_NAME)
    recover(state, lambda: None)
    with Store(state) as store:
        assert history(store) == list(range(70, 131))


def test_a_table_whose_name_became_a_blob_is_still_checked(state):
    with closing(sqlite3.connect(state / FILE_NAME)) as db, db:
        db.execute("UPDATE readings SET measured = '{' WHERE hour = ?", (NOON,))
        db.execute("PRAGMA writable_schema=ON")
        db.execute("UPDATE sqlite_schema SET name = CAST(name AS BLOB) WHERE name = 'readings'")
    assert find_damage(state / FILE_NAME) == "a row of `readings` is unreadable"


def test_a_swap_that_was_cut_short_is_finished(state):
    (state / f"{READY}corrupt-1").mkdir()
    shutil.copy(state / OWN_BACKUP, state / f"{READY}corrupt-1" / FILE_NAME)
    (state / FILE_NAME).unlink()
    finish_swap(state)
    with Store(state) as store:
        assert len(history(store)) == 50


def test_a_running_agent_backs_up_daily_and_never_over_a_good_backup(state, monkeypatch):
    monkeypatch.setattr(safekeeping, "LOOK_SECONDS", 0)
    keeper, backup = safekeeping.Safekeeper(state, AgentHealth()), state / OWN_BACKUP
    now = int(time.time()) + DAY + 1
    wait_for(lambda: keeper.keep_up(now) or backup.stat().st_mtime == now)
    good = backup.read_bytes()
    with closing(sqlite3.connect(state / FILE_NAME)) as db, db:
        db.execute("UPDATE readings SET measured = '{' WHERE hour = ?", (NOON,))
    with pytest.raises(safekeeping.DamagedDatabaseError):
        wait_for(lambda: keeper.keep_up(now + DAY))
    assert backup.read_bytes() == good
    restarted = safekeeping.Safekeeper(state, AgentHealth())
    with pytest.raises(safekeeping.DamagedDatabaseError):  # though no backup is due
        wait_for(lambda: restarted.keep_up(now))


@pytest.mark.parametrize(
    ("megabytes", "before", "days", "due"),
    [(2, 2, 0.9, False), (2, 2, 1, True), (2, 1, 0, True), (15, 15, 2, False), (500, 500, 7, True), (2, 2, -9, True)],
)
def test_a_larger_database_is_backed_up_less_often(megabytes, before, days, due):
    assert safekeeping.backup_is_due(megabytes * 10**6, before * 10**6, days * DAY) == due
