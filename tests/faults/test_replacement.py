"""Backing up, restoring, renaming, retiring and forgetting, with the real commands."""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC

import jsonschema
import pytest

from hazecast.air.hours import HOUR
from hazecast.config.loading import load_config
from hazecast.errors import HazecastError, InputError
from hazecast.messages.schemas import json_schema
from hazecast.mqtt.retained import retained_topics
from hazecast.service.backups import back_up, restore
from hazecast.storage.model_registry import ModelRegistry
from support import harness
from support.harness import NOON, ONE_STATION, SMOG_RULE, hourly, last_full_hour, wait_for
from support.offline import OfflineAgent

OTHER = ONE_STATION.replace("yard", "other")
GOLDEN = harness.DEPLOY.parent / "tests/golden/stored/state-0.1.0"


def retained(broker, word):
    with retained_topics(broker.config) as topics:
        return {topic: payload for topic, payload in topics.read(["#"]).items() if word in topic}


def history(agent, station):
    with agent.store() as store:
        return store.hours.everything(station, UTC)["pm25"].tolist()


@pytest.fixture
def smoggy(start_agent, listener, broker):
    """A running agent whose station `yard` has five hours, a warning and a device in Home Assistant."""
    agent = start_agent(f"{ONE_STATION}# by the gate\n{OTHER}{SMOG_RULE}", top="home_assistant = true")
    for age in range(4, -1, -1):
        listener.send(hourly(last_full_hour() - age * HOUR, pm25=200 + age))
    listener.expect("yard/alert/smog", lambda alert: alert["value"] == 200)
    wait_for(lambda: retained(broker, "hazecast_yard"))
    agent.settle()
    return agent


def assert_closed(broker, listener):
    warning = listener.expect("yard/alert/smog", lambda alert: alert["state"] == "warning")
    last = listener.expect("yard/alert/smog", lambda alert: alert["state"] == "clear")
    jsonschema.validate(last, json_schema("alert"))
    assert (last["episode"], last["sequence"]) == (warning["episode"], warning["sequence"] + 1)
    assert (last["reason"], last["notify"], last["value"]) == ("station_removed", True, None)
    assert "not an all-clear" in last["text"]
    wait_for(lambda: not retained(broker, "yard"), "the topics to be cleared")
    assert retained(broker, "other")


def test_a_replaced_gateway_has_the_history_model_id_and_queued_readings(tmp_path, broker, listener, smoggy, hazecast):
    ModelRegistry(smoggy.state_dir).install(harness.renamed_starter(tmp_path / "own", "own"), "yard")
    listener.expect("yard/health", lambda health: health["model"] == "own")
    assert hazecast("backup", "--config", smoggy.config, "--out", tmp_path / "backup.zip").returncode == 0
    assert "stop it first" in hazecast("restore", tmp_path / "backup.zip", "--config", smoggy.config).stderr
    smoggy.kill()
    listener.send(hourly(last_full_hour() - 5 * HOUR, pm25=205))

    spare = harness.Agent(tmp_path / "spare", broker.port, ONE_STATION + OTHER + SMOG_RULE)
    spare.config.write_text(spare.config.read_text().replace('agent_id = "gateway"\n', ""))
    assert hazecast("restore", tmp_path / "backup.zip", "--config", spare.config).returncode == 0
    with spare:
        wait_for(lambda: history(spare, "yard") == list(range(205, 199, -1)))
        status = hazecast("status", "--broker", f"127.0.0.1:{broker.port}").stdout
    assert f"gateway is online, with release {listener.expect('_agent/gateway')['version']}" in status
    assert "Model: own" in status
    assert len({alert["episode"] for alert in listener.messages("yard/alert/smog")}) == 1


def test_a_backups_old_all_clear_does_not_replace_a_later_warning(tmp_path):
    with OfflineAgent(tmp_path, ONE_STATION + SMOG_RULE, now=NOON) as agent:
        for number, value in enumerate([200] + [5 + n % 3 for n in range(12)]):
            agent.send(hourly(NOON + number * HOUR, pm25=value), NOON + (number + 1) * HOUR)
        outbox, topic, clear = agent.store.outbox, "hazecast/yard/alert/smog", agent.last("alert/smog")
        assert clear["state"] == "clear"
        for issued, restored in ((NOON + 99 * HOUR, False), (NOON, True)):
            outbox.delete(range(outbox.last_number() + 1))
            warning = clear | {"state": "warning", "issued": harness.rfc3339(issued, UTC)}
            outbox.restore(["yard"], {topic: json.dumps(warning).encode()}, ())
            assert bool(outbox.of_topics([topic])) == restored


