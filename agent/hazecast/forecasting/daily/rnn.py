"""A vanilla recurrent network in NumPy: one layer of tanh units, read out linearly at every step."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hazecast.arrays import Float32Array

UNITS = 10
STEPS = 10  # days that the network reads, and so how far back its gradients reach


class Shape(NamedTuple):
    """The sizes of a network's layers."""

    inputs: int
    outputs: int
    units: int = UNITS

    @property
    def size(self) -> int:
        return (self.inputs + self.units + 1) * self.units + (self.units + 1) * self.outputs


class Layers(NamedTuple):
    """A network's weights, layer by layer."""

    entry: Float32Array  # [input, unit]
    recurrent: Float32Array  # [unit, unit]
    bias: Float32Array  # [unit]
    readout: Float32Array  # [unit, output]
    offset: Float32Array  # [output]


@dataclass(frozen=True, eq=False)
class Rnn:
    """The weights are one flat array, so that a step of training is one operation on all of them."""

    shape: Shape
    weights: Float32Array

    @cached_property
    def layers(self) -> Layers:
        """Views of the weights."""
        inputs, outputs, units = self.shape
        ends = np.cumsum([inputs * units, units * units, units, units * outputs])
        entry, recurrent, bias, readout, offset = np.split(self.weights, ends)
        return Layers(
            entry.reshape(-1, units),
            recurrent.reshape(-1, units),
            bias,
            readout.reshape(units, outputs),
            offset,
        )

    def states(self, inputs: Float32Array) -> Float32Array:
        """Return the states [step, case, unit] for inputs [step, case, input]. Each case starts from zeros."""
        layers = self.layers
        states = inputs @ layers.entry + layers.bias
        previous = np.tanh(states[0], out=states[0])
        for state in states[1:]:
            state += previous @ layers.recurrent
            previous = np.tanh(state, out=state)
        return states

    def read(self, states: Float32Array) -> Float32Array:
        return states @ self.layers.readout + self.layers.offset

    def predict(self, inputs: Float32Array) -> Float32Array:
        """Return the outputs [case, output] after the last step."""
        return self.read(self.states(inputs)[-1])
