"""The forecasts, outlooks and alerts that the agent issued."""

import sqlite3
from datetime import date
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from hazecast.air.hours import DAY, HOUR
from hazecast.messages.envelope import Message, encode, parse_time
from hazecast.verification.record import FORECAST, ForecastRows, IssuedForecast, pack_forecast


class RecordStore:
    """The tables `issued_forecasts`, `issued_outlooks` and `issued_alerts`. A span includes `first` but not `stop`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, kind: str, message: Message) -> None:
        """Keep a station's message if it is a forecast or an outlook."""
        if kind == "forecast":
            self._add_forecast(message)
        elif kind == "outlook":
            self._add_outlook(message)

    def _add_forecast(self, message: Message) -> None:
        """Keep the last forecast from an origin before its first hour is over, or else the first after that.

        One that is `revised` has seen part of that hour, and is left out.
        """
        if message.get("revised") or not message["pollutants"]:
            return
        origin = int(parse_time(message["origin"]))
        row = (message["station"], origin, message["standard"], message["model"], *pack_forecast(message))
        if parse_time(message["issued"]) < origin + 2 * HOUR:
            self._db.execute("REPLACE INTO issued_forecasts VALUES (?, ?, ?, ?, ?, ?)", row)
        else:
            self._db.execute("INSERT OR IGNORE INTO issued_forecasts VALUES (?, ?, ?, ?, ?, ?)", row)

    def _add_outlook(self, message: Message) -> None:
        """Keep the first outlook from a day, as the low, median and high of the index and of each pollutant."""
        days = [
            {name: [one["q10"], one["q50"], one["q90"]] for name, one in day["pollutants"].items()}
            | ({"index": [index["low"], index["value"], index["high"]]} if (index := day["index"]) else {})
            for day in message["days"]
        ]
        origin = (date.fromisoformat(message["origin"]) - date(1970, 1, 1)).days
        row = (message["station"], origin, message["standard"], to_json(days).decode())
        self._db.execute("INSERT OR IGNORE INTO issued_outlooks VALUES (?, ?, ?, ?)", row)

    def add_alert(self, message: Message) -> None:
        row = (message["station"], int(parse_time(message["issued"])), encode(message).decode())
        self._db.execute("INSERT INTO issued_alerts VALUES (?, ?, ?)", row)

    def forecast_rows(self, station: str, first: float) -> ForecastRows:
        """Return the forecasts from the origin `first` on, without their grades' probabilities."""
        query = "SELECT CAST(group_concat(ranges, '') AS BLOB) FROM issued_forecasts WHERE station = ? AND origin >= ?"
        return np.frombuffer(self._db.execute(query, (station, first)).fetchone()[0] or b"", FORECAST)

    def forecasts(self, station: str, first: float, stop: float) -> list[IssuedForecast]:
        query = (
            "SELECT origin, standard, model, ranges, chances FROM issued_forecasts "
            "WHERE station = ? AND origin >= ? AND origin < ? ORDER BY origin"
        )
        return list(map(IssuedForecast._make, self._db.execute(query, (station, first, stop))))

    def outlook_indices(self, station: str, standard: str) -> dict[int, list[list[int | None]]]:
        """Return each outlook's index [lead, low median high] under a standard, by its origin in days since 1970."""
        query = "SELECT origin, days FROM issued_outlooks WHERE station = ? AND standard = ? ORDER BY origin"
        rows = self._db.execute(query, (station, standard))
        return {origin: [day.get("index", [None] * 3) for day in from_json(days)] for origin, days in rows}

    def alerts(self, station: str) -> list[dict[str, Any]]:
        """Return the alert messages that notified, in order."""
        query = "SELECT message FROM issued_alerts WHERE station = ? ORDER BY rowid"
        return [from_json(message) for (message,) in self._db.execute(query, (station,))]

    def delete_until(self, station: str, last: int) -> None:
        """Delete what is about the hours up to `last`."""
        self._db.execute("DELETE FROM issued_forecasts WHERE station = ? AND origin <= ?", (station, last))
        self._db.execute("DELETE FROM issued_outlooks WHERE station = ? AND origin < ?", (station, last // DAY))
        self._db.execute("DELETE FROM issued_alerts WHERE station = ? AND issued <= ?", (station, last))
