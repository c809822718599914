"""The LSTM paper's classifiers: recurrent layers, dense layers and a softmax over grades, trained by Adam."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from hazecast.arrays import Ints
from hazecast_training.papers.grades_layers import Array, dense, lstm, rnn
from hazecast_training.search.space import Settings
from hazecast_training.search.trial import Weights

CELLS = {"lstm": (lstm, 4), "rnn": (rnn, 1)}  # with the rows of weights that one unit has
FORGET_GATE = 2  # its place among an LSTM's blocks of rows
CHUNK = 256  # cases scored at once; more would fall out of the processor's cache
MAX_GRADIENT_NORM = 1.0
FAINT = 1e-14  # in place of zero, it keeps fading gradients above the subnormal numbers, which are slow


@dataclass(frozen=True, eq=False)
class Cases:
    windows: Ints  # [case, hour]: grades
    targets: Ints  # [case]


def encode(windows: Ints, grades: int) -> Array:
    """Return [hour, edge, case]: whether the grade lies above each edge, so that near grades look alike."""
    return np.ascontiguousarray(windows.T[:, None, :] > np.arange(grades - 1)[:, None], np.float32)


@dataclass(frozen=True)
class Network:
    """With no recurrent layers, it is the paper's BP network, which sees the whole window at once."""

    settings: Settings
    grades: int
    cell: str = "lstm"

    def initial_weights(self, hours: int, random: Generator) -> Weights:
        """Return Keras' start: Glorot-uniform input weights, orthogonal recurrent ones, and open forget gates."""

        def glorot(rows: int, columns: int) -> Array:
            return (random.uniform(-1, 1, (rows, columns)) * math.sqrt(6 / (rows + columns))).astype(np.float32)

        settings, weights = self.settings, []
        width, units = (self.grades - 1) * (1 if settings.lstm_layers else hours), settings.lstm_units
        for _ in range(settings.lstm_layers):
            rows = CELLS[self.cell][1] * units
            recurrent = np.linalg.qr(random.normal(size=(rows, units))).Q
            bias = np.arange(rows) // units == FORGET_GATE
            weights.append(np.column_stack([glorot(rows, width), recurrent, bias]))
            width = units
        for rows in [settings.dense_units] * settings.dense_layers + [self.grades]:
            weights.append(np.column_stack([glorot(rows, width), np.zeros(rows)]))
            width = rows
        return [matrix.astype(np.float32) for matrix in weights]

    def probabilities(self, weights: Weights, windows: Ints) -> Array:
        """Return the probability of each grade, as [case, grade]."""
        chunks = (windows[first : first + CHUNK] for first in range(0, len(windows), CHUNK))
        return np.concatenate([_Pass(self, weights, chunk, None).probabilities.T for chunk in chunks])

    def loss(self, weights: Weights, cases: Cases) -> float:
        """Return the cross-entropy."""
        chances = self.probabilities(weights, cases.windows)[np.arange(len(cases.targets)), cases.targets]
        return float(-np.log(np.maximum(chances, 1e-7)).mean())

    def gradients(self, weights: Weights, cases: Cases, random: Generator) -> Weights:
        return _Pass(self, weights, cases.windows, random).gradients(cases.targets)

    def train(self, cases: Cases, epochs: int, seed: int) -> Iterator[Weights]:
        """Yield each epoch's mean weights. At the paper's learning rate, any one step's are mostly jitter."""
        # Once it has freed a block this large, glibc keeps freed memory. Otherwise every batch faults its
        # pages in anew, which doubles the time.
        np.empty(30 * 2**20, np.uint8)
        random = np.random.default_rng(seed)
        weights = self.initial_weights(cases.windows.shape[1], random)
        adam = _Adam(weights, self.settings.learning_rate)
        batches = math.ceil(len(cases.targets) / self.settings.batch_size)
        for _ in range(epochs):
            means = [np.zeros_like(matrix) for matrix in weights]
            for rows in np.array_split(random.permutation(len(cases.targets)), batches):
                batch = Cases(cases.windows[rows], cases.targets[rows])
                weights = adam.step(weights, self.gradients(weights, batch, random))
                means = [mean + matrix / batches for mean, matrix in zip(means, weights, strict=True)]
            yield means


class _Pass:
    """One batch forward, and back if asked. With `random`, dropout is on: one mask for all of a window."""

    def __init__(self, network: Network, weights: Weights, windows: Ints, random: Generator | None) -> None:
        settings, layers = network.settings, network.settings.lstm_layers

        def mask(rate: float) -> Array:
            shape = (settings.lstm_units, len(windows))
            if random is None:
                return np.ones(shape, np.float32)
            return (random.random(shape, np.float32) >= rate).astype(np.float32) / np.float32(1 - rate)

        self._recurrent, self._dense = [], []
        signal = encode(windows, network.grades)
        for matrix in weights[:layers]:
            signal, backward = CELLS[network.cell][0](matrix, signal, mask(settings.recurrent_dropout))
            keep = mask(settings.dropout)
            signal = signal * keep
            self._recurrent.append((backward, keep))
        self._hours = len(signal)
        signal = signal[-1] if layers else signal.reshape(-1, len(windows))
        for matrix in weights[layers:]:
            signal, backward = dense(matrix, signal, relu=matrix is not weights[-1])
            self._dense.append(backward)
        odds = np.exp(signal - signal.max(axis=0))
        self.probabilities: Array = odds / odds.sum(axis=0)

    def gradients(self, targets: Ints) -> Weights:
        truth = np.arange(len(self.probabilities))[:, None] == targets
        gradient, gradients = (self.probabilities - truth) / len(targets), []
        for backward in reversed(self._dense):
            gradient, to_weights = backward(gradient)
            gradients.append(to_weights)
        if self._recurrent:  # only the last step met the dense layers
            last, gradient = gradient, np.full((self._hours, *gradient.shape), FAINT, np.float32)
            gradient[-1] = last
        for backward, keep in reversed(self._recurrent):
            gradient, to_weights = backward(gradient * keep)
            gradients.append(to_weights)
        return gradients[::-1]


class _Adam:
    """With Keras's constants, and the gradient clipped to MAX_GRADIENT_NORM."""

    def __init__(self, weights: Weights, rate: float) -> None:
        self._rate, self._steps = rate, 0
        self._moments = [np.zeros((2, *matrix.shape), np.float32) for matrix in weights]

    def step(self, weights: Weights, gradients: Weights) -> Weights:
        self._steps += 1
        rate = self._rate * (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        length = sum(float(np.vdot(gradient, gradient)) for gradient in gradients) ** 0.5
        clip, moved = MAX_GRADIENT_NORM / max(length, MAX_GRADIENT_NORM), []
        for matrix, gradient, (mean, square) in zip(weights, gradients, self._moments, strict=True):
            mean += 0.1 * (clip * gradient - mean)
            square += 0.001 * ((clip * gradient) ** 2 - square)
            moved.append(matrix - rate * mean / (np.sqrt(square) + 1e-7))
        return moved
