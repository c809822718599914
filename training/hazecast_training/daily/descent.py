"""Truncated backpropagation through time, and gradient descent of fractional (Caputo) order."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from hazecast.arrays import Float32Array, Floats
from hazecast.forecasting.daily.rnn import Rnn, Shape
from hazecast_training.search.swarm import minimise

EPSILON = 1e-3  # lets a weight leave zero below order 1, and bounds its step above order 1
MAX_GRADIENT_NORM = 1.0
ORDERS = (6 / 9, 11 / 9)  # the range that the paper tries
AGENTS, GENERATIONS = 4, 3  # of the search within it

# The derivative of a batch's loss by each output, from the outputs [step, case, output].
Slopes = Callable[[Float32Array], Float32Array]


@dataclass(frozen=True)
class Batch:
    """The inputs, loss and learning rate of one step."""

    inputs: Float32Array  # [step, case, input]
    slopes: Slopes
    rate: float


def xavier(shape: Shape, random: np.random.Generator) -> Rnn:
    """Return a network with Xavier's random weights."""
    network = Rnn(shape, np.zeros(shape.size, np.float32))
    for matrix in (network.layers.entry, network.layers.recurrent, network.layers.readout):
        limit = math.sqrt(6 / sum(matrix.shape))
        matrix[:] = random.uniform(-limit, limit, matrix.shape)
    return network


def gradient(network: Rnn, inputs: Float32Array, slopes: Slopes) -> Float32Array:
    """Return the ordinary gradient of the loss, in the order of the weights."""
    layers, units = network.layers, network.shape.units
    states = network.states(inputs)
    by_output = slopes(network.read(states))
    by_sum, steepness = by_output @ layers.readout.T, 1 - states * states
    backward = layers.recurrent.T.copy()
    by_sum[-1] *= steepness[-1]
    for step in range(len(states) - 2, -1, -1):
        by_sum[step] = (by_sum[step] + by_sum[step + 1] @ backward) * steepness[step]

    # Every step shares the weights, so steps and cases are summed alike.
    cases = inputs.shape[1]
    states, by_sum = states.reshape(-1, units), by_sum.reshape(-1, units)
    by_output, ones = by_output.reshape(len(states), -1), np.ones(len(states), states.dtype)
    parts = (
        inputs.reshape(len(states), -1).T @ by_sum,
        states[:-cases].T @ by_sum[cases:],
        ones @ by_sum,
        states.T @ by_output,
        ones @ by_output,
    )
    return np.concatenate(parts, axis=None)


def caputo_factor(weights: Float32Array, order: float) -> Float32Array:
    """Return what turns the ordinary gradient into one of this order: w^(1 - order) / Gamma(2 - order).

    That power is not real for a negative weight, so its size stands in. The sign must stay out, or
    negative weights would climb the loss. At order 1 the factor is exactly 1.
    """
    return np.asarray((np.abs(weights) + EPSILON) ** (1 - order) / math.gamma(2 - order))


def descend(
    start: Rnn, batches: Iterable[Batch], order: float, *, decay: float = 0, home: Float32Array | float = 0
) -> Rnn:
    """Return a copy of `start` after one step for each batch. `decay` pulls the weights toward `home`."""
    network = Rnn(start.shape, start.weights.copy())
    weights = network.weights
    for batch in batches:
        step = gradient(network, batch.inputs, batch.slopes) + decay * (weights - home)
        step *= caputo_factor(weights, order)
        weights -= batch.rate / max(1.0, math.sqrt(step @ step) / MAX_GRADIENT_NORM) * step
    return network


def choose_order(error: Callable[[float], float], seed: int) -> float:
    """Return the order with the least `error` in a short hunter-prey search. Order 1 goes first and wins ties."""

    def rounded(point: Floats) -> float:
        return round(float(point[0]), 2)  # so that 1 is exact, and near repeats cost nothing

    once = cache(error)
    found = minimise(
        lambda point: once(rounded(point)), [ORDERS], agents=AGENTS, generations=GENERATIONS, first=[1], seed=seed
    )
    return rounded(found.point)
