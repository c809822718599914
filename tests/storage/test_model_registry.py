"""Installing and rolling back model bundles."""

import io
import json
import shutil
import tarfile
import zipfile

import pytest

from hazecast.errors import InputError
from hazecast.forecasting.bundle import STARTER, load_bundle
from hazecast.storage.model_registry import EVERY_STATION, ModelRegistry
from support import harness
from support.harness import hourly, last_full_hour, renamed_starter


def test_a_running_agent_follows_an_install_and_a_rollback(tmp_path, start_agent, listener, hazecast):
    agent, starter = start_agent(harness.stations(2)), load_bundle().name
    for station in ("s0", "s1"):
        listener.send(hourly(last_full_hour(), pm25=9), station)
        listener.expect(f"{station}/forecast")
    one = ("--config", agent.config, "--station", "s1")

    assert hazecast("model", "install", renamed_starter(tmp_path / "site", "site"), *one).returncode == 0
    listener.expect("s1/forecast", lambda message: message["model"] == "site")
    assert json.loads(hazecast("model", "info", *one, "--json").stdout)["name"] == "site"
    assert starter in hazecast("model", "info", "--config", agent.config).stdout

    assert starter in hazecast("model", "rollback", *one).stdout
    harness.wait_for(lambda: listener.messages("s1/forecast")[-1]["model"] == starter)
    assert {message["model"] for message in listener.messages("s0/forecast")} == {starter}
    assert "nothing to roll back" in hazecast("model", "rollback", *one).stderr


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_of_a_bundles_folder_installs(tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "model", kind, tmp_path, renamed_starter(tmp_path / "site", "site").name)
    assert ModelRegistry(tmp_path / "state").install(tmp_path / archive, EVERY_STATION).name == "site"


@pytest.mark.parametrize("kind", ["zip", "gztar", "xztar"])
@pytest.mark.parametrize("cut_short", [False, True])
def test_a_damaged_archive_is_refused(tmp_path, kind, cut_short):
    archive = tmp_path / shutil.make_archive(tmp_path / "model", kind, STARTER)
    content = archive.read_bytes()
    archive.write_bytes(content[:100_000] if cut_short else content[:200] + b"\xff" * 99_800 + content[100_000:])
    with pytest.raises(InputError, match="was not installed"):
        ModelRegistry(tmp_path / "state").install(archive, EVERY_STATION)


@pytest.mark.parametrize("damage", ["pm25.tflite", "manifest.json", "known.npz"])
def test_a_damaged_bundle_never_replaces_a_working_one(tmp_path, damage):
    registry = ModelRegistry(tmp_path / "state")
    registry.install(STARTER, EVERY_STATION)
    before = registry.installs(), sorted(registry.folder.iterdir())
    file = renamed_starter(tmp_path / "bad", "bad") / damage
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match="was not installed"):
        registry.install(file.parent, EVERY_STATION)
    assert (registry.installs(), sorted(registry.folder.iterdir())) == before


@pytest.mark.parametrize("name", ["../../escaped", "{tmp}/escaped", "..\\..\\escaped"])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, name):
    name = name.format(tmp=tmp_path)
    with (
        zipfile.ZipFile(tmp_path / "model.zip", "w") as zipped,
        tarfile.open(tmp_path / "model.tar", "w") as tarred,
    ):
        zipped.writestr(name, "")
        tarred.addfile(tarfile.TarInfo(name), io.BytesIO())
    for archive in ("model.zip", "model.tar"):
        with pytest.raises(InputError, match="points outside"):
            ModelRegistry(tmp_path / "state").install(tmp_path / archive, EVERY_STATION)
    assert list(tmp_path.rglob("*escaped")) == []


def test_an_agent_whose_model_was_damaged_on_disk_says_so_and_uses_the_one_before(tmp_path, start_agent, listener):
    registry = ModelRegistry(tmp_path / "gateway/state")
    (registry.install(renamed_starter(tmp_path / "site", "site"), EVERY_STATION).folder / "o3.tflite").write_bytes(b"")
    start_agent()
    listener.send(hourly(last_full_hour(), pm25=9))
    assert listener.expect("yard/forecast")["model"] == load_bundle().name
    assert "o3.tflite" in listener.expect("_agent/gateway")["problems"]["model"]
