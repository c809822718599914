"""Finds damage in a database: in its pages, as SQLite's own check does, and in the rows, which that check skips."""

import sqlite3
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from math import isfinite
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from hazecast.air.hours import DAY
from hazecast.air.quantities import POLLUTANTS, QUANTITIES
from hazecast.alerts.rules import INDEX
from hazecast.storage.alert_state import load_alert_state
from hazecast.storage.database import MIGRATIONS, is_corruption

Row = Mapping[str, Any]
KeepAlive = Callable[[], object]  # called now and then during long work

STEPS_BETWEEN_CALLS = 100_000
_TYPES = {"INTEGER": (int,), "REAL": (float, int), "TEXT": (str,), "BLOB": (bytes,)}


def open_file(path: Path, keep_alive: KeepAlive = lambda: None) -> sqlite3.Connection:
    """Open a database of any version for reading. Text that is not UTF-8 comes back as a bytearray."""
    db = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, isolation_level=None)
    db.text_factory = _text
    db.set_progress_handler(lambda: keep_alive() and False, STEPS_BETWEEN_CALLS)  # type: ignore[arg-type, return-value]
    return db


def tables(db: sqlite3.Connection) -> dict[str, list[str]]:
    """Return the names of each table's columns."""
    # A flipped bit can turn a name into a blob, which SQLite itself still reads as text.
    query = "SELECT CAST(name AS TEXT) FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    names = db.execute(query).fetchall()
    return {name: [one for (one,) in db.execute("SELECT name FROM pragma_table_info(?)", (name,))] for (name,) in names}


def quoted(name: str) -> str:
    """Return a table's or column's name for use in SQL."""
    return '"{}"'.format(name.replace('"', '""'))


def rows(db: sqlite3.Connection, table: str, *, backwards: bool = False) -> Iterator[Row | None]:
    """Yield a table's rows, with None for each that is damaged."""
    columns = db.execute('SELECT name, type, "notnull", pk FROM pragma_table_info(?)', (table,)).fetchall()
    names, is_whole = [str(column[0]) for column in columns], _ROW_CHECKS.get(table, lambda _row: True)
    allowed = [
        (*_TYPES.get(str(kind), (int, float, str, bytes)), *(() if required or key else (type(None),)))
        for _, kind, required, key in columns
    ]
    keys = [quoted(str(name)) for name, _, _, key in sorted(columns, key=lambda column: column[3]) if key] or ["rowid"]
    order = f"ORDER BY {', '.join(f'{key} DESC' for key in keys)}" if backwards else ""
    for values in db.execute(f"SELECT * FROM {quoted(table)} NOT INDEXED {order}"):  # noqa: S608
        row = dict(zip(names, values, strict=True))
        try:
            whole = all(map(isinstance, values, allowed)) and is_whole(row)
        except (ValueError, TypeError, KeyError, AttributeError, struct.error):
            whole = False
        yield row if whole else None


def find_damage(path: Path, keep_alive: KeepAlive = lambda: None) -> str | None:
    """Return what is damaged in a database, if anything. It reads all of it."""
    try:
        with closing(open_file(path, keep_alive)) as db:
            db.execute("PRAGMA cache_size=-200")
            if db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                return "its pages are inconsistent"
            if not _has_its_tables(db):
                return "its tables are not those of its version"
            return next((f"a row of `{table}` is unreadable" for table in tables(db) if None in rows(db, table)), None)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if is_damage(error):
            return "it cannot be read as a database"
        raise


def is_damage(error: BaseException) -> bool:
    """Return whether an error in reading a database is the fault of its content, and not of the disk or a lock."""
    is_about_schema = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    return is_corruption(error) or is_about_schema or isinstance(error, UnicodeDecodeError | sqlite3.DataError)


def _has_its_tables(db: sqlite3.Connection) -> bool:
    version, query = db.execute("PRAGMA user_version").fetchone()[0], "SELECT * FROM pragma_table_info(?)"
    if version > len(MIGRATIONS):  # from a newer release, which opening it says
        return True
    with closing(sqlite3.connect(":memory:")) as model:
        model.executescript(";".join(MIGRATIONS[:version]))
        return all(list(db.execute(query, [name])) == list(model.execute(query, [name])) for name in tables(model))


def _text(stored: bytes) -> str | bytearray:
    try:
        return stored.decode()
    except UnicodeDecodeError:
        return bytearray(stored)


def _has_values(row: Row) -> bool:
    measured, status = from_json(row["measured"]), from_json(row["status"])
    numbers = all(name in QUANTITIES and (value is None or isfinite(value)) for name, value in measured.items())
    return numbers and all(name in QUANTITIES and isinstance(word, str | None) for name, word in status.items())


def _is_reading(row: Row) -> bool:
    return _has_values(row) and row["period"] >= 0 and abs(row["time"] + row["period"] / 2 - row["hour"]) < DAY


def _is_hour(row: Row) -> bool:
    rejected = from_json(row["rejected"] or "{}")
    has_own_hour = len(row["means"]) % 8 == 0 and struct.unpack_from("<d", row["means"])[0] == row["hour"]
    return has_own_hour and all(name in QUANTITIES and len(pair) == 2 for name, pair in rejected.items())


def _is_station(row: Row) -> bool:
    """Return whether its alert state names only real pollutants. State that cannot be read at all does no harm."""
    state, _ = load_alert_state(row["alerts"].encode())
    named = {*state.sensors.last_valid, *(state.sensors.outage.faults if state.sensors.outage else ())}
    for event in state.rules.values():
        named |= {event.threshold.pollutant, event.episode.evidence.worst or INDEX, *event.episode.drivers}
    return named <= {*POLLUTANTS, INDEX}


def _is_message(row: Row) -> bool:
    has_topic = row["topic"].isprintable() and not set("+#") & set(row["topic"])
    payload = row["payload"]
    return has_topic and (not payload.startswith(b"{") or bool(from_json(payload, cache_strings=False)))


_ROW_CHECKS: dict[str, Callable[[Row], bool]] = {
    "readings": _is_reading,
    "stations": _is_station,
    "held": _has_values,
    "hours": _is_hour,
    "outbox": _is_message,
    "retained": _is_message,
}
