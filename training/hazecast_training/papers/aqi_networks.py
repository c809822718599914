"""Next-day forecasters for one city. Each learns from the days before `cut` and forecasts those from it on.

Gaps in the inputs repeat the last value. Targets are never filled in.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator, default_rng

from hazecast.arrays import Float32Array, Floats, Ints
from hazecast.forecasting.daily.rnn import STEPS, UNITS, Shape
from hazecast_training.daily.descent import Batch, descend, xavier

RATE = 0.1
BATCH = 16  # the paper does not say
CHANGE_SCALE = 3  # brings a usual day's relative change near 1
HUBER_LIMIT = 0.7  # a larger error pulls no harder
_WINDOW = np.arange(-STEPS, 0)[:, None]


@dataclass(frozen=True, eq=False)
class Task:
    days: pd.DataFrame
    column: str
    cut: int
    epochs: int

    @property
    def observed(self) -> Floats:
        return self.days[self.column].to_numpy(float)

    @property
    def filled(self) -> Floats:
        return self.days[self.column].ffill().to_numpy(float)

    @property
    def training(self) -> Ints:
        """The observed days before the cut that have a whole window behind them."""
        days = np.arange(STEPS, self.cut)
        return days[~np.isnan(self.observed[days] + self.filled[days - STEPS])]

    @property
    def later(self) -> Ints:
        return np.arange(self.cut, len(self.days))

    def scaled(self) -> tuple[Float32Array, Callable[[Float32Array], Floats]]:
        """Return the series as [day, 1], with the training days between 0 and 1, and the way back."""
        low, high = np.nanmin(self.filled[: self.cut]), np.nanmax(self.filled[: self.cut])
        width = high - low if high > low else 1
        return ((self.filled - low) / width).astype(np.float32)[:, None], lambda outputs: low + width * outputs[:, 0]


def persistence(task: Task, seed: int) -> Floats:
    return task.filled[task.later - 1]


def paper_rnn(task: Task, seed: int, *, order: float, rate: float = RATE) -> Floats:
    """Train the paper's RNN: ten days of the series alone, and half the squared error of the eleventh."""
    (values, unscale), random = task.scaled(), default_rng(seed)

    def slopes(targets: Float32Array, outputs: Float32Array) -> Float32Array:
        by_output = np.zeros_like(outputs)
        by_output[-1] = (outputs[-1] - targets) / len(targets)
        return by_output

    batches = (
        Batch(values[days + _WINDOW], partial(slopes, values[days]), rate) for _, days in _shuffled(task, random)
    )
    network = descend(xavier(Shape(1, 1), random), batches, order)
    return unscale(network.predict(values[task.later + _WINDOW]))


def pollutant_rnn(task: Task, seed: int, *, order: float) -> Floats:
    """Return the same network, fed every pollutant against its recent level, and forecasting the relative change.

    Huber's loss, weight decay and a falling rate keep it from learning a few hundred days by heart.
    """
    logs, random = task.days.ffill().apply(np.log), default_rng(seed)
    departures = pd.concat([logs - logs.ewm(span=20).mean(), logs.diff()], axis=1)
    inputs = (2 * departures).fillna(0).clip(-2, 2).to_numpy(np.float32).copy(order="C")
    # Row d is the change into day d + 1: the target of the step that reads day d.
    changes = (CHANGE_SCALE * (task.observed[1:] / task.filled[:-1] - 1)).astype(np.float32)[:, None]

    def slopes(targets: Float32Array, outputs: Float32Array) -> Float32Array:
        errors = np.nan_to_num(outputs - targets)  # a day that was not observed teaches nothing
        return np.asarray(errors.clip(-HUBER_LIMIT, HUBER_LIMIT) / targets.size)

    batches = (
        Batch(inputs[days + _WINDOW], partial(slopes, changes[days + _WINDOW]), RATE * (1 - epoch / task.epochs))
        for epoch, days in _shuffled(task, random)
    )
    network = descend(xavier(Shape(inputs.shape[1], 1), random), batches, order, decay=0.02)
    change = network.predict(inputs[task.later + _WINDOW])[:, 0] / CHANGE_SCALE
    return np.asarray(persistence(task, seed) * (1 + change))


def keras_lstm(task: Task, seed: int) -> Floats:
    """Return the paper's comparison: the same inputs, units, loss and rate, by ordinary gradient descent."""
    import keras

    (values, unscale), model = task.scaled(), compiled_lstm()
    keras.utils.set_random_seed(seed)
    model.set_weights(_lstm().get_weights())
    days = task.training
    model.fit(values[(days + _WINDOW).T], values[days], batch_size=BATCH, epochs=task.epochs, verbose=0)
    return unscale(model(values[(task.later + _WINDOW).T]).numpy())


@cache
def compiled_lstm() -> Any:
    """Return an LSTM that is built once and runs many batches to a call, so that Keras is timed at its best."""
    import keras

    model = _lstm()
    model.compile(keras.optimizers.SGD(RATE), "mse", loss_weights=0.5, steps_per_execution=64)
    return model


def _lstm() -> Any:
    import keras

    layers = keras.layers
    return keras.Sequential([keras.Input((STEPS, 1)), layers.LSTM(UNITS, unroll=True), layers.Dense(1)])


def _shuffled(task: Task, random: Generator) -> Iterator[tuple[int, Ints]]:
    """Yield each batch's epoch and days."""
    training = task.training
    for epoch in range(task.epochs):
        days = random.permutation(training)
        yield from ((epoch, days[first : first + BATCH]) for first in range(0, len(days), BATCH))
