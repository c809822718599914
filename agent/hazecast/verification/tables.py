"""Scores as tables of text, the same in the terminal and in the report, and as columns for programs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import isnan
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from hazecast.air.quality import Checked
from hazecast.air.quantities import DISPLAY_NAMES, POLLUTANTS, UNITS
from hazecast.alerts.rules import Rule, Threshold
from hazecast.aqi.standards import Standard
from hazecast.arrays import Ints
from hazecast.forecasting.distribution import LEADS, METHODS
from hazecast.messages.alert_text import Subject
from hazecast.verification.backtest import Backtest
from hazecast.verification.comparison import Comparison
from hazecast.verification.outlooks import OutlookCases
from hazecast.verification.scores import ForecastCases, Pair, Score
from hazecast.verification.watches import RuleScore, share

LEGEND = (
    "Persistence, the last value again, is in brackets. Skill is 1 - MAE / its MAE. Grade is the share of "
    "likeliest grades that were right. RPS is the ranked probability score: lower is better. Coverage is the "
    "share of hours inside q10-q90: 80% is right."
)
SCORES = ("MAE", "RMSE", "skill", "grade", "RPS", "coverage")
ALL_LEADS = 0

_LEAD_SCORES = WeakKeyDictionary[ForecastCases, dict[int, Score]]()


class Results(Protocol):
    """One station's cases to score, from a backtest or from the record of what was issued."""

    @property
    def standard(self) -> Standard: ...
    @property
    def checked(self) -> Checked: ...
    @property
    def origins(self) -> Ints: ...
    @property
    def scored(self) -> list[ForecastCases]: ...
    @property
    def outlooks(self) -> OutlookCases | None: ...
    @property
    def rules(self) -> list[tuple[Rule, Threshold, RuleScore]]: ...


@dataclass(frozen=True)
class Table:
    """A titled table of text."""

    title: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    note: str = ""


def summary(backtest: Backtest) -> str:
    """Return a paragraph on a backtest's standard, model and span."""
    forecasts, checked = backtest.result.forecasts, backtest.result.checked
    first, last = (datetime.fromtimestamp(time, checked.hours.zone) for time in forecasts.origins[[0, -1]])
    made = ~np.isnan(forecasts.quantiles[:, :, 0, 0])
    fallback = share(forecasts.methods[made] == METHODS.index("persistence"))
    span = (slice(checked.hours.row(forecasts.origins[0]), None), slice(len(POLLUTANTS)))
    invalid = np.count_nonzero(np.isnan(checked.hours.values[span]) & ~np.isnan(checked.raw.values[span]))
    return (
        f"Standard {backtest.result.standard.name}, model {forecasts.model}: {len(forecasts.origins):,} origins "
        f"from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} ({checked.hours.zone}). "
        f"Quality control took out {invalid:,} values, which are not scored. "
        f"{fallback:.1%} of the forecasts fell back to persistence. {backtest.caveat}"
    ).rstrip()


def all_tables(results: Results) -> list[Table]:
    """Return each pollutant's table, and then those of the worst hours, the outlook and the rules."""
    return [*map(lead_table, results.scored), worst_table(results), outlook_table(results), rule_table(results)]


def comparison_table(comparisons: Sequence[Comparison]) -> Table:
    """Return the table of the user's own forecasts beside ours."""
    rows: list[tuple[str, ...]] = [
        (
            f"{DISPLAY_NAMES[one.pollutant]} {f'{one.lead} h' if one.lead else 'all'}",
            f"{one.ours.cases:,}",
            *(f"{mae:.3g}" for mae in (one.theirs.mae.forecast, one.ours.mae.forecast, one.ours.mae.persistence)),
            *(percent(score.skill, 1) for score in (one.theirs, one.ours)),
            *(percent(score.coverage) for score in (one.theirs, one.ours)),
        )
        for one in comparisons
    ]
    header = ("", "cases", "your\nMAE", "our\nMAE", "persistence\nMAE", "your\nskill", "our\nskill")
    note = "Only the cases that both have forecast are scored."
    return Table("Your forecasts beside ours", (*header, "your\ncoverage", "our\ncoverage"), rows, note)


def lead_scores(cases: ForecastCases) -> dict[int, Score]:
    """Return the scores of each lead that has cases, and then of ALL_LEADS. They are worked out once."""
    if cases not in _LEAD_SCORES:
        groups = {lead: cases.at_lead(lead) for lead in range(1, LEADS + 1)} | {ALL_LEADS: cases.scored}
        _LEAD_SCORES[cases] = {lead: cases.score(which) for lead, which in groups.items() if which.any()}
    return _LEAD_SCORES[cases]


def lead_table(cases: ForecastCases) -> Table:
    """Return one pollutant's scores by lead."""
    rows = [(f"{lead} h" if lead else "all", *score_cells(cases, score)) for lead, score in lead_scores(cases).items()]
    title = f"{DISPLAY_NAMES[cases.pollutant]} ({UNITS[cases.pollutant]})"
    if cases.bands and cases.bands.indicative:
        title += f", indicative grades from {cases.bands.window} bands"
    return Table(title, ("lead", "cases", *SCORES), rows)


