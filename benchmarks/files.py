"""How the time and memory of `hazecast convert` grow with a file. The files are simulated.

Run: python benchmarks/files.py
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from hazecast.air.quantities import QUANTITIES
from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv

ZONE = ZoneInfo("Europe/Berlin")
YEAR_HOURS = 8760


def station_file(hours: int) -> Iterator[str]:
    yield station_csv(simulate(hours, zone=ZONE))


def minute_log(hours: int) -> Iterator[str]:
    """A logger's file at its least convenient: local day-first times, semicolons and decimal commas."""
    station, random = simulate(hours, zone=ZONE), np.random.default_rng(0)
    yield ";".join(["Datum", *QUANTITIES[:-1]]) + "\n"
    for start, means in zip(station.times.tolist(), station.values[:, :-1], strict=True):
        for minute, values in enumerate((means * random.uniform(0.97, 1, (60, len(means)))).round(2).tolist()):
            stamp = datetime.fromtimestamp(start + 60 * minute, ZONE).strftime("%d.%m.%Y %H:%M;")
            yield stamp + ";".join(map(str, values)).replace(".", ",") + "\n"


def measure(path: Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU and peak megabytes of the whole command (on Linux)."""
    command = [sys.executable, "-m", "hazecast", "convert", str(path), "--timezone", ZONE.key]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    cases = {
        "a day of hours": station_file(24),
        "10 years of hours": station_file(10 * YEAR_HOURS),
        "20 years of hours": station_file(20 * YEAR_HOURS),
        "half a year of minutes": minute_log(YEAR_HOURS // 2),
        "a year of minutes": minute_log(YEAR_HOURS),
    }
    print("| file | MB | clock, s | CPU, s | peak memory, MB |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "simulated.csv"
        for name, lines in cases.items():
            with path.open("w", encoding="utf-8") as file:
                file.writelines(lines)
            clock, cpu, memory = np.min([measure(path) for _ in range(2)], axis=0)
            print(f"| {name} | {path.stat().st_size / 1e6:.0f} | {clock:.1f} | {cpu:.1f} | {memory:.0f} |")


if __name__ == "__main__":
    main()
