"""Runs slow jobs, such as deliveries and polls, on threads beside the agent's loop.

Import this only when something is configured that needs it: APScheduler takes over 2 MB.
"""

import logging
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from threading import Lock, Thread
from uuid import uuid4

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

log = logging.getLogger(__name__)

Job = Callable[[], object]


class Scheduler:
    """Runs jobs after a delay, on at most `threads` threads. A job must end by itself, and not use the store.

    Every APScheduler job here runs once. After the clock has jumped ahead, a repeating one would first list all
    the runs that it missed, which takes minutes on a gateway that boots in 1970. And it only hands the job to a
    daemon thread, since Python waits at exit for an executor's own threads, and so for a sensor that hangs.
    """

    def __init__(self, threads: int) -> None:
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(1)},
            job_defaults={"misfire_grace_time": None},  # by default a job that is a second late is dropped
        )
        self._waiting: dict[str, tuple[float, Job]] = {}  # each with its time on the monotonic clock
        self._due: deque[Job] = deque()
        self._lock, self._closed, self._spare_threads = Lock(), False, threads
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
        """Drop the jobs that have not begun. One that is running is not waited for."""
        with self._lock:
            self._closed, self._waiting = True, {}
            self._due.clear()
        self._scheduler.shutdown(wait=False)

    def _add(self, due: float, job: Job) -> None:
        key, when = uuid4().hex, datetime.now(UTC) + timedelta(seconds=due - time.monotonic())
        self._waiting[key] = (due, job)
        self._scheduler.add_job(self._begin, "date", [key], run_date=when)

    def _begin(self, key: str) -> None:
        with self._lock:
            if found := self._waiting.pop(key, None):
                self._due.append(found[1])
                if self._spare_threads:
                    Thread(target=self._work, daemon=True).start()
                    self._spare_threads -= 1

    def _work(self) -> None:
        while job := self._next():
            try:
                job()
            except Exception:
                log.exception("a job failed; please report this")

    def _next(self) -> Job | None:
        with self._lock:
            if self._due:
                return self._due.popleft()
            self._spare_threads += 1
            return None