def worst_table(results: Results) -> Table:
    """Return the scores of the most polluted hours."""
    rows = []
    for cases in results.scored:
        score = cases.score(cases.worst())
        rows.append((DISPLAY_NAMES[cases.pollutant], *score_cells(cases, score), _errors(cases, score.bias)))
    note = "All leads. Any honest forecast runs low (bias) on hours that were picked for being high."
    return Table("The most polluted 5% of hours", ("", "cases", *SCORES, "bias"), rows, note)


def outlook_table(results: Results) -> Table:
    """Return the outlook's scores by day."""
    rows: list[tuple[str, ...]] = [
        (
            f"day {score.lead}",
            f"{score.cases:,}",
            _pair(Pair(score.mae, score.persistence_mae), ".2f" if score.persistence_mae < 5 else ".1f"),
            percent(score.skill, 1),
            percent(score.coverage),
        )
        for score in (results.outlooks.scores() if results.outlooks else [])
    ]
    return Table(f"Daily outlook ({results.standard.name} index)", ("lead", "days", "MAE", "skill", "coverage"), rows)


def rule_table(results: Results) -> Table:
    """Return how each alert rule would have done."""
    rows: list[tuple[str, ...]] = [
        (
            f"{rule.id}: {subject.name} above {subject.limit}",
            f"{score.onsets:,}",
            percent(score.warned),
            _number(score.median_notice, ".1f", " h"),
            f"{len(score.false_watches):,}",
            percent(share(score.false_watches)),
            percent(share(score.false_hours)),
            f"{score.messages_a_week:.1f}",
        )
        for rule, threshold, score in results.rules
        for subject in [Subject(threshold, results.standard, rule.unit)]
    ]
    header = ("rule", "onsets", "warned\nahead", "median\nnotice", "watches", "false", "false\nhours")
    note = (
        "An onset is an hour above the level after 6 at or below it; persistence warns of none. Notice runs "
        "from the watch to the start of that hour. A watch, or an hour under one, is false if none of the "
        "next 6 hours is above the level."
    )
    return Table("Alert rules", (*header, "messages\na week"), rows, note)


def early_table(backtest: Backtest) -> Table:
    """Return what a sub-hourly file's samples add to each alert rule."""
    rows: list[tuple[str, ...]] = [
        (
            rule.id,
            f"{len(score.gains):,}",
            _number(score.median_gain, ".0f", " min"),
            f"{score.early_warnings:,}",
            f"{score.unconfirmed:,}",
            f"{score.messages:,} ({score.hourly_messages:,})",
            _number(score.extra_messages, "+.0%"),
        )
        for rule, _, score in backtest.early_alerts
    ]
    header = ("rule", "strong\nonsets", "warned\nsooner by", "early\nwarnings", "not\nconfirmed", "messages", "more")
    note = (
        "A strong onset's hour reaches 1.5 times the level; the time is the median, against that hour's end. An "
        "early warning is not confirmed if no hour of its episode is above the level. In brackets are the messages "
        "of closed hours alone."
    )
    return Table("Early alerts", header, rows, note)


def percent(value: float, decimals: int = 0) -> str:
    """Return a share as a percentage, or a dash for NaN."""
    return _number(value, f".{decimals}%")


def score_columns(score: Score, *, graded: bool = True) -> dict[str, float]:
    """Return a score by the names that programs know, each beside that of persistence."""
    pairs = {name: getattr(score, name) for name in ("mae", "rmse", "bias", *(("accuracy", "rps") * graded))}
    columns = {"cases": score.cases, "skill": score.skill, "coverage": score.coverage}
    for name, pair in pairs.items():
        columns |= {name: pair.forecast, f"persistence_{name}": pair.persistence}
    return columns


def rule_columns(rule: Rule, threshold: Threshold, score: RuleScore) -> dict[str, Any]:
    """Return a rule's score by the names that programs know."""
    return {
        "rule": rule.id,
        "pollutant": threshold.pollutant,
        "above": threshold.above,
        "onsets": score.onsets,
        "warned": score.warned,
        "median_notice": score.median_notice,
        "watches": len(score.false_watches),
        "false_watches": share(score.false_watches),
        "messages_a_week": score.messages_a_week,
    }


def score_cells(cases: ForecastCases, score: Score) -> tuple[str, ...]:
    """Return the number of cases, and then the cells under SCORES."""
    return (
        f"{score.cases:,}",
        _errors(cases, score.mae),
        _errors(cases, score.rmse),
        percent(score.skill, 1),
        _pair(score.accuracy, ".0%"),
        _pair(score.rps, ".3f"),
        percent(score.coverage),
    )


def _errors(cases: ForecastCases, errors: Pair) -> str:
    return _pair(errors, ".3f" if cases.pollutant == "co" else ".1f")


def _pair(pair: Pair, form: str) -> str:
    return "-" if isnan(pair.forecast) else f"{pair.forecast:{form}} ({pair.persistence:{form}})"


def _number(value: float, form: str, unit: str = "") -> str:
    return "-" if isnan(value) else f"{value:{form}}{unit}"
