"""What every benchmark starts from: a broker, stations, and agents that already hold their history."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC
from pathlib import Path
from subprocess import Popen

import psutil

from hazecast.air.hours import HOUR, Hours
from hazecast.aqi.standards import load_standard
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import read_hours
from hazecast.inputs.simulated import simulate
from hazecast.pipeline.run import Pipeline
from hazecast.service.history import import_hours
from hazecast.storage.database import FILE_NAME
from support import harness
from support.offline import OfflineAgent

HISTORY = Pipeline(load_standard("us-epa"), None).history_hours(daily=True)
YEAR = 365 * 24
STANDARD = 'standard = "us-epa"'


@dataclass(frozen=True)
class Row:
    what: str
    ours: float
    unit: str
    baseline: float | None = None
    of: str = ""
    target: str = ""

    def __str__(self) -> str:
        beside = ["", ""]
        if self.baseline is not None:
            beside = [f"{self._show(self.baseline)}, {self.of}", f"{self.ours / self.baseline:.3g}"]
        return f"| {' | '.join([self.what, self._show(self.ours), *beside, self.target])} |"

    def _show(self, value: float) -> str:
        return f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"


@dataclass(frozen=True)
class Bench:
    folder: Path
    broker: harness.Broker
    stations: list[Hours]

    def history(self, number: int, last: int) -> Hours:
        """All that the agent looks at of a station, moved to end with the hour `last`."""
        return Hours(last - (HISTORY - 1) * HOUR, self.stations[number % len(self.stations)].values[-HISTORY:], UTC)

    def reading(self, number: int, hour: int) -> dict[str, object]:
        return harness.hourly(hour, **self.history(number, hour).at(-1))

    def agent(
        self,
        name: str,
        count: int,
        hour: int,
        *,
        warm: bool = True,
        page: bool = True,
        more: str = "",
        **options: object,
    ) -> harness.Agent:
        """An agent, not yet started, whose stations s0, s1... have their history up to the hour before `hour`.

        A `warm` one has announced that hour, so it has its models' self-checks of the last weeks. `more` holds further
        tables of its configuration.
        """
        tables = harness.stations(count) + more + (f"[web]\nport = {harness.free_port()}" if page else "")
        distinct = min(count, len(self.stations))
        with OfflineAgent(self.folder / name, harness.stations(distinct), STANDARD) as offline:
            for number, station in enumerate(offline.registry.stations.values()):
                before = self.history(number, hour).rows(0, HISTORY - 1)
                import_hours(offline.store, station, before, hour, replace=False)
            if warm:
                offline.run_at(hour)
        agent = harness.Agent(self.folder / name, self.broker.port, tables, top=STANDARD, name=name, **options)
        _copy_stations(agent.state_dir, distinct, count)
        return agent


def processor_time(process: Popen) -> float:
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def load_stations(files: list[Path]) -> list[Hours]:
    if not files:
        return [simulate(YEAR, seed=seed) for seed in range(10)]
    read = [read_hours(file, FileOptions(default_zone=UTC)).hours.until_last_pollutant() for file in files]
    return [replace(hours.rows(len(hours) - YEAR, len(hours)), zone=UTC) for hours in read]


def _copy_stations(state_dir: Path, distinct: int, count: int) -> None:
    """Working out thousands of histories one by one would take longer than all the benchmarks."""
    with closing(sqlite3.connect(state_dir / FILE_NAME)) as db, db:
        db.execute("DELETE FROM outbox")
        for number in sorted(range(distinct, count), key=str):
            names = (f"s{number}", f"s{number % distinct}")
            columns = "hour, means, rejected, sealed, details"
            db.execute(f"INSERT INTO hours SELECT ?, {columns} FROM hours WHERE station = ?", names)
            db.execute("INSERT INTO cache SELECT ?, key, value FROM cache WHERE station = ?", names)
