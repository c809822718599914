"""Trials on a Dask cluster. Dask gives the trial of a worker that dies to another."""

import re
from contextlib import suppress
from typing import Any
from uuid import uuid4

from distributed import Client, WorkerPlugin, get_worker

from hazecast.errors import HazecastError, InputError
from hazecast_training.search.trial import Outcome, Trial, Weights
from hazecast_training.search.workers import Running, Workers

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 60


class DatasetPlugin(WorkerPlugin):  # type: ignore[misc]
    """The data. Unlike scattered data, a plugin reaches workers that join later and outlives them all."""

    def __init__(self, data: Any) -> None:
        self.data = data


class Cluster(Workers):
    """The workers of a Dask scheduler."""

    def __init__(self, data: Any, address: str) -> None:
        super().__init__(data)
        parts = re.fullmatch(r"(?:(?:tcp|tls)://)?[^\s/]+:(\d{1,5})/?", address)
        if not parts or int(parts[1]) > 65535:
            raise InputError(f"{address!r} is not the address of a Dask scheduler; write tcp://HOST:PORT")
        self._address, self._dataset = address.rstrip("/"), f"hazecast-{uuid4()}"
        try:
            self._client = Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"cannot use {address} ({error}); is `dask scheduler` running there?") from None
        try:
            self._client.register_plugin(DatasetPlugin(data), name=self._dataset)
        except Exception as error:
            self.close()
            raise InputError(
                f"the workers of {address} cannot take the data ({error}); "
                "install this version of Hazecast, with its train extra, on each"
            ) from None
        self._executor = self._client.get_executor(pure=False)

    def count(self) -> int:
        try:
            self._client.wait_for_workers(1, timeout=WORKERLESS_SECONDS)
            return int(sum(self._client.nthreads().values()))
        except Exception as error:  # Dask raises a bare Exception once its scheduler has gone
            raise HazecastError(
                f"no worker can be reached through {self._address} ({error}); "
                f"start `dask worker {self._address}` and repeat the command to resume"
            ) from None

    def submit(self, trial: Trial) -> Running:
        future: Running = self._executor.submit(_run, trial, self._dataset)
        return future

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone, and the data with it
            self._client.unregister_worker_plugin(self._dataset)
        self._client.close()


def _run(trial: Trial, dataset: str) -> tuple[Outcome, Weights]:
    return trial.run(get_worker().plugins[dataset].data)
