"""Runs the pipeline over a station's history, and sets what the agent would have said beside what was observed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hazecast.air.hours import HOUR, Hours, rfc3339
from hazecast.air.quality import Checked
from hazecast.air.samples import Samples
from hazecast.alerts.rules import INDEX, Rule, Threshold, threshold_of
from hazecast.aqi.standards import Standard
from hazecast.arrays import Ints
from hazecast.errors import InputError
from hazecast.pipeline.batch import StationInfo
from hazecast.pipeline.run import Pipeline, StationResult
from hazecast.verification.early import EarlyScore, minutes_of, score_early
from hazecast.verification.outlooks import OutlookCases, outlook_cases
from hazecast.verification.scores import ForecastCases, forecast_cases
from hazecast.verification.watches import RuleScore, score_rule


@dataclass(frozen=True, eq=False)
class Backtest:
    """The pipeline's results over a span, as cases to score. Each part is worked out when it is first read."""

    result: StationResult
    thresholds: dict[Rule, Threshold]
    learned: tuple[float, float] | None = None  # the first and the last hour of a site model's training data
    samples: Mapping[str, Samples] = field(default_factory=dict)  # of a sub-hourly file

    @property
    def caveat(self) -> str:
        """A sentence, if the model may have learned from hours that are scored."""
        first, last = self.learned or (0, -1)
        if not (seen := int(((self.origins >= first) & (self.origins < last)).sum())):
            return ""
        after = rfc3339(last + HOUR, self.checked.hours.zone)
        return (
            f"{seen:,} of these origins lie in the time that the model learned from. If it learned from this "
            f"station, the scores are too good; start at {after} instead."
        )

    @property
    def standard(self) -> Standard:
        return self.result.standard

    @property
    def checked(self) -> Checked:
        return self.result.checked

    @property
    def origins(self) -> Ints:
        """The start of each hour that was forecast from."""
        return self.result.forecasts.origins

    @cached_property
    def cases(self) -> list[ForecastCases]:
        """The hourly forecasts of each pollutant that the station has."""
        hours, forecasts, standard = self.result.checked.hours, self.result.forecasts, self.result.standard
        return [forecast_cases(name, hours, forecasts, standard.bands(name)) for name in hours.pollutants()]

    @property
    def scored(self) -> list[ForecastCases]:
        """Those of `cases` that have any hour to score."""
        return [cases for cases in self.cases if cases.scored.any()]

    @cached_property
    def rules(self) -> list[tuple[Rule, Threshold, RuleScore]]:
        """How each rule would have done, unless it is about a pollutant that the station lacks."""
        return [
            (rule, threshold, score_rule(self.result.evidence(rule, self._rows), rule.probability))
            for rule, threshold in self.thresholds.items()
            if rule.pollutant in (INDEX, *self._measured)
        ]

    @cached_property
    def early_alerts(self) -> list[tuple[Rule, Threshold, EarlyScore]]:
        """How those rules would have done with the samples too, if there are any."""
        result = self.result
        if (minutes := minutes_of(self.samples, result.checked)) is None:
            return []
        return [
            (rule, threshold, score_early(threshold, result.standard, rule.probability, seen, minutes))
            for rule, threshold, _ in self.rules
            if rule.window == 1 and rule.pollutant in (INDEX, *self.samples)
            for seen in [result.evidence(rule, self._rows)]
        ]

    @cached_property
    def outlooks(self) -> OutlookCases | None:
        """The daily outlooks, if the standard has an index."""
        result, hours = self.result, self.result.checked.hours
        if not result.standard.has_index:
            return None
        return outlook_cases(result.outlooks, hours, result.standard, self._measured, hours.time(result.rows.start))

    @property
    def _rows(self) -> range:
        return range(int(self.result.origins[0]), int(self.result.origins[-1]) + 1)

    @property
    def _measured(self) -> tuple[str, ...]:
        return self.result.checked.hours.rows(self.result.rows.start, self.result.rows.stop).pollutants()


def run_backtest(
    pipeline: Pipeline,
    raw: Hours,
    rules: Iterable[Rule] = (),
    since: float | None = None,
    station: StationInfo | None = None,
    samples: Mapping[str, Samples] | None = None,
) -> Backtest:
    """Return the backtest from each hour that starts at `since` or later. Earlier hours serve only as history."""
    first = 0 if since is None else int(np.searchsorted(raw.times, since))
    result = pipeline.run_one(raw, range(first, len(raw)), station)
    if not len(result.origins):
        if not len(observed := result.checked.hours.until_last_pollutant()):
            raise InputError("there is no valid pollutant value to forecast from")
        raise InputError(f"the last valid hour is {rfc3339(observed.last, raw.zone)}; give an earlier `since=`")
    everywhere = (rule.model_copy(update={"stations": None}) for rule in rules)
    thresholds = {rule: threshold_of(rule, pipeline.standard) for rule in everywhere}
    return Backtest(result, thresholds, pipeline.bundle.site_span if pipeline.bundle else None, samples or {})
