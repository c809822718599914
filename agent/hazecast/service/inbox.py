"""Readings as they arrived, and the hours that they leave open."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic_core import from_json, to_json

from hazecast.air.hours import HOUR
from hazecast.air.readings import Reading

NUDGE = 0  # an hour that no reading has
MOST_HELD = 100_000
MOST_READINGS_AN_HOUR = 50_000

# A later value corrects an earlier one, quantity by quantity; null in a status clears it.
_CORRECT = """INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    measured = json_patch(measured, excluded.measured), status = json_patch(status, excluded.status)"""
_FILL = "INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?)"


@dataclass(slots=True)
class Booking:
    """A reading with its place. A broker's retained copy may be older than what is stored, so corrects nothing."""

    station: str
    hour: int
    source: str
    reading: Reading
    due: float
    retained: bool = False


class Inbox:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def book(self, bookings: Sequence[Booking]) -> None:
        dues: dict[tuple[str, int], float] = {}
        for booking in bookings:
            place = (booking.station, booking.hour)
            row = (*place, booking.source, *_columns(booking.reading))
            if self._db.execute(_FILL if booking.retained else _CORRECT, row).rowcount:
                dues[place] = min(booking.due, dues.get(place, booking.due))
        for (station, hour), due in dues.items():
            self.open(station, hour, due)

    def open(self, station: str, hour: int, due: float) -> None:
        """Has the hour looked at by `due`."""
        self._db.execute(
            "INSERT INTO open_hours VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET due = ?3 WHERE ?3 < due",
            (station, hour, due),
        )

    def nudge(self, station: str, now: float) -> None:
        """Has the agent announce a station afresh, from any process: it does so after closing an old hour."""
        self.open(station, NUDGE, now)

    def postpone(self, station: str, hour: int, due: float) -> None:
        self._db.execute("UPDATE open_hours SET due = ? WHERE station = ? AND hour = ?", (due, station, hour))

    def close(self, station: str, hour: int) -> None:
        self._db.execute("DELETE FROM open_hours WHERE station = ? AND hour = ?", (station, hour))

    def rewind(self, now: float) -> None:
        """After the clock went back, hours that are over do not wait for the old time to come round."""
        self._db.execute("UPDATE open_hours SET due = ?1 WHERE due > ?1 AND hour + ?2 <= ?1", (now, HOUR))

    def next_due(self) -> tuple[str, float] | None:
        """The station whose hour is first to be looked at, and when."""
        row = self._db.execute("SELECT station, due FROM open_hours ORDER BY due LIMIT 1").fetchone()
        return (row[0], row[1]) if row else None

    def due_hours(self, station: str, by: float, most: int) -> list[int]:
        query = "SELECT hour FROM open_hours WHERE station = ? AND due <= ? ORDER BY hour LIMIT ?"
        return [hour for (hour,) in self._db.execute(query, (station, by, most))]

    def readings(self, station: str, hour: int) -> dict[str, list[Reading]]:
        """By source, in order of time."""
        sources: dict[str, list[Reading]] = {}
        for source, *columns in self._db.execute(
            "SELECT source, time, period, measured, status FROM readings WHERE station = ? AND hour = ? "
            "ORDER BY source, time, period",
            (station, hour),
        ):
            sources.setdefault(source, []).append(_reading(*columns))
        return sources

    def count(self, station: str, hour: int) -> int:
        query = "SELECT count(*) FROM readings WHERE station = ? AND hour = ?"
        return int(self._db.execute(query, (station, hour)).fetchone()[0])

    def has_hourly_means(self, station: str, first: int, last: int) -> bool:
        query = "SELECT 1 FROM readings WHERE station = ? AND hour BETWEEN ? AND ? AND period >= ? LIMIT 1"
        return self._db.execute(query, (station, first, last, HOUR)).fetchone() is not None

    def last_time(self, station: str, now: float) -> float | None:
        """When the newest reading ended."""
        query = """SELECT max(time + period) FROM readings WHERE station = ?1
            AND hour = (SELECT max(hour) FROM readings WHERE station = ?1 AND hour <= ?2)"""
        time: float | None = self._db.execute(query, (station, now)).fetchone()[0]
        return None if time is None else min(time, now)

    def forget(self, station: str, first: int, last: int) -> None:
        """Drops the readings of the closed hours in a span."""
        self._db.execute(
            "DELETE FROM readings WHERE station = ?1 AND hour BETWEEN ?2 AND ?3 "
            "AND hour NOT IN (SELECT hour FROM open_hours WHERE station = ?1)",
            (station, first, last),
        )

    def hold(self, station: str, source: str, reading: Reading, arrived: float) -> None:
        """Keeps a reading whose time is in doubt out of every hour. Past MOST_HELD the oldest goes."""
        row = (station, source, arrived, *_columns(reading))
        number = self._db.execute("INSERT INTO held VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0
        self._db.execute("DELETE FROM held WHERE number <= ?", (number - MOST_HELD,))

    def last_held(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(number), 0) FROM held").fetchone()[0])

    def shift_held(self, after_number: int, before: float, step: float) -> None:
        """Corrects the stamps that an unset clock gave."""
        self._db.execute("UPDATE held SET time = time + ? WHERE number > ? AND time < ?", (step, after_number, before))

    def disown(self, after: float, until: float) -> None:
        """The running clock has reached these stamps, so it was the sender's clock that was wrong."""
        self._db.execute("UPDATE held SET time = NULL WHERE time > ? AND time <= ?", (after, until))

    def release(self, after: float, until: float) -> list[tuple[str, str, Reading]]:
        """Takes out the held readings that are stamped within a span, with their station and source."""
        span = "FROM held WHERE time > ? AND time <= ?"
        query = f"SELECT station, source, time, period, measured, status {span} ORDER BY number"
        rows = self._db.execute(query, (after, until)).fetchall()
        self._db.execute(f"DELETE {span}", (after, until))
        return [(station, source, _reading(*columns)) for station, source, *columns in rows]


def _columns(reading: Reading) -> tuple[float | None, float, str, str]:
    status = dict.fromkeys(reading.values) | reading.status
    return reading.time, reading.period, to_json(reading.values).decode(), to_json(status).decode()


def _reading(time: float, period: float, measured: str, status: str) -> Reading:
    return Reading(time, period, from_json(measured), {q: word for q, word in from_json(status).items() if word})
