import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

from hazecast.errors import HazecastError, InputError
from hazecast_training.search import cluster
from hazecast_training.search.launch import start_workers
from hazecast_training.search.space import SPACE
from hazecast_training.search.study import Search, run_search
from hazecast_training.search.trial import State
from support.toy_objectives import FIRST, bowl, held, stuck_but_for_first, wait_until

DATA = np.arange(100_000.0)  # exists in no file


def search_and_kill_a_worker(workers, folder):
    """Kills one of two workers when both are in the middle of a trial."""
    with ThreadPoolExecutor() as threads:
        search = threads.submit(run_search, Search(partial(held, folder), SPACE, FIRST, trials=8), workers)
        wait_until(lambda: search.done() or len(list(folder.glob("*.pid"))) == 2)
        victim = int(min(folder.glob("*.pid")).stem)
        psutil.Process(victim).kill()
        (folder / "go").touch()
        history = search.result()
    assert len(history.trials) == 8
    assert history.weights[0][2] not in (victim, os.getpid())
    assert (history.weights[1] == DATA).all()
    return [record.outcome.state for record in history.trials]


@pytest.fixture
def dask(tmp_path):
    """Starts a real `dask` command on loopback, in an empty folder."""
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=environment))

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def scheduler(dask, tmp_path):
    dask("scheduler", "--port", "0")
    file = tmp_path / "scheduler.json"
    wait_until(lambda: file.exists() and file.read_text().endswith("}"))
    return json.loads(file.read_text())["address"]


def test_a_cluster_finishes_every_trial_although_a_worker_is_killed(dask, scheduler, tmp_path):
    with start_workers(DATA, cluster=scheduler) as workers:
        for _ in range(2):  # they join after the data was sent
            dask("worker", "--nthreads", "1", "--no-nanny")
        assert State.FAILED not in search_and_kill_a_worker(workers, tmp_path)


def test_a_cluster_without_workers_says_so(scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0.1)
    with start_workers(DATA, cluster=scheduler) as workers, pytest.raises(HazecastError, match="dask worker"):
        run_search(Search(bowl, SPACE, FIRST), workers)


def test_an_absent_scheduler_is_bad_input(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="dask scheduler"):
            start_workers(DATA, cluster=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")


@pytest.mark.parametrize("address", ["", "tcp://", "no port", "tcp://127.0.0.1:99999"])
def test_a_malformed_address_is_bad_input(address):
    with pytest.raises(InputError, match="tcp://HOST:PORT"):
        start_workers(DATA, cluster=address)


def test_a_killed_local_process_costs_one_trial(tmp_path):
    with start_workers(DATA, count=2) as workers:
        assert search_and_kill_a_worker(workers, tmp_path).count(State.FAILED) == 1


def test_a_trial_that_hangs_is_abandoned_at_the_deadline_and_its_process_ended():
    with start_workers(DATA, count=2) as workers:
        history = run_search(Search(stuck_but_for_first, SPACE, FIRST, seconds=0.5), workers)
    assert [record.settings for record in history.trials] == [FIRST]
    assert not [child for child in psutil.Process().children() if "spawn_main" in " ".join(child.cmdline())]
