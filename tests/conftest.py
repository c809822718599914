import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from hazecast.forecasting.bundle import load_bundle
from support import harness

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the fault suite at full length")
    parser.addoption("--update-golden", action="store_true", help="record the golden month anew")


@pytest.fixture(scope="session")
def long(request):
    return request.config.getoption("--long")


@pytest.fixture(scope="session")
def shared():
    """The folder of real measurements and reference cases beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder


@pytest.fixture(scope="session")
def hazecast():
    """Runs the real command and returns the finished process."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "hazecast", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)

    return run


@pytest.fixture
def broker(tmp_path):
    with harness.Broker(tmp_path / "broker") as running:
        yield running


@pytest.fixture
def listener(broker):
    with harness.Listener(broker.config) as running:
        yield running


@pytest.fixture
def start_agent(tmp_path, broker, listener):
    """Starts a real agent, with the arguments of `harness.Agent`, and waits until it is online."""
    with ExitStack() as agents:

        def start(*arguments, name="gateway", **options):
            agent = harness.Agent(tmp_path / name, broker.port, *arguments, name=name, **options)
            return agents.enter_context(agent).online(listener)

        yield start


@pytest.fixture(scope="session")
def starter_outlook():
    return load_bundle().outlook
