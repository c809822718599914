"""The layers of the LSTM paper's networks, each with its backward pass.

These networks are so small that TensorFlow spends longer building and dispatching a graph than computing
it, and a search builds hundreds. The tests check every gradient here against Keras.

Arrays are [step, feature, case], which keeps each gate contiguous. A layer's weights are one matrix, whose
columns meet the inputs, then the state if there is one, then a constant 1.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Backward = Callable[[Array], tuple[Array, Array]]  # the outputs' gradient -> the inputs' and the weights'


def dense(weights: Array, inputs: Array, *, relu: bool) -> tuple[Array, Backward]:
    """Run a dense layer on inputs [feature, case]."""
    outputs = weights[:, :-1] @ inputs + weights[:, -1:]

    def backward(gradient: Array) -> tuple[Array, Array]:
        gradient = gradient * (outputs > 0) if relu else gradient
        return weights[:, :-1].T @ gradient, np.column_stack([gradient @ inputs.T, gradient.sum(axis=1)])

    return np.maximum(outputs, 0) if relu else outputs, backward


def rnn(weights: Array, inputs: Array, keep: Array) -> tuple[Array, Backward]:
    """Return a plain tanh layer. `keep` is the recurrent dropout mask, [unit, case]."""
    steps, width, _ = inputs.shape
    fed, outputs = _feed(inputs, keep), np.empty((steps, *keep.shape), np.float32)
    for step in range(steps):
        np.tanh(weights @ fed[step], out=outputs[step])
        fed[step + 1, width:-1] = outputs[step] * keep

    def backward(gradient: Array) -> tuple[Array, Array]:
        to_sums, to_fed = 1 - outputs**2, np.zeros_like(fed)
        for step in reversed(range(steps)):
            to_sums[step] *= gradient[step] + to_fed[step + 1, width:-1] * keep
            np.matmul(weights.T, to_sums[step], out=to_fed[step])
        return to_fed[:-1, :width], (to_sums @ fed[:-1].mT).sum(axis=0)

    return outputs, backward


def lstm(weights: Array, inputs: Array, keep: Array) -> tuple[Array, Backward]:
    """Run the paper's equations 1-6. `weights` holds the output, input and forget gates, then the candidate."""
    (steps, width, cases), units = inputs.shape, len(keep)
    fed, gates = _feed(inputs, keep), np.empty((steps, 4, units, cases), np.float32)
    cells, squashed, outputs = np.empty((3, steps + 1, units, cases), np.float32)
    cells[0] = 0
    halved = weights.copy()
    halved[: 3 * units] /= 2  # sigmoid(x) = (tanh(x / 2) + 1) / 2, so one fast tanh serves all four
    for step in range(steps):
        np.tanh(halved @ fed[step], out=gates[step].reshape(-1, cases))
        sigmoids = gates[step, :3]
        sigmoids += 1
        sigmoids *= 0.5
        emit, admit, retain, candidate = gates[step]
        np.add(retain * cells[step], admit * candidate, out=cells[step + 1])
        np.multiply(emit, np.tanh(cells[step + 1], out=squashed[step]), out=outputs[step])
        np.multiply(outputs[step], keep, out=fed[step + 1, width:-1])

    def backward(gradient: Array) -> tuple[Array, Array]:
        to_weights, to_inputs = np.zeros_like(weights), np.empty_like(inputs)
        to_sums, (to_cell, to_state) = np.empty_like(gates[0]), np.zeros((2, units, cases), np.float32)
        for step in reversed(range(steps)):
            emit, admit, retain, candidate = gates[step]
            to_output = gradient[step] + to_state
            to_cell += to_output * (emit - outputs[step] * squashed[step])
            np.multiply(to_output * outputs[step], 1 - emit, out=to_sums[0])
            admitted = to_cell * admit
            np.multiply(admitted * candidate, 1 - admit, out=to_sums[1])
            np.multiply(admitted, 1 - candidate * candidate, out=to_sums[3])
            to_cell *= retain
            np.multiply(to_cell * cells[step], 1 - retain, out=to_sums[2])
            to_weights += to_sums.reshape(-1, cases) @ fed[step].T
            to_fed = weights.T @ to_sums.reshape(-1, cases)
            to_inputs[step], to_state = to_fed[:width], to_fed[width:-1] * keep
        return to_inputs, to_weights

    return outputs[:-1], backward


def _feed(inputs: Array, keep: Array) -> Array:
    """Return for each step its inputs, room for the state before it (zero at first), and the constant."""
    steps, width, cases = inputs.shape
    fed = np.empty((steps + 1, width + len(keep) + 1, cases), np.float32)
    fed[:-1, :width], fed[0, width:-1], fed[:, -1] = inputs, 0, 1
    return fed
