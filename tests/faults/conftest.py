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


@pytest.fixture
def quick_polls(monkeypatch):
    """An agent on the test's clock polls 100 times as often, and looks for answers sooner: its days pass in seconds.

    Its threads share one heap, as those of `hazecast run` do.
    """
    hurry = """
from hazecast.cli.process import share_one_heap
from hazecast.service import agent
from hazecast.service.scheduler import Scheduler
agent.POLL_SECONDS /= 20
share_one_heap()
Scheduler.every = lambda self, seconds, job, real=Scheduler.every: real(self, seconds / 100, job)
"""
    monkeypatch.setattr(
        harness, "SHIFTED_AGENT", harness.SHIFTED_AGENT.replace("start_logging(", hurry + "start_logging(")
    )
