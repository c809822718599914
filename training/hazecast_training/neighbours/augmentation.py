"""Made-up variations of real networks: sparser, later, worse calibrated, and with sharper swings or passing plumes.

They are only ever trained on.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from hazecast.air.hours import Hours
from hazecast.air.positions import Position
from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.arrays import Floats
from hazecast.forecasting.neighbours.layout import TOKEN_COLUMNS, TOKEN_WIDTH, TOKENS_START
from hazecast.forecasting.neighbours.selection import MAX_NEIGHBOURS, Neighbours
from hazecast.inputs.simulated import plume
from hazecast_training.hourly.augmentation import add_instrument_faults, log_uniform, mask_inputs
from hazecast_training.hourly.examples import Examples

_PARTICLES = [COLUMN["pm25"], COLUMN["pm10"]]


def thinned(positions: Mapping[str, Position], random: Generator) -> dict[str, Position]:
    """Return the stations of a network that is sometimes far sparser."""
    share = log_uniform(random, 0.05, 1) if random.random() < 0.4 else 1
    return {name: position for name, position in positions.items() if random.random() < share}


def vary_network(hours: Hours, neighbours: Neighbours, random: Generator) -> tuple[Hours, Neighbours]:
    """Return a station and its neighbours as they might be in another place, with other instruments."""
    pollutants, offsets = np.concatenate([hours.pollutant_values[None], neighbours.beside(hours)]), neighbours.offsets
    if random.random() < 0.2:
        usual = np.nansum(pollutants, axis=(0, 1)) / (np.isfinite(pollutants).sum(axis=(0, 1)) + 1) + 1e-3
        pollutants[:] = usual * np.minimum(np.maximum(pollutants, 0) / usual, 12) ** random.uniform(1, 1.7)
    if random.random() < 0.2:
        pollutants[..., _PARTICLES] += _plumes(np.concatenate([[[0, 0]], offsets]), len(hours), random)[..., None]
    if random.random() < 0.25:
        pollutants *= np.exp(random.normal(0, random.uniform(0.1, 0.5), (len(pollutants), 1, len(POLLUTANTS))))
    faulty = random.random(len(pollutants)) < (random.uniform(0.05, 0.5) if random.random() < 0.25 else 0)
    faulty[0] = random.random() < 0.12
    for place in np.flatnonzero(faulty):
        unrelated = place and random.random() < 0.25  # indoors, or with a wrong clock
        pollutants[place] = add_instrument_faults(
            np.roll(pollutants[place], int(unrelated * random.integers(400)), 0), random
        )
    if random.random() < 0.2:
        pollutants[..., 1:] = np.where(
            np.isnan(hours["pm25"]).all(), pollutants[..., 1:], np.nan
        )  # PM2.5 sensors alone
    if random.random() < 0.1:
        pollutants[random.integers(2) :, : random.integers(len(hours) // 2, len(hours))] = np.nan  # a new network
    late = random.random(len(offsets)) < random.choice([0, 0.3, 1], p=[0.8, 0.12, 0.08])
    others, own = replace(hours, values=pollutants[1:]), replace(hours, values=hours.values.copy())
    own.pollutant_values[:] = pollutants[0]
    varied = Neighbours(neighbours.ids, offsets * log_uniform(random, 0.75, 1.33), others, late)
    return mask_inputs(own, random), varied


def turn_and_drop(batch: Examples, random: Generator) -> Examples:
    """Turn or mirror each case's neighbours about the station, and drop some, so that no one layout is learned."""
    tokens = batch.inputs[:, TOKENS_START:].reshape(len(batch), MAX_NEIGHBOURS, TOKEN_WIDTH)
    east, north = np.moveaxis(tokens[..., TOKEN_COLUMNS["direction"]].astype(np.float32), -1, 0)
    turns = np.exp(2j * np.pi * random.random((len(batch), 1)))
    turned = (east + 1j * north * random.choice([-1, 1], turns.shape)) * turns
    tokens[..., TOKEN_COLUMNS["direction"]] = np.stack([turned.real, turned.imag], axis=-1)
    tokens[..., TOKEN_COLUMNS["present"]][random.random(tokens.shape[:2]) < 0.05] = 0
    return batch


def _plumes(offsets: Floats, count: int, random: Generator) -> Floats:
    """Return the smoke [station, hour] of plumes that cross the network, or miss it, on a slowly turning wind."""
    smoke, heading, strength = np.zeros((len(offsets), count)), random.uniform(0, 360), log_uniform(random, 20, 400)
    first = count * random.choice([0, random.uniform(0.55, 0.9)], p=[0.3, 0.7])  # mostly after weeks of clean air
    arrivals = first + np.cumsum(random.exponential(log_uniform(random, 12, 150), count // 12))
    for hour in arrivals[arrivals < count]:
        heading += random.normal(0, 40)
        width = log_uniform(random, 15, 200)
        passing = plume(
            offsets - random.normal(0, width, 2),
            np.arange(count) - hour,
            heading=heading,
            speed=log_uniform(random, 5, 35),
            hours_long=log_uniform(random, 1.5, 15),
            km_wide=width,
        )
        smoke += strength * np.exp(random.normal(0, 0.7) + random.normal(0, 0.25, (len(offsets), 1))) * passing
    return np.asarray(smoke * np.exp(random.normal(0, random.uniform(0.05, 0.25), smoke.shape)))
