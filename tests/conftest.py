import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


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
    import rig

    with rig.Broker(tmp_path / "broker") as running:
        yield running


@pytest.fixture
def listener(broker):
    import rig

    with rig.Listener(broker.config) as running:
        yield running


@pytest.fixture
def start_agent(tmp_path, broker, listener):
    """Starts a real agent, with the arguments of `rig.Agent`, and waits until it is online."""
    import rig

    with ExitStack() as agents:

        def start(*arguments, name="gateway", **options):
            agent = rig.Agent(tmp_path / name, broker.port, *arguments, name=name, **options)
            agents.enter_context(agent)
            listener.expect(f"_agent/{name}", lambda message: message["status"] == "online")
            return agent

        yield start
