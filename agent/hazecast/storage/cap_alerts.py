"""The recent CAP alerts, which the feed shows and later ones refer to."""

import sqlite3

from hazecast.air.hours import DAY
from hazecast.notifications.cap_types import CapAlert, cap_topic

_SELECT = f"SELECT {', '.join(CapAlert._fields)} FROM cap_alerts"  # noqa: S608
_NEWEST = "number IN (SELECT max(number) FROM cap_alerts GROUP BY station, rule)"


class CapStore:
    """The table `cap_alerts`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, station: str, rule: str, alert: CapAlert) -> None:
        """Store an alert, queue it for the broker, and delete those of its rule that expired a day before it."""
        old = "DELETE FROM cap_alerts WHERE station = ? AND rule = ? AND expires < ?"
        self._db.execute(old, (station, rule, alert.sent - DAY))
        self._db.execute("REPLACE INTO cap_alerts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (station, rule, *alert))
        self._db.execute("INSERT INTO outbox (topic, payload) VALUES (?, ?)", (cap_topic(station, rule), alert.xml))

    def of_episode(self, station: str, rule: str, episode: str) -> list[CapAlert]:
        """Return an episode's alerts, the oldest first."""
        query = f"{_SELECT} WHERE station = ? AND rule = ? AND episode = ? ORDER BY number"
        return list(map(CapAlert._make, self._db.execute(query, (station, rule, episode))))

    def in_force(self, now: float) -> list[CapAlert]:
        """Return each rule's last alert at each station unless it has expired, the newest first and without its XML."""
        query = f"{_SELECT.replace('xml', 'zeroblob(0)')} WHERE {_NEWEST} AND expires > ? ORDER BY number DESC"
        return list(map(CapAlert._make, self._db.execute(query, (now,))))

    def document(self, identifier: str) -> bytes | None:
        row = self._db.execute("SELECT xml FROM cap_alerts WHERE identifier = ?", (identifier,)).fetchone()
        return row[0] if row else None
