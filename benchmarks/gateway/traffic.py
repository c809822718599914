"""The agent behind Mosquitto: one reading's round trip, a flood of samples, and a whole network's hour."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import psutil
from bench import Bench, Row, processor_time

from hazecast.air.hours import HOUR, rfc3339
from hazecast.mqtt.client import temporary_client
from support import harness
from support.harness import NOON

ROUND_TRIPS = 500
SAMPLES, SAMPLING_STATIONS = 50_000, 10
PATIENCE = 3000


def latency(bench: Bench) -> Iterator[Row]:
    """Each trip brings a new hour to another station with a full history."""
    with _announced(bench, ROUND_TRIPS):
        ours = _round_trips(bench)
    with _paho(bench, "echo"):
        theirs = _round_trips(bench)
    for what, share, target in (("median", 50, "15 ms"), ("p99", 99, "50 ms")):
        own, echo = np.percentile([ours, theirs], share, axis=1)
        yield Row(f"Hourly reading in to forecast received, {what}", own, "ms", echo, "a bare paho echo", target)


def _round_trips(bench: Bench) -> list[float]:
    arrivals, times = SimpleQueue(), []
    with _forecasts(bench, arrivals) as publish:
        for number in range(ROUND_TRIPS):
            payload = json.dumps(bench.reading(number, NOON))
            time.sleep(0.02)
            began = time.perf_counter()
            publish(f"hazecast/s{number}/reading", payload, qos=1)
            times.append(1000 * (arrivals.get(timeout=PATIENCE) - began))
    return times


def fleet(bench: Bench, count: int = 1000, targets: tuple[str, str] = ("3 s", "150 MB")) -> Iterator[Row]:
    """All stations report at once. The time runs from the first reading sent to the last forecast received."""
    arrivals = SimpleQueue()
    payloads = [json.dumps(bench.reading(number, NOON)) for number in range(count)]
    with _announced(bench, count) as agent, _forecasts(bench, arrivals) as publish:
        began, used = time.perf_counter(), processor_time(agent.process)
        for number, payload in enumerate(payloads):
            publish(f"hazecast/s{number}/reading", payload, qos=1)
        ended = max(arrivals.get(timeout=PATIENCE) for _ in payloads)
        yield Row(f"{count:,} stations' hour closed, graded and published", ended - began, "s", target=targets[0])
        yield Row("The agent's processor time in that", processor_time(agent.process) - used, "s")
        yield Row(f"Peak memory, {count:,} stations", agent.peak_memory(), "MB", target=targets[1])


def large_fleet(bench: Bench) -> Iterator[Row]:
    return fleet(bench, 10_000, ("11 times 1,000's", ""))


def ingest(bench: Bench) -> Iterator[Row]:
    """The samples wait at the broker while the subscriber is paused, so that the sender is not what is timed."""
    hour = harness.last_full_hour()
    last, newest = f"s{SAMPLING_STATIONS - 1}", hour + (SAMPLES // SAMPLING_STATIONS - 1) / 2
    with harness.Agent(bench.folder / "ingest", bench.broker.port, harness.stations(SAMPLING_STATIONS)) as agent:
        with harness.Listener(bench.broker.config) as listener:
            listener.expect("s0/health")
        with agent.store() as store:

            def all_stored() -> None:
                harness.wait_for(
                    lambda: store.readings.last_time(last, time.time()) == newest, timeout=PATIENCE, pause=0.03
                )

            rate, cost = _flood(bench, agent.process, hour, all_stored)
            assert sum(store.readings.count(f"s{number}", hour) for number in range(SAMPLING_STATIONS)) == SAMPLES
    with _paho(bench, SAMPLES) as counter:
        paho_rate, paho_cost = _flood(bench, counter, hour, counter.stdout.readline)
    yield Row("Durable ingest at QoS 1", rate, "a second", paho_rate, "paho, only counting", "0.5")
    yield Row("Processor time for each of those samples", cost, "µs", paho_cost, "paho, only counting")


def _flood(bench: Bench, subscriber: subprocess.Popen, hour: int, wait: Callable[[], object]) -> tuple[float, float]:
    """Samples a second, and the subscriber's microseconds for each."""
    psutil.Process(subscriber.pid).suspend()
    with temporary_client(bench.broker.config) as client:
        for number in range(SAMPLES):
            step, station = divmod(number, SAMPLING_STATIONS)
            stamp = rfc3339(hour + step // 2, UTC).replace("+", ".5+" if step % 2 else "+")
            sample = {"time": stamp, "pm25": 10 + number % 70 / 10, "pm10": 25.5, "temperature": 11.2, "humidity": 61}
            sent = client.publish(f"hazecast/s{station}/reading", json.dumps(sample), qos=1)
            if number % 1000 == 999:
                sent.wait_for_publish()
    began, used = time.perf_counter(), processor_time(subscriber)
    psutil.Process(subscriber.pid).resume()
    wait()
    return SAMPLES / (time.perf_counter() - began), 1e6 * (processor_time(subscriber) - used) / SAMPLES


@contextmanager
def _announced(bench: Bench, count: int) -> Iterator[harness.Agent]:
    """A running agent that has announced each station's hour before NOON."""
    with bench.agent("fleet", count, NOON, clock=NOON + HOUR) as agent:
        with agent.store() as store:
            last = f"hazecast/s{count - 1}/health"
            harness.wait_for(lambda: store.retained.last(last) and not len(store.outbox), timeout=PATIENCE, pause=0.2)
        yield agent


@contextmanager
def _forecasts(bench: Bench, arrivals: SimpleQueue) -> Iterator[Callable[..., object]]:
    """Notes when each new forecast arrives, and yields a function to publish with."""

    def hear(message: object) -> None:
        if not message.retain:
            arrivals.put(time.perf_counter())

    with temporary_client(bench.broker.config, ["hazecast/+/forecast"], hear) as client:
        time.sleep(1)  # the retained ones pass
        yield client.publish


@contextmanager
def _paho(bench: Bench, job: object) -> Iterator[subprocess.Popen]:
    command = [sys.executable, Path(__file__).with_name("with_paho.py"), str(bench.broker.port), str(job)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()
