"""Scores the daily outlook against persistence, and times it.

python benchmarks/outlook.py FOLDER --starts STARTS.csv --standard cn-2012
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # read when NumPy loads, and as the agent runs

import csv
import time
import timeit
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from typer import Option

from hazecast.air.quantities import POLLUTANTS, pollutant_mask
from hazecast.api.arguments import to_time
from hazecast.aqi.standards import load_standard
from hazecast.cli.options.common import ModelOption
from hazecast.forecasting.bundle import load_bundle
from hazecast.forecasting.daily.outlook import OUTLOOK_WINDOW, forecast_days
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import read_hours
from hazecast.inputs.simulated import simulate
from hazecast.messages.outlook import outlook_message
from hazecast.pipeline.run import Pipeline
from hazecast.verification.backtest import run_backtest


def figures(model, hours, standard, since):
    scores = run_backtest(Pipeline(standard, model), hours, since=since).outlooks.scores()
    first = scores[0]
    shares = [score.skill for score in scores] + [score.coverage for score in scores]
    return [first.cases, first.mae, first.persistence_mae, *(100 * share for share in shares)]


def milliseconds(model, standard):
    """CPU time for one message from a full window of a simulated station."""
    hours = simulate(OUTLOOK_WINDOW)
    expected = pollutant_mask(POLLUTANTS)

    def once():  # a copy of the hours, so that their local times are worked out each time
        outlook_message(
            "station", forecast_days(model.outlook, replace(hours), standard, expected), standard, hours.zone, 0
        )

    return 10 * np.median(timeit.repeat(once, timer=time.process_time, number=100, repeat=9))


def main(
    folder: Path,
    starts: Annotated[Path | None, Option(help="A CSV of station,test_from; by default, every file whole.")] = None,
    standard: Annotated[list[str] | None, Option(help="Repeatable; by default cn-2012.")] = None,
    model: ModelOption = None,
):
    """Scores the daily outlook on each FOLDER/<station>.csv against persistence, and times it."""
    bundle = load_bundle(model)
    if starts:
        with starts.open(newline="") as file:
            firsts = {row["station"]: row["test_from"] for row in csv.DictReader(file)}
    else:
        firsts = {path.stem: "1970-01-01" for path in sorted(folder.glob("*.csv"))}
    stations = {name: read_hours(folder / f"{name}.csv", FileOptions()).hours for name in firsts}

    for table in map(load_standard, standard or ["cn-2012"]):
        rows = {
            name: figures(bundle, hours, table, to_time(firsts[name], hours.zone, "since"))
            for name, hours in stations.items()
        }
        rows["mean"] = np.mean(list(rows.values()), axis=0)
        print(f"\n{table.name:26}  days    MAE  pers.  skill %, days 1-3    coverage %, days 1-3")
        for name, (cases, *numbers) in rows.items():
            print(f"{name:26}{cases:6.0f}", *(f"{number:6.1f}" for number in numbers))
        print(f"one outlook message: {milliseconds(bundle, table):.2f} ms")


if __name__ == "__main__":
    typer.run(main)
