"""CPU time of grading on a simulated station.

python benchmarks/standards.py
"""

import time
import timeit
from functools import partial

import numpy as np

from hazecast.air.quantities import POLLUTANTS, pollutant_mask
from hazecast.aqi.daily import daily_values
from hazecast.aqi.index import hourly_index
from hazecast.aqi.standards import BUILT_IN, load_standard
from hazecast.inputs.simulated import simulate


def milliseconds(job, number):
    return 1000 * float(np.median(timeit.repeat(job, timer=time.process_time, number=number))) / number


def main():
    decade = simulate(87_600)
    print("standard  hourly index, 10 y  daily values, 10 y  (ms)")
    for standard in map(load_standard, BUILT_IN):
        hourly = milliseconds(partial(hourly_index, standard, decade, pollutant_mask(POLLUTANTS)), 1)
        daily = milliseconds(partial(daily_values, standard, decade), 1)
        print(f"{standard.name:8} {hourly:19.0f} {daily:19.0f}")


if __name__ == "__main__":
    main()
