"""A backtest: what the agent would have said at each hour of a station's history."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hazecast.air.hours import Hours, rfc3339
from hazecast.air.quality import Checked, check
from hazecast.air.quantities import POLLUTANTS
from hazecast.air.standards import Standard
from hazecast.alerts.evidence import gather
from hazecast.alerts.rules import INDEX, Rule, Threshold, threshold_of
from hazecast.errors import InputError
from hazecast.forecast.bundle import Bundle
from hazecast.forecast.distribution import Forecasts
from hazecast.forecast.forecaster import Forecaster
from hazecast.forecast.outlook_scores import OutlookCases, backtest_outlooks
from hazecast.messages.forecast import DECIMALS
from hazecast.verification.scores import Cases, cases_of
from hazecast.verification.watches import RuleScore, score_rule


@dataclass(frozen=True, eq=False)
class Backtest:
    checked: Checked
    standard: Standard
    forecasts: Forecasts
    cases: list[Cases]
    rules: list[tuple[Rule, Threshold, RuleScore]]
    outlooks: OutlookCases | None

    @property
    def scored(self) -> list[Cases]:
        return [cases for cases in self.cases if cases.scored.any()]

    def forecast_lines(self) -> Iterator[str]:
        """Every forecast as CSV, with the numbers and the grade that the agent would have published."""
        yield "origin,pollutant,lead,q10,q50,q90,grade\n"
        ranges = [cases.ranges.round(DECIMALS) for cases in self.cases]
        grades = [cases.chances.argmax(axis=-1) for cases in self.cases]
        present = [(~np.isnan(each[:, 0, 0])).tolist() for each in ranges]
        for place, time in enumerate(self.forecasts.origins.tolist()):
            origin = rfc3339(time, self.checked.hours.zone)
            yield "".join(
                f"{origin},{cases.pollutant},{lead},{low},{median},{high},{grade if cases.bands else ''}\n"
                for cases, values, likeliest, there in zip(self.cases, ranges, grades, present, strict=True)
                if there[place]
                for lead, ((low, median, high), grade) in enumerate(
                    zip(values[place].tolist(), likeliest[place].tolist(), strict=True), 1
                )
            )


def forecast_all(checked: Checked, bundle: Bundle | None, since: float | None) -> Forecasts:
    """From each hour that holds a valid pollutant and starts at `since` or later."""
    hours = checked.hours
    rows = np.flatnonzero(~np.isnan(hours.values[:, : len(POLLUTANTS)]).all(axis=1))
    if not len(rows):
        raise InputError("the file has no valid pollutant value; `hazecast convert` shows what was read")
    if since is not None:
        if since > (last := hours.time(rows[-1])):
            raise InputError(f"the last valid hour is {rfc3339(last, hours.zone)}; give an earlier --from")
        rows = rows[hours.times[rows] >= since]
    return Forecaster(bundle).forecast(hours, rows)


def run_backtest(
    raw: Hours, bundle: Bundle | None, standard: Standard, rules: Iterable[Rule], since: float | None
) -> Backtest:
    """Hours before `since` serve only as history."""
    thresholds = {rule: threshold_of(rule, standard) for rule in rules}
    checked = check(raw)
    hours, forecasts = checked.hours, forecast_all(checked, bundle, since)
    rows = range(hours.row(forecasts.origins[0]), hours.row(forecasts.origins[-1]) + 1)
    measured = hours.rows(rows.start, rows.stop).pollutants()
    cases = [cases_of(name, hours, forecasts, standard.bands(name)) for name in hours.pollutants()]
    scores = [
        (rule, threshold, score_rule(gather(threshold, standard, checked, forecasts, rows), rule.probability))
        for rule, threshold in thresholds.items()
        if rule.pollutant in (INDEX, *measured)
    ]
    outlooks = None
    if standard.has_index:
        outlooks = backtest_outlooks(bundle.outlook if bundle else None, hours, standard, measured, since)
    return Backtest(checked, standard, forecasts, cases, scores, outlooks)
