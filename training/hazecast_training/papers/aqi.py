"""The fractional-RNN paper's experiment: its Tables 2 and 3, and what a reader needs beside them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hazecast.arrays import Floats
from hazecast_training.daily.descent import choose_order
from hazecast_training.papers.aqi_cities import TRAINING_DAYS, VALIDATION_DAYS, City
from hazecast_training.papers.aqi_networks import Task, keras_lstm, paper_rnn, persistence, pollutant_rnn

ORDERS = {
    "order 6/9": 6 / 9,
    "order 7/9": 7 / 9,
    "order 8/9": 8 / 9,
    "order 1": 1,
    "order 10/9": 10 / 9,
    "order 11/9": 11 / 9,
}
POLLUTANT_ORDERS = ("order 7/9", "order 8/9", "order 1")
KOLKATA_POLLUTANTS = ("SO2", "CO", "PM10")
RATES = (0.01, 0.03, 0.1, 0.3, 1.0)
CHOOSING_SEEDS = 3  # with one, a setting wins by the luck of its last batches

PERSISTENCE, LSTM = "persistence", "Keras LSTM"
TUNED_RATE, SEARCHED_ORDER, WITH_POLLUTANTS = "order 1, tuned rate", "searched order", "with pollutants"

Method = Callable[[Task, int], Floats]  # the seed -> forecasts of the days from the cut on


@dataclass(frozen=True, eq=False)
class Result:
    """Errors are one for each seed, on the days that were observed."""

    observed: Floats  # [day]
    forecasts: Floats  # [seed, day]
    seconds: float  # of CPU time to train and forecast: the median of the seeds

    @property
    def rmse(self) -> Floats:
        return np.asarray(np.sqrt(np.nanmean((self.forecasts - self.observed) ** 2, axis=1)))

    @property
    def mape(self) -> Floats:
        return np.asarray(100 * np.nanmean(np.abs(self.forecasts / self.observed - 1), axis=1))


@dataclass(frozen=True, eq=False)
class Findings:
    """Each method's result on one series, and the settings that validation chose."""

    task: Task
    results: dict[str, Result]
    chosen: dict[str, float]


def city_findings(city: City, seeds: int, epochs: int) -> Findings:
    """Return a column of Table 2. Settings are chosen without the test days."""
    task = Task(city.days, "AQI", TRAINING_DAYS, epochs)
    trial = replace(task, days=city.days[:TRAINING_DAYS], cut=TRAINING_DAYS - VALIDATION_DAYS)

    def error(method: Method) -> float:
        return float(_run(method, trial, min(seeds, CHOOSING_SEEDS)).rmse.mean())

    chosen = {
        TUNED_RATE: min(RATES, key=lambda rate: error(partial(paper_rnn, order=1, rate=rate))),
        SEARCHED_ORDER: choose_order(lambda order: error(partial(paper_rnn, order=order)), seed=0),
        WITH_POLLUTANTS: choose_order(lambda order: error(partial(pollutant_rnn, order=order)), seed=0),
    }
    methods: dict[str, Method] = {
        **{name: partial(paper_rnn, order=order) for name, order in ORDERS.items()},
        LSTM: keras_lstm,
        PERSISTENCE: persistence,
        TUNED_RATE: partial(paper_rnn, order=1, rate=chosen[TUNED_RATE]),
        SEARCHED_ORDER: partial(paper_rnn, order=chosen[SEARCHED_ORDER]),
        WITH_POLLUTANTS: partial(pollutant_rnn, order=chosen[WITH_POLLUTANTS]),
    }
    return Findings(task, {name: _run(method, task, seeds) for name, method in methods.items()}, chosen)


def pollutant_findings(city: City, pollutant: str, seeds: int, epochs: int) -> Findings:
    """Return one pollutant of Table 3."""
    task = Task(city.days, pollutant, TRAINING_DAYS, epochs)
    methods: dict[str, Method] = {name: partial(paper_rnn, order=ORDERS[name]) for name in POLLUTANT_ORDERS}
    methods[PERSISTENCE] = persistence
    return Findings(task, {name: _run(method, task, seeds) for name, method in methods.items()}, {})


def _run(method: Method, task: Task, seeds: int) -> Result:
    forecasts, seconds = [], []
    for seed in range(seeds):
        began = time.process_time()
        forecasts.append(method(task, seed))
        seconds.append(time.process_time() - began)
    return Result(task.observed[task.later], np.array(forecasts), float(np.median(seconds)))
