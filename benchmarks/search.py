"""Measures the search and the training loop of the LSTM paper's network, on a station file.

python benchmarks/search.py training|workers FILE
python benchmarks/search.py sphere
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # read when NumPy loads; every figure here is per core

import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import typer
from numpy.random import Generator

from hazecast.air.quality import check
from hazecast.arrays import Floats
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import read_hours
from hazecast_training.papers.grades import WINDOW, Graded, fit, grade_station
from hazecast_training.papers.grades_network import Cases, encode
from hazecast_training.search.launch import start_workers
from hazecast_training.search.samplers import AGENTS
from hazecast_training.search.space import SPACE, Settings
from hazecast_training.search.study import Search, run_search
from hazecast_training.search.swarm import HUNTER_SHARE, Step, hunter_prey, minimise, whale
from hazecast_training.search.workers import ONE_THREAD

WINNER = Settings(3, 24, 3, 12, 128, 0.15, 0.3, 0.02)  # the last row of the paper's Table 11
LARGE_SPAN = 24_000  # hours; their training part gives about the paper's 17,120 windows

app = typer.Typer(help=__doc__, rich_markup_mode=None, add_completion=False)


def first_hours(file: Path, count: int | None = None) -> dict[str, Graded]:
    """Training and validation spans from the first `count` hours; by default, half of the file."""
    hours = check(read_hours(file, FileOptions()).hours).hours
    return grade_station(hours, min(count or len(hours) // 2, len(hours)))


def as_printed(positions: Floats, agent: int, best: Floats, progress: float, random: Generator) -> Floats:
    """The LSTM paper's equations 8-12 to the letter, with the best point as the prey."""
    balance, (first, second) = 1 - 0.02 * progress, random.random((2, len(best)))
    factor = np.where(first < balance, first, second)
    if random.random() < HUNTER_SHARE:
        return factor * (balance * best + (1 - balance) * positions.mean(axis=0))
    swing = balance * factor * np.cos(2 * np.pi * random.uniform(-1, 1))
    return np.clip(best + swing * (best - positions[agent]), -1, 1)


def anywhere(positions: Floats, agent: int, best: Floats, progress: float, random: Generator) -> Floats:
    return random.uniform(-1, 1, len(best))


@app.command()
def sphere(seeds: int = 101, evaluations: int = 100) -> None:
    """The median least value of a 7-dimensional bowl, with its bottom at the origin and away from it."""

    def least(step: Step, seed: int, reach: float) -> float:
        bottom = np.random.default_rng([seed, 1]).uniform(-reach, reach, 7)
        options = {"step": step, "agents": AGENTS, "generations": evaluations // AGENTS, "seed": seed}
        return minimise(lambda point: ((point - bottom) ** 2).sum(), [(-1, 1)] * 7, **options).value

    print("| step | at the origin | shifted |\n| --- | --- | --- |")
    for step in (hunter_prey, as_printed, whale, anywhere):
        centred, shifted = (np.median([least(step, seed, reach) for seed in range(seeds)]) for reach in (0, 0.8))
        print(f"| {step.__name__} | {centred:.2g} | {shifted:.2g} |")


def keras_losses(graded: Graded, epochs: int, seed: int) -> list[tuple[float, float]]:
    """CPU seconds and validation loss after each epoch of plain `fit`. Importing TensorFlow is not timed."""
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    import keras

    def arrays(cases: Cases) -> tuple[Any, Any]:
        return encode(cases.windows, graded.count).transpose(2, 0, 1), cases.targets

    keras.utils.set_random_seed(seed)
    began, losses, layers = time.process_time(), [], [keras.Input((WINDOW, graded.count - 1))]
    for more in reversed(range(WINNER.lstm_layers)):
        layers += [
            keras.layers.LSTM(WINNER.lstm_units, recurrent_dropout=WINNER.recurrent_dropout, return_sequences=more > 0),
            keras.layers.Dropout(WINNER.dropout, noise_shape=(None, 1, None) if more else None),
        ]
    layers += [keras.layers.Dense(WINNER.dense_units, "relu") for _ in range(WINNER.dense_layers)]
    model = keras.Sequential([*layers, keras.layers.Dense(graded.count, "softmax")])
    model.compile(keras.optimizers.Adam(WINNER.learning_rate), "sparse_categorical_crossentropy")
    note = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda _, logs: losses.append((time.process_time() - began, logs["val_loss"]))
    )
    training, validation = arrays(graded.cases("training", 1)), arrays(graded.cases("validation", 1))
    model.fit(*training, WINNER.batch_size, epochs, verbose=0, callbacks=[note], validation_data=validation)
    return losses


def first_at(goal: float, losses: Iterable[tuple[float, float]]) -> tuple[int, float]:
    """The epoch and the seconds at which the loss first reaches `goal`."""
    reached = ((epoch, seconds) for epoch, (seconds, loss) in enumerate(losses, 1) if loss <= goal)
    return next(reached, (0, np.inf))


@app.command()
def training(file: Path, pollutant: str = "pm25", epochs: int = 4, seeds: int = 3) -> None:
    """CPU time to the best validation loss that Keras `fit` reaches within --epochs."""
    data = first_hours(file, LARGE_SPAN)
    print(f"{len(data[pollutant].origins('training', 1))} training windows")
    print("| seed | validation loss | Keras `fit` | ours | times sooner | seconds an epoch, Keras : ours |")
    print("| --- | --- | --- | --- | --- | --- |")
    for seed in range(seeds):
        theirs = keras_losses(data[pollutant], epochs, seed)
        goal, began = min(loss for _, loss in theirs), time.process_time()
        ours = (
            (time.process_time() - began, loss)
            for loss, _ in fit(data, WINNER, seed, pollutant=pollutant, epochs=3 * epochs)
        )
        (slow_epoch, slow), (fast_epoch, fast) = first_at(goal, theirs), first_at(goal, ours)
        steady = (theirs[-1][0] - theirs[0][0]) / (epochs - 1)  # without the first, which builds the graph
        print(
            f"| {seed} | {goal:.4f} | {slow:.1f} s, epoch {slow_epoch} | {fast:.1f} s, epoch {fast_epoch} "
            f"| {slow / fast:.1f} | {steady:.1f} : {fast / max(fast_epoch, 1):.1f} |",
            flush=True,
        )


@app.command()
def workers(file: Path, pollutant: str = "pm25", trials: int = 12) -> None:
    """Trials a minute with one worker and with two, start-up included. Needs two idle cores, and a long file."""
    # Networks of one shape, and too few epochs for early stopping: both runs have the same work to do.
    space = {name: SPACE[name] for name in ("dropout", "recurrent_dropout", "learning_rate")}
    search = Search(partial(fit, pollutant=pollutant, epochs=2), space, WINNER, trials=trials)
    data, rates = first_hours(file, LARGE_SPAN), []
    for count in (1, 2):
        began = time.perf_counter()
        with start_workers(data, count=count) as pool:
            done = len(run_search(search, pool).trials)
        rates.append(60 * done / (time.perf_counter() - began))
    print(f"one worker {rates[0]:.1f} trials a minute, two {rates[1]:.1f}: {rates[1] / rates[0]:.2f} times")


if __name__ == "__main__":
    app()