@pytest.fixture
def backed_up(tmp_path):
    with OfflineAgent(tmp_path, now=NOON) as agent:
        agent.send(hourly(NOON, pm25=9), NOON + HOUR)
        back_up(agent.config, tmp_path / "backup.zip", NOON + HOUR)
    return agent.config, tmp_path / "backup.zip"


def test_newer_data_is_replaced_only_when_asked_and_then_kept(tmp_path, backed_up):
    restore(*backed_up, force=False)
    with OfflineAgent(tmp_path, now=NOON) as agent:
        agent.send(hourly(NOON + HOUR, pm25=10), NOON + 2 * HOUR)
    with pytest.raises(HazecastError, match=r"newer data.*1 hours"):
        restore(*backed_up, force=False)
    _, kept = restore(*backed_up, force=True)
    for folder, values in ((agent.config.state_dir, [9]), (kept, [9, 10])):
        with harness.Store(folder) as store:
            assert store.hours.everything("yard", UTC)["pm25"].tolist() == values


@pytest.mark.parametrize("harm", ["cut", "flip", "empty", "outside"])
def test_a_damaged_backup_changes_nothing(backed_up, harm):
    config, file = backed_up
    data, before = bytearray(file.read_bytes()), sorted(config.state_dir.iterdir())
    with zipfile.ZipFile(file) as archive:
        manifest = json.loads(archive.read("backup.json"))
        # Some flips in a compressed run of zeros unpack to the same bytes. One in the checksum is always damage.
        checksum = archive.getinfo("hazecast.db").CRC.to_bytes(4, "little")
    data[data.rindex(checksum)] ^= harm == "flip"
    file.write_bytes({"cut": data[:-200], "empty": b""}.get(harm, data))
    if harm == "outside":
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("backup.json", json.dumps(manifest | {"files": ["hazecast.db", "models/../x"]}))
    with pytest.raises(InputError, match="nothing was changed"):
        restore(config, file, force=True)
    assert sorted(config.state_dir.iterdir()) == before


def test_a_flipped_bit_in_a_backups_data_is_refused_unless_it_unpacks_the_same(backed_up):
    config, file = backed_up
    sound, refused = file.read_bytes(), 0
    with zipfile.ZipFile(file) as archive:
        database, size = archive.read("hazecast.db"), archive.getinfo("hazecast.db").compress_size
    for place in range(100, size, size // 40):
        file.write_bytes(sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :])
        try:
            restore(config, file, force=True)
        except InputError:
            refused += 1
        else:
            with zipfile.ZipFile(file) as archive:
                assert archive.read("hazecast.db") == database
    assert refused > 20


def test_a_backup_replaces_no_other_file(backed_up):
    config, _ = backed_up
    with pytest.raises(InputError, match="is not a backup"):
        back_up(config, config.state_dir / "hazecast.db", NOON)


def test_the_state_of_the_first_release_is_backed_up_unchanged_and_restored(tmp_path):
    old, new = (load_config(harness.Agent(tmp_path / name, harness.free_port()).config) for name in ("old", "new"))
    shutil.copytree(GOLDEN, old.state_dir)
    manifest = back_up(old, tmp_path / "backup.zip", NOON)
    assert (old.state_dir / "hazecast.db").read_bytes() == (GOLDEN / "hazecast.db").read_bytes()
    restore(new, tmp_path / "backup.zip", force=False)
    with closing(sqlite3.connect(new.state_dir / "hazecast.db")) as db:
        assert db.execute("SELECT count(*) FROM hours").fetchone()[0] == manifest.hours > 0
    assert ModelRegistry(new.state_dir).installs() == ModelRegistry(GOLDEN).installs()


