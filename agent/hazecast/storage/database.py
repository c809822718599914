"""The state database: its schema and versions, and how it is opened and checked."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hazecast.errors import HazecastError, InputError

FILE_NAME = "hazecast.db"

# Step N takes a database from version N to N + 1. A released step never changes: add another.
MIGRATIONS = (
    """
    CREATE TABLE stations (
        id TEXT PRIMARY KEY,
        template TEXT,  -- the configured id with {device} that made it
        live INTEGER NOT NULL DEFAULT 0,  -- holds something other than a replay
        alerts TEXT NOT NULL DEFAULT '{}'  -- the state of each rule
    ) WITHOUT ROWID;

    CREATE TABLE readings (
        station TEXT, hour INTEGER, source TEXT, time REAL, period REAL,
        measured TEXT NOT NULL, status TEXT NOT NULL,  -- JSON, by quantity
        PRIMARY KEY (station, hour, source, time, period)
    ) WITHOUT ROWID;

    CREATE TABLE held (  -- readings whose time is in doubt
        number INTEGER PRIMARY KEY AUTOINCREMENT, station TEXT NOT NULL, source TEXT NOT NULL, arrived REAL NOT NULL,
        time REAL, period REAL NOT NULL, measured TEXT NOT NULL, status TEXT NOT NULL
    );

    CREATE TABLE open_hours (  -- the cursor: hours that have readings not yet averaged
        station TEXT, hour INTEGER, due REAL NOT NULL, PRIMARY KEY (station, hour)
    ) WITHOUT ROWID;
    CREATE INDEX open_hours_due ON open_hours (due);

    CREATE TABLE hours (
        station TEXT, hour INTEGER,
        means BLOB NOT NULL,  -- little-endian doubles: the hour, then the twelve quantities
        rejected TEXT,  -- JSON: quantity -> [value, reason]
        sealed INTEGER NOT NULL DEFAULT 0,  -- imported, or its readings are no longer kept
        PRIMARY KEY (station, hour)
    ) WITHOUT ROWID;

    CREATE TABLE maintenance (station TEXT NOT NULL, start REAL NOT NULL, stop REAL NOT NULL, quantities TEXT NOT NULL);

    CREATE TABLE outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, payload BLOB NOT NULL);

    CREATE TABLE retained (
        topic TEXT PRIMARY KEY, station TEXT NOT NULL,
        digests TEXT NOT NULL,  -- of the topic's recent messages, newest last
        payload BLOB NOT NULL
    );
    CREATE INDEX retained_station ON retained (station);

    CREATE TABLE cache (station TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (station, key));

    CREATE TABLE facts (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
    """,
    """
    CREATE TABLE republish (station TEXT PRIMARY KEY) WITHOUT ROWID;  -- asked for by a command
    INSERT INTO republish SELECT station FROM open_hours WHERE hour = 0;
    DELETE FROM open_hours WHERE hour = 0;
    ALTER TABLE stations ADD COLUMN status TEXT NOT NULL DEFAULT '{}';
    UPDATE stations SET status = coalesce((
        SELECT json_object('forecast_origin', 0 + strftime('%s', json_extract(CAST(payload AS TEXT), '$.origin')))
        FROM retained WHERE topic = 'hazecast/' || stations.id || '/forecast' AND json_valid(CAST(payload AS TEXT))
    ), status);
    """,
    """
    CREATE TABLE issued_forecasts (
        station TEXT, origin INTEGER, standard TEXT NOT NULL, model TEXT NOT NULL,
        ranges BLOB NOT NULL, chances BLOB NOT NULL,  -- as verification/record.py packs them
        PRIMARY KEY (station, origin)
    ) WITHOUT ROWID;
    CREATE TABLE issued_outlooks (
        station TEXT, origin INTEGER,  -- days since 1970
        standard TEXT NOT NULL, days TEXT NOT NULL,  -- JSON: for each day, name -> [low, median, high]
        PRIMARY KEY (station, origin)
    ) WITHOUT ROWID;
    CREATE TABLE issued_alerts (station TEXT NOT NULL, issued INTEGER NOT NULL, message TEXT NOT NULL);
    CREATE INDEX issued_alerts_station ON issued_alerts (station, issued);

    CREATE TABLE deliveries (
        route TEXT, station TEXT, rule TEXT, heard TEXT NOT NULL,  -- JSON: what the route knows
        due REAL, message TEXT NOT NULL,  -- the latest message, and since when it is to be told
        PRIMARY KEY (route, station, rule)
    );
    CREATE INDEX deliveries_due ON deliveries (route, due) WHERE due NOT NULL;

    CREATE TABLE cap_alerts (
        number INTEGER PRIMARY KEY, station TEXT NOT NULL, rule TEXT NOT NULL, identifier TEXT NOT NULL UNIQUE,
        episode TEXT NOT NULL, reference TEXT NOT NULL, headline TEXT NOT NULL, sent REAL NOT NULL,
        expires REAL NOT NULL, xml BLOB NOT NULL
    );
    CREATE INDEX cap_alerts_rule ON cap_alerts (station, rule);
    CREATE TABLE neighbours (  -- other agents' stations
        id TEXT PRIMARY KEY, latitude REAL NOT NULL, longitude REAL NOT NULL, last_hour INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE neighbour_hours (
        id TEXT, hour INTEGER, issued REAL NOT NULL,
        means BLOB NOT NULL,  -- little-endian floats: the six pollutants
        PRIMARY KEY (id, hour)
    ) WITHOUT ROWID;
    """,
    """
    ALTER TABLE hours ADD COLUMN details BLOB;  -- the hour, then a row of air.details as little-endian floats
    CREATE TABLE devices (
        template TEXT, device TEXT, station TEXT NOT NULL, PRIMARY KEY (template, device)
    ) WITHOUT ROWID;
    CREATE TABLE clocks (
        station TEXT, source TEXT, seconds INTEGER NOT NULL, PRIMARY KEY (station, source)
    ) WITHOUT ROWID;
    """,
)


def open_database(state_dir: Path) -> sqlite3.Connection:
    """Open the database for writing, created or migrated as needed. A commit is on disk before it returns."""
    state_dir.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(state_dir / FILE_NAME, isolation_level=None)
    try:
        version = _version(db, state_dir)
        db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=4194304; "
            "PRAGMA temp_store=MEMORY; "  # or undoing part of a transaction takes a file
            "PRAGMA cache_size=-500"  # kilobytes; the system caches the file anyway
        )
        for step in range(version, len(MIGRATIONS)):
            db.executescript(f"BEGIN IMMEDIATE; {MIGRATIONS[step]}; PRAGMA user_version={step + 1}; COMMIT")
    except BaseException:
        db.close()
        raise
    return db


def read_database(state_dir: Path) -> sqlite3.Connection:
    """Open the database for reading, beside a running agent or without one."""
    path = state_dir.resolve() / FILE_NAME
    if not path.exists():
        raise InputError(f"{state_dir} holds no data yet; start `hazecast run` or use `hazecast import`")
    db = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None)
    try:
        db.execute("PRAGMA cache_size=-200")
        if _version(db, state_dir) < len(MIGRATIONS):
            raise HazecastError(f"{path} is not yet set up for this release; start `hazecast run` once")
    except BaseException:
        db.close()
        raise
    return db


def _version(db: sqlite3.Connection, state_dir: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise InputError(
            f"{state_dir / FILE_NAME} has format {version}, from a newer Hazecast; this one reads up to "
            f"{len(MIGRATIONS)}. Upgrade Hazecast, or choose another state_dir"
        )
    return version


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Commit all of the block or none of it. Inside another transaction, a failure undoes only the inner one."""
    inner = db.in_transaction
    db.execute("SAVEPOINT part" if inner else "BEGIN IMMEDIATE")
    try:
        yield
        db.execute("RELEASE part" if inner else "COMMIT")
    except BaseException:
        if db.in_transaction:  # SQLite has already rolled back after a full disk
            for statement in ("ROLLBACK TO part", "RELEASE part") if inner else ("ROLLBACK",):
                db.execute(statement)
        raise


def is_corruption(error: BaseException) -> bool:
    """Return whether an error says that the database is damaged."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def is_small(state_dir: Path) -> bool:
    """Return whether the database is small enough to check at each start. In a larger one damage shows when touched."""
    path = state_dir / FILE_NAME
    return path.exists() and path.stat().st_size < 200_000_000


def is_sound(state_dir: Path) -> bool:
    """Return whether the database passes SQLite's quick check."""
    try:
        with closing(sqlite3.connect(state_dir / FILE_NAME)) as db:
            return bool(db.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")
    except sqlite3.DatabaseError as error:
        if is_corruption(error):
            return False
        raise
