"""Scores somebody else's forecasts beside ours and persistence, on the cases that all three have."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hazecast.arrays import Bools, Ints
from hazecast.errors import InputError
from hazecast.forecasting.distribution import LEADS
from hazecast.verification.backtest import Backtest
from hazecast.verification.scores import ForecastCases, Score


@dataclass(frozen=True)
class Comparison:
    """Both forecasters' scores for one pollutant. `lead` is None for all leads together."""

    pollutant: str
    lead: int | None
    ours: Score
    theirs: Score


def compare_forecasts(backtest: Backtest, theirs: Mapping[str, NDArray[np.generic]]) -> list[Comparison]:
    """Return the scores of forecasts that come as the columns origin, pollutant, lead, q10, q50 and q90."""
    origins: Ints = backtest.result.forecasts.origins
    places = np.minimum(origins.searchsorted(theirs["origin"]), len(origins) - 1)
    leads = theirs["lead"].astype(np.int64)
    inside = (origins[places] == theirs["origin"]) & (leads <= LEADS)
    quantiles = np.column_stack([theirs[name] for name in ("q10", "q50", "q90")])
    comparisons: list[Comparison] = []
    for cases in backtest.scored:
        rows, ranges = inside & (theirs["pollutant"] == cases.pollutant), np.full_like(cases.ranges, np.nan)
        ranges[places[rows], leads[rows] - 1] = quantiles[rows]
        comparisons += _by_lead(replace(cases, bands=None), replace(cases, bands=None, ranges=ranges))
    if not comparisons:
        raise InputError(
            "none of the forecasts to compare has an origin, pollutant and lead that is scored here; an origin "
            "is the start of the last observed hour, and lead 1 is the hour after it"
        )
    return comparisons


def _by_lead(ours: ForecastCases, theirs: ForecastCases) -> Iterator[Comparison]:
    groups: dict[int | None, Bools] = {lead: ours.at_lead(lead) for lead in range(1, LEADS + 1)}
    for lead, which in (groups | {None: ours.scored}).items():
        if (both := which & theirs.scored).any():
            yield Comparison(ours.pollutant, lead, ours.score(both), theirs.score(both))
