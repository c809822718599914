"""What `hazecast.backtest` returns."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hazecast.air.hours import rfc3339
from hazecast.api.frames import dates, forecasts_frame
from hazecast.forecasting.distribution import LEADS
from hazecast.verification.backtest import Backtest
from hazecast.verification.comparison import Comparison
from hazecast.verification.outlooks import LeadScore
from hazecast.verification.report import report_html
from hazecast.verification.tables import (
    Table,
    all_tables,
    comparison_table,
    early_table,
    rule_columns,
    score_columns,
    summary,
)


@dataclass(frozen=True, eq=False, repr=False)
class BacktestResult:
    """A backtest's scores and forecasts as DataFrames. Shares, skill among them, are of 1.

    Each score stands beside that of persistence, which repeats the last value.
    """

    _backtest: Backtest
    _comparisons: list[Comparison]
    notes: list[str]  # how the hours were read

    @property
    def description(self) -> str:
        """A sentence on the standard, the model and the span."""
        return summary(self._backtest)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each pollutant and lead."""
        return pd.DataFrame(
            {"pollutant": cases.pollutant, "lead": lead, **score_columns(cases.score(which))}
            for cases in self._backtest.scored
            for lead in range(1, LEADS + 1)
            if (which := cases.at_lead(lead)).any()
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each pollutant, over all leads."""
        scored = self._backtest.scored
        return pd.DataFrame(
            {"pollutant": cases.pollutant, **score_columns(cases.score(cases.scored))} for cases in scored
        )

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """Every hourly forecast, as `hazecast.forecast` gives them, with the value that was then `observed`."""
        return forecasts_frame(self._backtest.result, with_observed=True)

    @cached_property
    def outlooks(self) -> pd.DataFrame:
        """Every daily outlook's median index, with the index that was then `observed`."""
        if (cases := self._backtest.outlooks) is None:
            return pd.DataFrame(columns=["origin", "lead", "forecast", "observed"])
        origin, lead = np.nonzero(~np.isnan(cases.forecast[..., 1]))
        table = {"forecast": cases.forecast[origin, lead, 1], "observed": cases.observed[origin, lead]}
        frame = pd.DataFrame({"origin": dates(cases.origins[origin]), "lead": lead + 1, **table})
        return frame.astype(dict.fromkeys(table, "Int64"))

    @cached_property
    def outlook_scores(self) -> pd.DataFrame:
        """A row for each day ahead."""
        scores = self._backtest.outlooks.scores() if self._backtest.outlooks else []
        return pd.DataFrame(list(map(asdict, scores)), columns=[field.name for field in fields(LeadScore)])

    @cached_property
    def alerts(self) -> pd.DataFrame:
        """A row for each alert rule: how many onsets had a watch before them, and how many watches were false."""
        return pd.DataFrame(rule_columns(*scored) for scored in self._backtest.rules)

    @cached_property
    def early_alerts(self) -> pd.DataFrame:
        """A row for each rule, if there are samples: how many minutes sooner they warn, and for how many messages."""
        return pd.DataFrame(
            {
                "rule": rule.id,
                "strong_onsets": len(score.gains),
                "median_minutes_gained": score.median_gain,
                "early_warnings": score.early_warnings,
                "unconfirmed": score.unconfirmed,
                "messages": score.messages,
                "hourly_messages": score.hourly_messages,
            }
            for rule, _, score in self._backtest.early_alerts
        )

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The forecasts given as `compare` beside ours, on the cases that both have. No lead stands for all leads."""
        rows = [
            {"pollutant": one.pollutant, "lead": one.lead, "forecaster": name, **score_columns(score, graded=False)}
            for one in self._comparisons
            for name, score in (("hazecast", one.ours), ("yours", one.theirs))
        ]
        return pd.DataFrame(rows).astype({"lead": "Int64"} if rows else {})

    def tables(self) -> Iterable[Table]:
        """Return the scores as the tables of text that the command prints."""
        return [*all_tables(self._backtest), early_table(self._backtest), comparison_table(self._comparisons)]

    def to_dict(self) -> dict[str, Any]:
        """Return all the scores as plain lists and numbers, with NaN for one that is undefined."""
        forecasts, zone = self._backtest.result.forecasts, self._backtest.result.checked.hours.zone
        first, last = (rfc3339(time, zone) for time in forecasts.origins[[0, -1]].tolist())
        about = {"standard": self._backtest.result.standard.name, "model": forecasts.model}
        tables = ("summary", "scores", "outlook_scores", "alerts", "early_alerts", "comparison")
        records = {name: getattr(self, name).to_dict("records") for name in tables}
        return {"schema": 1, **about, "origins": len(forecasts.origins), "first": first, "last": last, **records}

    def to_html(self, name: str = "station") -> str:
        """Return a page with charts, which needs nothing else to be shown."""
        return report_html(self._backtest, name, self._comparisons)

    def __repr__(self) -> str:
        return f"{self.description}\n{self.summary.round(3)}"
