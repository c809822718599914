"""What each notification route has heard of each alert, and which alerts it is still to be told."""

import sqlite3
from collections.abc import Collection

from pydantic_core import from_json, to_json

from hazecast.messages.envelope import Message, encode
from hazecast.notifications.news import Heard


class DeliveryStore:
    """The table `deliveries`. A route has one row for each rule and station, with the latest message alone."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def heard(self, route: str, station: str, rule: str) -> Heard:
        """Return what a route knows. If that cannot be read it knows nothing, and so is told again."""
        query = "SELECT heard FROM deliveries WHERE route = ? AND station = ? AND rule = ?"
        row = self._db.execute(query, (route, station, rule)).fetchone()
        try:
            return Heard(**from_json(row[0])) if row else Heard()
        except (ValueError, TypeError):
            return Heard()

    def save(self, route: str, message: Message, heard: Heard, due: float | None) -> None:
        """Store a rule's latest message, and what a route knows. `due` is when it became news, if it did."""
        self._db.execute(
            "INSERT INTO deliveries VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET heard = ?4, due = ?5, "
            "message = ?6 WHERE heard != ?4 OR due IS NOT ?5 OR message != ?6",
            (route, message["station"], message["rule"], to_json(heard).decode(), due, encode(message).decode()),
        )

    def latest(self, route: str, station: str, rule: str) -> Message | None:
        query = "SELECT message FROM deliveries WHERE route = ? AND station = ? AND rule = ?"
        row = self._db.execute(query, (route, station, rule)).fetchone()
        return _message(station, row[0]) if row else None

    def due(self, route: str) -> list[Message]:
        """Return the messages that a route is to be told, the oldest first."""
        query = "SELECT station, message FROM deliveries WHERE route = ? AND due NOT NULL ORDER BY due"
        return [_message(*row) for row in self._db.execute(query, (route,))]

    def waiting(self) -> dict[str, tuple[int, float]]:
        """Return for each route with alerts to be told how many there are, and the time of the newest."""
        query = "SELECT route, count(*), max(due) FROM deliveries WHERE due NOT NULL GROUP BY route"
        return {route: (count, newest) for route, count, newest in self._db.execute(query)}

    def drop(self, route: str, station: str, rule: str) -> None:
        """Give up on a delivery."""
        query = "UPDATE deliveries SET due = NULL WHERE route = ? AND station = ? AND rule = ?"
        self._db.execute(query, (route, station, rule))

    def keep_only(self, routes: Collection[str]) -> None:
        """Forget the routes that are no longer configured."""
        query = "DELETE FROM deliveries WHERE route NOT IN (SELECT value FROM json_each(?))"
        self._db.execute(query, (to_json(list(routes)).decode(),))


def _message(station: str, text: str) -> Message:
    """Return a stored message, under its station's present id."""
    return {**from_json(text, cache_strings="keys"), "station": station}
