import csv
from pathlib import Path

import numpy as np
import pytest

from hazecast.air.hours import DAY
from hazecast.api.arguments import to_time
from hazecast.api.backtest_result import BacktestResult
from hazecast.aqi.standards import load_standard
from hazecast.cli.views.csv import csv_parts
from hazecast.forecasting.bundle import Bundle
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import read_hours
from hazecast.pipeline.run import Pipeline
from hazecast.verification.backtest import run_backtest
from support.factories import NEW_YEAR, made_up_hours

CHINA = load_standard("cn-2012")


def backtest(model, hours, standard, since=None):
    pipeline = Pipeline(standard, Bundle(Path(), {"format": 1, "name": "made-up"}, {}, model))
    return run_backtest(pipeline, hours, since=since)


def csv_lines(result):
    return "".join(csv_parts(BacktestResult(result, [], []).outlooks)).splitlines()


def days(*levels):
    return [level and level + (-0.1, 0.1)[hour % 2] for level in levels for hour in range(24)]  # not stuck


def test_rows_pair_each_forecast_with_the_day_it_was_for():
    hours = made_up_hours(pm25=days(35, 75, None, 150))  # indices 50, 100, none and 200
    result = backtest(None, hours, CHINA)
    assert csv_lines(result)[:7] == [
        "origin,lead,forecast,observed",
        "2026-01-01,1,50,100",
        "2026-01-01,2,50,",
        "2026-01-01,3,50,200",
        "2026-01-02,1,100,",
        "2026-01-02,2,100,200",
        "2026-01-02,3,100,",
    ]
    # The third day has a forecast but no persistence to compare it with, so it is not scored.
    assert [(each.lead, each.cases, each.mae, each.skill) for each in result.outlooks.scores()] == [
        (1, 1, 50, 0),
        (2, 1, 100, 0),
        (3, 1, 150, 0),
    ]


def test_days_before_the_start_serve_only_as_history(starter_outlook):
    hours = made_up_hours(pm25=days(30, 50, 90, 40, 60) + [50] * 5)
    whole, late, none = (backtest(starter_outlook, hours, CHINA, NEW_YEAR + start * DAY) for start in (-9, 3, 5))
    assert csv_lines(late)[1:] == csv_lines(whole)[10:]
    assert (csv_lines(none), none.outlooks.scores()) == (["origin,lead,forecast,observed"], [])


def test_us_ozone_is_scored_on_the_final_day_but_persists_as_it_stood():
    night = [40] * 24 + [160] * 7 + [40] * 17
    cases = backtest(None, made_up_hours(o3=days(40) + night), load_standard("us-epa")).outlooks
    assert cases.observed[0, 0] > 100
    assert cases.persistence[1] == cases.persistence[0] < 25


def test_starter_beats_persistence_on_the_real_stations(starter_outlook, shared):
    figures = []
    with (shared / "bench/stations.csv").open() as file:
        for row in csv.DictReader(file):
            hours = read_hours(shared / f"data/eval/{row['station']}.csv", FileOptions()).hours
            cases = backtest(starter_outlook, hours, CHINA, to_time(row["test_from"], hours.zone, "since")).outlooks
            figures.append([(score.skill, score.coverage) for score in cases.scores()])
    skill, coverage = np.mean(figures, axis=0).T
    assert skill[0] >= 0.18
    assert (skill[1:] >= 0.15).all()
    assert coverage == pytest.approx(0.8, abs=0.05)
