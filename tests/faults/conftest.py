"""Seeded faults against the real agent process and real Mosquitto. `--long` runs them at full length."""

import pytest

from support import harness


@pytest.fixture(autouse=True)
def _needs_mosquitto():
    if not harness.MOSQUITTO:
        pytest.skip("needs Mosquitto")


@pytest.fixture
def broker(tmp_path):
    with harness.Broker(tmp_path / "broker", harness.shipped_settings()) as running:
        yield running
