"""Finds and moves all that is stored of a station. The tables are found from the schema."""

import sqlite3

from hazecast.storage.damage import quoted, tables


class StationRows:
    """A station's rows in every table that has a column `station`, and its row in `stations`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def exist(self, station: str) -> bool:
        queries = (f"SELECT 1 FROM {table} WHERE {column} = ? LIMIT 1" for table, column in self._columns())  # noqa: S608
        return any(self._db.execute(query, (station,)).fetchone() for query in queries)

    def shared_hours(self, one: str, other: str) -> list[int]:
        """Return the hours that both stations have closed."""
        query = "SELECT hour FROM hours WHERE station = ? INTERSECT SELECT hour FROM hours WHERE station = ?"
        return [hour for (hour,) in self._db.execute(query, (one, other))]

    def known_hours(self, station: str, first: int, last: int) -> list[int]:
        """Return the hours of a span that are closed or have readings."""
        span = "WHERE station = ?1 AND hour BETWEEN ?2 AND ?3"
        query = f"SELECT hour FROM hours {span} UNION SELECT hour FROM readings {span}"  # noqa: S608
        return [hour for (hour,) in self._db.execute(query, (station, first, last))]

    def forget_alerts(self, station: str) -> None:
        """Forget the station's episodes, which have been ended."""
        self._db.execute("UPDATE stations SET alerts = '{}', status = '{}' WHERE id = ?", (station,))

    def detach_from_pattern(self, station: str) -> None:
        """Stop taking the station for a device's, until that device is heard again."""
        self._db.execute("UPDATE stations SET template = NULL WHERE id = ?", (station,))

    def move(self, old: str, new: str) -> int:
        """Move every row, and return how many hours `new` then has. Where both have a row, the new id's stands."""
        db, reopen = self._db, "INSERT OR IGNORE INTO open_hours (station, hour, due) VALUES (?, ?, 0)"
        db.executemany(reopen, [(new, hour) for hour in self.shared_hours(old, new)])  # to average both's readings
        db.execute("UPDATE stations SET live = 1 WHERE id = ? AND (SELECT live FROM stations WHERE id = ?)", (new, old))
        for table, column in self._columns():
            db.execute(f"UPDATE OR IGNORE {table} SET {column} = ? WHERE {column} = ?", (new, old))  # noqa: S608
            db.execute(f"DELETE FROM {table} WHERE {column} = ?", (old,))  # noqa: S608
        return int(db.execute("SELECT count(*) FROM hours WHERE station = ?", (new,)).fetchone()[0])

    def _columns(self) -> list[tuple[str, str]]:
        named = [(quoted(table), "station") for table, columns in tables(self._db).items() if "station" in columns]
        return [("stations", "id"), *named]
