"""Measures quality control on real stations, untouched and with faults put in at random.

python benchmarks/quality.py DATA/beijing-*.csv
"""

import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from hazecast.air.quality import DETECTION_LIMIT, STUCK_HOURS, check
from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import read_hours

SPACING = 400  # hours between faults, so that none is judged in the light of another
hits, cases = Counter(), Counter()


def count(name, outcomes):
    hits[name] += int(np.sum(outcomes))
    cases[name] += np.size(outcomes)


def inject(hours, random, pollutants, fault):
    """Writes `fault(value)` over hours that begin at a measured one; yields how each fault was judged."""
    for pollutant in (p for p in pollutants if p in hours.pollutants()):
        column, spoiled, places = COLUMN[pollutant], replace(hours, values=hours.values.copy()), []
        for block in range(SPACING, len(hours) - SPACING, SPACING):
            row = block + random.integers(100)
            if not np.isnan(value := hours[pollutant][row]):
                written = fault(value)
                places.append((slice(row, row + len(written)), value > DETECTION_LIMIT[column, 0]))
                spoiled[pollutant][places[-1][0]] = written
        checked = check(spoiled)
        for rows, detectable in places:
            yield np.isnan(checked.hours[pollutant][rows]), checked.suspect[rows, column], detectable


def measure(hours, random):
    checked = check(hours)
    measured = ~np.isnan(hours.pollutant_values)
    count("untouched values made invalid", np.isnan(checked.hours.pollutant_values)[measured])
    count("untouched values made suspect", checked.suspect[:, : len(POLLUTANTS)][measured])

    def code(choices):
        return lambda _: [random.choice(choices)] * random.integers(1, 13)

    for invalid, _, _ in inject(hours, random, POLLUTANTS, code([-999, -9999, -200, 999, 9999, 65535])):
        count("sentinel hours made invalid", invalid)
    for invalid, suspect, _ in inject(hours, random, ("pm25", "pm10"), code([985, 999.9, 1000, 1999.9])):
        count("saturated hours flagged", invalid | suspect)
    for invalid, _, detectable in inject(hours, random, POLLUTANTS, lambda v: [v] * random.integers(24, 97)):
        count("stuck hours from the 24th made invalid", invalid[STUCK_HOURS - 1 :])
        if detectable:
            count("the same, above the detection limit", invalid[STUCK_HOURS - 1 :])
    for invalid, suspect, _ in inject(hours, random, ("pm25", "pm10"), lambda v: [4 * v + 300]):
        count("lone PM spikes flagged", invalid | suspect)


def main(paths):
    random = np.random.default_rng(0)
    for path in paths:
        hours = read_hours(Path(path), FileOptions()).hours
        measure(hours, random)
    for name, total in cases.items():
        print(f"{name:42}{100 * hits[name] / total:8.3f}% of {total:,}")
    window, began = hours.rows(0, 1200), time.process_time()
    for _ in range(1000):
        check(window)
    print(f"{time.process_time() - began:.2f} ms of CPU time to check 1,200 hours")


if __name__ == "__main__":
    main(sys.argv[1:])
