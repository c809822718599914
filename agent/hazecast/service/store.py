"""All that the agent keeps, in one SQLite database, so that one transaction can span any of it."""

import sqlite3
from collections.abc import Iterator, MutableMapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from pydantic_core import from_json, to_json

from hazecast.service.archive import Archive
from hazecast.service.database import open_database, read_database, transaction
from hazecast.service.inbox import Inbox
from hazecast.service.outbox import Outbox

HOURS_WITH_READINGS = 7 * 24


class Store:
    def __init__(self, state_dir: Path, *, read_only: bool = False) -> None:
        self._db = read_database(state_dir) if read_only else open_database(state_dir)
        self.inbox, self.archive, self.outbox = Inbox(self._db), Archive(self._db), Outbox(self._db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self._db)

    def fact(self, key: str) -> float:
        row = self._db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return float(row[0]) if row else 0.0

    def note(self, key: str, value: float) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (key, value))

    def devices(self) -> list[tuple[str, str]]:
        """The stations that were made for devices, each with the configured id that made it."""
        return self._db.execute("SELECT id, template FROM stations WHERE template NOT NULL ORDER BY id").fetchall()

    def is_live(self, station: str) -> bool:
        return self._db.execute("SELECT 1 FROM stations WHERE id = ? AND live", (station,)).fetchone() is not None

    def mark_live(self, station: str, template: str | None = None) -> None:
        self._db.execute(
            "INSERT INTO stations (id, template, live) VALUES (?, ?, 1) "
            "ON CONFLICT DO UPDATE SET live = 1, template = ?2 WHERE NOT live OR template IS NOT ?2",
            (station, template),
        )

    def alert_states(self, station: str) -> dict[str, str]:
        row = self._db.execute("SELECT alerts FROM stations WHERE id = ?", (station,)).fetchone()
        return from_json(row[0]) if row else {}

    def save_alert_states(self, station: str, states: dict[str, str]) -> None:
        self._db.execute(
            "INSERT INTO stations (id, alerts) VALUES (?, ?) ON CONFLICT DO UPDATE SET alerts = ?2 WHERE alerts != ?2",
            (station, to_json(states).decode()),
        )

    def cache(self, station: str) -> "Cache":
        return Cache(self._db, station)

    def forget_hours(self, first: float, last: float) -> None:
        """Every station's hours that start within a span, with their readings."""
        self._db.execute("DELETE FROM readings WHERE hour BETWEEN ? AND ?", (first, last))
        self._db.execute("DELETE FROM hours WHERE hour BETWEEN ? AND ?", (first, last))

    def tidy(self, station: str, keep_hours: int) -> int:
        """Lets go of old readings and older hours, and says how many hours went."""
        if (last := self.archive.hour_before_newest(station, HOURS_WITH_READINGS)) is None:
            return 0
        self.archive.seal(station, last)
        self.inbox.forget(station, 0, last)
        last = self.archive.hour_before_newest(station, keep_hours)
        return 0 if last is None else self.archive.drop(station, last)


class Cache(MutableMapping[str, bytes]):
    """Results that the forecaster can work out again, kept so that a restart is quick."""

    def __init__(self, db: sqlite3.Connection, station: str) -> None:
        self._db, self._station = db, station

    def __getitem__(self, key: str) -> bytes:
        query = "SELECT value FROM cache WHERE station = ? AND key = ?"
        row = self._db.execute(query, (self._station, key)).fetchone()
        if row is None:
            raise KeyError(key)
        return bytes(row[0])

    def __setitem__(self, key: str, value: bytes) -> None:
        self._db.execute("REPLACE INTO cache VALUES (?, ?, ?)", (self._station, key, value))

    def __delitem__(self, key: str) -> None:
        self._db.execute("DELETE FROM cache WHERE station = ? AND key = ?", (self._station, key))

    def __iter__(self) -> Iterator[str]:
        rows = self._db.execute("SELECT key FROM cache WHERE station = ?", (self._station,)).fetchall()
        return (key for (key,) in rows)

    def __len__(self) -> int:
        return sum(1 for _ in self)
