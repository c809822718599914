"""Features from how simple forecasts have fared lately. They tell the network what kind of sensor it has."""

import numpy as np

from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Float32Array, present, running_mean, zero_filled
from hazecast.forecasting.hourly.features.series import Blocks, RootSeries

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

    def lately(measures: Float32Array, filled: Float32Array) -> Float32Array:
        """Return the means [pollutant, origin, memory, measure] of one station's [measure, pollutant, hour]."""
        means = filled.reshape(-1, len(weights)) @ weights / (present(measures).reshape(-1, len(weights)) @ weights)
        return np.asarray(means.reshape(len(measures), *by_memory).transpose(1, 3, 2, 0))

    def measure(station: int) -> tuple[Float32Array, Float32Array, Float32Array]:
        """Return one station's means. Taken one by one, its large arrays stay in the processor's cache."""
        errors = _errors(roots[station], filled[station], diurnal[station])
        shapes, amount = _shapes(errors), (present(errors[0]) @ weights).reshape(by_memory).mT
        sizes = np.abs(errors, out=errors)
        return lately(sizes, np.fmax(sizes, 0)), lately(shapes, zero_filled(shapes)), amount

    sizes, shapes, amount = (np.stack(parts) for parts in zip(*map(measure, range(len(roots))), strict=True))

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
    """Return the errors [rule, pollutant, hour] of _RULES at each of _LEADS, the daily cycle and yesterday's value."""
    actual = np.array([roots, roots - diurnal])[..., _LEAD_IN:]
    last = np.array([filled, filled - diurnal])
    four = running_mean(last, 4)
    rules = np.array([last, four, running_mean(four, 6, step=4)])
    errors = np.empty((len(_LEADS) * _RULES + 2, *actual.shape[1:]), np.float32)
    for lead, out in zip(_LEADS, errors[:-2].reshape(len(_LEADS), len(rules), *actual.shape), strict=True):
        np.subtract(actual, rules[..., _LEAD_IN - lead : -lead], out=out)
    errors[-2:] = actual[1], actual[0] - filled[:, _LEAD_IN - 24 : -24]
    return errors


def _shapes(errors: Float32Array) -> Float32Array:
    """Return measures [measure, pollutant, hour] of what the hourly steps are like, apart from their mean size."""
    step, sign = errors[0], np.sign(errors[0])
    six_hours, without_cycle = errors[2 * _RULES], errors[2 * _RULES + 1]
    own = [
        step * step,
        np.sqrt(np.abs(step)),
        np.abs(sign),  # low for a coarse or a stuck instrument
        sign,
        np.sign(errors[4]),  # above or below the day's mean: skew
        np.sign(six_hours) * np.sign(six_hours - without_cycle),  # whether it went the way of the daily cycle
    ]
    together = sign[:, None] * sign  # whether it steps with each pollutant
    return np.concatenate([own, together])
