"""Runs the stages in order. The agent, the commands, the Python API and training all come through here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from hazecast.air import quality
from hazecast.air.hours import DAY, HOUR, LIFETIME, Hours, local_date
from hazecast.air.quality import Checked
from hazecast.air.quantities import pollutant_names_in
from hazecast.alerts.causes import neighbour_cause
from hazecast.alerts.episodes import Evidence
from hazecast.alerts.evaluation import AlertEvent, AlertState, PollutionEvent, evaluate_alerts
from hazecast.alerts.evidence import assess_hours
from hazecast.alerts.rules import Rule, threshold_of
from hazecast.aqi.standards import Standard
from hazecast.arrays import Ints
from hazecast.forecasting.bundle import Bundle
from hazecast.forecasting.daily.features import last_closed_date
from hazecast.forecasting.daily.outlook import OUTLOOK_WINDOW, Outlooks, forecast_days
from hazecast.forecasting.distribution import Forecasts
from hazecast.forecasting.forecaster import Forecaster
from hazecast.forecasting.hourly.calibration import Skill
from hazecast.forecasting.neighbours.drift import drifted_pollutants
from hazecast.pipeline.batch import StationBatch, StationInfo
from hazecast.pipeline.grading import (
    ForecastIndex,
    GradedForecasts,
    Grades,
    forecast_index,
    grade_forecasts,
    grade_hours,
)
from hazecast.pipeline.live import LiveStages


class Pipeline:
    """A standard and a model, ready to run on any stations' hours. Without a bundle, forecasts are persistence."""

    def __init__(self, standard: Standard, bundle: Bundle | None) -> None:
        self.standard, self.bundle, self.forecaster = standard, bundle, Forecaster(bundle)

    def history_hours(self, *, daily: bool) -> int:
        """Return how many of the newest hours can matter. The outlook and the skill, the `daily` results, need more."""
        models = max(self.forecaster.history_hours(with_skill=daily), OUTLOOK_WINDOW)
        return models + quality.LOOKBACK + LIFETIME // HOUR - 1  # a current origin may lie before the last hour

    def run(self, batch: StationBatch, span: range | None = None) -> list["StationResult"]:
        """Return each station's results: those of its last hour, or of every row of a `span`.

        Each hour of the span that has a valid pollutant is the origin of a forecast. Without a span, the last such
        hour is. A station's results do not depend on the others in the batch.
        """
        checked = quality.check(batch.hours)
        groups: dict[bytes, list[int]] = {}
        for place, observed in enumerate(checked.hours.has_pollutant):
            rows = np.flatnonzero(observed)
            origins = rows[-1:] if span is None else rows[(rows >= span.start) & (rows < span.stop)]
            groups.setdefault(origins.tobytes(), []).append(place)

        results: dict[int, StationResult] = {}
        for key, places in groups.items():
            own = checked if len(groups) == 1 else checked.stations(np.array(places))
            stages = _Stages(self, [batch.stations[place] for place in places], own, span, np.frombuffer(key, np.int64))
            results |= {place: StationResult(stages, number) for number, place in enumerate(places)}
        return [results[place] for place in range(len(results))]

    def run_one(self, hours: Hours, span: range | None = None, station: StationInfo | None = None) -> "StationResult":
        """Return the results of a batch of one station."""
        return self.run(StationBatch.of_one(hours, station), span)[0]


class _Stages:
    """The stages after quality control, for stations with the same origins. Each runs once, when first needed."""

    def __init__(
        self, pipeline: Pipeline, stations: list[StationInfo], checked: Checked, span: range | None, origins: Ints
    ) -> None:
        self.pipeline, self.checked, self.span, self.origins = pipeline, checked, span, origins
        self.batch, self.standard, self.hours = StationBatch(stations, checked.raw), pipeline.standard, checked.hours
        self.rows = range(len(self.hours) - 1, len(self.hours)) if span is None else span
        self._evidence: dict[tuple[str, range], dict[int, list[Evidence]]] = {}

    @cached_property
    def grades(self) -> Grades:
        return grade_hours(self.standard, self.hours, self.rows, self.batch.expected(np.array(self.rows)))

    @cached_property
    def forecasts(self) -> GradedForecasts:
        caches, neighbours = zip(*((one.scores, one.neighbours) for one in self.batch.stations), strict=True)
        forecasts = self.pipeline.forecaster.forecast(self.hours, self.origins, caches, neighbours)
        return grade_forecasts(self.standard, forecasts)

    @cached_property
    def forecast_index(self) -> ForecastIndex:
        return forecast_index(self.standard, self.hours, self.forecasts, self.batch.expected(self.origins))

    def evidence(self, rule: Rule, rows: range) -> dict[int, list[Evidence]]:
        """Return the evidence of the stations that the rule applies to, by their place."""
        if (rule.id, rows) not in self._evidence:
            places = [place for place, station in enumerate(self.batch.stations) if rule.applies_to(station.id)]
            some = slice(None) if len(places) == len(self.batch.stations) else np.array(places, np.int64)
            has_origin = ((self.origins >= rows.start) & (self.origins < rows.stop)).any()
            forecasts = self.forecasts[some] if has_origin else None
            threshold = threshold_of(rule, self.standard)
            found = assess_hours(threshold, self.standard, self.checked.stations(some), forecasts, rows)
            self._evidence[rule.id, rows] = dict(zip(places, found, strict=True))
        return self._evidence[rule.id, rows]