def test_a_renamed_station_takes_everything_along(tmp_path, broker, listener, smoggy, hazecast):
    command = ("station", "rename", "yard", "roof", "--config", smoggy.config)
    assert "stop it first" in hazecast(*command).stderr
    smoggy.stop()
    ModelRegistry(smoggy.state_dir).install(harness.renamed_starter(tmp_path / "own", "own"), "yard")
    smoggy.config.write_text(before := smoggy.config.read_text() + 'stations = ["yard", "other"]\n')
    with closing(sqlite3.connect(smoggy.state_dir / "hazecast.db")) as db, db:
        db.executescript("CREATE TABLE later (station TEXT); INSERT INTO later VALUES ('yard')")
    listener.publish("hazecast/yard/unstored", listener.expect("yard/now"), retain=True)
    assert "already is a station other" in hazecast("station", "rename", "yard", "other", "-c", smoggy.config).stderr

    assert hazecast(*command).returncode == 0
    assert smoggy.config.read_text() == before.replace('"yard"', '"roof"')
    assert_closed(broker, listener)
    smoggy.start()
    assert listener.expect("roof/alert/smog")["state"] == "warning"
    assert listener.expect("roof/health")["model"] == "own"
    assert history(smoggy, "roof") == list(range(204, 199, -1))
    with closing(sqlite3.connect(smoggy.state_dir / "hazecast.db")) as db:
        assert db.execute("SELECT * FROM later").fetchall() == [("roof",)]
    assert not retained(broker, "yard")


@pytest.mark.parametrize("how", ["command", "command with no broker", "edit"])
def test_a_retired_station_is_closed_and_keeps_its_data(broker, listener, smoggy, hazecast, how):
    smoggy.stop()
    if how == "edit":
        smoggy.config.write_text(smoggy.config.read_text().replace(ONE_STATION, ""))
    else:
        here, there = f"port = {broker.port}", f"port = {broker.port if how == 'command' else harness.free_port()}"
        smoggy.config.write_text(smoggy.config.read_text().replace(here, there))
        result = hazecast("station", "retire", "yard", "--config", smoggy.config)
        assert (result.returncode, "has yet to clear" in result.stdout) == (0, how != "command")
        smoggy.config.write_text(smoggy.config.read_text().replace(there, here))
    assert [station.id for station in load_config(smoggy.config).stations] == ["other"]
    if how != "command":
        smoggy.start()
    assert_closed(broker, listener)
    assert len(history(smoggy, "yard")) == 5


def test_a_station_that_another_agent_took_over_keeps_that_ones_topics(broker, listener, smoggy, start_agent):
    smoggy.stop()
    successor = start_agent(ONE_STATION + SMOG_RULE, name="successor")
    listener.send(hourly(last_full_hour(), pm25=300))
    listener.expect("yard/alert/smog", lambda alert: alert["value"] == 300)
    successor.settle()
    smoggy.config.write_text(smoggy.config.read_text().replace(ONE_STATION, ""))
    smoggy.start()
    wait_for(lambda: not retained(broker, "hazecast_yard"))
    assert json.loads(retained(broker, "yard")["hazecast/yard/alert/smog"])["value"] == 300
    assert all(alert["state"] != "clear" for alert in listener.messages("yard/alert/smog"))


def test_a_replaced_agent_is_forgotten(broker, listener, start_agent, hazecast):
    at = ("--broker", f"127.0.0.1:{broker.port}")
    old, _ = start_agent(name="old"), start_agent(name="new")
    assert "is online" in hazecast("agent", "forget", "old", *at).stderr
    old.stop()
    listener.send(hourly(last_full_hour(), pm25=9))
    listener.expect("yard/now")
    assert "hazecast agent forget old" in " ".join(hazecast("doctor", *at).stdout.split())
    assert hazecast("agent", "forget", "old", *at).returncode == 0
    assert hazecast("doctor", *at).returncode == 0
    old.start()
    wait_for(lambda: old.log.count("connected to") == 2)
    listener.send(hourly(last_full_hour() - HOUR, pm25=8))
    with old.store() as store:
        wait_for(lambda: store.readings.count("yard", last_full_hour() - HOUR))
        assert not store.readings.count("yard", last_full_hour())  # its queue went with it
