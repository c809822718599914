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
        given = self._interpreter.get_input_details()[0]
        self._input, self._output = given["index"], self._interpreter.get_output_details()[0]["index"]
        self._batch_size = int(given["shape"][0])

    def __call__(self, inputs: Float32Array) -> Float32Array:
        """Return the quantiles of the move, as [case, lead or PEAK, level], for inputs [case, feature].

        Cases go in batches of the file's own size, the last one padded, so that rounding is always alike.
        """
        interpreter, size = self._interpreter, self._batch_size
        if spare := -len(inputs) % size:
            inputs = np.concatenate([inputs, np.zeros((spare, inputs.shape[1]), np.float32)])
        moves = np.empty((len(inputs), *OUTPUT_SHAPE), np.float32)
        with self._lock:
            for first in range(0, len(inputs), size):
                interpreter.set_tensor(self._input, inputs[first : first + size])
                interpreter.invoke()
                moves[first : first + size] = interpreter.get_tensor(self._output)
        return moves[: len(moves) - spare]
