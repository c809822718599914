"""Compares the search's samplers over many seeds, by replaying them on a table of trained networks.

    python benchmarks/samplers.py train DATA/station.csv o3 TABLE.csv   # once; it resumes
    python benchmarks/samplers.py replay TABLE.csv

A table has the validation loss after each epoch of the LSTM paper's network, at every point of GRID.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # read when NumPy loads

import csv
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import typer

from hazecast_training.papers.grades import START, fit
from hazecast_training.search.samplers import METHODS
from hazecast_training.search.space import Settings
from hazecast_training.search.study import Search, run_search
from hazecast_training.search.trial import Weights
from hazecast_training.search.workers import ThisProcess
from search import first_hours

GRID = {
    "lstm_layers": (1, 2),
    "lstm_units": (8, 16, 32),
    "dense_units": (8, 24, 64),
    "batch_size": (64, 128, 256, 512),
    "dropout": (0.0, 0.15, 0.4),
    "learning_rate": (0.0005, 0.002, 0.005, 0.02, 0.05),
}
EPOCHS, HOURS = 6, 4380

Table = dict[Settings, list[float]]
app = typer.Typer(help=__doc__, rich_markup_mode=None, add_completion=False)


def read_table(path: Path) -> Table:
    with path.open(newline="") as file:
        return {
            replace(START, **{name: type(values[0])(row[name]) for name, values in GRID.items()}): [
                float(loss) for loss in row["losses"].split()
            ]
            for row in csv.DictReader(file)
        }


@app.command()
def train(file: Path, pollutant: str, table: Path) -> None:
    """Train each point of the grid that the table lacks, on the file's first half year."""
    if not table.exists():
        table.write_text(",".join([*GRID, "losses"]) + "\n")
    data, done = first_hours(file, HOURS), read_table(table)
    for point in product(*GRID.values()):
        if (settings := replace(START, **dict(zip(GRID, point, strict=True)))) not in done:
            losses = " ".join(f"{loss:.4f}" for loss, _ in fit(data, settings, 0, pollutant=pollutant, epochs=EPOCHS))
            with table.open("a") as out:
                print(*point, losses, sep=",", file=out)


def look_up(table: Table, settings: Settings, seed: int) -> Iterator[tuple[float, Weights]]:
    return ((loss, []) for loss in table[settings])


def curves(table: Table, method: str, trials: int, seeds: int) -> np.ndarray:
    """Return the best loss after each trial, as [seed, trial]. A seed gives all methods one random start."""
    points, workers = list(table), ThisProcess(table)
    firsts = (points[np.random.default_rng(seed).integers(len(points))] for seed in range(seeds))
    searches = (Search(look_up, GRID, first, method, trials=trials, seed=seed) for seed, first in enumerate(firsts))
    return np.array([run_search(search, workers, progress=lambda _: None).curve for search in searches])


@app.command()
def replay(table: Path, seeds: int = 200, trials: int = 20) -> None:
    """Print how far each sampler's best loss is above the table's, in thousandths, with its standard error."""
    losses = read_table(table)
    best = np.array([min(each) for each in losses.values()])
    print(f"{len(best)} networks: best {best.min():.4f}, median {np.median(best):.4f}\n")
    stops = [trials // 4, trials // 2, trials]
    print("| method |", *(f"after {stop} trials |" for stop in stops), "\n| --- | --- | --- | --- |")
    for method in METHODS:
        regrets = 1000 * (curves(losses, method, trials, seeds) - best.min()).T[np.array(stops) - 1]
        print(f"| {method} |", *(f"{each.mean():.1f} ± {each.std(ddof=1) / seeds**0.5:.1f} |" for each in regrets))


if __name__ == "__main__":
    app()
