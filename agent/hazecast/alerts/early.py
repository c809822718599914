"""Works out what a station's last minutes say about a threshold: once for the agent, or for years in a backtest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.air.samples import LIVE_SECONDS, Samples
from hazecast.alerts.episodes import Evidence, Pollutants, RecentEvidence
from hazecast.alerts.evidence import grades_of
from hazecast.alerts.rules import INDEX, Threshold
from hazecast.aqi.index import sub_indices_of_means
from hazecast.aqi.standards import Standard
from hazecast.arrays import Bools, Floats, Ints


class Span(NamedTuple):
    """Air is sustained above a level once it has stayed at `factor` times its concentration for `minutes`."""

    minutes: int
    factor: float
    lone_mean: bool = False  # one mean of that length will do, though it may hide a puff


SUSTAINED = (Span(8, 1.5), Span(8, 2.5, lone_mean=True))
NOWCAST_FACTOR = 4 / 3  # on top, which makes 2: after clean air, the NowCast is half of the newest hour


@dataclass(frozen=True, eq=False)
class Minutes:
    """A station's last minutes as of one moment or many. NaN stands for a pollutant that is not being measured."""

    times: Floats  # [moment]
    live: Floats  # [moment, pollutant]
    doubtful: Bools  # [moment, pollutant]: may raise a watch, but no warning
    lowest: Floats  # [span of SUSTAINED, moment, pollutant]
    means: Floats  # the same

    @classmethod
    def of(
        cls, times: Floats, live: Floats, doubtful: Bools, sources: Mapping[str, Sequence[tuple[Samples, Ints]]]
    ) -> "Minutes":
        """Return the minutes of each pollutant's sources, which come with their newest sample at each moment."""
        spans = np.full((2, len(SUSTAINED), *live.shape), np.nan)
        for pollutant, own in sources.items():
            for place, span in enumerate(SUSTAINED):
                each = np.array(
                    [
                        np.array(samples.lasting(60 * span.minutes, lone_mean=span.lone_mean))[:, newest]
                        for samples, newest in own
                    ]
                )
                counts = np.isfinite(each).sum(axis=0)
                spans[:, place, :, COLUMN[pollutant]] = np.nansum(each, axis=0) / np.where(counts, counts, np.nan)
        spans[..., np.isnan(live)] = np.nan
        return cls(times, live, doubtful, *spans)


class EarlyAssessment:
    """One threshold against the minutes. An index is judged by the sub-indices that such air has if it lasts."""

    def __init__(self, threshold: Threshold, standard: Standard, minutes: Minutes) -> None:
        self._threshold, self._standard, self._minutes = threshold, standard, minutes
        factors = np.array([span.factor for span in SUSTAINED])[:, None, None]
        if threshold.pollutant == INDEX:
            scales = standard.hourly
            weighted = scales.columns[[average == "nowcast" for average in scales.averages]]
            factors = factors * np.where(np.isin(np.arange(len(POLLUTANTS)), weighted), NOWCAST_FACTOR, 1)
        self._margins = self._measure(minutes.lowest / factors)
        self._sustained = self._margins > threshold.edge
        self._live = self._measure(minutes.live)

    @property
    def sustained(self) -> Bools:
        """Whether any pollutant is sustained above the threshold, at each moment."""
        return np.asarray(self._sustained.any(axis=(0, 2)))

    def at(self, moment: int, hour: int) -> RecentEvidence:
        """Return the evidence of one moment, which lies in `hour`."""
        trusted, live = ~self._minutes.doubtful[moment], self._live[moment]
        mean = self._evidence(moment, hour, LIVE_SECONDS // 60, live, live > self._threshold.edge)
        above = self._sustained[:, moment]
        if not above.any():
            return RecentEvidence(mean, None, -1)
        span = int((above.any(axis=1) + 1 * (above & trusted).any(axis=1)).argmax())
        values = np.where(above[span], self._means[span, moment], np.nan)
        sustained = self._evidence(moment, hour, SUSTAINED[span].minutes, values, above[span])
        return RecentEvidence(mean, sustained, min(self._grade(self._margins[:, moment, trusted]), sustained.severity))

    @cached_property
    def _means(self) -> Floats:
        return self._measure(self._minutes.means)

    def _evidence(self, moment: int, hour: int, minutes: int, values: Floats, above: Bools) -> Evidence:
        present, trusted = ~np.isnan(values), ~self._minutes.doubtful[moment]
        shown = np.where(trusted, values, np.nan) if (above & trusted).any() else values
        worst = int(np.nanargmax(shown)) if present.any() else None
        return Evidence(
            hour,
            value=None if worst is None else float(values[worst]),
            worst=None if worst is None else POLLUTANTS[worst],
            severity=self._grade(values[trusted]),
            present=_names(present),
            measured=_names(present & trusted),
            above=_names(above),
            confirmed=_names(above & trusted),
            clean=frozenset(),  # only a closed hour can show that
            minutes=minutes,
            until=int(self._minutes.times[moment]),
        )

    def _grade(self, values: Floats) -> int:
        return int(grades_of(self._threshold, self._standard, values.ravel()).max(initial=-1))

    def _measure(self, values: Floats) -> Floats:
        """Return what the threshold is compared with, for concentrations [..., pollutant].

        Minutes say too little about a mean of many hours, so a rule or a scale with such a mean gets none.
        """
        threshold = self._threshold
        if threshold.pollutant == INDEX:
            return steady_sub_indices(self._standard, values, without=("8h", "24h"))
        own = np.array([name == threshold.pollutant and threshold.window == 1 for name in POLLUTANTS])
        return np.where(own, values, np.nan)


def steady_sub_indices(standard: Standard, values: Floats, without: Sequence[str] = ()) -> Floats:
    """Return the sub-indices that lasting concentrations [..., pollutant] would have, `without` some averages."""
    scales = standard.hourly
    totals, present = scales.millionths(values.reshape(-1, len(POLLUTANTS)).T[scales.columns])
    present[[average in without for average in scales.averages]] = False
    return sub_indices_of_means(scales, totals, np.ones_like(totals), present).values.reshape(values.shape)


def _names(mask: Bools) -> Pollutants:
    return frozenset(compress(POLLUTANTS, mask.tolist()))
