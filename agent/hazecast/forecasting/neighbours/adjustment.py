"""Adjusts a station's forecast with the neighbour network, and records what that did."""

from collections.abc import Callable, Sequence

import numpy as np

from hazecast.air.hours import HOUR, Hours
from hazecast.arrays import Bools, Float32Array, Floats, Ints
from hazecast.forecasting.distribution import NeighbourEffect
from hazecast.forecasting.hourly.features import FeatureBatch
from hazecast.forecasting.hourly.features.series import MAX_AGE
from hazecast.forecasting.neighbours.features import build_tokens, network_inputs, present_neighbours
from hazecast.forecasting.neighbours.selection import MAX_NEIGHBOURS, Neighbours

ORIGINS_AT_ONCE = 8  # each takes 0.1 MB


def adjust_moves(
    network: Callable[[Float32Array], Float32Array | float],
    hours: Hours,
    neighbours: Neighbours,
    rows: Ints,
    features: FeatureBatch,
    moves: Floats,
) -> Floats:
    """Return one station's moves [pollutant, origin, ...], adjusted wherever a neighbour has a recent value."""
    adjusted = moves.copy()

    def adjust(some: slice) -> None:
        tokens = build_tokens(hours, neighbours, rows[some], features.scale[:, some])
        wanted = present_neighbours(tokens).any(axis=-1) & np.isfinite(moves[:, some]).all(axis=(-2, -1))
        inputs = network_inputs(features.inputs[:, some][wanted], moves[:, some][wanted], tokens[wanted])
        adjusted[:, some][wanted] = network(inputs)

    for first in range(0, len(rows), ORIGINS_AT_ONCE):
        adjust(slice(first, first + ORIGINS_AT_ONCE))
    return np.where(np.isfinite(adjusted).all(axis=(-2, -1), keepdims=True), adjusted, moves)


def neighbour_effect(
    alone: Floats, adjusted: Bools, origins: Ints, neighbours: Sequence[Neighbours | None]
) -> NeighbourEffect:
    """Return a batch's effect. `adjusted` [station, origin, pollutant] marks the forecasts that trust neighbours."""
    used, provisional = np.zeros((*adjusted.shape[:2], MAX_NEIGHBOURS), bool), np.zeros(adjusted.shape[:2], bool)
    for station, around in enumerate(neighbours):
        if around:
            recent = around.hours.windows((origins - around.hours.start) // HOUR, MAX_AGE + 1)
            heard = np.asarray((~np.isnan(recent) & adjusted[station, :, None]).any(axis=-1))
            used[station, :, : len(heard)] = heard.any(axis=-1).T
            provisional[station] = 2 * heard[..., -1].sum(axis=0) < heard[..., -2].sum(axis=0)
    return NeighbourEffect(alone, used, provisional)
