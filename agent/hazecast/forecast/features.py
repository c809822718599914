"""What the network sees of a station: one causal function, shared by training, backtests and the agent.

Each pollutant at each origin is one case. Concentrations are square-rooted, then told as moves from the last
value in units of the series' own recent volatility, so that a case reads alike at any site.
"""

from dataclasses import dataclass

import numpy as np

from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.air.quantities import POLLUTANTS, Ints
from hazecast.forecast.distribution import LEADS
from hazecast.forecast.series import (
    Singles,
    carried_forward,
    earlier,
    looking_back,
    median,
    running_mean,
    weighted_means,
    zeroed,
)

DAYS = 28
HISTORY = DAYS * 24 + 6  # hours before the origin that can matter
STEPS, CHANNELS = 24, 8
GUESSES = 19
WIDTH = 550
LIMIT = 200.0  # no input is further from zero

_RECORD_HOURS = 14 * 24
_CYCLE_DAYS = 7
_TYPICAL = np.sqrt(np.array([30, 60, 8, 30, 0.7, 60], np.float32))[:, None, None]
_AHEAD = np.arange(LEADS + 1)
_DAYS_AGO = np.arange(1, DAYS + 1)
_SAME_HOURS = 24 * _DAYS_AGO - _AHEAD[:, None]
_DAY_WEIGHTS = np.stack(
    [0.6**_DAYS_AGO, 0.87**_DAYS_AGO, 0.98**_DAYS_AGO, _DAYS_AGO % 7 == 0], axis=1, dtype=np.float32
)
_AGES = np.arange(_RECORD_HOURS + 2) - 1
_MEMORIES = (np.exp(-_AGES / np.array([[20], [200]])) * ((_AGES >= 0) & (_AGES < _RECORD_HOURS))).astype("f4")
_LAST_HOURS = (np.arange(72)[:, None] < np.array([3, 6, 12, 24, 72])).astype(np.float32)
_WEATHER_LAGS = np.array([0, 1, 3, 6, 18, 24])


@dataclass(frozen=True, eq=False)
class Cases:
    """Arrays by [pollutant, origin]. Where `level` is NaN there is nothing to forecast from."""

    inputs: Singles  # [..., WIDTH]: the last STEPS hours, then GUESSES for each lead, then the context
    level: Singles  # the root of the last value
    scale: Singles  # the usual size of a move in that root


