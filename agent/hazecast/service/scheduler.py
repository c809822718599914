"""Runs slow jobs, such as deliveries and polls, on threads beside the agent's loop.

Import this only when something is configured that needs it: APScheduler takes over 2 MB.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from threading import Lock
from uuid import uuid4

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

Job = Callable[[], object]


class Scheduler:
    """Runs jobs after a delay, on at most `threads` threads. A job must end by itself, and not use the store.

    Every APScheduler job here runs once. After the clock has jumped ahead, a repeating one would first list all
    the runs that it missed, which takes minutes on a gateway that boots in 1970.
    """

    def __init__(self, threads: int) -> None:
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(threads)},
            job_defaults={"misfire_grace_time": None},  # by default a job that is a second late is dropped
        )
        self._waiting: dict[str, tuple[float, Job]] = {}  # each with its time on the monotonic clock
        self._lock, self._closed = Lock(), False
        self._scheduler.start()

    def after(self, seconds: float, job: Job) -> None:
        """Run a job once, so many seconds from now."""
        with self._lock:
            if not self._closed:
                self._add(time.monotonic() + seconds, job)

    def every(self, seconds: float, job: Job) -> None:
        """Run a job now, and again so many seconds after each start. Its runs never overlap."""

        def run() -> None:
            began = time.monotonic()
            try:
                job()
            finally:
                self.after(began + seconds - time.monotonic(), run)

        self.after(0, run)

    def on_clock_step(self) -> None:
        """Give each waiting job its delay back. APScheduler would wait for the old time to come round again."""
        with self._lock:
            self._scheduler.remove_all_jobs()
            waiting, self._waiting = self._waiting, {}
            for due, job in waiting.values():
                self._add(due, job)

    def close(self) -> None:
        """Drop the jobs that have not begun. One that is running is left to end."""
        with self._lock:
            self._closed, self._waiting = True, {}
        self._scheduler.shutdown(wait=False)

    def _add(self, due: float, job: Job) -> None:
        key, when = uuid4().hex, datetime.now(UTC) + timedelta(seconds=due - time.monotonic())
        self._waiting[key] = (due, job)
        self._scheduler.add_job(self._run, "date", [key], run_date=when)

    def _run(self, key: str) -> None:
        with self._lock:
            found = self._waiting.pop(key, None)
        if found:
            found[1]()
