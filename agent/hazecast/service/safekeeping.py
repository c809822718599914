"""Keeps the running agent's database safe: backs it up now and then, and rebuilds it when it is damaged."""

import os
import shutil
import sqlite3
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Thread

from hazecast.air.hours import DAY, HOUR
from hazecast.errors import InputError
from hazecast.service import systemd
from hazecast.service.health import AgentHealth
from hazecast.service.timing import EARLIEST, Timer
from hazecast.storage.damage import find_damage
from hazecast.storage.database import FILE_NAME, is_corruption, is_small, is_sound
from hazecast.storage.incoming import finish_swap
from hazecast.storage.recovery import recover
from hazecast.storage.snapshot import OWN_BACKUP, DamagedDatabaseError, take_snapshot

BYTES_A_DAY, LONGEST_DAYS = 5_000_000, 7  # a larger database is copied less often, to spare the card
GROWTH = 1.5  # a young database, or one that history was imported into, does not wait
LOOK_SECONDS, ALIVE_SECONDS = 60, 5


def backup_is_due(size: int, backup_size: int, age: float) -> bool:
    """Return whether a database of `size` bytes is to be copied, when its backup is `age` seconds old."""
    days = min(max(size / BYTES_A_DAY, 1), LONGEST_DAYS)
    return size > GROWTH * backup_size or abs(age) >= days * DAY


class Safekeeper:
    """Backs up on a thread of its own, so that a slow card holds up no alert."""

    def __init__(self, state_dir: Path, health: AgentHealth) -> None:
        self._state_dir, self._health = state_dir, health
        self._database, self._backup = state_dir / FILE_NAME, state_dir / OWN_BACKUP
        self._thread: Thread | None = None
        self._outcome: Exception | None = None
        self._look, self._after_failure, self._alive = Timer(LOOK_SECONDS), Timer(HOUR), Timer(ALIVE_SECONDS)
        self._look.restart()
        self._failures_seen, self._is_damaged, self._rows_checked = 0, False, False
        finish_swap(state_dir)
        self._check_pages = is_small(state_dir)

    def is_damage(self, error: Exception) -> bool:
        """Return whether a failure came from damage to the database, which the next `prepare` then mends."""
        is_disk = isinstance(error, OSError) or (
            isinstance(error, sqlite3.OperationalError)
            and getattr(error, "sqlite_errorcode", 1) != sqlite3.SQLITE_ERROR
        )
        if isinstance(error, DamagedDatabaseError) or is_corruption(error):
            self._is_damaged = True
        elif not (is_disk or isinstance(error, InputError)):  # such as a database from a newer release
            with suppress(sqlite3.Error):
                self._is_damaged = find_damage(self._database, self._keep_alive) is not None
        return self._is_damaged

    def prepare(self) -> bool:
        """Make the database fit to be opened, and return whether it had to be rebuilt."""
        finish_swap(self._state_dir)
        self._is_damaged |= self._check_pages and not is_sound(self._state_dir)
        self._check_pages = False
        if not self._is_damaged:
            return False
        self._wait()
        done = recover(self._state_dir, self._keep_alive)
        self._is_damaged = False
        self._health.report(
            "database",
            f"it was corrupt and is kept in {done.folder}; it was rebuilt from {done.salvaged} of its rows and "
            f"{done.from_backup} of its backup's. Check the disk",
        )
        return True

    def keep_up(self, now: float) -> None:
        """Start a backup if one is due. Raise DamagedDatabaseError if damage has come to light."""
        if self._thread and not self._thread.is_alive():
            self._thread, outcome, self._outcome = None, self._outcome, None
            self._on_backup_done(outcome)
        # A station that could not be published may have met a damaged row.
        if self._health.totals["failures"] > self._failures_seen and self._after_failure.fire():
            self._failures_seen = self._health.totals["failures"]
            if damage := find_damage(self._database, self._keep_alive):
                raise DamagedDatabaseError(damage)
        if not self._thread and self._look.fire() and now >= EARLIEST:
            is_due = self._is_due(now)
            if is_due or not self._rows_checked:  # a backup checks them too
                job = partial(self._back_up, now) if is_due else self._check_rows
                self._thread, self._rows_checked = Thread(target=job, name="backup", daemon=True), True
                self._thread.start()

    def on_stop(self, now: float) -> None:
        """Back up a database that is small enough not to delay the stop. Call it once the store is closed."""
        if not self._is_damaged and self._database.exists() and self._database.stat().st_size <= BYTES_A_DAY:
            self._wait()
            self._back_up(now)

    def _is_due(self, now: float) -> bool:
        if not self._backup.exists():
            return True
        backup = self._backup.stat()
        return backup_is_due(self._database.stat().st_size, backup.st_size, now - backup.st_mtime)

    def _check_rows(self) -> None:
        with suppress(sqlite3.Error):  # the loop reports a disk that fails
            if damage := find_damage(self._database):
                self._outcome = DamagedDatabaseError(damage)

    def _back_up(self, now: float) -> None:
        try:
            if shutil.disk_usage(self._state_dir).free < 2 * self._database.stat().st_size:
                raise OSError("the disk has too little room")  # and readings need it more
            take_snapshot(self._state_dir, self._backup)
            os.utime(self._backup, (now, now))
        except (OSError, sqlite3.Error, DamagedDatabaseError) as error:
            self._outcome = error

    def _on_backup_done(self, failure: Exception | None) -> None:
        self._look = Timer(HOUR if failure else LOOK_SECONDS)
        self._look.restart()
        # The copy may be the damaged one.
        if isinstance(failure, DamagedDatabaseError) and find_damage(self._database, self._keep_alive):
            raise failure
        self._health.report("backup", f"cannot write {self._backup} ({failure}); check the disk" if failure else None)

    def _wait(self) -> None:
        while self._thread and self._thread.is_alive():
            self._thread.join(ALIVE_SECONDS)
            self._keep_alive()
        self._thread = self._outcome = None

    def _keep_alive(self) -> None:
        if self._alive.fire():
            systemd.notify("WATCHDOG=1\nEXTEND_TIMEOUT_USEC=60000000")
