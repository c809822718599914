"""Sets what an agent really issued beside what was then observed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hazecast.air.hours import HOUR, LIFETIME, Hours, local_date
from hazecast.air.quality import Checked, check
from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.alerts.evidence import assess_hours
from hazecast.alerts.rules import INDEX, Rule, Threshold, threshold_of
from hazecast.aqi.standards import Standard
from hazecast.arrays import Floats, Ints
from hazecast.forecasting.distribution import LEADS
from hazecast.messages.envelope import Message, parse_time
from hazecast.verification.outlooks import OutlookCases, outlook_cases
from hazecast.verification.record import FORECAST, ForecastRows, IssuedForecast, StoredChances, stored_ranges
from hazecast.verification.scores import ForecastCases, outcomes
from hazecast.verification.watches import QUIET_HOURS, RuleScore, score_watches


@dataclass(frozen=True)
class _Outlooks:
    origins: Ints
    index: Floats


@dataclass(frozen=True)
class IssuedEpisode:
    """The messages of one episode that notified, in order."""

    messages: Sequence[Message]

    def first(self, state: str) -> Message | None:
        return next((message for message in self.messages if message["state"] == state), None)

    @property
    def watch(self) -> Message | None:
        """The watch that opened it. One that follows a warning gave no notice."""
        return self.messages[0] if self.messages[0]["state"] == "watch" else None

    @property
    def outcome(self) -> str:
        """Why it ended or, if it has not, its last state."""
        return str(self.messages[-1]["reason"] or self.messages[-1]["state"])

    @property
    def notice(self) -> float | None:
        """The hours from its watch to the start of the hour that raised its warning; None without both."""
        watch, warning = self.watch, self.first("warning")
        if watch is None or warning is None:
            return None
        return round(max(parse_time(warning["began"]) - parse_time(watch["issued"]), 0) / HOUR, 2)


@dataclass(frozen=True, eq=False)
class Verification:
    """One station's record from `first` up to `stop`, as cases to score. Each part is worked out when first read."""

    standard: Standard
    in_force: Sequence[Rule]
    raw: Hours  # from well before the first forecast to after the last outlook's days
    first: float
    stop: float
    forecasts: Sequence[IssuedForecast]  # those of the span
    outlook_indices: Mapping[int, list[list[int | None]]]
    alerts: Sequence[Message]  # all, since an episode may pass either end of the span

    @cached_property
    def _batch(self) -> Checked:
        return check(self.raw.stations(None))

    @cached_property
    def checked(self) -> Checked:
        return self._batch.stations(0)

    @cached_property
    def origins(self) -> Ints:
        return np.array([forecast.origin for forecast in self.forecasts], np.int64)

    @cached_property
    def rows(self) -> ForecastRows:
        return np.frombuffer(b"".join(forecast.ranges for forecast in self.forecasts), FORECAST)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(forecast.model for forecast in self.forecasts))

    @cached_property
    def one_standard(self) -> bool:
        """Whether every forecast was graded by the present standard. If not, grades cannot be scored."""
        return all(forecast.standard == self.standard.name for forecast in self.forecasts)

    @cached_property
    def cases(self) -> list[ForecastCases]:
        """The hourly forecasts of each pollutant that had any."""
        chances = StoredChances(forecast.chances for forecast in self.forecasts)
        return [self._cases(name, chances) for name in POLLUTANTS if COLUMN[name] in self.rows["pollutant"]]

    @property
    def scored(self) -> list[ForecastCases]:
        return [cases for cases in self.cases if cases.scored.any()]

    @cached_property
    def outlooks(self) -> OutlookCases | None:
        """The outlooks from the days that closed in the span."""
        if not (self.standard.has_index and len(self.origins)):
            return None
        hours = self.checked.hours
        first, last = (local_date(origin + HOUR, hours.zone) - 1 for origin in self.origins[[0, -1]].tolist())
        if not (made := {day: index for day, index in self.outlook_indices.items() if first <= day <= last}):
            return None
        outlooks = _Outlooks(np.array(list(made)), np.array(list(made.values()), float))
        return outlook_cases(outlooks, hours, self.standard, self._measured, hours.start)

    @cached_property
    def rules(self) -> list[tuple[Rule, Threshold, RuleScore]]:
        """How the watches of each rule did, judged at the rule's present level."""
        rules = [rule for rule in self.in_force if self._measured and rule.pollutant in (INDEX, *self._measured)]
        return [(rule, threshold := threshold_of(rule, self.standard), self._score(rule, threshold)) for rule in rules]

    @cached_property
    def episodes(self) -> list[IssuedEpisode]:
        """The episodes that were open at any time in the span, by rule and then in order."""
        told: dict[tuple[str, str], list[Message]] = {}
        for message in self.alerts:
            told.setdefault((message["rule"], message["episode"]), []).append(message)
        return [
            IssuedEpisode(messages)
            for messages in sorted(told.values(), key=lambda messages: messages[0]["rule"])
            if parse_time(messages[0]["issued"]) < self.stop
            and (messages[-1]["state"] != "clear" or parse_time(messages[-1]["issued"]) >= self.first)
        ]

    @property
    def _measured(self) -> tuple[str, ...]:
        return tuple(cases.pollutant for cases in self.cases)

    def _cases(self, name: str, chances: StoredChances) -> ForecastCases:
        own = np.flatnonzero(self.rows["pollutant"] == COLUMN[name])
        places, bands = self.origins.searchsorted(self.rows["origin"][own]), self.standard.bands(name)
        grades = len(bands.levels) if bands else 1
        graded = self.one_standard and bool((chances.grades[own] == grades).all())
        ranges, stated = (np.full((len(self.origins), LEADS, size), np.nan) for size in (3, grades))
        ranges[places] = stored_ranges(self.rows[own])
        if graded:
            stated[places] = chances.of(own, grades)
        observed, last = outcomes(self.checked.hours, name, self.origins)
        return ForecastCases(name, bands if graded else None, ranges, stated, observed, last)

    def _score(self, rule: Rule, threshold: Threshold) -> RuleScore:
        hours = self.checked.hours
        first, last = map(hours.row, self.origins[[0, -1]].tolist())
        # The hours before the span only show whether one at its start is an onset.
        rows = range(first - QUIET_HOURS, last + 1)
        seen = assess_hours(threshold, self.standard, self._batch, None, rows)[0]
        shown = hours.rows(rows.start, rows.stop)
        issued, messages = np.full(len(rows), -1), 0
        for message in (message for message in self.alerts if message["rule"] == rule.id):
            row = max(shown.row(parse_time(message["issued"])) - 1, shown.row(parse_time(message["hour"])))
            issued[max(row, QUIET_HOURS - 1) :] = max(row, 0) if message["state"] == "watch" else -1
            messages += QUIET_HOURS <= row < len(rows)
        # A watch expires unless the agent renews it, which it does with each forecast.
        renewed = np.isin(shown.times[:, None] - np.arange(0, LIFETIME - HOUR, HOUR), self.origins).any(axis=1)
        return replace(
            score_watches(seen, np.where(renewed | (shown.times < self.origins[0]), issued, -1), messages),
            hours=last - first + 1,
        )
