"""Features from how simple forecasts have fared lately. They tell the network what kind of sensor it has."""

import numpy as np

from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Float32Array, present, running_mean, zero_filled
from hazecast.forecasting.hourly.features.series import Blocks, RootSeries, weighted_means

HISTORY_HOURS = 14 * 24
TYPICAL = np.sqrt(np.array([30, 60, 8, 30, 0.7, 60], np.float32))[:, None, None]  # a middling root of each pollutant

_LEADS = (1, 3, 6)
_RULES = 6  # the last value and the means of 4 and 24 hours, each without and with the daily cycle
_LEAD_IN = 24 + max(_LEADS)
_MEMORY_HOURS = np.array([20, 200], np.float32)
_AGES = np.arange(-1, HISTORY_HOURS + 1)  # the two ends stand for all later and all earlier hours, and weigh nothing
_FADING = (np.exp(-_AGES / _MEMORY_HOURS[:, None]) * ((_AGES >= 0) & (_AGES < HISTORY_HOURS))).astype(np.float32)


def baseline_error_blocks(series: RootSeries) -> tuple[Float32Array, Blocks]:
    """Return the usual size of a move, which is the scale of most other features, and the errors' blocks."""
    first = int(series.rows[0]) - HISTORY_HOURS + 1
    roots, filled, diurnal = (part[..., first - _LEAD_IN :] for part in (series.roots, series.filled, series.diurnal))
    ages = (series.rows - first)[:, None] - np.arange(roots.shape[-1] - _LEAD_IN)
    weights = _FADING.take(ages + 1, axis=1, mode="clip").reshape(-1, ages.shape[1]).T
    by_memory = (len(POLLUTANTS), len(_MEMORY_HOURS), len(series.rows))

    def lately(measures: Float32Array) -> Float32Array:
        """Return [station, pollutant, origin, memory, measure] from [station, measure, pollutant, hour]."""
        return weighted_means(measures, weights).reshape(*measures.shape[:2], *by_memory).transpose(0, 2, 4, 3, 1)

    errors = _errors(roots, filled, diurnal)
    sizes, shapes = lately(np.abs(errors)), lately(_shapes(errors))
    amount = (present(errors[:, 0]) @ weights).reshape(-1, *by_memory).mT

    # On a station's first hours there are no moves to measure, so the scale starts as a share of the last value.
    trust = amount[..., 1:] / (amount[..., 1:] + 4)
    measured = 0.6 * zero_filled(sizes[..., 0] + sizes[..., _RULES]).mean(-1, keepdims=True)
    scale = trust * measured + (0.1 * (1 - trust) + 0.004) * series.last + 0.001 * TYPICAL

    logs = np.log(sizes / scale[..., None] + 0.02)
    by_rule = logs[..., : len(_LEADS) * _RULES].reshape(*logs.shape[:-1], len(_LEADS), _RULES)
    # Steps whose root mean square is far above their mean size come as spikes.
    typical_steps = np.stack([np.sqrt(shapes[..., 0]), shapes[..., 1] ** 2], axis=-1)
    blocks = {
        "persistence_errors": by_rule[..., 0],
        "errors_against_persistence": 3 * (by_rule[..., 1:] - by_rule[..., :1]),
        "diurnal_errors": logs[..., len(_LEADS) * _RULES :],
        "tails_of_steps": 2 * (np.log(typical_steps / scale[..., None] + 0.02) - logs[..., :1]),
        "shapes_of_steps": 2 * shapes[..., 2:6],
        "steps_with_others": 2 * shapes[..., 1, 6:],
        "trust_in_scale": trust,
        "hours_observed": amount / _MEMORY_HOURS,
    }
    return scale, {name: block.reshape(*scale.shape[:-1], -1) for name, block in blocks.items()}


def _errors(roots: Float32Array, filled: Float32Array, diurnal: Float32Array) -> Float32Array:
    """Return [station, rule, pollutant, hour]: _RULES at each of _LEADS, then the daily cycle, then yesterday."""
    actual = np.stack([roots, roots - diurnal], axis=1)[..., _LEAD_IN:]
    last = np.stack([filled, filled - diurnal], axis=1)
    four = running_mean(last, 4)
    rules = np.stack([last, four, running_mean(four, 6, step=4)], axis=1)
    by_lead = [actual[:, None] - rules[..., _LEAD_IN - lead : -lead] for lead in _LEADS]
    yesterday = actual[:, :1] - filled[:, None, :, _LEAD_IN - 24 : -24]
    flat = (len(roots), _RULES, *actual.shape[2:])
    return np.concatenate([*(errors.reshape(flat) for errors in by_lead), actual[:, 1:], yesterday], axis=1)


def _shapes(errors: Float32Array) -> Float32Array:
    """Return [station, measure, pollutant, hour]: what the steps are like, apart from their mean size."""
    step, sign = errors[:, 0], np.sign(errors[:, 0])
    six_hours, without_cycle = errors[:, 2 * _RULES], errors[:, 2 * _RULES + 1]
    own = [
        step * step,
        np.sqrt(np.abs(step)),
        np.abs(sign),  # low for a coarse or a stuck instrument
        sign,
        np.sign(errors[:, 4]),  # above or below the day's mean: skew
        np.sign(six_hours) * np.sign(six_hours - without_cycle),  # whether it went the way of the daily cycle
    ]
    together = sign[:, :, None] * sign[:, None]  # whether it steps with each pollutant
    return np.concatenate([np.stack(own, axis=1), together], axis=1)
