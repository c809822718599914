"""Reads the `now` message of another agent's station, which may serve as a neighbour."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from hazecast.air.positions import Position
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Floats
from hazecast.errors import InputError

MAX_BYTES = 65_536


@dataclass(frozen=True, eq=False)
class NeighbourReport:
    """One hour of a station, after its own agent's quality control."""

    position: Position
    hour: int
    issued: float
    pollutants: Floats  # in the order of POLLUTANTS


class _Position(BaseModel, defer_build=True):
    latitude: Annotated[float, Field(ge=-90, le=90)]
    longitude: Annotated[float, Field(ge=-180, le=180)]


class _Measurement(BaseModel, defer_build=True):
    value: Annotated[float, Field(ge=-1000, le=100_000)] | None


class _Message(BaseModel, defer_build=True):
    time: AwareDatetime
    issued: AwareDatetime
    position: _Position | None = None
    pollutants: dict[str, _Measurement]


def read_report(payload: bytes) -> NeighbourReport | None:
    """Return what a message reports. None if it gives no position, or is the empty one that clears a topic."""
    if len(payload) > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES:,} bytes")
    try:
        message = _Message.model_validate_json(payload) if payload else None
    except ValidationError as error:
        raise InputError(f"it is not a `now` message ({error.errors()[0]['msg']})") from None
    if message is None or message.position is None:
        return None
    values = np.array([one.value if (one := message.pollutants.get(name)) else None for name in POLLUTANTS], float)
    position = Position(message.position.latitude, message.position.longitude)
    return NeighbourReport(position, int(message.time.timestamp()), message.issued.timestamp(), values)
