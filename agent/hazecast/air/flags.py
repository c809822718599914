"""The flags of quality control, as bits. They are stored, so a new one goes at the end."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.uint16]

NAMES = (
    "sentinel",
    "impossible",
    "stuck",
    "repeating",
    "spike",
    "pm25_above_pm10",
    "saturated",
    "saturated_abruptly",
    "sources_disagree",
    "source_failed",
    "incomplete",
    "thin",
    "full_scale",
    "possible_code",
    "possible_ceiling",
)
(
    SENTINEL,
    IMPOSSIBLE,
    STUCK,
    REPEATING,
    SPIKE,
    PM25_ABOVE_PM10,
    SATURATED,
    SATURATED_ABRUPTLY,
    SOURCES_DISAGREE,
    SOURCE_FAILED,
    INCOMPLETE,
    THIN,
    FULL_SCALE,
    POSSIBLE_CODE,
    POSSIBLE_CEILING,
) = (np.uint16(1 << bit) for bit in range(len(NAMES)))

INVALID = SENTINEL | IMPOSSIBLE | STUCK
DOUBTFUL = SATURATED_ABRUPTLY | SOURCES_DISAGREE | INCOMPLETE  # only the value's lower bound can be relied on
SUSPECT = REPEATING | SPIKE | PM25_ABOVE_PM10 | SATURATED | DOUBTFUL
# What a value's own hour cannot settle. The hours before it do, and these are never published.
UNSETTLED = FULL_SCALE | POSSIBLE_CODE | POSSIBLE_CEILING


def flag_names(flags: int | np.uint16) -> tuple[str, ...]:
    """Return the names of the bits that are set."""
    return tuple(name for bit, name in enumerate(NAMES) if flags >> bit & 1)


def flag_bits(names: Iterable[str]) -> int:
    """Return the bits of these names. A name that is no flag has none."""
    return sum(1 << NAMES.index(name) for name in set(names) if name in NAMES)
