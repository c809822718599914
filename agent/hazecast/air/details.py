"""What is kept of an hour's readings beside their means. It is an array [..., hour, column], NaN where empty.

Each pollutant has the flags that its readings earned, and the lowest that a doubtful mean can be. Each size of
particles has its end: the mean of the hour's last minutes, which the forecast starts from.
"""

import numpy as np

from hazecast.air.flags import Flags
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Float32Array, Floats

PARTICLES = POLLUTANTS[:2]
END_SECONDS = 600
DETAIL_DECIMALS = 2  # which 32 bits hold exactly enough to give back

FLAGS = slice(0, len(POLLUTANTS))
LOWEST = slice(FLAGS.stop, FLAGS.stop + len(POLLUTANTS))
ENDS = slice(LOWEST.stop, LOWEST.stop + len(PARTICLES))
WIDTH = ENDS.stop


def no_details(*shape: int) -> Float32Array:
    """Return the details of hours that have none."""
    return np.full((*shape, WIDTH), np.nan, np.float32)


def flags_in(details: Float32Array) -> Flags:
    """Return the flags [..., hour, pollutant]."""
    return np.fmax(details[..., FLAGS], 0).astype(np.uint16)


def amounts_in(details: Float32Array, part: slice) -> Floats:
    """Return the concentrations of LOWEST or ENDS, as they were given."""
    return details[..., part].astype(np.float64).round(DETAIL_DECIMALS)
