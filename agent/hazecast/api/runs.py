"""Runs the pipeline on hours that have been read. Both the API's functions and the commands call these."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pandas as pd
from pydantic import ValidationError

from hazecast.air import quality
from hazecast.air.hours import HOUR, Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.alerts.rules import Rule, default_rules
from hazecast.api.arguments import HoursLike, TimeLike, to_bytes, to_time
from hazecast.api.backtest_result import BacktestResult
from hazecast.api.frames import grades_frame
from hazecast.api.grade_notes import grade_notes
from hazecast.api.sites import Site
from hazecast.aqi.standards import Standard
from hazecast.errors import InputError
from hazecast.forecasting.score_cache import ScoreCache
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.forecast_file import read_forecasts
from hazecast.pipeline.batch import StationInfo
from hazecast.pipeline.run import Pipeline, StationResult
from hazecast.validation import describe_problems
from hazecast.verification.backtest import Backtest, run_backtest
from hazecast.verification.comparison import Comparison, compare_forecasts

RuleLike = Rule | Mapping[str, Any]


def grade_all(hours: Hours, standard: Standard) -> tuple[pd.DataFrame, list[str]]:
    """Return every hour's grades, and notes on how to read them."""
    if not hours.pollutants():
        raise InputError(f"there is nothing to grade; it takes one of {', '.join(POLLUTANTS)}")
    result = Pipeline(standard, None).run_one(hours, range(len(hours)))
    return grades_frame(result), grade_notes(result)


def run_latest(pipeline: Pipeline, site: Site) -> StationResult:
    """Return the results as of the last hour that has a valid pollutant, from the hours that can matter to them."""
    hours = site.read.hours.until_last_pollutant()
    info = replace(site.info(hours, hours.last), scores=_score_cache(hours.start, hours.values[:24].tobytes()))

    def run_until(stop: int) -> StationResult:
        return pipeline.run_one(hours.rows(max(stop - pipeline.history_hours(daily=True), 0), stop), station=info)

    if len(hours) and (result := run_until(len(hours))).checked.hours.has_pollutant[-1]:
        return result
    if not (len(hours) and (stop := len(quality.check(hours).hours.until_last_pollutant()))):
        raise InputError(f"there is no usable value to forecast from; it takes one of {', '.join(POLLUTANTS)}")
    return run_until(stop)


@lru_cache(maxsize=64)
def _score_cache(start: int, first_day: bytes) -> ScoreCache:
    """Return the cache of the station whose hours begin like this. A mix-up would cost only time."""
    return ScoreCache()


def hours_before(hours: Hours, until: TimeLike) -> Hours:
    """Return the hours that are over by `until`."""
    if until is None:
        return hours
    if (count := int(to_time(until, hours.zone, "until") - hours.start) // HOUR) < 1:
        raise InputError(f"no hour ends by {until}; give a later `until=`")
    return hours.rows(0, min(count, len(hours)))


def score_history(
    pipeline: Pipeline,
    site: Site,
    options: FileOptions,
    *,
    since: TimeLike = None,
    until: TimeLike = None,
    rules: Iterable[RuleLike] | None = None,
    compare: HoursLike | None = None,
    station: StationInfo | None = None,
) -> BacktestResult:
    """Return the backtest of a station's hours, as `hazecast.backtest` describes it."""
    hours = hours_before(site.read.hours, until)
    first = None if since is None else to_time(since, hours.zone, "since")
    in_force = default_rules(pipeline.standard) if rules is None else _to_rules(rules)
    backtest = run_backtest(
        pipeline, hours, in_force, first, site.info(hours, first or hours.start, station), site.read.samples
    )
    return BacktestResult(backtest, [] if compare is None else _compare(backtest, compare, options), site.read.notes)


def _to_rules(rules: Iterable[RuleLike]) -> list[Rule]:
    try:
        checked = [Rule.model_validate(rule) for rule in rules]
    except ValidationError as error:
        raise InputError(f"`rules=`: {describe_problems(error, lambda _: Rule.model_fields)[0]}") from None
    if len({rule.id for rule in checked}) < len(checked):
        raise InputError("`rules=`: give each rule an id of its own")
    return checked


def _compare(backtest: Backtest, source: HoursLike, options: FileOptions) -> list[Comparison]:
    try:
        theirs = read_forecasts(to_bytes(source), backtest.result.checked.hours.zone, FileOptions(dates=options.dates))
        return compare_forecasts(backtest, {str(name): column.to_numpy() for name, column in theirs.items()})
    except InputError as error:
        raise InputError(f"`compare=`: {error}") from None
