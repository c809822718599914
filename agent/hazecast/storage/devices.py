"""What the agent has learned of devices: the station that was made for each, and how far its clock is off."""

import sqlite3


class DeviceStore:
    """The tables `devices` and `clocks`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def stations(self) -> list[tuple[str, str, str]]:
        """Return each device that has a station of its own: the configured id, the device's name, and the station."""
        return self._db.execute("SELECT template, device, station FROM devices").fetchall()

    def assign(self, template: str, device: str, station: str) -> None:
        self._db.execute("INSERT OR IGNORE INTO devices VALUES (?, ?, ?)", (template, device, station))

    def clock_offsets(self, station: str) -> dict[str, int]:
        """Return the seconds by which each of a station's sources is ahead, if its clock is off."""
        return dict(self._db.execute("SELECT source, seconds FROM clocks WHERE station = ?", (station,)))

    def set_clock_offset(self, station: str, source: str, seconds: int) -> None:
        self._db.execute("DELETE FROM clocks WHERE station = ? AND source = ?", (station, source))
        if seconds:
            self._db.execute("INSERT INTO clocks VALUES (?, ?, ?)", (station, source, seconds))
