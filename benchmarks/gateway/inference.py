"""The models' speed: one forecast, and a backtest."""

import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

import numpy as np
from bench import Bench, Row

from hazecast.air.quality import check
from hazecast.forecasting.bundle import Bundle, load_bundle
from hazecast.forecasting.forecaster import Forecaster
from hazecast.forecasting.score_cache import ScoreCache
from hazecast.inputs.station_file import station_csv
from support.harness import NOON


def forecast(bench: Bench) -> Iterator[Row]:
    from with_keras import keras_bundle

    def milliseconds(bundle: Bundle) -> float:
        forecaster, cache, times = Forecaster(bundle), [ScoreCache()], []
        hours = check(bench.history(0, NOON)).hours
        for _ in range(300):
            began = time.process_time()
            forecaster.forecast(hours, np.array([len(hours) - 1]), cache)
            times.append(time.process_time() - began)
        return 1000 * median(times)

    ours, theirs = milliseconds(load_bundle()), milliseconds(keras_bundle())
    yield Row(
        "One station's forecast, features included (processor time)", ours, "ms", theirs, "`tf.function`", "2 ms; 0.25"
    )


def python_api(bench: Bench) -> Iterator[Row]:
    import hazecast

    file = bench.folder / "year.csv"
    file.write_text(station_csv(bench.stations[0]))
    frame, times = hazecast.read(file), []
    for _ in range(100):
        began = time.perf_counter()
        hazecast.forecast(frame)
        times.append(1000 * (time.perf_counter() - began))
    yield Row("`hazecast.forecast` of a year's frame, the first call", times[0], "ms")
    yield Row("`hazecast.forecast` of a year's frame, later calls", median(times), "ms", target="10 ms")


def backtest(bench: Bench) -> Iterator[Row]:
    file = bench.folder / "year.csv"
    file.write_text(station_csv(bench.stations[0]))
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "hazecast", "backtest", file], capture_output=True, check=True)
    yield Row("`hazecast backtest` of a station-year", time.perf_counter() - began, "s", target="5 s")
