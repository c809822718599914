"""Scores models on hours that they did not learn from, through the pipeline that the agent runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

import numpy as np

from hazecast.air.quantities import POLLUTANTS
from hazecast.aqi import DEFAULT_STANDARD
from hazecast.aqi.standards import load_standard
from hazecast.forecasting.bundle import Bundle
from hazecast.forecasting.distribution import LEADS, LEVELS, Q50
from hazecast.forecasting.hourly.outputs import last_values
from hazecast.forecasting.skill import skill
from hazecast.pipeline.run import Pipeline
from hazecast_training.hourly.examples import LEVEL_WEIGHTS, Span, loss_weights, targets

MIN_CASES = 24  # held-out hours on which a new network may prove itself


@dataclass(frozen=True)
class Score:
    """One model's result for one pollutant."""

    hours: int
    loss: float  # the quantile loss, which judges ranges and probabilities as well as the median
    skill: float | None  # in percent; None if the value never moved


@dataclass(frozen=True)
class Comparison:
    """One pollutant's scores: of the new network, of the one in use if there is one, and of persistence."""

    hours: int
    new: Score
    old: Score | None
    persistence: Score

    @property
    def new_is_better(self) -> bool:
        return self.new.loss < (self.old or self.persistence).loss


def score(bundle: Bundle | None, spans: Sequence[Span]) -> dict[str, Score]:
    """Return the scores of the pollutants that have enough cases. Without a bundle, those of persistence."""
    pipeline, totals = Pipeline(load_standard(DEFAULT_STANDARD), bundle), np.zeros((4, len(POLLUTANTS)))
    for span in spans:
        result = pipeline.run_one(span.hours, range(span.first, len(span.hours)))
        if not len(result.origins):
            continue
        hours, quantiles = result.checked.hours, result.forecasts.quantiles
        observed, last = targets(hours, result.origins), last_values(hours, result.origins)[0]
        weights, misses = loss_weights(hours), observed[..., None] - quantiles
        pinball = (misses * (LEVELS - (misses < 0))) @ LEVEL_WEIGHTS
        errors = (np.abs(misses[..., Q50]), np.abs(observed - last[..., None]))
        totals += [
            (~np.isnan(pinball).all(axis=-1)).sum(axis=0),
            np.nansum(weights * pinball, axis=(0, 2)) / (LEADS + 1),
            *(np.nansum((weights * error)[..., :LEADS], axis=(0, 2)) for error in errors),
        ]
    return {
        pollutant: Score(int(cases), round(loss / cases, 5), _percent(skill(error, naive)))
        for pollutant, (cases, loss, error, naive) in zip(POLLUTANTS, totals.T.tolist(), strict=True)
        if cases >= MIN_CASES
    }


def compare(new: Bundle, old: Bundle, spans: Sequence[Span]) -> dict[str, Comparison]:
    """Return a comparison for each of the new bundle's networks that has enough cases."""
    after, before, persistence = (score(bundle, spans) for bundle in (new, old, None))
    return {
        name: Comparison(one.hours, one, before[name] if name in old.networks else None, persistence[name])
        for name, one in after.items()
        if name in new.networks
    }


def _percent(share: float) -> float | None:
    return None if isnan(share) else round(100 * share, 1)
