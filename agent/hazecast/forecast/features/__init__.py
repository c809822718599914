"""What the network sees of a station: one causal function, shared by training, backtests and the agent.

Each pollutant at each origin is one case. Concentrations are square-rooted, then told as moves from the last
value in units of the series' own recent volatility, so that a case reads alike at any site. The constants that
inputs are shifted and scaled by only bring them near 1. Any change here needs a new bundle FORMAT.
"""

from dataclasses import dataclass

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS, Ints
from hazecast.forecast.distribution import LEADS
from hazecast.forecast.features import habits, series
from hazecast.forecast.features.series import Past, Singles, looking_back, medians, moves, weighted_means, zeroed
from hazecast.forecast.features.surroundings import clock, weather
from hazecast.forecast.features.track_record import TYPICAL, track_record

HISTORY = habits.HOURS + series.MAX_AGE  # hours before the origin that can matter
STEPS, CHANNELS = 24, 8
GUESSES = 19
CONTEXT = STEPS * CHANNELS + GUESSES * LEADS  # where it begins
WIDTH = 549
LIMIT = 200.0  # no input is further from zero

_RECENT = np.arange(72)
_LAST_HOURS = (_RECENT[:, None] < np.array([3, 6, 12, 24, 72])).astype(np.float32)
_WEEK_BEFORE = 24 * np.arange(1, 8) - np.arange(1, LEADS + 1)[:, None]
_COMPANIONS = [POLLUTANTS.index(name) for name in ("pm25", "no2", "co", "o3")]


@dataclass(frozen=True, eq=False)
class Cases:
    """Arrays by [pollutant, origin]. Where `level` is NaN there is nothing to forecast from."""

    inputs: Singles  # [..., WIDTH]: CHANNELS for each of the last STEPS hours, GUESSES for each lead, the context
    level: Singles  # the root of the last value
    scale: Singles  # the usual size of a move in that root


@np.errstate(invalid="ignore", divide="ignore")
def describe(hours: Hours, rows: Ints) -> Cases:
    """The cases at rising `rows`. Work grows with their count times their span, so pass a few weeks at most."""
    local_times = hours.rows(int(rows[0]), int(rows[-1]) + 1).local_times[rows - rows[0]]
    first = int(rows[0]) - HISTORY
    values = hours.rows(first, int(rows[-1]) + 1).values.T.astype(np.float32, order="C")
    past = _past(values[: len(POLLUTANTS)], rows - first)
    scale, record = track_record(past)
    recent = moves(past, past.filled, _RECENT, scale)
    channels, trends, summary, headlines = _last_days(past, scale, recent)
    habitual, regularity = habits.habits(past, scale, recent)
    # Every pollutant hears the headlines of all six.
    shared = np.concatenate([*headlines, habitual[0][..., 2::3]], axis=-1).swapaxes(0, 1).reshape(len(rows), -1)
    identity = np.eye(len(POLLUTANTS), dtype=np.float32)[:, None]
    surroundings = [weather(values[len(POLLUTANTS) :], past.rows), clock(local_times)]
    guesses = [*habitual, *trends]
    context = [*summary, *regularity, *record, shared, *surroundings, identity]

    inputs = np.empty((len(POLLUTANTS), len(rows), WIDTH), np.float32)
    for place, channel in enumerate(channels):
        inputs[..., place : STEPS * CHANNELS : CHANNELS] = channel[..., ::-1]
    start = STEPS * CHANNELS
    for block, width in [*((guess, LEADS) for guess in guesses), *((part, part.shape[-1]) for part in context)]:
        inputs[..., start : start + width] = block
        start += width
    assert start == WIDTH, start
    return Cases(zeroed(inputs.clip(-LIMIT, LIMIT)), past.level[..., 0], scale[..., 0])


def _past(concentrations: Singles, rows: Ints) -> Past:
    roots = np.sqrt(np.maximum(concentrations, 0))
    filled = series.carried_forward(roots)
    cycle = series.earlier(series.running_mean(filled, 7, step=24), 24)
    return Past(roots, filled, cycle, rows, filled[:, rows, None])


def _last_days(past: Past, scale: Singles, recent: Singles) -> tuple[list[Singles], ...]:
    """From the last three days: the LSTM's channels, guesses, a summary, and headlines for the other pollutants."""
    day, lags = recent[..., :STEPS], _RECENT[:STEPS]
    change = day - recent[..., 1 : STEPS + 1]
    observed = series.known(looking_back(past.roots, past.rows, lags))
    usual = moves(past, past.cycle, lags, scale)
    channels = [day, change, observed, usual, *change[_COMPANIONS].clip(-3, 3)]

    means = weighted_means(recent, _LAST_HOURS)
    anomaly = weighted_means(day - usual, _LAST_HOURS[:STEPS, :4])
    week = weighted_means(moves(past, past.roots, _WEEK_BEFORE, scale), np.ones((7, 1), np.float32))[..., 0]
    guesses = [week + anomaly[..., :1], week + anomaly[..., 3:], recent[..., 1:2]]
    guesses += list(medians(recent, 3, 7, 24)[..., None])

    size = np.log(past.level / TYPICAL + 0.05)
    extremes = [extreme.accumulate(recent, axis=-1)[..., [5, 23, 71]] for extreme in (np.fmin, np.fmax)]
    summary = [recent[..., 1:13], observed[..., :3], change[..., :4] == 0, usual[..., :4], means, anomaly, *extremes]
    summary += [np.log(weighted_means(np.abs(change), _LAST_HOURS[:STEPS, :3]) + 0.05)]
    summary += [size, np.log(past.level / scale + 0.5) - 2]
    headlines = [recent[..., 1:4], means[..., 1::2], usual[..., :1], size, series.known(past.level)]
    return channels, guesses, summary, headlines
