"""All that the agent keeps, in one SQLite database, so that one transaction can span any of it."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from hazecast.storage.cap_alerts import CapStore
from hazecast.storage.database import open_database, read_database, transaction
from hazecast.storage.deliveries import DeliveryStore
from hazecast.storage.devices import DeviceStore
from hazecast.storage.hours import HourStore
from hazecast.storage.neighbours import NeighbourStore
from hazecast.storage.outbox import Outbox, RetainedMessages
from hazecast.storage.readings import OpenHours, Quarantine, ReadingStore
from hazecast.storage.record import RecordStore
from hazecast.storage.station_rows import StationRows
from hazecast.storage.stations import StationStore

HOURS_WITH_READINGS = 7 * 24


class Store:
    """An open database, with an attribute for each of its parts."""

    def __init__(self, state_dir: Path, *, read_only: bool = False) -> None:
        self._db = db = read_database(state_dir) if read_only else open_database(state_dir)
        self.readings, self.quarantine, self.open_hours = ReadingStore(db), Quarantine(db), OpenHours(db)
        self.hours, self.stations = HourStore(db), StationStore(db)
        self.neighbours = NeighbourStore(db)
        self.devices = DeviceStore(db)
        self.outbox, self.retained = Outbox(db), RetainedMessages(db)
        self.record, self.deliveries, self.cap_alerts = RecordStore(db), DeliveryStore(db), CapStore(db)
        self.station_rows = StationRows(db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self._db)

    def get_meta(self, key: str) -> float:
        """Return a number that the agent has noted about itself, or 0."""
        row = self._db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return float(row[0]) if row else 0.0

    def get_text(self, key: str) -> str | None:
        """Return a text that the agent has noted about itself."""
        row = self._db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return str(row[0]) if row else None

    def set_meta(self, key: str, value: float | str) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (key, value))

    def delete_hours(self, first: float, last: float) -> None:
        """Delete every station's hours that start within a span, with their readings."""
        self._db.execute("DELETE FROM readings WHERE hour BETWEEN ? AND ?", (first, last))
        self._db.execute("DELETE FROM hours WHERE hour BETWEEN ? AND ?", (first, last))

    def apply_retention(self, station: str, keep_hours: int) -> int:
        """Delete a station's old readings and its older hours, and return how many hours went."""
        if (last := self.hours.hour_before_newest(station, HOURS_WITH_READINGS)) is None:
            return 0
        self.hours.seal(station, last)
        self.readings.delete(station, 0, last)
        last = self.hours.hour_before_newest(station, keep_hours)
        if last is None:
            return 0
        self.record.delete_until(station, last)
        return self.hours.delete_until(station, last)
