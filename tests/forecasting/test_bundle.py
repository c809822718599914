import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from ai_edge_litert import schema_py_generated as schema

from hazecast.air.quantities import POLLUTANTS
from hazecast.errors import InputError
from hazecast.forecasting.bundle import MANIFEST, MODEL_FILES, STARTER, checksum, load_bundle
from hazecast.forecasting.hourly.formats import FORMATS


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "bundle")


def edit_manifest(folder, change):
    manifest = json.loads((folder / MANIFEST).read_text())
    change(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest))


def test_the_starter_is_whole_and_fits_a_gateway():
    starter = load_bundle()
    assert tuple(starter.networks) == (*POLLUTANTS, "neighbours")
    assert starter.outlook
    assert len({starter.manifest["checksums"][name] for name in MODEL_FILES.values()}) == len(POLLUTANTS) + 1
    assert {"data", "hyperparameters", "validation"} <= set(starter.manifest)
    assert sum(path.stat().st_size for path in STARTER.iterdir()) <= 3_000_000


@pytest.mark.parametrize("name", MODEL_FILES.values())
def test_only_built_in_operators_are_used(name):
    model = schema.Model.GetRootAs((STARTER / name).read_bytes())
    assert not [place for place in range(model.OperatorCodesLength()) if model.OperatorCodes(place).CustomCode()]


def test_a_changed_byte_is_found(copy):
    content = bytearray((copy / "o3.tflite").read_bytes())
    content[len(content) // 2] ^= 1
    (copy / "o3.tflite").write_bytes(content)
    with pytest.raises(InputError, match=r"o3\.tflite does not match its checksum"):
        load_bundle(copy)


def test_a_network_that_answers_differently_is_found(copy):
    other = (Path(__file__).parents[1] / "golden/stored/bundle-format-1/pm25.tflite").read_bytes()
    (copy / "o3.tflite").write_bytes(other)
    edit_manifest(copy, lambda manifest: manifest["checksums"].update({"o3.tflite": checksum(other)}))
    with pytest.raises(InputError, match=r"o3\.tflite does not give its known output"):
        load_bundle(copy)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest.update(format=3), "its format is 3"),
        (lambda manifest: manifest.pop("checksums"), "it lacks 'checksums'"),
        (lambda manifest: manifest["checksums"].update({"../outside": ""}), "does not describe a bundle"),
    ],
)
def test_a_wrong_manifest_is_explained(copy, change, cause):
    edit_manifest(copy, change)
    with pytest.raises(InputError, match=cause):
        load_bundle(copy)


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff", b"[" * 100_000], ids=len)
def test_an_unreadable_manifest_is_explained(copy, content):
    (copy / MANIFEST).write_bytes(content)
    with pytest.raises(InputError, match="cannot be used"):
        load_bundle(copy)


def test_a_new_format_leaves_the_old_ones_loading(monkeypatch):
    before = load_bundle().format
    monkeypatch.setitem(FORMATS, max(FORMATS) + 1, replace(before, history_hours=1))
    assert load_bundle().format is before
