"""Stores readings as they arrived, the hours that they leave open, and readings whose time is in doubt."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic_core import from_json, to_json

from hazecast.air.hours import HOUR
from hazecast.air.readings import Reading

MAX_QUARANTINED = 100_000
MAX_READINGS_AN_HOUR = 50_000

# A later value corrects an earlier one, quantity by quantity; null in a status clears it.
_CORRECT = """INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    measured = json_patch(measured, excluded.measured), status = json_patch(status, excluded.status)"""
_FILL = "INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?)"
_SAME = "FROM readings WHERE station = ? AND hour = ? AND source = ? AND time = ? AND period = ?"


@dataclass(slots=True)
class RoutedReading:
    """A reading with its station, hour and source, and the time by which that hour is to be looked at."""

    station: str
    hour: int
    source: str
    reading: Reading
    due: float
    retained: bool = False  # a broker's retained copy may be older than what is stored, so it corrects nothing


class ReadingStore:
    """The table `readings`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._open_hours = db, OpenHours(db)

    def insert(self, readings: Sequence[RoutedReading]) -> None:
        """Store the readings, and open their hours."""
        dues: dict[tuple[str, int], float] = {}
        for routed in readings:
            place = (routed.station, routed.hour)
            row = (*place, routed.source, *_columns(routed.reading))
            if self._db.execute(_FILL if routed.retained else _CORRECT, row).rowcount:
                dues[place] = min(routed.due, dues.get(place, routed.due))
        for (station, hour), due in dues.items():
            self._open_hours.open(station, hour, due)

    def find(self, routed: RoutedReading) -> Reading | None:
        """Return the stored reading that this one would correct."""
        row = self._db.execute(f"SELECT time, period, measured, status {_SAME}", _key(routed)).fetchone()
        return _reading(*row) if row else None

    def take_back(self, routed: RoutedReading, displaced: Reading | None) -> None:
        """Delete a reading, and put back the one that it corrected."""
        self._db.execute(f"DELETE {_SAME}", _key(routed))
        if displaced:
            self._db.execute(_FILL, (routed.station, routed.hour, routed.source, *_columns(displaced)))
        self._open_hours.open(routed.station, routed.hour, routed.due)

    def forget(self, station: str, hour: int, quantity: str) -> None:
        """Take one quantity out of an hour's readings."""
        self._db.execute(
            "UPDATE readings SET measured = json_remove(measured, ?3), status = json_remove(status, ?3) "
            "WHERE station = ?1 AND hour = ?2",
            (station, hour, f"$.{quantity}"),
        )

    def heard(self, station: str, hour: int, hours: int) -> dict[tuple[str, str], list[int]]:
        """Return, by source and quantity, the minutes that have a reading in so many hours before one. Its own is 0."""
        minutes: dict[tuple[str, str], list[int]] = {}
        for source, quantity, minute in self._db.execute(
            "SELECT DISTINCT source, key, CAST(time / 60 AS INTEGER) - ?3 / 60 FROM readings, json_each(measured) "
            "WHERE station = ?1 AND hour >= ?2 AND hour < ?3 ORDER BY 3",
            (station, hour - hours * HOUR, hour),
        ):
            minutes.setdefault((source, quantity), []).append(minute)
        return minutes

    def of_hour(self, station: str, hour: int) -> dict[str, list[Reading]]:
        """Return an hour's readings by source, in order of time."""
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
        """Return when the station's newest reading ended."""
        query = """SELECT max(time + period) FROM readings WHERE station = ?1
            AND hour = (SELECT max(hour) FROM readings WHERE station = ?1 AND hour <= ?2)"""
        time: float | None = self._db.execute(query, (station, now)).fetchone()[0]
        return None if time is None else min(time, now)

    def delete(self, station: str, first: int, last: int) -> None:
        """Delete the readings of the closed hours in a span."""
        self._db.execute(
            "DELETE FROM readings WHERE station = ?1 AND hour BETWEEN ?2 AND ?3 "
            "AND hour NOT IN (SELECT hour FROM open_hours WHERE station = ?1)",
            (station, first, last),
        )


