import csv

import numpy as np
import pytest

from hazecast.air.hours import DAY
from hazecast.air.quality import check
from hazecast.air.standards import load_standard
from hazecast.cli.files import parse_moment
from hazecast.forecast.outlook_scores import backtest_outlooks
from hazecast.inputs.files import FileOptions, read_hours
from made_up import NEW_YEAR, made_up_hours

CHINA = load_standard("cn-2012")


def days(*levels):
    return [level for level in levels for _ in range(24)]


def test_rows_pair_each_forecast_with_the_day_it_was_for():
    hours = made_up_hours(pm25=days(35, 75, None, 150))  # indices 50, 100, none and 200
    cases = backtest_outlooks(None, hours, CHINA, ("pm25",))
    assert cases.csv().splitlines()[:7] == [
        "origin,lead,forecast,observed",
        "2026-01-01,1,50,100",
        "2026-01-01,2,50,",
        "2026-01-01,3,50,200",
        "2026-01-02,1,100,",
        "2026-01-02,2,100,200",
        "2026-01-02,3,100,",
    ]
    # The third day has a forecast but no persistence to compare it with, so it is not scored.
    assert [(each.lead, each.cases, each.mae, each.skill) for each in cases.scores()] == [
        (1, 1, 50, 0),
        (2, 1, 100, 0),
        (3, 1, 150, 0),
    ]


def test_days_before_the_start_serve_only_as_history(starter):
    hours = made_up_hours(pm25=days(30, 50, 90, 40, 60))
    whole, late, none = (
        backtest_outlooks(starter, hours, CHINA, ("pm25",), NEW_YEAR + start * DAY) for start in (-9, 3, 9)
    )
    assert late.csv().splitlines()[1:] == whole.csv().splitlines()[10:]
    assert (none.csv(), none.scores()) == ("origin,lead,forecast,observed\n", [])


def test_us_ozone_is_scored_on_the_final_day_but_persists_as_it_stood():
    night = [40] * 24 + [160] * 7 + [40] * 17
    cases = backtest_outlooks(None, made_up_hours(o3=days(40) + night), load_standard("us-epa"), ("o3",))
    assert cases.observed[0, 0] > 100
    assert cases.persistence[1] == cases.persistence[0] < 25


def test_starter_beats_persistence_on_the_real_stations(starter, shared):
    figures = []
    with (shared / "bench/stations.csv").open() as file:
        for row in csv.DictReader(file):
            hours = check(read_hours(shared / f"data/eval/{row['station']}.csv", FileOptions()).hours).hours
            cases = backtest_outlooks(
                starter, hours, CHINA, hours.pollutants(), parse_moment(row["test_from"], hours.zone)
            )
            figures.append([(score.skill, score.coverage) for score in cases.scores()])
    skill, coverage = np.mean(figures, axis=0).T
    assert skill[0] >= 0.18
    assert (skill[1:] >= 0.15).all()
    assert coverage == pytest.approx(0.8, abs=0.05)
