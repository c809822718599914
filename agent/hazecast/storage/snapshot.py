"""A consistent copy of the database, taken beside the agent that writes it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from hazecast.errors import HazecastError
from hazecast.storage.damage import find_damage, open_file
from hazecast.storage.database import FILE_NAME, is_corruption
from hazecast.storage.files import move_into_place

OWN_BACKUP = "backup.db"  # in the state folder


class DamagedDatabaseError(HazecastError):
    """The database is damaged, so it was not copied."""


def take_snapshot(state_dir: Path, path: Path) -> None:
    """Copy the database, with what is still in its log, to one checked file. A failure leaves `path` as it was."""
    draft = path.with_suffix(".part")
    draft.unlink(missing_ok=True)
    try:
        with closing(open_file(state_dir / FILE_NAME)) as source, closing(sqlite3.connect(draft)) as copy:
            source.execute("PRAGMA cache_size=-200")
            copy.executescript("PRAGMA journal_mode=OFF; PRAGMA cache_size=-200")
            source.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")  # so that it can be read with no file beside it
        if damage := find_damage(draft):
            raise DamagedDatabaseError(damage)
        move_into_place(draft, path)
    except sqlite3.DatabaseError as error:
        if is_corruption(error):
            raise DamagedDatabaseError(str(error)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)