class OpenHours:
    """The hours that have readings not yet averaged, each with the time at which it is due to be looked at."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def open(self, station: str, hour: int, due: float) -> None:
        """Have the hour looked at by `due`."""
        self._db.execute(
            "INSERT INTO open_hours VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET due = ?3 WHERE ?3 < due",
            (station, hour, due),
        )

    def postpone(self, station: str, hour: int, due: float) -> None:
        self._db.execute("UPDATE open_hours SET due = ? WHERE station = ? AND hour = ?", (due, station, hour))

    def close(self, station: str, hour: int) -> None:
        self._db.execute("DELETE FROM open_hours WHERE station = ? AND hour = ?", (station, hour))

    def rewind(self, now: float) -> None:
        """Make the hours that are over due now, so that they do not wait for the old time after a step back."""
        self._db.execute("UPDATE open_hours SET due = ?1 WHERE due > ?1 AND hour + ?2 <= ?1", (now, HOUR))

    def next_due(self) -> float | None:
        """Return when the first hour is due."""
        due: float | None = self._db.execute("SELECT min(due) FROM open_hours").fetchone()[0]
        return due

    def due_stations(self, by: float, limit: int) -> list[str]:
        """Return up to `limit` stations that have an hour due, the most overdue first."""
        rows = self._db.execute("SELECT station FROM open_hours WHERE due <= ? ORDER BY due LIMIT ?", (by, limit))
        return list(dict.fromkeys(station for (station,) in rows))

    def due_hours(self, station: str, by: float, limit: int) -> list[int]:
        """Return up to `limit` of a station's hours that are due, the oldest first."""
        query = "SELECT hour FROM open_hours WHERE station = ? AND due <= ? ORDER BY hour LIMIT ?"
        return [hour for (hour,) in self._db.execute(query, (station, by, limit))]


class Quarantine:
    """Readings that are kept out of every hour, because their time is in doubt."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, station: str, source: str, reading: Reading, arrived: float) -> int:
        """Keep a reading, and return its number. Past MAX_QUARANTINED the oldest goes."""
        row = (station, source, arrived, *_columns(reading))
        number = self._db.execute("INSERT INTO held VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0
        self._db.execute("DELETE FROM held WHERE number <= ?", (number - MAX_QUARANTINED,))
        return number

    def remove(self, number: int) -> None:
        self._db.execute("DELETE FROM held WHERE number = ?", (number,))

    def last_number(self) -> int:
        """Return the number of the newest reading. Later ones get higher numbers."""
        return int(self._db.execute("SELECT coalesce(max(number), 0) FROM held").fetchone()[0])

    def shift_timestamps(self, after_number: int, before: float, step: float) -> None:
        """Move the timestamps earlier than `before` by `step`, which corrects those that an unset clock gave."""
        self._db.execute("UPDATE held SET time = time + ? WHERE number > ? AND time < ?", (step, after_number, before))

    def invalidate_timestamps(self, after: float, until: float) -> None:
        """Clear the timestamps in (after, until], so that those readings are never used."""
        self._db.execute("UPDATE held SET time = NULL WHERE time > ? AND time <= ?", (after, until))

    def release(self, after: float, until: float, max_lead: float) -> list[tuple[str, str, Reading]]:
        """Take out the readings stamped in (after, until], and return each with its station and source.

        Those stay that were over `max_lead` ahead when they arrived, unless that was before `after` too.
        """
        span = "FROM held WHERE time > ?1 AND time <= ?2 AND (time - arrived <= ?3 OR arrived < ?1)"
        query = f"SELECT station, source, time, period, measured, status {span} ORDER BY number"
        rows = self._db.execute(query, (after, until, max_lead)).fetchall()
        self._db.execute(f"DELETE {span}", (after, until, max_lead))
        return [(station, source, _reading(*columns)) for station, source, *columns in rows]


def _key(routed: RoutedReading) -> tuple[object, ...]:
    return routed.station, routed.hour, routed.source, routed.reading.time, routed.reading.period


def _columns(reading: Reading) -> tuple[float | None, float, str, str]:
    status = dict.fromkeys(reading.values) | reading.status
    return reading.time, reading.period, to_json(reading.values).decode(), to_json(status).decode()


def _reading(time: float, period: float, measured: str, status: str) -> Reading:
    return Reading(time, period, from_json(measured), {q: word for q, word in from_json(status).items() if word})
