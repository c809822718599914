"""Runs a TFLite network that answers with quantiles of the move."""

from threading import Lock

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from hazecast.arrays import Float32Array
from hazecast.forecasting.distribution import LEADS, LEVELS

OUTPUT_SHAPE = (LEADS + 1, len(LEVELS))


class TfliteNetwork:
    """An LSTM or the neighbour network. LiteRT raises ValueError or RuntimeError on a file that it cannot run."""

    def __init__(self, content: bytes) -> None:
        # The default XNNPACK delegate would save 20 microseconds a call, for several MB of memory.
        plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self._interpreter = Interpreter(model_content=content, num_threads=1, experimental_op_resolver_type=plain)
        self._interpreter.allocate_tensors()
        self._lock = Lock()  # an interpreter serves one thread at a time
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._output = self._interpreter.get_output_details()[0]["index"]

    def __call__(self, inputs: Float32Array) -> Float32Array:
        """Return the quantiles of the move, as [case, lead or PEAK, level], for inputs [case, feature].

        Cases go one by one: a batch would hold its memory for good, and round differently by size.
        """
        interpreter = self._interpreter
        moves = np.empty((len(inputs), *OUTPUT_SHAPE), np.float32)
        with self._lock:
            for case in range(len(inputs)):
                interpreter.set_tensor(self._input, inputs[case : case + 1])
                interpreter.invoke()
                moves[case] = interpreter.get_tensor(self._output)
        return moves