def describe(hours: Hours, rows: Ints) -> Cases:
    """The cases at rising `rows`. Work grows with their count times their span, so pass a few weeks at most."""
    first = int(rows[0]) - HISTORY
    past = hours.rows(first, int(rows[-1]) + 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return _describe(past, rows - first)


def _describe(past: Hours, rows: Ints) -> Cases:
    values = past.values.T.astype(np.float32, order="C")
    roots = np.sqrt(np.maximum(values[: len(POLLUTANTS)], 0))
    filled = carried_forward(roots)
    level = filled[:, rows, None]
    cycle = earlier(running_mean(filled, _CYCLE_DAYS, step=24), 24)
    scale, record = _track_record(roots, filled, cycle, rows, level)

    def moves(series: Singles, lags: Ints) -> Singles:
        spread = (..., *[None] * (lags.ndim - 1))
        return (looking_back(series, rows, lags) - level[spread]) / scale[spread]

    recent = moves(filled, np.arange(72))
    observed = ~np.isnan(looking_back(roots, rows, np.arange(STEPS)))
    usual = moves(cycle, np.arange(STEPS))
    means = weighted_means(recent, _LAST_HOURS)
    medians = np.stack([median(recent[..., :count]) for count in (3, 7, 24)], axis=-1)
    guesses, habits = _same_hours(moves(filled, _SAME_HOURS), moves(filled, 24 * _DAYS_AGO + 3), recent)
    anomaly = weighted_means(recent[..., :STEPS] - usual, _LAST_HOURS[:STEPS, :4])
    ahead = looking_back(roots, rows, _SAME_HOURS[1:, :_CYCLE_DAYS])
    week = (weighted_means(ahead, np.ones((_CYCLE_DAYS, 1), np.float32))[..., 0] - level) / scale
    guesses += [week + anomaly[..., 0:1], week + anomaly[..., 3:4]]
    guesses += [recent[..., 1:2], medians[..., 0:1], medians[..., 1:2], medians[..., 2:3]]
    size = np.log(level / _TYPICAL + 0.05)
    extremes = [reduce.reduce(recent[..., :n], -1, keepdims=True) for reduce in (np.fmin, np.fmax) for n in (6, 24, 72)]
    change = recent[..., :STEPS] - recent[..., 1 : STEPS + 1]
    signal = [recent[..., 1:4], means[..., 1::2], usual[..., :1], guesses[1][..., 2::3], size, level == level]
    weather = _weather(values[len(POLLUTANTS) :], rows)
    context = [
        recent[..., 1:13],
        observed[..., :3],
        change[..., :4] == 0,
        usual[..., :4],
        means,
        anomaly,
        *extremes,
        np.log(weighted_means(np.abs(change), _LAST_HOURS[:STEPS, :3]) + 0.05),
        size,
        np.log(level / scale + 0.5) - 2,
        *habits,
        record,
        np.concatenate(signal, axis=-1).transpose(1, 0, 2).reshape(len(rows), -1),
        weather,
        _clock(past, rows),
        np.eye(len(POLLUTANTS), dtype=np.float32)[:, None],
    ]
    bounded = zeroed(change).clip(-3, 3)
    channels = [recent[..., :STEPS], change, observed, usual, bounded[0], bounded[3], bounded[4], bounded[5]]
    blocks = [*(channel[..., ::-1] for channel in channels), *guesses, *context]
    widths = [STEPS] * CHANNELS + [LEADS] * len(guesses) + [block.shape[-1] for block in context]
    inputs = np.empty((len(POLLUTANTS), len(rows), sum(widths)), np.float32)
    start = 0
    for block, width in zip(blocks, widths):
        inputs[..., start : start + width] = block
        start += width
    np.copyto(inputs, 0, where=np.isnan(inputs))
    return Cases(inputs.clip(-LIMIT, LIMIT, out=inputs), level[..., 0], scale[..., 0])


def _same_hours(days: Singles, before: Singles, recent: Singles) -> tuple[list[Singles], list[Singles]]:
    """Guesses from what these clock hours held on earlier days, and how regular those days were."""
    changes = days[:, :, 1:] - days[:, :, :1]
    mean_changes = weighted_means(changes, _DAY_WEIGHTS)
    mean_levels = weighted_means(days, _DAY_WEIGHTS[:, :3])
    median_levels = median(days[..., :_CYCLE_DAYS])
    long_levels = median(days[..., :21])
    median_changes = median(changes)
    spread = weighted_means(np.abs(changes - median_changes[..., None]), _DAY_WEIGHTS[:, 2:3])[..., 0]
    distance = np.abs(days[:, :, 0]) + 0.5 * np.abs(zeroed(before - days[:, :, 0] - recent[..., 3:4]))
    likeness = zeroed(_DAY_WEIGHTS[:, 2] / (0.5 + distance) ** 2)[..., None]
    alike = (zeroed(changes) @ likeness / ((changes == changes).astype(np.float32) @ likeness))[..., 0]
    guesses = [
        median_changes,
        mean_changes[..., 2],
        mean_changes[..., 1],
        mean_changes[..., 0],
        mean_changes[..., 3],
        median(changes[..., :9]),
        alike,
        changes[..., 0],
        days[:, :, 1:, 0],
        mean_levels[:, :, 1:, 0],
        mean_levels[:, :, 1:, 2],
        median_levels[:, :, 1:],
        long_levels[:, :, 1:],
    ]
    seen = (days[:, :, 0] == days[:, :, 0]).astype(np.float32) @ (_DAY_WEIGHTS[:, :3] / _DAY_WEIGHTS[:, :3].sum(0))
    habits = [
        np.log(spread + 0.1),
        mean_levels[:, :, 0],
        median_levels[..., :1],
        long_levels[..., :1],
        seen,
        np.log(likeness.sum(2) + 0.1),
    ]
    return guesses, habits


def _track_record(
    roots: Singles, filled: Singles, cycle: Singles, rows: Ints, level: Singles
) -> tuple[Singles, Singles]:
    """The scale, and how simple rules have fared lately: this tells the network what kind of sensor it has."""
    first = int(rows[0]) - _RECORD_HOURS + 1
    lead_in = 30
    roots, filled, cycle = (series[:, first - lead_in :] for series in (roots, filled, cycle))
    actual = np.stack([roots, roots - cycle])
    known = np.stack([filled, filled - cycle])
    four = running_mean(known, 4)
    rules = np.stack([known, four, running_mean(four, 6, step=4)])
    count = roots.shape[-1] - lead_in
    errors = [(actual[..., lead_in:] - rules[..., lead_in - lead : -lead]).reshape(6, -1, count) for lead in (1, 3, 6)]
    step = errors[0][0]
    daily = roots[:, lead_in:] - filled[:, lead_in - 24 : -24]
    sizes = np.abs(np.concatenate([*errors, actual[1:, :, lead_in:], daily[None]]))
    sign = np.sign(step)
    shapes = np.stack(
        [
            step * step,
            np.sqrt(sizes[0]),
            np.abs(sign),
            sign,
            sign * earlier(sign, 1),
            np.sign(errors[0][4]),
            np.sign(errors[2][0]) * np.sign(errors[2][0] - errors[2][1]),
        ]
    )
    shapes[4, :, 0] = np.nan
    ages = (rows - first)[:, None] - np.arange(count)
    weights = np.take(_MEMORIES, ages + 1, axis=1, mode="clip").reshape(-1, count).T
    everything = np.concatenate([sizes, shapes[:4], shapes[5:], sign[:, None] * sign])
    means = weighted_means(everything, weights).reshape(len(everything), len(POLLUTANTS), 2, -1).transpose(1, 3, 2, 0)
    amount = ((step == step).astype(np.float32) @ weights).reshape(len(POLLUTANTS), 2, -1).transpose(0, 2, 1)
    moved = zeroed(means[..., 0] + means[..., 6]).mean(-1, keepdims=True) * 0.6
    trust = amount[..., 1:] / (amount[..., 1:] + 4)
    scale = trust * moved + (0.1 * (1 - trust) + 0.004) * level + 0.001 * _TYPICAL
    relative = means[..., : len(sizes)] / scale[..., None] + 0.02
    logs = np.log(relative)
    persistence = logs[..., 0:18:6].copy()
    logs[..., :18] -= persistence.repeat(6, -1)
    logs[..., :18] *= 3
    logs[..., 0:18:6] = persistence
    n = len(sizes)
    tails = (
        np.log(
            (np.stack([np.sqrt(means[..., n]), means[..., n + 1] ** 2], -1) / scale[..., None] + 0.02)
            / relative[..., :1]
        )
        * 2
    )
    flat = (*level.shape[:2], -1)
    record = [
        logs.reshape(flat),
        tails.reshape(flat),
        2 * means[..., n + 2 : n + 6].reshape(flat),
        2 * means[:, :, 1, n + 6 :],
        trust,
        amount / np.float32([20, 160]),
    ]
    return scale, np.concatenate(record, axis=-1)


def _weather(values: Singles, rows: Ints) -> Singles:
    lately = looking_back(values, rows, _WEATHER_LAGS)
    temperature, humidity, pressure, speed, direction, rain = lately
    wind, angle = np.sqrt(speed), np.radians(direction)
    series = np.stack(
        [
            (temperature - 15) / 5,
            (humidity - 60) / 15,
            pressure / 3,
            2 * wind - 3,
            wind * np.sin(angle),
            wind * np.cos(angle),
            np.sqrt(rain),
        ],
        axis=1,
    )
    now = series[..., :1].copy()
    series -= now
    series[..., :1] = now
    series[:, 0, 0] /= 3
    series[:, 2, 0] = 0
    return np.concatenate([series.reshape(len(rows), -1), (now == now)[..., 0]], axis=-1)


def _clock(past: Hours, rows: Ints) -> Singles:
    local = past.rows(int(rows[0]), len(past)).local_times[rows - rows[0], None]
    angles = 2 * np.pi * (local % DAY) / DAY * np.array([1, 2, 3])
    weekday = ((local + 3 * HOUR) // DAY + 3) % 7  # of the middle of the forecast; Monday is 0
    return np.concatenate(
        [np.sin(angles), np.cos(angles), weekday == np.array([0, 4, 5, 6])], axis=-1, dtype=np.float32
    )
