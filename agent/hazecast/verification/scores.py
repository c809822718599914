"""Hourly forecasts beside what was then observed, and beside persistence: the origin's value again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hazecast.air.hours import HOUR, Hours
from hazecast.air.quantities import COLUMN
from hazecast.aqi.standards import Bands
from hazecast.arrays import Bools, Floats, Ints
from hazecast.forecasting.distribution import LEADS
from hazecast.forecasting.skill import skill
from hazecast.pipeline.grading import GradedForecasts

WORST_SHARE = 0.05
BINS = 10


@dataclass(frozen=True)
class Pair:
    """One score of the forecasts, and the same of persistence."""

    forecast: float
    persistence: float


@dataclass(frozen=True)
class Score:
    """The scores of some cases. Shares are of 1, and those of grades are NaN for a pollutant without any."""

    cases: int
    mae: Pair
    rmse: Pair
    bias: Pair  # above 0 for forecasts that run high
    accuracy: Pair  # of the likeliest grade
    rps: Pair  # the ranked probability score, divided by the number of edges so that 1 is the worst
    coverage: float  # of q10 to q90

    @property
    def skill(self) -> float:
        return skill(self.mae.forecast, self.mae.persistence)


@dataclass(frozen=True)
class Reliability:
    """For each tenth of the probabilities that has cases: their mean, and how often the event came."""

    stated: Floats
    happened: Floats
    cases: Ints


@dataclass(frozen=True, eq=False)
class ForecastCases:
    """One pollutant's forecasts. Arrays are [origin, lead, ...]; a case needs both of its ends observed."""

    pollutant: str
    bands: Bands | None
    ranges: Floats  # q10, q50 and q90
    chances: Floats  # of each grade; one grade, if there are no bands
    observed: Floats
    last: Floats

    @cached_property
    def scored(self) -> Bools:
        return ~np.isnan(self.ranges[..., 1] + self.observed + self.last)

    def at_lead(self, lead: int) -> Bools:
        return np.asarray(self.scored & (np.arange(1, LEADS + 1) == lead))

    def worst(self) -> Bools:
        """Return the cases that forecast the most polluted hours."""
        return self.scored & (self.observed >= np.quantile(self.observed[self.scored], 1 - WORST_SHARE))

    def score(self, which: Bools) -> Score:
        observed, last, (low, median, high) = self.observed[which], self.last[which], self.ranges[which].T
        errors = np.array([median, last]) - observed
        accuracy = rps = Pair(np.nan, np.nan)
        if self.bands and len(self.bands.edges):
            truth, naive, edges = self.bands.grade(observed), self.bands.grade(last), len(self.bands.edges)
            stated, happened = self._exceedances(which)
            accuracy = _means(np.array([self.chances[which].argmax(axis=1), naive]) == truth)
            rps = _means(np.array([((stated - happened) ** 2).sum(axis=1), np.abs(naive - truth)]) / edges)
        return Score(
            cases=len(observed),
            mae=_means(np.abs(errors)),
            rmse=Pair(*np.sqrt((errors**2).mean(axis=1)).tolist()),
            bias=_means(errors),
            accuracy=accuracy,
            rps=rps,
            coverage=coverage(low, high, observed),
        )

    def confusion(self) -> Ints:
        """Return the counts of cases as [observed grade, likeliest grade]."""
        assert self.bands
        count = len(self.bands.levels)
        cells = count * self.bands.grade(self.observed[self.scored]) + self.chances[self.scored].argmax(axis=1)
        return np.bincount(cells, minlength=count * count).reshape(count, count)

    def reliability(self) -> Reliability:
        """Return the reliability of the probability of being above each edge between two grades."""
        stated, happened = self._exceedances(self.scored)
        return reliability(stated.ravel(), happened.ravel())

    def _exceedances(self, which: Bools) -> tuple[Floats, Bools]:
        assert self.bands
        return 1 - self.chances[which].cumsum(axis=1)[:, :-1], self.observed[which][:, None] > self.bands.edges


def forecast_cases(pollutant: str, hours: Hours, forecasts: GradedForecasts, bands: Bands | None) -> ForecastCases:
    """Return one pollutant's forecasts beside the hours that followed them."""
    chances = forecasts.probabilities[:, COLUMN[pollutant], :, : len(bands.levels) if bands else 1]
    observed, last = outcomes(hours, pollutant, forecasts.origins)
    return ForecastCases(pollutant, bands, forecasts.ranges[:, COLUMN[pollutant]], chances, observed, last)


def outcomes(hours: Hours, pollutant: str, origins: Ints) -> tuple[Floats, Floats]:
    """Return what was observed after each origin, and what persistence forecast, both as [origin, lead]."""
    rows, values = (origins - hours.start) // HOUR, hours.rows(0, len(hours) + LEADS)[pollutant]
    observed = values[rows[:, None] + np.arange(1, LEADS + 1)]
    return observed, np.broadcast_to(values[rows, None], observed.shape)


def coverage(low: Floats, high: Floats, observed: Floats) -> float:
    """Return the share of observations inside their range, among those that have one."""
    ranged = ~np.isnan(low + high)
    return float(((low <= observed) & (observed <= high))[ranged].mean()) if ranged.any() else np.nan


def reliability(stated: Floats, happened: Bools) -> Reliability:
    """Return how often an event came, for each tenth of its stated probabilities."""
    bins = np.clip((stated * BINS).astype(np.int64), 0, BINS - 1)
    counts = np.bincount(bins, minlength=BINS)
    used = counts > 0
    means = (np.bincount(bins, weights, BINS)[used] / counts[used] for weights in (stated, happened))
    return Reliability(next(means), next(means), counts[used])


def _means(both: Floats | Bools) -> Pair:
    return Pair(*both.mean(axis=1).tolist())
