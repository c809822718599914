"""Rebuilds a damaged database from what can still be read of it, and from the agent's own backup."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from hazecast.storage.damage import KeepAlive, Row, is_damage, open_file, quoted, rows, tables
from hazecast.storage.database import FILE_NAME, open_database, transaction
from hazecast.storage.incoming import drafted, swap_in
from hazecast.storage.schema_repair import copy_with_schema
from hazecast.storage.snapshot import OWN_BACKUP

# Their old rows are long done with, and would pass for news.
NEVER_FROM_BACKUP = ("outbox", "retained")


@dataclass(frozen=True)
class Recovery:
    """Where the damaged file is kept, and how many rows came from it and from the backup."""

    folder: Path | None
    salvaged: int
    from_backup: int


def recover(state_dir: Path, keep_alive: KeepAlive) -> Recovery:
    """Put a sound database in place. The backup fills only the tables that could not be read whole."""
    with drafted(state_dir) as draft:
        with closing(open_database(draft)) as new, transaction(new):
            damaged = _copy(state_dir / FILE_NAME, new, tables(new), keep_alive)
            if damaged:
                _copy_unlisted(state_dir / FILE_NAME, draft, new, damaged, keep_alive)
            salvaged = new.total_changes
            wanted = {table: columns for table, columns in damaged.items() if table not in NEVER_FROM_BACKUP}
            if (state_dir / OWN_BACKUP).exists():
                _copy(state_dir / OWN_BACKUP, new, wanted, keep_alive)
            from_backup = new.total_changes - salvaged
            _reopen_lost_hours(new)
        return Recovery(swap_in(draft, "corrupt"), salvaged, from_backup)


def _copy(
    path: Path, new: sqlite3.Connection, wanted: dict[str, list[str]], keep_alive: KeepAlive
) -> dict[str, list[str]]:
    """Add the sound rows that `new` lacks, and return those of the wanted tables that could not be read whole."""
    damaged = {}
    with closing(open_file(path, keep_alive)) as source:
        with suppress(sqlite3.DatabaseError):
            source.execute("PRAGMA writable_schema=ON")  # or one damaged table's definition hides all the others
        for table, columns in wanted.items():
            has_key = new.execute("SELECT 1 FROM pragma_table_info(?) WHERE pk", (table,)).fetchone()
            for row in _readable_rows(source, table):
                if row is None:
                    damaged[table] = columns
                else:  # by position, as a name may be damaged; a migration only ever adds columns at the end
                    _insert(new, table, dict(zip(columns, row.values(), strict=False)), has_key=bool(has_key))
    return damaged


def _copy_unlisted(
    path: Path, folder: Path, new: sqlite3.Connection, damaged: dict[str, list[str]], keep_alive: KeepAlive
) -> None:
    """Add the rows of the damaged tables that are missing from the file's own list of tables."""
    with closing(open_file(path, keep_alive)) as source:
        unlisted = {table: columns for table, columns in damaged.items() if not _is_listed(source, table)}
    if not unlisted:
        return
    definitions = dict(new.execute("SELECT name, sql FROM sqlite_schema WHERE type = 'table'").fetchall())
    # If this fails too, or the disk has no room for a copy, the backup still fills these tables.
    with TemporaryDirectory(dir=folder) as work, suppress(sqlite3.DatabaseError, OSError, ValueError):
        copy_with_schema(path, Path(work, FILE_NAME), {table: definitions[table] for table in unlisted})
        _copy(Path(work, FILE_NAME), new, unlisted, keep_alive)


def _is_listed(source: sqlite3.Connection, table: str) -> bool:
    with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
        source.execute("PRAGMA writable_schema=ON")
        return bool(source.execute("SELECT 1 FROM pragma_table_info(?)", (table,)).fetchone())
    return False


def _readable_rows(source: sqlite3.Connection, table: str) -> Iterator[Row | None]:
    """Yield a table's rows up to a page that cannot be read, and then from its other end. None marks damage."""
    for backwards in (False, True):
        try:
            yield from rows(source, table, backwards=backwards)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if not is_damage(error):
                raise
            yield None
        else:
            return


def _insert(db: sqlite3.Connection, table: str, row: Row, *, has_key: bool) -> None:
    names, marks, values = ", ".join(map(quoted, row)), ", ".join("?" * len(row)), list(row.values())
    if has_key or not db.execute(f"SELECT 1 FROM {quoted(table)} WHERE ({names}) IS ({marks})", values).fetchone():  # noqa: S608
        db.execute(f"INSERT OR IGNORE INTO {quoted(table)} ({names}) VALUES ({marks})", values)  # noqa: S608


def _reopen_lost_hours(db: sqlite3.Connection) -> None:
    """Have the hours that still have their readings averaged again."""
    db.execute(
        "INSERT OR IGNORE INTO open_hours (station, hour, due) SELECT DISTINCT station, hour, hour + 3660 "
        "FROM readings WHERE (station, hour) NOT IN (SELECT station, hour FROM hours)"
    )
