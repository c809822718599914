"""Where trials run: in this process, in one process for each local core, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from abc import ABC, abstractmethod
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection, wait
from typing import Any

from hazecast_training.search.identity import digest
from hazecast_training.search.trial import Outcome, Trial, Weights

Running = Future[tuple[Outcome, Weights]]

ONE_THREAD = ("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS")


class Workers(ABC):
    """Each worker is sent the data once, and then any number of trials, of any number of searches."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.digest = digest(data)

    @abstractmethod
    def count(self) -> int:
        """Return how many trials can run at once now."""

    @abstractmethod
    def submit(self, trial: Trial) -> Running: ...

    @abstractmethod
    def close(self) -> None: ...


class ThisProcess(Workers):
    """Runs each trial at once, in the calling process."""

    def count(self) -> int:
        return 1

    def submit(self, trial: Trial) -> Running:
        future: Running = Future()
        try:
            future.set_result(trial.run(self.data))
        except Exception as error:
            future.set_exception(error)
        return future

    def close(self) -> None:
        """Nothing was started."""


class Processes(Workers):
    """Local processes joined by pipes. A local Dask cluster would open ports through which anyone could run code.

    Each process is a pool of its own, because a pool fails all its trials when one of its processes dies.
    """

    def __init__(self, data: Any, count: int) -> None:
        super().__init__(data)
        self._count = count
        self._lifeline, self._held_end = multiprocessing.Pipe(duplex=False)
        self._pools: dict[ProcessPoolExecutor, Running] = {}  # with the last trial of each

    def count(self) -> int:
        return self._count

    def submit(self, trial: Trial) -> Running:
        idle = (pool for pool, last in self._pools.items() if last.done())
        pool = next(idle, None) or self._start()
        try:
            self._pools[pool] = pool.submit(_run, trial)
        except BrokenProcessPool:
            del self._pools[pool]
            return self.submit(trial)
        return self._pools[pool]

    def close(self) -> None:
        self._held_end.close()
        for pool in self._pools:
            pool.shutdown()

    def _start(self) -> ProcessPoolExecutor:
        spawn = multiprocessing.get_context("spawn")  # TensorFlow does not survive a fork
        pool = ProcessPoolExecutor(1, spawn, _prepare, (self._lifeline,))
        pool.submit(_keep, self.data)
        return pool


_data: Any = None  # in a worker process


def _prepare(lifeline: Connection) -> None:
    def end_with_parent() -> None:
        wait([lifeline])  # returns when the parent closes its end, or is killed
        os._exit(0)

    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _keep(data: Any) -> None:
    global _data
    _data = data


def _run(trial: Trial) -> tuple[Outcome, Weights]:
    return trial.run(_data)
