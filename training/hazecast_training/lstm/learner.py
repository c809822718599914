"""A compiled training step, many times faster than Keras' `fit` on batches this small."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator

from hazecast.forecast.distribution import LEVELS, Q50
from hazecast_training.lstm.examples import Examples
from hazecast_training.lstm.network import build_network
from hazecast_training.search.space import Settings
from hazecast_training.search.trial import Weights

WEIGHT_DECAY = 0.05
WARM_UP = 0.02  # the share of a run over which the learning rate rises; it then falls straight to zero

# The median is the forecast that people read, and the outer levels have small losses by nature.
_EMPHASIS = np.where(np.minimum(LEVELS, 1 - LEVELS) < 0.05, 1.5, 1.0)
_EMPHASIS[Q50] = 4
_EMPHASIS *= 2 / _EMPHASIS.sum()


class Learner:
    def __init__(self, settings: Settings, seed: int, weights: Weights | None = None) -> None:
        keras.utils.set_random_seed(seed)
        self.settings = settings
        self.network = build_network(settings)
        if weights is not None:
            self.network.set_weights(weights)
        self._random: Generator = np.random.default_rng(seed)
        self._optimizer = keras.optimizers.Muon(
            weight_decay=WEIGHT_DECAY, adam_weight_decay=None, adam_beta_2=0.99, global_clipnorm=1.0
        )
        self._optimizer.build(self.network.trainable_variables)
        self._step: Callable[..., tf.Tensor] = tf.function(self._descend, reduce_retracing=True)
        self._measure: Callable[..., tf.Tensor] = tf.function(self._loss, reduce_retracing=True)

    @property
    def weights(self) -> Weights:
        return list(self.network.get_weights())

    def learn(self, examples: Examples, begin: float, end: float) -> None:
        """One pass in random order, as the part of a whole run from share `begin` to share `end`."""
        size = min(self.settings.batch_size, len(examples))
        order = self._random.permutation(len(examples))
        batches = order[: len(order) // size * size].reshape(-1, size)
        shares = begin + (end - begin) * (np.arange(len(batches)) + 0.5) / len(batches)
        rates = self.settings.learning_rate * np.minimum(shares / WARM_UP, 1 - shares)
        for batch, rate in zip(batches, rates.astype(np.float32), strict=True):
            self._step(np.asarray(rate), *_tensors(examples[batch]))

    def loss(self, examples: Examples) -> float:
        """The quantile loss, in units of the MAE of persistence."""
        parts = [examples[first : first + 4096] for first in range(0, len(examples), 4096)]
        return sum(float(self._measure(*_tensors(part))) * len(part) for part in parts) / len(examples)

    def _descend(self, rate: tf.Tensor, *batch: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = self._loss(*batch, training=True)
        variables = self.network.trainable_variables
        self._optimizer.learning_rate = rate
        self._optimizer.apply(tape.gradient(loss, variables), variables)
        return loss

    def _loss(self, *batch: tf.Tensor, training: bool = False) -> tf.Tensor:
        inputs, level, scale, observed, weights = batch
        roots = level + scale * self.network(tf.cast(inputs, tf.float32), training=training)
        misses = observed - roots * tf.abs(roots)  # signed, so that a root below zero is still pulled up
        pinball = misses * (LEVELS.astype(np.float32) - tf.cast(misses < 0, tf.float32))
        return tf.reduce_mean(weights * tf.reduce_sum(pinball * _EMPHASIS.astype(np.float32), axis=-1))


def _tensors(examples: Examples) -> tuple[np.ndarray, ...]:
    level, scale = examples.level[:, None, None], examples.scale[:, None, None]
    return examples.inputs, level, scale, examples.observed[..., None], examples.weights
