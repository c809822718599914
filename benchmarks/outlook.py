"""Scores the daily outlook against persistence, and times it.

    python benchmarks/outlook.py DATA/eval --starts DATA/stations.csv --standard cn-2012

`--starts` is a CSV of `station,test_from`; a station's file is FOLDER/<station>.csv. Without it, every file
in the folder is scored from its first day. `--model` names an outlook file; by default it is the starter's.
"""

import argparse
import csv
import time
import timeit
from dataclasses import replace
from pathlib import Path

import numpy as np

from hazecast.air.quality import check
from hazecast.air.standards import load_standard
from hazecast.cli.files import parse_moment
from hazecast.forecast.outlook import OUTLOOK_WINDOW, load_outlook
from hazecast.forecast.outlook_scores import backtest_outlooks
from hazecast.inputs.files import FileOptions, read_hours
from hazecast.inputs.simulated import simulate
from hazecast.messages.outlook import outlook_message


def figures(model, hours, standard, since):
    scores = backtest_outlooks(model, hours, standard, hours.pollutants(), since).scores()
    first = scores[0]
    shares = [score.skill for score in scores] + [score.coverage for score in scores]
    return [first.cases, first.mae, first.persistence_mae, *(100 * share for share in shares)]


def milliseconds(model, standard):
    """CPU time for one message from a full window of a simulated station."""
    hours = simulate(OUTLOOK_WINDOW)
    expected = hours.pollutants()

    def once():  # a copy of the hours, so that their local times are worked out each time
        outlook_message("station", replace(hours), model, standard, expected, 0)

    return 10 * np.median(timeit.repeat(once, timer=time.process_time, number=100, repeat=9))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--starts", type=Path)
    parser.add_argument("--standard", action="append", help="repeatable; by default cn-2012")
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    if arguments.model:
        model = load_outlook(arguments.model)
    else:
        from hazecast.forecast.bundle import load_bundle

        model = load_bundle().outlook
    if arguments.starts:
        with arguments.starts.open(newline="") as file:
            starts = {row["station"]: row["test_from"] for row in csv.DictReader(file)}
    else:
        starts = {path.stem: "1970-01-01" for path in sorted(arguments.folder.glob("*.csv"))}
    stations = {name: check(read_hours(arguments.folder / f"{name}.csv", FileOptions()).hours).hours for name in starts}

    for standard in map(load_standard, arguments.standard or ["cn-2012"]):
        rows = {
            name: figures(model, hours, standard, parse_moment(starts[name], hours.zone))
            for name, hours in stations.items()
        }
        rows["mean"] = np.mean(list(rows.values()), axis=0)
        print(f"\n{standard.name:26}  days    MAE  pers.  skill %, days 1-3    coverage %, days 1-3")
        for name, (cases, *numbers) in rows.items():
            print(f"{name:26}{cases:6.0f}", *(f"{number:6.1f}" for number in numbers))
        print(f"one outlook message: {milliseconds(model, standard):.2f} ms")


if __name__ == "__main__":
    main()
