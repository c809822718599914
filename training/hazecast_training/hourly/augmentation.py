"""Made-up variations of real stations, so that the starter meets rougher instruments than its data holds.

They are only ever trained on. Each fault strikes at random, for a whole series or in spells.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from hazecast.air.hours import HOUR, Hours
from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.arrays import Bools, Floats


def mask_inputs(hours: Hours, random: Generator) -> Hours:
    """Return the same measurements from a poorer station: fewer sensors, gaps, or a first day."""
    values = hours.values.copy()
    if random.random() < 0.2 and not np.isnan(hours["pm25"]).all():  # a low-cost sensor, perhaps with PM10 and climate
        kept = ["pm25", *(name for name in ("pm10", "temperature", "humidity") if random.random() < 0.4)]
        values[:, [column for name, column in COLUMN.items() if name not in kept]] = np.nan
    elif random.random() < 0.2:
        lost = random.random(len(POLLUTANTS)) < random.random()
        lost[random.choice(len(POLLUTANTS))] = False
        values[:, np.flatnonzero(lost)] = np.nan
    if random.random() < 0.25:
        lost = random.random(values.shape[1] - len(POLLUTANTS)) < random.uniform(0.3, 1.5)
        values[:, len(POLLUTANTS) + np.flatnonzero(lost)] = np.nan
    if random.random() < 0.15:
        columns = random.choice([1, values.shape[1]])
        values = np.where(random.random((len(hours), columns)) < random.uniform(0, 0.3), np.nan, values)
    if random.random() < 0.15:
        values[_spells(random, len(hours), 0.1, log_uniform(random, 3, 100))] = np.nan
    if random.random() < 0.06:
        values[: random.integers(len(hours) // 3, len(hours))] = np.nan
    return replace(hours, values=values)


def add_sensor_faults(hours: Hours, other: Hours, random: Generator) -> Hours:
    """Return the hours as in another climate, from other instruments. `other` lends some of its swings."""
    values = hours.values.copy()
    count = len(hours)
    severity = random.uniform(0.3, 1.4)
    shared_cycle = _daily_cycle(random, count) * (random.random() < 0.5)
    shared_noise = _noise(random, count) * (random.random() < 0.25)
    gain = random.normal(0, 0.4)
    for column, pollutant in enumerate(POLLUTANTS):
        series = values[:, column]
        if not (series > 0).any():
            continue
        usual = float(series[series > 0].mean())
        swings = _reshaped(_log_swings(series), other.values[:, random.choice(len(POLLUTANTS))], random)
        swings += shared_cycle * random.uniform(0.3, 1.2) * (-1 if pollutant == "o3" else 1)
        swings += shared_noise * random.uniform(0, 1)
        series = usual * np.exp(gain + random.normal(0, 0.4)) * _faulty(swings, severity, random)
        if random.random() < 0.07:
            series = usual * _quiet(random, count) + 0 * series
        if random.random() < 0.1:
            series = series + usual * _leaps(random, count)
        values[:, column] = _rounded(series, random)
    values[:, COLUMN["wind_direction"]] = (hours["wind_direction"] + random.uniform(0, 360)) % 360
    values[:, COLUMN["wind_speed"]] *= log_uniform(random, 0.25, 1.5)
    values[:, COLUMN["temperature"]] += random.uniform(-3, 15)
    return replace(hours, start=hours.start + HOUR * int(random.integers(-2, 3)), values=values)


def add_instrument_faults(pollutants: Floats, random: Generator) -> Floats:
    """Return the same air, as [hour, pollutant], through rougher instruments."""
    rough, severity = pollutants.copy(), random.uniform(0.3, 1.2)
    for series in rough.T:
        if (series > 0).any():
            series[:] = _rounded(series[series > 0].mean() * _faulty(_log_swings(series), severity, random), random)
    return rough


def _log_swings(series: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(series, 0) / series[series > 0].mean() + 0.03))


def _reshaped(swings: Floats, other: Floats, random: Generator) -> Floats:
    """Return swings that are damped or sharpened, mixed with another series, or replaced by a random walk."""
    count, draw = len(swings), random.random()
    if draw < 0.15:
        walks = (log_uniform(random, 0.02, 0.5) * _drift(random, count, memory) for memory in (3, 20, 150))
        return np.asarray(sum(walks, start=0 * swings))
    if draw < 0.35 and (other > 0).mean() > 0.7:
        share = random.uniform(0.2, 0.8)
        return (1 - share) * swings + share * _log_swings(other)
    return swings * (log_uniform(random, 0.1, 0.7) if draw < 0.6 else random.uniform(0.7, 1.25))


def _faulty(swings: Floats, severity: float, random: Generator) -> Floats:
    """Return values around 1, from their logarithms."""
    count = len(swings)

    def strikes(chance: float) -> bool:
        return bool(random.random() < chance * severity)

    def at_times() -> Floats:
        whole = random.random() < 0.55
        return np.asarray(whole | _spells(random, count, 0.5, log_uniform(random, 48, 700)), float)

    for chance, effect in ((0.5, _daily_cycle), (0.55, _noise), (0.45, _spikes), (0.3, _shifts)):
        if strikes(chance):
            swings = swings + effect(random, count) * at_times()
    if strikes(0.1):
        swings = swings + _short_cycle(random, count) * at_times()
    series = np.exp(np.minimum(swings, 4))
    if strikes(0.2):
        series = np.abs(series + 0.7 * _noise(random, count) * at_times())
    if strikes(0.2):
        series = series + log_uniform(random, 0.2, 3)
    if strikes(0.15):  # the instrument falls to its floor, or wanders off
        away = _spells(random, count, log_uniform(random, 0.01, 0.4), log_uniform(random, 1.5, 150))
        floor = log_uniform(random, 0.02, 1.5) * np.exp(log_uniform(random, 0.01, 1) * _noise(random, count))
        series = np.where(away, floor + 0 * series, series)
    if strikes(0.15):  # it holds its last value
        stuck = _spells(random, count, log_uniform(random, 0.02, 0.5), log_uniform(random, 1.5, 30))
        series = series[np.maximum.accumulate(np.where(stuck, 0, np.arange(count)))]
    if strikes(0.08):
        series = np.maximum(series, random.uniform(0.3, 1))
    if strikes(0.1):
        series = _sluggish(series, random)
    return np.asarray(series)


def _quiet(random: Generator, count: int) -> Floats:
    """Return values around 1 from a quiet instrument: a little noise about a mean that moves slowly."""
    noise = log_uniform(random, 0.005, 0.08)
    mean = noise * log_uniform(random, 0.3, 8) * _drift(random, count, log_uniform(random, 15, 400))
    cycle = noise * random.uniform(0, 4) * _daily_cycle(random, count) * (random.random() < 0.4)
    return np.asarray(np.exp(mean + cycle + noise * random.standard_t(random.uniform(4, 30), count)))


def _leaps(random: Generator, count: int) -> Floats:
    """Return a few extremes of 5 to 300 times the usual level: most last an hour, and some go on, as smoke does."""
    leaps = np.zeros(count)
    for hour in random.integers(count, size=1 + random.poisson(count / 300)):
        length = 1 if random.random() < 0.5 else int(log_uniform(random, 2, 40))
        shape = np.exp(0.4 * _drift(random, length, 3) - np.arange(length) * random.uniform(0, 3 / length))
        leaps[hour : hour + length] += log_uniform(random, 5, 300) * shape[: count - hour]
    return leaps


def _daily_cycle(random: Generator, count: int) -> Floats:
    """Return a smooth, square or peaked cycle, whose strength and timing vary from day to day."""
    clock = np.arange(count) + log_uniform(random, 0.05, 1.5) * _drift(random, count, log_uniform(random, 12, 300))
    angle = 2 * np.pi * clock / 24
    shape = sum(random.normal() / turn**1.3 * np.cos(turn * angle + random.uniform(0, 7)) for turn in (1, 2, 3))
    shape = np.asarray(shape) / np.std(shape)
    draw = random.random()
    if draw < 0.25:
        shape = np.tanh(log_uniform(random, 1.5, 20) * (shape - random.uniform(-0.8, 0.8)))
    elif draw < 0.45:
        width = log_uniform(random, 0.4, 3)
        shape = random.choice([2.5, 2.5, -2]) * np.exp(-((((clock + random.uniform(0, 24)) % 24 - 12) / width) ** 2))
    strength = 1 + random.uniform(0.03, 0.7) * _drift(random, count, log_uniform(random, 6, 200))
    return np.asarray(log_uniform(random, 0.08, 0.7) * shape * np.maximum(strength, 0))


def _short_cycle(random: Generator, count: int) -> Floats:
    """Return an instrument's own rhythm, such as a tape advance or a zero check."""
    return np.resize(
        random.normal(0, log_uniform(random, 0.03, 0.4), random.choice([2, 3, 4, 6, 8, 12, 24, 24])), count
    )


