"""Seeded faults against the real agent process and real Mosquitto. `--long` runs them at full length."""

import pytest

import rig


@pytest.fixture(autouse=True)
def _needs_mosquitto():
    if not rig.MOSQUITTO:
        pytest.skip("needs Mosquitto")


@pytest.fixture
def broker(tmp_path):
    with rig.Broker(tmp_path / "broker", rig.shipped_settings()) as running:
        yield running
