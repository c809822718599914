"""The loss, and a compiled training step that is many times faster than Keras' `fit` on a network this small."""

import math
import time
from collections.abc import Callable, Iterator

import keras
import numpy as np
import tensorflow as tf

from hazecast.arrays import Float32Array
from hazecast.forecasting.distribution import LEVELS
from hazecast.forecasting.hourly.features.layout import CONTEXT_START
from hazecast_training.hourly.examples import LEVEL_WEIGHTS, Examples
from hazecast_training.hourly.network import build_network
from hazecast_training.search.space import Settings
from hazecast_training.search.trial import Weights

WARM_UP = 0.02  # the share of a run over which the learning rate rises; it then falls straight to zero


class QuantileTrainer:
    """Trains a network that answers with moves. `decay` pulls its weights to zero, against memorising."""

    def __init__(self, network: keras.Model, learning_rate: float, decay: float) -> None:
        self._network, self._learning_rate = network, learning_rate
        self._optimizer = keras.optimizers.Muon(
            weight_decay=decay, adam_weight_decay=None, adam_beta_2=0.99, global_clipnorm=1.0
        )
        self._optimizer.build(self._network.trainable_variables)
        self._step: Callable[..., None] = tf.function(self._descend, reduce_retracing=True)
        self._answer: Callable[..., tf.Tensor] = tf.function(self._moves, reduce_retracing=True)

    @property
    def weights(self) -> Weights:
        return list(self._network.get_weights())

    @property
    def state(self) -> Weights:
        """The weights and the optimizer's memory: all that a run needs to carry on."""
        return [variable.numpy() for variable in (*self._network.weights, *self._optimizer.variables)]

    @state.setter
    def state(self, arrays: Weights) -> None:
        for variable, array in zip((*self._network.weights, *self._optimizer.variables), arrays, strict=True):
            variable.assign(array)

    def restart(self, weights: Weights) -> None:
        """Start again from these weights. That is quicker than a new trainer, which would compile its step again."""
        self._network.set_weights(weights)
        for variable in self._optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))

    def fit(
        self,
        batches: Iterator[Examples],
        count: int,
        *,
        rate_factor: float = 1,
        stops: int = 1,
        stops_done: int = 0,
        seconds: float = math.inf,
    ) -> Iterator[float]:
        """Train on `count` examples, and yield the share done at each of `stops` even stops.

        If `seconds` will not be enough, the learning rate falls by the clock, so the run still ends settled.
        """
        began, seen, share = time.monotonic(), count * stops_done / stops, stops_done / stops
        for stop in np.arange(stops_done + 1, stops + 1) / stops:
            while share < stop:
                batch = next(batches)
                middle = min(share + len(batch) / count / 2, 1)
                rate = rate_factor * self._learning_rate * min(middle / WARM_UP, 1 - middle)
                self._step(tf.constant(rate, tf.float32), batch.inputs, *_truth(batch))
                seen += len(batch)
                share = max(seen / count, (time.monotonic() - began) / seconds)
            yield float(stop)

    def loss(self, examples: Examples, weights: Weights | None = None) -> float:
        """Return the loss on some examples, with the network's own weights or with others."""
        own = self.weights
        self._network.set_weights(weights or own)
        moves = [self._answer(part) for part in np.array_split(examples.inputs, -(-len(examples) // 4096))]
        self._network.set_weights(own)
        return quantile_loss(np.concatenate(moves), examples)

    def _moves(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self._network(tf.cast(inputs, tf.float32), training=training)

    def _descend(self, rate: tf.Tensor, inputs: tf.Tensor, *truth: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = _loss(self._moves(inputs, training=True), *truth)
        variables = self._network.trainable_variables
        self._optimizer.learning_rate = rate
        self._optimizer.apply(tape.gradient(loss, variables), variables)


class Trainer(QuantileTrainer):
    """Trains one LSTM. `noise` blurs its context, against memorising."""

    def __init__(
        self, settings: Settings, seed: int, weights: Weights | None = None, *, decay: float = 0.1, noise: float = 0
    ) -> None:
        keras.utils.set_random_seed(seed)
        super().__init__(build_network(settings), settings.learning_rate, decay)
        self.settings, self._noise = settings, noise
        if weights is not None:
            self.restart(weights)

    def _moves(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        inputs = tf.cast(inputs, tf.float32)
        if training and self._noise:
            blur = tf.random.uniform(tf.shape(inputs[:, CONTEXT_START:]), -self._noise, self._noise)
            inputs += tf.pad(blur, [[0, 0], [CONTEXT_START, 0]])
        return super()._moves(inputs, training)


def quantile_loss(moves: Float32Array, examples: Examples) -> float:
    """Return the mean pinball loss of a network's answers, in units of the MAE of persistence."""
    return float(_loss(moves, *_truth(examples)))


def _loss(moves: tf.Tensor, *truth: tf.Tensor) -> tf.Tensor:
    last, scale, observed, weights = truth
    roots = last + scale * moves
    misses = observed - roots * tf.abs(roots)  # signed, so that a root below zero is still pulled up
    pinball = misses * (LEVELS.astype(np.float32) - tf.cast(misses < 0, tf.float32))
    return tf.reduce_mean(weights * tf.reduce_sum(pinball * LEVEL_WEIGHTS, axis=-1))


def _truth(examples: Examples) -> tuple[Float32Array, ...]:
    return examples.last[:, None, None], examples.scale[:, None, None], examples.observed[..., None], examples.weights
