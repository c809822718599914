"""How long the page and the field commands take, on small and large networks and files.

    python benchmarks/page.py

The stations are simulated, with six pollutants each, and the broker is Mosquitto where it is installed. Times are
medians of processor time; the page's include its client. `benchmarks/gateway` measures the agent's memory.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import psutil

from hazecast.config.loading import load_config
from hazecast.config.schema import WebConfig
from hazecast.config.stations import StationRegistry
from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv
from hazecast.mqtt.embedded import free_port
from hazecast.service.health import AgentHealth
from hazecast.service.history import import_hours
from hazecast.storage.store import Store
from hazecast.web.server import serve_page

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import harness

NETWORKS = (1, 100, 1000)
YEARS = (1, 10)


def page_time(url: str) -> float:
    began = time.process_time()
    with urlopen(url) as response:
        response.read()
    return time.process_time() - began


def command_time(*arguments: object) -> float:
    def used() -> float:
        times = psutil.Process().cpu_times()
        return times.children_user + times.children_system

    began = used()
    done = subprocess.run([sys.executable, "-m", "hazecast", *map(str, arguments)], capture_output=True, check=False)
    assert done.stdout, done.stderr  # doctor exits 1 here, since no sensor is sending
    return used() - began


def typical(measure: Callable[[], float], runs: int) -> str:
    return f"{1000 * median(measure() for _ in range(runs)):.0f} ms"


def network_times(folder: Path, count: int) -> Iterator[tuple[str, str]]:
    """The first station gets 100 days of history, and the others two."""
    with harness.Broker(folder / "broker", harness.shipped_settings()) as broker:
        agent, now = harness.Agent(folder, broker.port, harness.stations(count), top='standard = "us-epa"'), time.time()
        config = load_config(agent.config).model_copy(update={"web": WebConfig(port=free_port())})
        with Store(config.state_dir) as store, store.transaction():
            for seed, station in enumerate(StationRegistry(config).stations.values()):
                import_hours(store, station, simulate(48 if seed else 2400, until=now, seed=seed), now, replace=False)
        with agent, agent.store() as store:
            harness.wait_for(
                lambda: store.retained.last(f"hazecast/s{count - 1}/now") and not len(store.outbox),
                "the first hour",
                900,
                pause=1,
            )
        with serve_page(config, AgentHealth(connected=True), time.time) as url:
            for path in ("", "station?id=s0", "station.csv?id=s0", "metrics"):
                yield f"/{path}", typical(partial(page_time, url + path), 9)
        places = {"--config": agent.config, "--broker": f"127.0.0.1:{broker.port}"}
        for command, option in [("status", "--config"), ("status", "--broker"), ("doctor", "--broker")]:
            yield f"{command} {option}", typical(partial(command_time, command, option, places[option]), 3)


def main(folder: Path) -> None:
    print(f"{'--help':40}", typical(partial(command_time, "--help"), 9))
    for years in YEARS:
        file = folder / "station.csv"
        file.write_text(station_csv(simulate(years * 8760)))
        for command in ("grade", "forecast"):
            print(f"{f'{command}, {years} year(s)':40}", typical(partial(command_time, command, file), 3))
    for count in NETWORKS:
        for what, taken in network_times(folder / str(count), count):
            print(f"{f'{what}, {count} station(s)':40}", taken)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
