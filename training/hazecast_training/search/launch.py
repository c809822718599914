"""Starts the workers that the user asked for."""

from contextlib import closing
from typing import Any

from hazecast_training.search.workers import Processes, ThisProcess, Workers

WORKER_BYTES = 2 * 2**30  # TensorFlow and a few years of windows


def start_workers(data: Any, *, count: int | None = None, cluster: str | None = None) -> closing[Workers]:
    """Return workers for a `with` block: by default a process for each core, as far as memory allows."""
    if cluster is not None:
        from hazecast_training.search.cluster import Cluster

        return closing(Cluster(data, cluster))
    if count is None:
        from dask.system import CPU_COUNT
        from distributed.system import MEMORY_LIMIT

        count = min(CPU_COUNT, MEMORY_LIMIT // WORKER_BYTES)
    return closing(Processes(data, count) if count > 1 else ThisProcess(data))
