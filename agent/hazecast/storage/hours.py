"""Each station's closed hours, and the spans in which it was being serviced."""

import sqlite3
import struct
from datetime import tzinfo
from math import isnan, nan

import numpy as np
from pydantic_core import from_json, to_json

from hazecast.air.closing import ClosedHour, Maintenance
from hazecast.air.details import WIDTH, no_details
from hazecast.air.hours import HOUR, Hours
from hazecast.air.quantities import QUANTITIES

_MEANS = struct.Struct(f"<{1 + len(QUANTITIES)}d")
_DETAILS = np.dtype([("hour", "<i8"), ("row", "<f4", WIDTH)])


class HourStore:
    """The tables `hours` and `maintenance`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def put(self, station: str, hour: int, closed: ClosedHour, *, sealed: bool) -> None:
        means = _MEANS.pack(hour, *(closed.values.get(quantity, nan) for quantity in QUANTITIES))
        rejected = to_json(closed.rejected).decode() if closed.rejected else None
        details = None if (row := closed.details()) is None else np.array((hour, row), _DETAILS).tobytes()
        query = "REPLACE INTO hours (station, hour, means, rejected, sealed, details) VALUES (?, ?, ?, ?, ?, ?)"
        self._db.execute(query, (station, hour, means, rejected, sealed, details))

    def delete(self, station: str, hour: int) -> None:
        self._db.execute("DELETE FROM hours WHERE station = ? AND hour = ?", (station, hour))

    def get(self, station: str, hour: int) -> tuple[ClosedHour | None, bool]:
        """Return the hour, if it is closed, and whether it is sealed."""
        query = "SELECT means, rejected, sealed, details FROM hours WHERE station = ? AND hour = ?"
        row = self._db.execute(query, (station, hour)).fetchone()
        if row is None:
            return None, False
        means = zip(QUANTITIES, _MEANS.unpack(row[0])[1:], strict=True)
        rejected = {quantity: (value, reason) for quantity, (value, reason) in from_json(row[1] or "{}").items()}
        details = np.frombuffer(row[3], _DETAILS)["row"][0] if row[3] else None
        return ClosedHour.of({q: mean for q, mean in means if not isnan(mean)}, rejected, details), bool(row[2])

    def span(self, station: str, last: int, count: int, zone: tzinfo) -> Hours:
        """Return the `count` hours that end with `last`."""
        start = last - (count - 1) * HOUR
        # One blob for the whole span is several times quicker than a Python object for each row.
        query = """SELECT CAST(group_concat(means, '') AS BLOB), CAST(group_concat(details, '') AS BLOB)
            FROM hours WHERE station = ? AND hour BETWEEN ? AND ?"""
        means, detailed = self._db.execute(query, (station, start, last)).fetchone()
        rows = np.frombuffer(means or b"", "<f8").reshape(-1, 1 + len(QUANTITIES))
        values = np.full((count, len(QUANTITIES)), np.nan)
        values[(rows[:, 0].astype(np.int64) - start) // HOUR] = rows[:, 1:]
        if not detailed:
            return Hours(start, values, zone)
        records, details = np.frombuffer(detailed, _DETAILS), no_details(count)
        details[(records["hour"] - start) // HOUR] = records["row"]
        return Hours(start, values, zone, details)

    def everything(self, station: str, zone: tzinfo) -> Hours | None:
        query = "SELECT min(hour), max(hour) FROM hours WHERE station = ?"
        first, last = self._db.execute(query, (station,)).fetchone()
        return None if first is None else self.span(station, last, (last - first) // HOUR + 1, zone)

    def last_hour(self, station: str, now: float) -> int | None:
        """Return the newest closed hour. One ahead of the clock is from a time when that was wrong, and waits."""
        query = "SELECT max(hour) FROM hours WHERE station = ? AND hour <= ?"
        hour: int | None = self._db.execute(query, (station, now)).fetchone()[0]
        return hour

    def hour_before_newest(self, station: str, count: int) -> int | None:
        """Return the newest hour that is not among the newest `count`. Counting needs no clock."""
        query = "SELECT hour FROM hours WHERE station = ? ORDER BY hour DESC LIMIT 1 OFFSET ?"
        row = self._db.execute(query, (station, count)).fetchone()
        return row[0] if row else None

    def seal(self, station: str, last: int) -> None:
        """Mark the hours up to `last` as standing without their readings."""
        self._db.execute(
            "UPDATE hours SET sealed = 1 WHERE station = ?1 AND NOT sealed "
            "AND hour IN (SELECT hour FROM readings WHERE station = ?1 AND hour <= ?2)",
            (station, last),
        )

    def delete_until(self, station: str, last: int) -> int:
        self._db.execute("DELETE FROM maintenance WHERE station = ? AND stop < ?", (station, last))
        return self._db.execute("DELETE FROM hours WHERE station = ? AND hour <= ?", (station, last)).rowcount

    def maintenance(self, station: str, start: float, stop: float) -> list[Maintenance]:
        query = "SELECT start, stop, quantities FROM maintenance WHERE station = ? AND stop > ? AND start <= ?"
        rows = self._db.execute(query, (station, start, stop))
        return [Maintenance(begin, end, tuple(quantities.split())) for begin, end, quantities in rows]

    def begin_maintenance(self, station: str, span: Maintenance) -> None:
        row = (station, span.start, span.stop, " ".join(span.quantities))
        self._db.execute("INSERT INTO maintenance VALUES (?, ?, ?, ?)", row)

    def end_maintenance(self, station: str, now: float) -> bool:
        query = "UPDATE maintenance SET stop = ?2 WHERE station = ?1 AND stop > ?2"
        return self._db.execute(query, (station, now)).rowcount > 0
