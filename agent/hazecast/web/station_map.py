"""Lays the stations out on a plain map, which needs no tiles from outside."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hazecast.air.positions import Position, offsets_km

WIDTH, HEIGHT, MARGIN = 400, 240, 30
MAX_LABELS = 12
_MIN_SPAN_KM = 2


@dataclass(frozen=True)
class StationMap:
    """Each station's place in a picture of WIDTH by HEIGHT with north at the top, and a scale bar."""

    points: dict[str, tuple[float, float]]
    bar_km: float
    bar_length: float

    @property
    def labelled(self) -> bool:
        return len(self.points) <= MAX_LABELS


def lay_out(positions: Mapping[str, Position]) -> StationMap | None:
    """Return the map of two or more stations. It uses their rounded positions, as the messages do."""
    if len(positions) < 2:
        return None
    rounded = [position.rounded() for position in positions.values()]
    offsets = offsets_km(rounded[0], rounded) * [1, -1]
    low, high = offsets.min(axis=0), offsets.max(axis=0)
    scale = float(((np.array([WIDTH, HEIGHT]) - 2 * MARGIN) / np.maximum(high - low, _MIN_SPAN_KM)).min())
    points = ((offsets - (low + high) / 2) * scale + [WIDTH / 2, HEIGHT / 2]).round(1).tolist()
    longest = WIDTH / 4 / scale
    unit = 10 ** np.floor(np.log10(longest))
    bar_km = float(max(step * unit for step in (1, 2, 5) if step * unit <= longest))
    return StationMap({name: (x, y) for name, (x, y) in zip(positions, points, strict=True)}, bar_km, bar_km * scale)
