"""A pollutant's samples as arrays, and the level at which they have stayed over their last minutes."""

from dataclasses import dataclass

import numpy as np

from hazecast.arrays import Floats, Ints

LIVE_SECONDS = 600  # a live value is the mean of this long
MAX_PERIOD = 1800  # a longer mean says too little about the present
MAX_GAP = 2100  # nothing is taken to have lasted through a longer silence
MAX_SAMPLE_SECONDS = 300  # the most that a bare sample stands for
JITTER = 30


@dataclass(frozen=True, eq=False)
class Samples:
    """One pollutant's usable values in order of time: bare samples, or means over `periods` seconds."""

    ends: Floats
    periods: Floats
    values: Floats

    def by_minute(self) -> "Samples":
        """Return one mean for each minute, so that a fast sensor's noise does not count as a dip."""
        _, first, counts = np.unique(np.ceil(self.ends / 60), return_index=True, return_counts=True)
        last = first + counts - 1
        return Samples(self.ends[last], self.periods[last], np.add.reduceat(self.values, first) / counts)

    def live(self) -> Floats:
        """Return at each sample the mean of the LIVE_SECONDS that end with it."""
        return self._means(self.ends.searchsorted(self.ends - LIVE_SECONDS, "right"))

    def lasting(self, seconds: float, *, lone_mean: bool) -> tuple[Floats, Floats]:
        """Return at each sample the lowest and the mean of the fewest last ones that cover `seconds`, or NaN.

        They are at least two, unless a `lone_mean` may cover them.
        """
        places, gaps = np.arange(len(self.ends)), np.diff(self.ends, append=self.ends[-1])
        starts = self.ends - np.where(self.periods > 0, self.periods, np.minimum(gaps, MAX_SAMPLE_SECONDS))
        first = np.maximum.accumulate(starts).searchsorted(self.ends - seconds + JITTER, "right") - 1
        first = np.minimum(first, places - ((self.periods == 0) | (not lone_mean)))
        silences = np.append(0, np.cumsum(gaps[:-1] > MAX_GAP))
        covered = (first >= 0) & (silences[first] == silences)
        first = np.where(covered, first, places)
        lowest = self.values
        for lag in range(1, int((places - first).max()) + 1):
            lowest = np.minimum(lowest, self.values[np.maximum(places - lag, first)])
        return np.where(covered, lowest, np.nan), np.where(covered, self._means(first), np.nan)

    def _means(self, first: Ints) -> Floats:
        totals = np.append(0, np.cumsum(self.values))
        return np.asarray((totals[1:] - totals[first]) / (np.arange(len(first)) + 1 - first))
