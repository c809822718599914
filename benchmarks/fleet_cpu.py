"""Prints the agent's processor time for each of many simulated stations, with no broker.

    PYTHONPATH=tests python benchmarks/fleet_cpu.py 100

It also runs on the code of release 0.1.0, for `benchmarks/release.py`.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # read when NumPy loads, and as the agent runs

import json
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from hazecast.inputs.simulated import simulate
from hazecast.service.history import import_hours

if CURRENT := bool(find_spec("support")):
    from support.harness import NOON, hourly
    from support.offline import OfflineAgent
else:
    from hazecast.service.link import Letter
    from offline import OfflineAgent
    from rig import NOON, hourly

HOUR, HISTORY, TIMED_HOURS = 3600, 2200, 5


def close_hour(agent: OfflineAgent, readings: dict[str, bytes], now: float) -> None:
    if CURRENT:
        agent.session.recorder.record([agent.routed(topic, payload, now) for topic, payload in readings.items()])
        agent.run_at(now, periodic=False)
        agent.run_at(now + 60, periodic=False)  # any revisions for neighbours
    else:
        agent.intake.take([Letter(topic, payload, False, now, 1, 1, 1, False) for topic, payload in readings.items()])
        agent.run_at(now, review=False)


def measure(count: int, *, placed: bool) -> dict[str, float]:
    """Return milliseconds a station. Those that are `placed` lie on a grid, about 11 km apart."""

    def timed(work: Callable[..., object], *arguments: object) -> float:
        began = time.process_time()
        work(*arguments)
        return 1000 * (time.process_time() - began) / count

    stations = {f"s{n}": simulate(HISTORY, until=NOON + TIMED_HOURS * HOUR, seed=n) for n in range(count)}
    tables = "".join(
        f'[[station]]\nid = "s{n}"\ntimezone = "UTC"\n'
        + placed * f"latitude = {45 + n // 30 / 10}\nlongitude = {10 + n % 30 / 7}\n"
        for n in range(count)
    )
    with TemporaryDirectory() as folder, OfflineAgent(Path(folder), tables, 'standard = "us-epa"') as agent:
        for name, station in (agent.registry if CURRENT else agent.roster).stations.items():
            import_hours(agent.store, station, stations[name].rows(0, HISTORY - TIMED_HOURS), NOON, replace=False)
        first_start, hours, reviews = timed(agent.run_at, NOON + 10), [], []
        for row in range(HISTORY - TIMED_HOURS, HISTORY):
            start = stations["s0"].time(row)
            readings = {
                f"hazecast/{name}/reading": json.dumps(hourly(start, **own.at(row))).encode()
                for name, own in stations.items()
            }
            hours.append(timed(close_hour, agent, readings, start + HOUR + 5))
            reviews.append(timed(agent.run_at, start + HOUR + 900))
    return {
        "Each station's hour, closed and queued": median(hours),
        "Each station's review, later in the hour": median(reviews),
        "Each station's first start after an import or a new model": first_start,
    }


for with_neighbours in (False, True)[: 1 + CURRENT]:
    for what, milliseconds in measure(int(sys.argv[1]), placed=with_neighbours).items():
        print(f"| {what}{', with 20 neighbours' * with_neighbours} | {milliseconds:.3g} ms |", flush=True)
