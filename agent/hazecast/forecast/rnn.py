"""A vanilla recurrent network in NumPy: one layer of tanh units, read out linearly at every step."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]

UNITS = 10
STEPS = 10  # days that the network reads, and so how far back its gradients reach


class Shape(NamedTuple):
    inputs: int
    outputs: int
    units: int = UNITS

    @property
    def size(self) -> int:
        return (self.inputs + self.units + 1) * self.units + (self.units + 1) * self.outputs


class Layers(NamedTuple):
    entry: Singles  # [input, unit]
    recurrent: Singles  # [unit, unit]
    bias: Singles  # [unit]
    readout: Singles  # [unit, output]
    offset: Singles  # [output]


@dataclass(frozen=True, eq=False)
class Network:
    """The weights are one flat array, so that a step of training is one operation on all of them."""

    shape: Shape
    weights: Singles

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

    def states(self, inputs: Singles) -> Singles:
        """[step, case, unit] from inputs [step, case, input]. Each case starts from a state of zeros."""
        layers = self.layers
        states = inputs @ layers.entry + layers.bias
        previous = np.tanh(states[0], out=states[0])
        for state in states[1:]:
            state += previous @ layers.recurrent
            previous = np.tanh(state, out=state)
        return states

    def read(self, states: Singles) -> Singles:
        return states @ self.layers.readout + self.layers.offset

    def predict(self, inputs: Singles) -> Singles:
        """[case, output] after the last step."""
        return self.read(self.states(inputs)[-1])
