"""Features from how each neighbour has related to the station lately.

They tell the network which neighbours to believe, and which way changes have been travelling. They read only the
hours before the origin, so they are the same whether or not a neighbour is late.
"""

import numpy as np

from hazecast.arrays import Float32Array, Floats, Ints, present, zero_filled
from hazecast.forecasting.hourly.features.series import Blocks

_WINDOW = 10 * 24
_LEAD_IN = 6
HISTORY_HOURS = _WINDOW + _LEAD_IN

_MEMORY_HOURS = np.array([10, 120], np.float32)
_AGES = np.arange(_WINDOW + 2)  # the two ends stand for all later and all earlier hours, and weigh nothing
_FADING = (np.exp(-_AGES / _MEMORY_HOURS[:, None]) * ((_AGES > 0) & (_AGES <= _WINDOW))).astype(np.float32)
_FADING /= _FADING.sum(axis=1, keepdims=True)
_LAGS = ((0, 0), (0, 1), (0, 2), (1, 0), (2, 0))  # of the station's change, and of the neighbour's
_FLOW_SCALES = ((1, 20), (3, 80))  # a lag in hours, and the km that air may travel in it


def relation_blocks(
    roots: Float32Array, rows: Ints, scale: Float32Array, offsets: Floats, directions: Floats
) -> Blocks:
    """Return blocks [neighbour, pollutant, origin, ...] from roots [station or neighbour, pollutant, hour]."""
    ages = rows - np.arange(_LEAD_IN, roots.shape[-1])[:, None]
    weights = _FADING.T.take(ages, axis=0, mode="clip").reshape(len(ages), -1)

    def lately(series: Float32Array) -> Float32Array:
        """Return the fading means [..., origin, memory] of series [..., hour]."""
        return (series.reshape(-1, len(ages)) @ weights).reshape(*series.shape[:-1], len(rows), len(_MEMORY_HOURS))

    # Changes are square-rooted, so that one spike does not decide a correlation.
    steps, strides = (_signed_root(zero_filled(_changes(roots, span))) for span in (1, 3))
    step_sizes = lately(_before(steps, 0) ** 2) + 0.02 * scale
    upstream = _upstream(lately(_flows([steps, strides], offsets)) / step_sizes.mean(axis=0), directions)
    together = [lately(_before(steps[0], own) * _before(steps[1:], other)) for own, other in _LAGS]

    own_strides = _before(strides[0], 0).copy()
    del steps, strides  # the gateway's memory is tight

    gaps = roots[1:] - roots[0]
    shared, gaps = present(_before(gaps, 0)), zero_filled(gaps)
    amount, own_level, mean_gap = (
        lately(shared),
        lately(shared * zero_filled(_before(roots[0], 0))),
        lately(_before(gaps, 0)),
    )
    gap_spread = np.sqrt(np.maximum(lately(_before(gaps, 0) ** 2) - mean_gap**2 / (amount + 1e-6), 0)) + 0.05 * scale
    stride = own_strides * shared
    followed = lately(stride * _before(gaps, 3)) - lately(stride) * mean_gap / (amount + 1e-6)
    # With few hours in common, the neighbour is taken to read as the station does.
    prior = 0.1 * (own_level / (amount + 1e-6) + scale)
    return {
        "level_ratios": np.log((own_level + prior) / (np.maximum(own_level + mean_gap, 0) + prior)),
        "hours_shared": amount[..., 1:],
        "lagged_correlations": 3
        * np.concatenate([one / np.sqrt(step_sizes[0] * step_sizes[1:]) for one in together], -1),
        "gap_correlations": 3 * followed / gap_spread / np.sqrt(lately(stride**2) + 0.02 * scale),
        "sizes": np.log(np.concatenate([step_sizes[1:], gap_spread], axis=-1) / scale),
        "upstream": upstream,
    }


def _flows(changes: list[Float32Array], offsets: Floats) -> Float32Array:
    """Return which way changes pass between all pairs of stations: [flow scale, east or north, pollutant, hour]."""
    positions = np.concatenate([np.zeros((1, 2)), offsets]).T
    between = positions[:, None] - positions[..., None]  # [east or north, from, to]
    flows = []
    for change, (lag, km) in zip(changes, _FLOW_SCALES, strict=True):
        pairs = between / km * np.exp(-np.hypot(*between) / km)
        pairs /= np.sqrt((pairs**2).sum()) + 0.1
        earlier = np.tensordot(pairs.astype(np.float32), _before(change, lag), (1, 0))
        flows.append((earlier * _before(change, 0)).sum(axis=1) / lag)
    return np.stack(flows)


def _upstream(flows: Float32Array, directions: Floats) -> Float32Array:
    """Return how strongly changes travel from each neighbour's side, in the pollutant itself and in all together."""
    along = np.einsum("nd,sdpom->nposm", -directions.astype(np.float32), zero_filled(flows))
    along = 2 * along.reshape(*along.shape[:3], -1)
    return np.concatenate([along, np.broadcast_to(along.sum(axis=1, keepdims=True) / 2, along.shape)], axis=-1)


def _before(series: Float32Array, lag: int) -> Float32Array:
    """Return, for each hour after the lead-in, the value of `lag` hours before."""
    return series[..., _LEAD_IN - lag : series.shape[-1] - lag]


def _changes(roots: Float32Array, span: int) -> Float32Array:
    return np.concatenate([np.zeros_like(roots[..., :span]), roots[..., span:] - roots[..., :-span]], axis=-1)


def _signed_root(values: Float32Array) -> Float32Array:
    return np.asarray(np.copysign(np.sqrt(np.abs(values)), values))
