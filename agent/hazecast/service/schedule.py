"""Calls the agent to its round once a minute, and notices when the clock is set."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from threading import Event

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.date import DateTrigger

ROUND_SECONDS = 60
STEP_SECONDS = 5


class Schedule:
    """Each round is a job of its own. After a step from 1970, a repeating job would first list every missed run."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._offset = clock, clock() - time.monotonic()
        self._called = Event()
        self._called.set()
        # The job only sets a flag, so it runs on the scheduler's own thread.
        self._scheduler = BackgroundScheduler(timezone=UTC, executors={"default": DebugExecutor()})
        self._scheduler.start()

    def step(self) -> float:
        """How far the clock has been set since the last call; 0 if it has just run on."""
        before, self._offset = self._offset, self._clock() - time.monotonic()
        if abs(self._offset - before) < STEP_SECONDS:
            return 0.0
        self._called.set()
        return self._offset - before

    def round_due(self) -> bool:
        if not self._called.is_set():
            return False
        self._called.clear()
        next_round = DateTrigger(datetime.fromtimestamp(time.time() + ROUND_SECONDS, UTC), UTC)
        self._scheduler.add_job(
            self._called.set, next_round, id="round", replace_existing=True, misfire_grace_time=None
        )
        return True

    def close(self) -> None:
        self._scheduler.shutdown(wait=False)
