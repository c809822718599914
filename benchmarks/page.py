"""How long the page takes to answer, and what it adds to the agent's memory.

    python benchmarks/page.py [STATIONS]

The stations are simulated, with six pollutants each. The page is served by this process, with no agent
beside it. Times are processor time, of the client and the server together.
"""

import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import psutil

from hazecast.inputs.simulated import simulate
from hazecast.service.announcer import Announcer
from hazecast.service.config import Config, StationConfig, WebConfig
from hazecast.service.embedded import free_port
from hazecast.service.history import import_hours
from hazecast.service.models import Models
from hazecast.service.roster import Roster
from hazecast.service.store import Store
from hazecast.service.vitals import Vitals


def fill(config: Config, now: float) -> None:
    """The first station gets 100 days of history, and the others two."""
    models = Models(config, Vitals())
    models.refresh()
    with Store(config.state_dir) as store, store.transaction():
        announcer = Announcer(config, store, models, Vitals())
        for seed, station in enumerate(Roster(config).stations.values()):
            import_hours(store, station, simulate(48 if seed else 2400, until=now, seed=seed), now, replace=False)
            announcer.announce(station, now, outlook=True)


def main(count: int) -> None:
    with TemporaryDirectory() as folder:
        stations = [StationConfig(id=f"s{number}", timezone="UTC") for number in range(count)]
        config = Config(state_dir=Path(folder), web=WebConfig(port=free_port()), station=stations)
        fill(config, time.time())
        before = psutil.Process().memory_info().rss
        from hazecast.web.server import serve_page

        with serve_page(config, Vitals(connected=True), time.time) as url:
            for path in ("", "station?id=s0", "station.csv?id=s0", "metrics"):
                times = []
                for _ in range(9):
                    began = time.process_time()
                    with urlopen(url + path) as response:
                        size = len(response.read())
                    times.append(time.process_time() - began)
                added = (psutil.Process().memory_info().rss - before) / 1e6
                print(f"/{path:20} {1000 * median(times):6.1f} ms {size / 1000:7.0f} kB   memory +{added:.1f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
