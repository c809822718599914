"""CPU time of grading and of the `now` and `forecast` messages, on a simulated station.

python benchmarks/standards.py
"""

import time
import timeit
from functools import partial

import numpy as np

from hazecast.air.daily import daily_values
from hazecast.air.index import index_series
from hazecast.air.quality import check
from hazecast.air.quantities import POLLUTANTS
from hazecast.air.standards import BUILT_IN, load_standard
from hazecast.forecast.forecaster import Forecaster
from hazecast.inputs.simulated import simulate
from hazecast.messages.forecast import forecast_message
from hazecast.messages.now import now_message


def milliseconds(job, number):
    return 1000 * float(np.median(timeit.repeat(job, timer=time.process_time, number=number))) / number


def main():
    decade, recent = simulate(87_600), check(simulate(1200))
    forecasts = Forecaster(None).forecast(recent.hours, np.array([len(recent.hours) - 1]))
    print("standard  hourly index, 10 y  daily values, 10 y  now message  forecast message  (ms)")
    for standard in map(load_standard, BUILT_IN):
        hourly = milliseconds(partial(index_series, standard, decade, POLLUTANTS), 1)
        daily = milliseconds(partial(daily_values, standard, decade), 1)
        now = milliseconds(partial(now_message, "s", recent, standard, POLLUTANTS, {}, 0), 100)
        ahead = milliseconds(partial(forecast_message, "s", recent.hours, forecasts, standard, POLLUTANTS, 0), 100)
        print(f"{standard.name:8} {hourly:19.0f} {daily:19.0f} {now:12.2f} {ahead:17.2f}")


if __name__ == "__main__":
    main()
