import itertools
import random
import shutil
import subprocess
import sys
import time

from faults.parts import Crashes
from hazecast.air.hours import HOUR
from hazecast.config.loading import load_config
from hazecast.forecasting.bundle import load_bundle
from hazecast.storage.model_registry import EVERY_STATION, ModelRegistry
from support import harness
from support.harness import NOON, renamed_starter, wait_for


def test_kill_9_loses_no_reading_and_no_alert(start_agent, listener, long):
    kills, chance = 200 if long else 6, random.Random(9)
    with Crashes(listener, kills, 0.003, chance) as crashes:
        agent = start_agent(crashes.tables, clock=NOON + HOUR + 100)
        for _ in crashes.rounds(agent):
            connections = agent.log.count("connected to")
            agent.start()
            if chance.random() < 0.8:  # the other kills strike while it starts
                wait_for(lambda: agent.log.count("connected to") > connections)  # noqa: B023
                time.sleep(chance.uniform(0, 0.3))
        print(f"\n{kills} kills: {crashes.check(agent)}")


# Ends the process without any clean-up just before its Nth operation on the state folder.
DYING_INSTALL = """
import os, sys
from pathlib import Path
from hazecast.storage.model_registry import EVERY_STATION, ModelRegistry
state, bundle, left = sys.argv[1], sys.argv[2], [int(sys.argv[3])]
def count(event, arguments):
    if event.startswith(("open", "os.", "shutil.")) and arguments and state in str(arguments[0]):
        left[0] -= 1
        if left[0] < 0:
            os._exit(9)
sys.addaudithook(count)
ModelRegistry(Path(state)).install(Path(bundle), EVERY_STATION)
"""


def test_a_killed_install_leaves_the_old_model_or_the_new(tmp_path, long):
    config = load_config(harness.Agent(tmp_path, 1883).config)
    registry, new, names = ModelRegistry(config.state_dir), renamed_starter(tmp_path / "new", "new"), []
    registry.install(renamed_starter(tmp_path / "old", "old"), EVERY_STATION)
    shutil.copytree(config.state_dir, tmp_path / "before")
    for step in itertools.count(0, 1 if long else 5):
        shutil.rmtree(config.state_dir)
        shutil.copytree(tmp_path / "before", config.state_dir)
        code = subprocess.run([sys.executable, "-c", DYING_INSTALL, config.state_dir, new, str(step)], check=False)
        names.append(load_bundle(registry.resolve("yard")).name)
        if code.returncode != 9:
            break
    assert code.returncode == 0
    assert names == sorted(names, reverse=True)
    assert set(names) == {"old", "new"}
    print(f"\n{len(names) - 1} killed installs: {names.count('old')} left the old model, the rest the new one")
