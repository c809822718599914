"""Builds the neighbour network's inputs, by one causal function that training, backtests and the agent share.

Values are square roots, in units of the station's own volatility. Arrays are [neighbour, pollutant, origin, ...].
Stored models depend on all of this: add, never change.
"""

import numpy as np

from hazecast.air.hours import Hours
from hazecast.arrays import Float32Array, Floats, Ints, present, zero_filled
from hazecast.forecasting.hourly.features.series import MAX_AGE, Blocks, values_before
from hazecast.forecasting.neighbours import layout
from hazecast.forecasting.neighbours.relations import HISTORY_HOURS, relation_blocks
from hazecast.forecasting.neighbours.selection import MAX_NEIGHBOURS, Neighbours

LIMIT = 60.0  # no input of a token is further from zero

_CHANGES = layout.TOKEN["changes"]
_EARLIER_LAGS = np.array([8, 12, 24])
_ANOMALY_LAGS = np.array([0, 3])
_SAME_HOURS = _ANOMALY_LAGS[:, None] + 24 * np.arange(1, 8)


@np.errstate(invalid="ignore", divide="ignore")
def build_tokens(hours: Hours, neighbours: Neighbours, rows: Ints, scale: Float32Array) -> Float32Array:
    """Return one station's tokens at rising `rows`, as [pollutant, origin, neighbour, input]."""
    first, stop = int(rows[0]) - HISTORY_HOURS, int(rows[-1]) + 1
    both = [hours.rows(first, stop).pollutant_values[None], neighbours.beside(hours.rows(first, stop))]
    roots = np.sqrt(np.maximum(np.concatenate(both).mT.astype(np.float32, order="C"), 0))  # the station comes first
    distances = np.hypot(*neighbours.offsets.T)[:, None]
    directions = neighbours.offsets / (distances + 1)  # the position of a very close neighbour tells little

    blocks = relation_blocks(roots, rows - first, scale[..., None], neighbours.offsets, directions)
    ratio = np.exp(blocks["level_ratios"][..., 1:])
    blocks |= _recent_blocks(roots, rows - first, scale[..., None], ratio, neighbours)
    blocks["direction"] = directions[:, None, None]
    blocks["distance"] = np.concatenate([np.log(distances + 2) - 3, distances / 100], axis=-1)[:, None, None]
    blocks["upwind"] = _upwind(hours.rows(first, stop), rows - first, directions)[:, None]

    tokens = np.empty((len(distances), *scale.shape, layout.TOKEN_WIDTH), np.float32)
    for name, columns in layout.TOKEN_COLUMNS.items():
        tokens[..., columns] = blocks[name]
    tokens[np.isnan(tokens.clip(-LIMIT, LIMIT, out=tokens))] = 0
    tokens *= blocks["present"]
    return np.moveaxis(tokens, 0, 2)


def present_neighbours(tokens: Float32Array) -> Float32Array:
    """Return 1 for each token of a neighbour that has a recent value, and 0 for the others."""
    return tokens[..., layout.TOKEN_COLUMNS["present"].start]


def network_inputs(own_inputs: Float32Array, moves: Float32Array, tokens: Float32Array) -> Float32Array:
    """Return inputs [case, WIDTH] from some cases' own inputs, own forecasts and tokens."""
    padding = np.zeros((len(moves), (MAX_NEIGHBOURS - tokens.shape[1]) * layout.TOKEN_WIDTH), np.float32)
    parts = [moves, own_inputs[:, layout.STATION_COLUMNS], tokens]
    flat = [part.reshape(len(part), int(np.prod(part.shape[1:]))) for part in parts]
    return np.concatenate([*flat, padding], axis=-1, dtype=np.float32)


def _recent_blocks(
    roots: Float32Array, rows: Ints, scale: Float32Array, ratio: Float32Array, neighbours: Neighbours
) -> Blocks:
    """Return what each neighbour measures now and how it got there, once `ratio` has put it at the station's level."""
    recent = values_before(roots, rows, np.arange(_CHANGES + 1 + MAX_AGE))
    if neighbours.late is not None:
        recent[1:][neighbours.late, ..., 0] = np.nan
    filled = recent
    for _ in range(MAX_AGE):
        filled = np.where(np.isnan(filled[..., :-1]), filled[..., 1:], filled[..., :-1])
    last, others = filled[0, ..., :1], filled[1:]
    days = values_before(roots, rows, _SAME_HOURS)
    anomalies = filled[..., _ANOMALY_LAGS] - zero_filled(days).sum(axis=-1) / present(days).sum(axis=-1)
    gap = (ratio * others[..., :1] - last) / scale
    changes = ratio * (others[..., :-1] - others[..., 1:]) / scale
    return {
        "present": present(gap),
        "gap": gap,
        "unscaled_gap": (others[..., :1] - last) / scale,
        "gap_anomalies": (ratio * anomalies[1:] - anomalies[0]) / scale,
        "changes": changes,
        "earlier_moves": ratio * (values_before(roots[1:], rows, _EARLIER_LAGS) - others[..., :1]) / scale,
        "observed": present(recent[1:, ..., :2]),
        "pollutant_gaps": gap.swapaxes(1, 3),
        "pollutant_changes": (changes[..., :1] + changes[..., 1:2] / 2).swapaxes(1, 3),
    }


def _upwind(hours: Hours, rows: Ints, directions: Floats) -> Floats:
    """Return how hard the station's wind blows from each neighbour, now and over 3 hours: [neighbour, origin, 2]."""
    speed, angle = (values_before(hours[name], rows, np.arange(3)) for name in ("wind_speed", "wind_direction"))
    wind = np.sqrt(speed) * np.stack([np.sin(np.radians(angle)), np.cos(np.radians(angle))])
    along = zero_filled(np.tensordot(directions, wind, 1))
    return np.stack([along[..., 0], along.mean(axis=-1)], axis=-1)
