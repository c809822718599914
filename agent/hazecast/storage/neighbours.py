"""The positions and recent hours of other agents' stations, which serve as neighbours."""

import sqlite3
from datetime import UTC

import numpy as np

from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.air.positions import Position
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Floats

KEPT_DAYS = 70  # all that a forecast and its recent skill read


class NeighbourStore:
    """The tables `neighbours` and `neighbour_hours`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def all(self) -> dict[str, tuple[Position, int]]:
        """Return each one's position, and the last hour that it is known to have measured."""
        rows = self._db.execute("SELECT id, latitude, longitude, last_hour FROM neighbours")
        return {name: (Position(latitude, longitude), last) for name, latitude, longitude, last in rows}

    def put(self, name: str, position: Position, hour: int) -> None:
        self._db.execute(
            "INSERT INTO neighbours VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET latitude = ?2, longitude = ?3, last_hour = max(last_hour, ?4)",
            (name, *position, hour),
        )

    def put_hour(self, name: str, hour: int, pollutants: Floats, issued: float) -> bool:
        """Store an hour unless a later version of it is there, and return whether its values are news."""
        means, key = pollutants.astype("<f4").tobytes(), (name, hour)
        old = self._db.execute("SELECT means, issued FROM neighbour_hours WHERE id = ? AND hour = ?", key).fetchone()
        if old and (old[0] == means or old[1] > issued):
            return False
        self._db.execute("REPLACE INTO neighbour_hours VALUES (?, ?, ?, ?)", (*key, issued, means))
        return True

    def hours(self, name: str, now: float) -> Hours:
        """Return the pollutants' columns of the last KEPT_DAYS."""
        query = "SELECT hour, means FROM neighbour_hours WHERE id = ? AND hour BETWEEN ? AND ? ORDER BY hour"
        rows = self._db.execute(query, (name, now - KEPT_DAYS * DAY, now)).fetchall()
        times = np.array([hour for hour, _ in rows], np.int64)
        last = int(times[-1]) if rows else int(now)
        values = np.full((KEPT_DAYS * 24 + 1, len(POLLUTANTS)), np.nan, np.float32)
        means = np.frombuffer(b"".join(means for _, means in rows), "<f4")
        values[(times - last) // HOUR - 1] = means.reshape(-1, len(POLLUTANTS))
        return Hours(last - KEPT_DAYS * DAY, np.asarray(values), UTC)

    def forget(self, name: str) -> None:
        self._db.execute("DELETE FROM neighbours WHERE id = ?", (name,))
        self._db.execute("DELETE FROM neighbour_hours WHERE id = ?", (name,))

    def apply_retention(self, newest_own_hour: int) -> None:
        """Delete what is too old to be read. Counting from the agent's own newest hour needs no clock."""
        first = newest_own_hour - KEPT_DAYS * DAY
        self._db.execute("DELETE FROM neighbours WHERE last_hour < ?", (first,))
        self._db.execute("DELETE FROM neighbour_hours WHERE hour < ?", (first,))
