"""The network: an LSTM over the last day, and a dense head that weighs simple guesses against each other."""

import keras
import numpy as np
from keras import layers, ops

from hazecast.arrays import Floats
from hazecast.forecasting.distribution import LEADS, LEVELS, Q50
from hazecast.forecasting.hourly.features.layout import BASELINES, BASELINES_START, CHANNELS, STEPS, WIDTH
from hazecast_training.search.space import Settings

HOURS_A_STEP = 4  # fewer, wider steps score the same, and train and run faster
MAX_WEIGHTS = 270_000  # six copies of a byte each, their graphs, and one of two bytes keep a bundle under 3 MB


def build_network(settings: Settings, *, batch_size: int | None = None) -> keras.Model:
    """Return a network from inputs [case, WIDTH] to rising quantiles of the move, [case, lead or PEAK, level]."""
    inputs = keras.Input((WIDTH,), batch_size=batch_size)
    squashed = inputs * ops.rsqrt(1 + ops.abs(inputs))  # so that a spike cannot drown the other inputs
    split = BASELINES_START
    memory = ops.reshape(squashed[:, :split], (-1, STEPS // HOURS_A_STEP, len(CHANNELS) * HOURS_A_STEP))
    for remaining in reversed(range(settings.lstm_layers)):
        # Unrolled, it converts to TFLite's built-in operators and keeps no state between calls.
        memory = layers.LSTM(
            settings.lstm_units,
            recurrent_dropout=settings.recurrent_dropout,
            return_sequences=remaining > 0,
            unroll=True,
        )(memory)
    hidden = layers.Dense(settings.dense_units)(ops.concatenate([memory, squashed[:, split:]], axis=-1))
    for _ in range(settings.dense_layers):
        hidden = hidden + _block(hidden, settings)
    hidden = ops.silu(hidden)

    def head(size: int) -> keras.KerasTensor:
        return layers.Dense(size, kernel_initializer="zeros")(hidden)  # untrained, it is persistence

    weighed = head(len(BASELINES) * LEADS) * inputs[:, split : split + len(BASELINES) * LEADS]
    medians = head(LEADS) + ops.mean(ops.reshape(weighed, (-1, len(BASELINES), LEADS)), axis=1) * 4
    medians = ops.concatenate([medians, ops.max(medians, axis=-1, keepdims=True) + head(1)], axis=-1)
    gaps = ops.softplus(ops.reshape(head((LEADS + 1) * (len(LEVELS) - 1)), (-1, LEADS + 1, len(LEVELS) - 1)))
    return keras.Model(inputs, ops.expand_dims(medians, -1) + ops.matmul(gaps, gap_ladder().astype("float32")))


def fits_gateway(settings: Settings) -> bool:
    """Return whether a network with these settings is small enough to ship."""
    return bool(build_network(settings).count_params() <= MAX_WEIGHTS)


def _block(hidden: keras.KerasTensor, settings: Settings) -> keras.KerasTensor:
    """Return a gated unit: products let one input, such as a rule's track record, scale another."""
    size = settings.dense_units * 3 // 4
    gated = layers.Dense(size, activation="silu")(hidden) * layers.Dense(size)(hidden)
    start = keras.initializers.RandomNormal(stddev=0.02)
    return layers.Dense(settings.dense_units, kernel_initializer=start)(layers.Dropout(settings.dropout)(gated))


def gap_ladder() -> Floats:
    """Return the matrix [gap, level] that adds up the gaps between each level and the median."""
    gaps, levels = np.arange(len(LEVELS) - 1)[:, None], np.arange(len(LEVELS))
    sides = 1.0 * (gaps < levels) - (gaps < Q50)
    return np.asarray(sides * np.diff(np.log(LEVELS / (1 - LEVELS)))[:, None])
