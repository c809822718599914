"""What is stored of each station beside its readings and hours: its origin, alert state, status and score cache."""

import sqlite3
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from hazecast.alerts.evaluation import AlertState
from hazecast.forecasting.hourly.calibration import Skill
from hazecast.forecasting.score_cache import ScoreCache
from hazecast.messages.health import SkillSource
from hazecast.storage.alert_state import dump_alert_state, load_alert_state

_SCORES_KEY = "checks"


@dataclass(frozen=True)
class StationStatus:
    """What the last run of the pipeline found. The next run works it out again, so losing it does no harm."""

    faults: dict[str, list[str]] = field(default_factory=dict)
    skill: dict[str, Skill] = field(default_factory=dict)
    forecast_origin: int | None = None  # of the last forecast that was published
    skill_source: SkillSource = "backtest"
    expected: tuple[str, ...] = ()  # the pollutants that the station was taken to measure


_STATUS = TypeAdapter(StationStatus)


class StationStore:
    """The tables `stations`, `cache` and `republish`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def of_devices(self) -> list[tuple[str, str]]:
        """Return the stations that were made for devices, each with the configured id that made it."""
        return self._db.execute("SELECT id, template FROM stations WHERE template NOT NULL ORDER BY id").fetchall()

    def is_live(self, station: str) -> bool:
        """Return whether the station holds anything other than a replay."""
        return self._db.execute("SELECT 1 FROM stations WHERE id = ? AND live", (station,)).fetchone() is not None

    def mark_live(self, station: str, template: str | None = None) -> None:
        self._db.execute(
            "INSERT INTO stations (id, template, live) VALUES (?, ?, 1) "
            "ON CONFLICT DO UPDATE SET live = 1, template = ?2 WHERE NOT live OR template IS NOT ?2",
            (station, template),
        )

    def alert_state(self, station: str) -> tuple[AlertState, list[str]]:
        """Return the station's alert state, and the rules whose stored state could not be read."""
        row = self._db.execute("SELECT CAST(alerts AS BLOB) FROM stations WHERE id = ?", (station,)).fetchone()
        return load_alert_state(row[0]) if row else (AlertState(), [])

    def status(self, station: str) -> StationStatus:
        row = self._db.execute("SELECT CAST(status AS BLOB) FROM stations WHERE id = ?", (station,)).fetchone()
        try:
            return _STATUS.validate_json(row[0]) if row else StationStatus()
        except ValidationError:
            return StationStatus()

    def save(self, station: str, alerts: AlertState, status: StationStatus) -> None:
        self._db.execute(
            "INSERT INTO stations (id, alerts, status) VALUES (?, ?, ?) "
            "ON CONFLICT DO UPDATE SET alerts = ?2, status = ?3 WHERE alerts != ?2 OR status != ?3",
            (station, dump_alert_state(alerts), _STATUS.dump_json(status).decode()),
        )

    def score_cache(self, station: str) -> ScoreCache:
        row = self._db.execute("SELECT value FROM cache WHERE station = ? AND key = ?", (station, _SCORES_KEY))
        return ScoreCache(*row.fetchone() or ())

    def save_score_cache(self, station: str, cache: ScoreCache) -> None:
        if cache.changed:
            self._db.execute("REPLACE INTO cache VALUES (?, ?, ?)", (station, _SCORES_KEY, cache.data))

    def request_republish(self, station: str) -> None:
        """Ask the agent, from any process, to publish the station afresh."""
        self._db.execute("INSERT OR IGNORE INTO republish VALUES (?)", (station,))

    def republish_requested(self) -> bool:
        return self._db.execute("SELECT 1 FROM republish LIMIT 1").fetchone() is not None

    def take_republish_requests(self) -> list[str]:
        """Return the stations that are to be published afresh, and forget the requests."""
        stations = [station for (station,) in self._db.execute("SELECT station FROM republish")]
        if stations:
            self._db.execute("DELETE FROM republish")
        return stations