def _sluggish(series: Floats, random: Generator) -> Floats:
    """Return a slow instrument, or a feed that publishes a running mean as the hour's value."""
    kernel = (
        np.ones(random.choice([2, 3, 4, 8, 24])) if random.random() < 0.5 else random.uniform(0.3, 0.8) ** np.arange(12)
    )
    sums, counts = (np.convolve(part, kernel)[: len(series)] for part in (np.nan_to_num(series), ~np.isnan(series)))
    return np.asarray(sums / np.maximum(counts, 1e-9) + 0 * series)


def _noise(random: Generator, count: int) -> Floats:
    white = random.standard_t(log_uniform(random, 2.5, 15), count).clip(-12, 12)
    carried = np.convolve(white, random.uniform(-0.4, 0.8) ** np.arange(8))[:count] if random.random() < 0.6 else white
    loudness = random.uniform(0, 0.7) * _drift(random, count, log_uniform(random, 6, 300))
    loudness += random.uniform(0, 0.6) * np.cos(2 * np.pi * np.arange(count) / 24 + random.uniform(0, 7))
    return np.asarray(log_uniform(random, 0.03, 0.35) * carried * np.exp(loudness))


def _spikes(random: Generator, count: int) -> Floats:
    rate = log_uniform(random, 0.003, 0.08) * np.exp(random.uniform(0, 1.2) * _drift(random, count, 48))
    signs = np.where(random.random(count) < random.choice([1, 1, 0.7, 0.2]), 1, -1)
    spikes = (random.random(count) < rate) * signs * random.gamma(2, log_uniform(random, 0.15, 0.7), count)
    return np.convolve(spikes, (0.7 * random.random() ** 2) ** np.arange(6))[:count]


