"""How simple rules have fared lately. This tells the network what kind of sensor it is looking at."""

import numpy as np

from hazecast.air.quantities import POLLUTANTS
from hazecast.forecast.features.series import Past, Singles, known, running_mean, weighted_means, zeroed

HOURS = 14 * 24
TYPICAL = np.sqrt(np.array([30, 60, 8, 30, 0.7, 60], np.float32))[:, None, None]  # a middling root of each pollutant

_LEADS = (1, 3, 6)
_RULES = 6  # the last value and the means of 4 and 24 hours, each without and with the daily cycle
_LEAD_IN = 24 + max(_LEADS)
_MEMORY_HOURS = np.array([20, 200], np.float32)
_AGES = np.arange(-1, HOURS + 1)  # the two ends stand for all later and all earlier hours, and weigh nothing
_FADING = (np.exp(-_AGES / _MEMORY_HOURS[:, None]) * ((_AGES >= 0) & (_AGES < HOURS))).astype(np.float32)


def track_record(past: Past) -> tuple[Singles, list[Singles]]:
    """The usual size of a move, and the record. All are [pollutant, origin, ...]."""
    first = int(past.rows[0]) - HOURS + 1
    roots, filled, cycle = (series[:, first - _LEAD_IN :] for series in (past.roots, past.filled, past.cycle))
    ages = (past.rows - first)[:, None] - np.arange(roots.shape[-1] - _LEAD_IN)
    weights = _FADING.take(ages + 1, axis=1, mode="clip").reshape(-1, ages.shape[1]).T

    def lately(series: Singles) -> Singles:
        """[pollutant, origin, memory, series] from [series, pollutant, hour]."""
        means = weighted_means(series, weights).reshape(len(series), len(POLLUTANTS), len(_MEMORY_HOURS), -1)
        return means.transpose(1, 3, 2, 0)

    errors = _errors(roots, filled, cycle)
    step = errors[0]
    sizes = lately(np.abs(errors))
    shapes = lately(_shapes(errors))
    amount = (known(step) @ weights).reshape(len(POLLUTANTS), len(_MEMORY_HOURS), -1).transpose(0, 2, 1)

    # On a station's first hours there are no moves to measure, so the scale starts as a share of the level.
    trust = amount[..., 1:] / (amount[..., 1:] + 4)
    measured = 0.6 * zeroed(sizes[..., 0] + sizes[..., _RULES]).mean(-1, keepdims=True)
    scale = trust * measured + (0.1 * (1 - trust) + 0.004) * past.level + 0.001 * TYPICAL

    logs = np.log(sizes / scale[..., None] + 0.02)
    by_rule = logs[..., : len(_LEADS) * _RULES].reshape(*logs.shape[:-1], len(_LEADS), _RULES)
    against_persistence = 3 * (by_rule[..., 1:] - by_rule[..., :1])
    # Steps whose root mean square is far above their mean size come as spikes.
    typical_steps = np.stack([np.sqrt(shapes[..., 0]), shapes[..., 1] ** 2], axis=-1)
    tails = 2 * (np.log(typical_steps / scale[..., None] + 0.02) - logs[..., :1])
    parts = [by_rule[..., 0], against_persistence, logs[..., len(_LEADS) * _RULES :], tails, 2 * shapes[..., 2:6]]
    parts += [2 * shapes[:, :, 1, 6:], trust, amount / _MEMORY_HOURS]
    return scale, [part.reshape(*scale.shape[:2], -1) for part in parts]


def _errors(roots: Singles, filled: Singles, cycle: Singles) -> Singles:
    """[rule, pollutant, hour]: each of _RULES at each of _LEADS, then the daily cycle alone, then yesterday."""
    actual = np.array([roots, roots - cycle])[..., _LEAD_IN:]
    last = np.array([filled, filled - cycle])
    four = running_mean(last, 4)
    rules = np.array([last, four, running_mean(four, 6, step=4)])
    by_lead = [(actual - rules[..., _LEAD_IN - lead : -lead]).reshape(_RULES, *actual.shape[1:]) for lead in _LEADS]
    return np.concatenate([*by_lead, actual[1:], actual[:1] - filled[:, _LEAD_IN - 24 : -24]])


def _shapes(errors: Singles) -> Singles:
    """[measure, pollutant, hour]: what the moves are like, apart from their mean size."""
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
    return np.concatenate([own, sign[:, None] * sign])  # and whether it steps together with each pollutant
