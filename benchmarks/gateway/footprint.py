"""What one station costs a gateway: memory, time to start, processor, writes and disk space."""

import time
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC
from importlib.metadata import distribution
from importlib.util import cache_from_source
from pathlib import Path
from statistics import median
from urllib.request import urlopen

import psutil
from bench import Bench, Row, processor_time
from packaging.requirements import Requirement

from hazecast.air.hours import DAY, rfc3339
from hazecast.air.quantities import POLLUTANTS
from hazecast.config.loading import load_config
from support import harness
from support.devices import Analyser, words
from support.services import Webhook, route

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
STARTS = 5
IDLE_SECONDS, SAMPLE_SECONDS = 660, 5  # long enough to hold a review of the station
_MODBUS_STATION = """
[[station]]
id = "analyser"
timezone = "UTC"
[[station.source]]
url = "{}"
registers.pm25.address = 0
"""


def start(bench: Bench) -> Iterator[Row]:
    def measure(name: str, program: list[object], starts: int, **options: bool) -> list[float]:
        runs = [_start(bench, f"{name}-{run}", program, **options) for run in range(starts)]
        return [median(column) for column in zip(*runs, strict=True)]

    seconds, memory = measure("ours", harness.HAZECAST, STARTS)
    keras_seconds, keras_memory = measure("keras", [HERE / "with_keras.py"], 3)
    yield Row("Peak memory, one station, page in use", memory, "MB", keras_memory, "served by Keras", "70 MB; 0.125")
    yield Row("The same with no page", measure("bare", harness.HAZECAST, 1, page=False)[1], "MB")
    yield Row("Process start to first forecast received", seconds, "s", keras_seconds, "served by Keras", "1 s; 0.2")
    seconds, memory = measure("imported", harness.HAZECAST, STARTS, warm=False)
    yield Row("Start to forecast, the first time after an import or a new model", seconds, "s")
    yield Row("Peak memory then", memory, "MB")


def _start(bench: Bench, name: str, program: list[object], **options: bool) -> tuple[float, float]:
    """The reading waits at the broker, as it would after a restart."""
    hour = harness.last_full_hour()
    agent = bench.agent(name, 1, hour, program=program, **options)
    with harness.Listener(bench.broker.config, ["hazecast/+/forecast"]) as listener:
        listener.publish("hazecast/s0/forecast", b"", retain=True)
        listener.send(bench.reading(0, hour), "s0", retain=True)
        listener.heard.clear()
        began = time.perf_counter()
        with agent:
            forecast = listener.expect("s0/forecast", lambda m: m["origin"] == rfc3339(hour, UTC), timeout=120)
            arrived = next(moment for _, message, moment in listener.heard if message is forecast)
            _use_page(agent)
            return arrived - began, agent.peak_memory()


def options(bench: Bench) -> Iterator[Row]:
    """The page is in use too. Apprise runs as a process of its own, and only while there is something to send."""
    hour = harness.last_full_hour()
    with Analyser(words("f", 31)) as analyser, Webhook() as hook, harness.Listener(bench.broker.config) as listener:
        tables = harness.SMOG_RULE + route(hook.url) + _MODBUS_STATION.format(analyser.url)
        with bench.agent("options", 1, hour, more=tables) as agent:
            agent.online(listener)
            listener.send(bench.reading(0, hour) | {"pm25": 300, "pm10": 400}, "s0")
            process, totals = psutil.Process(agent.process.pid), []

            def told() -> bool:
                with suppress(psutil.NoSuchProcess):
                    totals.append(sum(one.memory_info().rss for one in (process, *process.children())) / 1e6)
                return bool(hook.taken and analyser.functions)

            harness.wait_for(told, "a poll and a notification")
            _use_page(agent)
            yield Row("Peak memory with notifications and Modbus", agent.peak_memory(), "MB")
            yield Row("The same with the process that sends, while it runs", max(totals), "MB", target="256 MB")


def _use_page(agent: harness.Agent) -> None:
    if web := load_config(agent.config).web:
        for path in ("", "metrics", "station.csv?id=s0") * 3:
            urlopen(f"http://127.0.0.1:{web.port}/{path}").read()


def idle(bench: Bench) -> Iterator[Row]:
    """One agent hears nothing while another hears a sensor of all six pollutants."""
    hour = harness.last_full_hour()
    quiet, busy = bench.agent("quiet", 1, hour), harness.Agent(bench.folder / "busy", bench.broker.port, name="busy")
    sample = {name: value for name, value in bench.history(0, hour).at(-1).items() if name in POLLUTANTS}
    with harness.Listener(bench.broker.config) as listener, quiet, busy:
        quiet.online(listener)
        listener.send(bench.reading(0, hour), "s0")
        listener.expect("s0/forecast", lambda message: message["origin"] == rfc3339(hour, UTC))
        busy.online(listener).settle()
        before = [_use(agent) for agent in (quiet, busy)]
        for _ in range(IDLE_SECONDS // SAMPLE_SECONDS):
            listener.send(sample)
            time.sleep(SAMPLE_SECONDS)
        after = [_use(agent) for agent in (quiet, busy)]
    for what, first, last in zip(("Idle", "With a 5-second sensor"), before, after, strict=True):
        yield Row(f"{what}: processor", 100 * (last[0] - first[0]) / IDLE_SECONDS, "% of a core", target="0.1%")
        yield Row(f"{what}: written to disk", (last[1] - first[1]) / 1e6 * DAY / IDLE_SECONDS, "MB a day")


def _use(agent: harness.Agent) -> tuple[float, int]:
    return processor_time(agent.process), psutil.Process(agent.process.pid).io_counters().write_bytes


def install(_bench: Bench) -> Iterator[Row]:
    """The files of the agent and of all that it requires, less the test suites, as deploy/install.sh leaves them."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    tensorflow = [line for line in project["optional-dependencies"]["train"] if line.startswith("tensorflow")]
    own = [path for package in ("agent", "training") for path in (ROOT / package).rglob("*")]
    ours, theirs = _installed(project["dependencies"]), _installed(tensorflow)
    yield Row("Files installed", _megabytes(own + ours), "MB", _megabytes(theirs), "TensorFlow alone", "250 MB")


def _installed(requirements: list[str]) -> list[Path]:
    wanted, seen, files = list(map(Requirement, requirements)), set(), []
    while wanted:
        requirement = wanted.pop()
        if requirement.name not in seen and (not requirement.marker or requirement.marker.evaluate({"extra": ""})):
            seen.add(requirement.name)
            package = distribution(requirement.name)
            wanted += map(Requirement, package.requires or ())
            files += [Path(file.locate()) for file in package.files]
    return files + [Path(cache_from_source(file)) for file in files if file.suffix == ".py"]


def _megabytes(paths: list[Path]) -> float:
    return sum(path.stat().st_size for path in set(paths) if path.is_file() and "tests" not in path.parts) / 1e6