@dataclass(frozen=True, eq=False)
class StationResult:
    """What the pipeline makes of one station's hours. A stage runs, for the whole batch, when it is first read."""

    _stages: _Stages
    _place: int

    @property
    def station(self) -> StationInfo:
        return self._stages.batch.stations[self._place]

    @property
    def standard(self) -> Standard:
        return self._stages.standard

    @property
    def rows(self) -> range:
        """The rows that `grades` is about."""
        return self._stages.rows

    @property
    def origins(self) -> Ints:
        """The rows that forecasts are made from. If there is none, there are no `forecasts`."""
        return self._stages.origins

    @cached_property
    def checked(self) -> Checked:
        """All the hours, before and after quality control."""
        return self._stages.checked.stations(self._place)

    @cached_property
    def grades(self) -> Grades:
        return self._stages.grades[self._place]

    @cached_property
    def expected(self) -> tuple[str, ...]:
        """The pollutants that the station is taken to measure, as of the last of `rows`."""
        return pollutant_names_in(self._stages.grades.expected[self._place, -1])

    @cached_property
    def forecasts(self) -> GradedForecasts:
        return self._stages.forecasts[self._place]

    @cached_property
    def forecast_index(self) -> ForecastIndex:
        return self._stages.forecast_index[self._place]

    def revised_forecast(self, live: LiveStages | None) -> tuple[GradedForecasts, ForecastIndex, dict[str, float]]:
        """Return the forecast as the last minutes leave it, and the level for which each pollutant was revised."""
        revised, levels = live.revised(self.forecasts) if live else (self.forecasts, {})
        if not levels:
            return self.forecasts, self.forecast_index, levels
        forecasts, expected = grade_forecasts(self.standard, revised[None]), self._stages.batch.expected(self.origins)
        index = forecast_index(self.standard, self.checked.hours.stations(None), forecasts, expected[None, self._place])
        return forecasts[0], index[0], levels

    def empty_forecast(self) -> tuple[GradedForecasts, ForecastIndex]:
        """Return a forecast of nothing from the last hour, to replace one whose data has been withdrawn."""
        hours, model = self.checked.hours.stations(None), self._stages.pipeline.forecaster.model
        forecasts = grade_forecasts(self.standard, Forecasts.empty(hours.last, model)[None])
        return forecasts[0], forecast_index(self.standard, hours, forecasts, self.grades.expected[None, -1:])[0]

    @cached_property
    def outlooks(self) -> Outlooks:
        """The outlook from the last closed local day or, in a span, from each day that closes in it."""
        hours, bundle = self.checked.hours.rows(0, self.rows.stop), self._stages.pipeline.bundle
        first, expected = None, self.grades.expected[-1:] if self._stages.span is None else None
        if expected is None:
            first = min(local_date(hours.time(self.rows.start), hours.zone), last_closed_date(hours))
            last_rows = (hours.local_times // DAY).searchsorted(np.arange(first, last_closed_date(hours) + 1), "right")
            expected = self._stages.batch.expected(last_rows - 1)[self._place]
        return forecast_days(bundle.outlook if bundle else None, hours, self.standard, expected, first)

    @cached_property
    def skill(self) -> dict[str, Skill]:
        """How the forecasts of the last 30 days did, by pollutant."""
        forecaster = self._stages.pipeline.forecaster
        return forecaster.recent_skill(self.checked.hours, self.station.scores, self.station.neighbours)

    @property
    def neighbours_used(self) -> list[str]:
        """The ids of the neighbours that the last forecast used, nearest first."""
        neighbours = self.station.neighbours
        effect = self.forecasts.neighbour_effect if neighbours and len(self.origins) else None
        return list(compress(neighbours.ids, effect.used[-1])) if neighbours and effect else []

    @cached_property
    def drifted(self) -> tuple[str, ...]:
        """The pollutants that have read far from all close neighbours for days."""
        return drifted_pollutants(self.checked.hours, self.station.neighbours) if self.station.neighbours else ()

    def evidence(self, rule: Rule, rows: range) -> list[Evidence]:
        """Return what each of `rows`, with its forecast, says about a rule that applies to the station."""
        return self._stages.evidence(rule, rows)[self._place]

    def alerts(
        self, rules: Iterable[Rule], state: AlertState, now: float, live: LiveStages | None = None
    ) -> tuple[AlertState, list[AlertEvent]]:
        """Return the station's alert state at `now`, and the events that lead to it from `state`."""
        name, rules = self.station.id, list(rules)
        state, events = evaluate_alerts(
            name,
            rules,
            state,
            self.checked,
            self.evidence,
            self.standard,
            self.expected,
            now,
            live.evidence if live else None,
        )
        return state, [self._with_cause(event, rules) for event in events]

    def _with_cause(self, event: AlertEvent, rules: list[Rule]) -> AlertEvent:
        """Return the event, with the neighbour behind it if it is a watch that neighbours caused."""
        neighbours = self.station.neighbours
        if not (
            neighbours and len(self.origins) and isinstance(event, PollutionEvent) and event.episode.state == "watch"
        ):
            return event
        probability = next(rule.probability for rule in rules if rule.id == event.rule)
        hours, episode = self.checked.hours, event.episode
        cause = neighbour_cause(episode, event.threshold, probability, self.standard, hours, self.forecasts, neighbours)
        return replace(event, cause=cause)
