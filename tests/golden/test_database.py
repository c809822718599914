"""Databases as earlier releases wrote them. A file in stored/ never changes; each new format adds one."""

import sqlite3
from contextlib import closing
from datetime import UTC
from pathlib import Path

import pytest

from hazecast.air.hours import HOUR, rfc3339
from hazecast.storage import database
from hazecast.storage.database import FILE_NAME, MIGRATIONS, open_database
from support.harness import NOON, ONE_STATION, SMOG_RULE
from support.offline import OfflineAgent

STORED = Path(__file__).with_name("stored")
VERSIONS = (1,)  # those that a release wrote


def restore(version, folder):
    (folder / "state").mkdir()
    with closing(sqlite3.connect(folder / "state" / FILE_NAME)) as db:
        db.executescript((STORED / f"database-{version}.sql").read_text("utf-8"))
    return folder / "state"


def layout(state_dir):
    with closing(open_database(state_dir)) as db:
        return sorted(db.execute("SELECT name, sql FROM sqlite_master")), db.execute("PRAGMA user_version").fetchone()


@pytest.mark.parametrize("version", VERSIONS)
def test_it_ends_up_like_a_new_database(tmp_path, version):
    assert layout(restore(version, tmp_path)) == layout(tmp_path / "new")


@pytest.mark.parametrize("later_steps", [(), ("ALTER TABLE stations ADD COLUMN made_up TEXT",)])
@pytest.mark.parametrize("version", VERSIONS)
def test_the_agent_carries_on_where_it_was(tmp_path, monkeypatch, version, later_steps):
    monkeypatch.setattr(database, "MIGRATIONS", MIGRATIONS + later_steps)
    restore(version, tmp_path)
    with OfflineAgent(tmp_path, ONE_STATION + SMOG_RULE) as agent:
        agent.run_at(NOON + 2 * HOUR + 1500)
        assert agent.store.hours.everything("yard", UTC)["pm25"].tolist() == [150, 200, 210]
        assert agent.store.hours.get("yard", NOON)[0].rejected == {"no2": (400, "calibrating")}
        assert agent.last("forecast")["origin"] == rfc3339(NOON + HOUR, UTC)
        assert agent.last("health")["status"] == "maintenance"
        alerts = agent.posted("alert/smog")
        assert [alert["sequence"] for alert in alerts] == [1, 2, 3]
        assert len({alert["episode"] for alert in alerts}) == 1
        assert not alerts[-1]["notify"]


def test_a_step_that_fails_changes_nothing(tmp_path, monkeypatch):
    state_dir = restore(VERSIONS[-1], tmp_path)
    before = layout(state_dir)
    with monkeypatch.context() as patched:
        patched.setattr(database, "MIGRATIONS", (*MIGRATIONS, "DROP TABLE hours; DROP TABLE absent"))
        with pytest.raises(sqlite3.OperationalError):
            open_database(state_dir)
    assert layout(state_dir) == before
