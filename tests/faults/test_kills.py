import itertools
import random
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from datetime import UTC
from threading import Event, Thread

from hazecast.air.hours import HOUR, rfc3339
from hazecast.config.loading import load_config
from hazecast.forecasting.bundle import load_bundle
from hazecast.storage.model_registry import EVERY_STATION, ModelRegistry
from support import harness
from support.harness import NOON, hourly, renamed_starter, wait_for


def test_kill_9_loses_no_reading_and_no_alert(start_agent, listener, long):
    """Before each kill one more station turns smoggy, while samples pour into another."""
    kills, chance = 200 if long else 6, random.Random(9)
    agent = start_agent(harness.ONE_STATION + harness.stations(kills) + harness.SMOG_RULE, clock=NOON + HOUR + 100)
    sent, done = [], Event()

    def pour():
        for number in itertools.takewhile(lambda _: not done.wait(0.003), range(100 * HOUR // 3)):
            sent.append(NOON - 100 * HOUR + 3 * number)
            listener.send({"time": rfc3339(sent[-1], UTC), "pm25": 10 + number % 7})

    load = Thread(target=pour)
    load.start()
    try:
        for number in range(kills):
            connections = agent.log.count("connected to")
            listener.send(hourly(NOON, pm25=200), f"s{number}")
            time.sleep(chance.expovariate(1 / 0.03))
            agent.kill()
            agent.start()
            if chance.random() < 0.8:  # the other kills strike while it starts
                wait_for(lambda: agent.log.count("connected to") > connections)  # noqa: B023
                time.sleep(chance.uniform(0, 0.3))
    finally:
        done.set()
        load.join()

    def stored():
        with agent.store() as store:
            hours = range(NOON - 100 * HOUR, NOON, HOUR)
            return [r.time for hour in hours for r in store.readings.of_hour("yard", hour).get("", [])]

    wait_for(lambda: len(stored()) >= len(sent), "every reading", timeout=280, pause=0.2)
    assert stored() == sent
    repeats = 0
    for number in range(kills):
        listener.expect(f"s{number}/alert/smog")
        by_id = defaultdict(list)
        for message in listener.messages(f"s{number}/alert/smog"):
            by_id[message["id"]].append(message)
        assert [copies[0]["state"] for copies in by_id.values() if copies[0]["notify"]] == ["warning"]
        assert all(copy == copies[0] for copies in by_id.values() for copy in copies)
        repeats += sum(len(copies) - 1 for copies in by_id.values())
    print(f"\n{kills} kills: {len(sent)} readings stored once each, {kills} alerts delivered, {repeats} repeats")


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
