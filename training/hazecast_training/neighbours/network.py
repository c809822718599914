"""The neighbour network: self-attention over the station and its neighbours, which adjusts the station's forecast."""

import keras
import numpy as np
from keras import layers, ops

from hazecast.forecasting.distribution import LEADS, LEVELS, Q10, Q50, Q90
from hazecast.forecasting.neighbours.layout import FORECAST_WIDTH, TOKEN_COLUMNS, TOKEN_WIDTH, TOKENS_START, WIDTH
from hazecast.forecasting.neighbours.selection import MAX_NEIGHBOURS
from hazecast_training.hourly.network import gap_ladder

UNITS, HEAD_UNITS, HEADS, BLOCKS = 48, 128, 2, 2
_ROWS, _GAPS = LEADS + 1, len(LEVELS) - 1
_SIGNALS = [TOKEN_COLUMNS[name].start for name in ("gap", "unscaled_gap", "gap_anomalies", "changes")]
_ABSENT = 100.0  # taken from an absent neighbour's attention score


def build_neighbour_network(*, batch_size: int | None = None) -> keras.Model:
    """Return a network from inputs [case, WIDTH] to moves. Untrained, it leaves the station's forecast as it is."""
    inputs = keras.Input((WIDTH,), batch_size=batch_size)
    own = ops.reshape(inputs[:, :FORECAST_WIDTH], (-1, _ROWS, len(LEVELS)))
    tokens = ops.reshape(inputs[:, TOKENS_START:], (-1, MAX_NEIGHBOURS, TOKEN_WIDTH))
    summary = [own[..., Q50], own[..., Q90] - own[..., Q50], own[..., Q50] - own[..., Q10]]
    context = _squash(ops.concatenate([*summary, inputs[:, FORECAST_WIDTH:TOKENS_START]], axis=-1))
    context = layers.Dense(HEAD_UNITS, activation="silu")(context)

    station = ops.expand_dims(layers.Dense(UNITS)(context), 1)
    neighbours = layers.Dense(UNITS)(_squash(tokens)) + ops.expand_dims(layers.Dense(UNITS)(context), 1)
    hidden = _feed_forward(ops.concatenate([station, neighbours], axis=1), UNITS)
    absent = ops.pad((1 - tokens[..., TOKEN_COLUMNS["present"].start]) * _ABSENT, [[0, 0], [1, 0]])
    for _ in range(BLOCKS):
        hidden = _feed_forward(hidden + _self_attention(_normalised(hidden), absent), UNITS)

    # Each lead weighs the neighbours' gaps and changes as they are, so that a larger plume gives a larger move.
    shares = ops.softmax(layers.Dense(_ROWS)(hidden) - ops.expand_dims(absent, -1), axis=1)[:, 1:]
    signals = ops.matmul(tokens, np.eye(TOKEN_WIDTH, dtype=np.float32)[:, _SIGNALS])
    pooled = ops.matmul(ops.transpose(shares, (0, 2, 1)), ops.concatenate([signals, hidden[:, 1:]], axis=-1))
    pooled_signals = pooled[..., : len(_SIGNALS)]
    seen = [ops.reshape(_squash(pooled_signals), (-1, _ROWS * len(_SIGNALS))), pooled[:, 0, len(_SIGNALS) :]]
    head = layers.Dense(HEAD_UNITS)(ops.concatenate([context, hidden[:, 0], *seen, pooled[:, 3, len(_SIGNALS) :]], -1))
    head = ops.silu(_feed_forward(head, HEAD_UNITS))

    def output(size: int) -> keras.KerasTensor:
        return ops.reshape(layers.Dense(_ROWS * size, kernel_initializer="zeros")(head), (-1, _ROWS, size))

    terms = ops.concatenate([pooled_signals, own[..., Q50 : Q50 + 1]], axis=-1)
    # Keras turns a plain sum of these into a channels-first bias, which does not convert to TFLite.
    parts = [own[..., Q50 : Q50 + 1], output(1), 0.5 * (output(len(_SIGNALS) + 1) * terms)]
    medians = ops.sum(ops.concatenate(parts, axis=-1), axis=-1, keepdims=True)
    ladder = gap_ladder().astype("float32")
    gaps = ops.relu(own[..., 1:] - own[..., :-1]) * 2 * ops.sigmoid(output(_GAPS))
    gaps += 0.1 * ops.softplus(output(_GAPS) - 3) * (1 + ops.abs(medians - own[..., Q50 : Q50 + 1]))
    return keras.Model(inputs, medians + ops.matmul(gaps, np.sign(ladder)))


def _squash(values: keras.KerasTensor) -> keras.KerasTensor:
    return values * ops.rsqrt(1 + ops.abs(values))


def _normalised(hidden: keras.KerasTensor) -> keras.KerasTensor:
    """Return vectors of a size below 1. Without that, products of products overflow on an extreme case."""
    return hidden * ops.rsqrt(0.3 + ops.mean(hidden * hidden, axis=-1, keepdims=True))


def _feed_forward(hidden: keras.KerasTensor, units: int) -> keras.KerasTensor:
    """Return the input plus a gated unit: products let a neighbour's track record scale what it says."""
    normal = _normalised(hidden)
    gated = layers.Dense(units, activation="relu")(normal) * layers.Dense(units)(normal)
    return hidden + layers.Dense(units, kernel_initializer=keras.initializers.RandomNormal(stddev=0.03))(gated)


def _self_attention(hidden: keras.KerasTensor, absent: keras.KerasTensor) -> keras.KerasTensor:
    size, heard = UNITS // HEADS, []
    for _ in range(HEADS):
        queries, keys, values = (layers.Dense(width, use_bias=False)(hidden) for width in (size // 2, size // 2, size))
        scores = ops.matmul(queries, ops.transpose(keys, (0, 2, 1))) * size**-0.5 - ops.expand_dims(absent, 1)
        heard.append(ops.matmul(ops.softmax(scores, axis=-1), values))
    return ops.concatenate(heard, axis=-1)