def _shifts(random: Generator, count: int) -> Floats:
    """Return steps in level, as after a calibration."""
    steps = np.cumsum(random.random(count) < 1 / log_uniform(random, 12, 500))
    return np.asarray(random.normal(0, log_uniform(random, 0.1, 0.7), count + 1)[steps])


def _rounded(series: Floats, random: Generator) -> Floats:
    if random.random() > 0.2 or np.isnan(series).all():
        return series
    step = np.nanmedian(series) * log_uniform(random, 0.02, 0.5)
    return np.asarray(np.round(series / step) * step)


def log_uniform(random: Generator, low: float, high: float) -> float:
    """Return a number between two others, with every order of size equally likely."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _drift(random: Generator, count: int, memory: float) -> Floats:
    """Return noise of unit variance that forgets in about `memory` hours."""
    kernel = np.exp(-np.arange(int(4 * memory) + 1) / memory)
    return np.convolve(random.normal(size=count + len(kernel) - 1), kernel / np.linalg.norm(kernel), "valid")


def _spells(random: Generator, count: int, share: float, length: float) -> Bools:
    """Return a mask of about `share` of the hours, in spells of about `length`."""
    spell = np.cumsum(random.random(count) < 1 / length)
    return np.asarray((random.random(count + 1) < share)[spell])
