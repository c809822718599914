"""The backtest of early alerts."""

import numpy as np
import pandas as pd

import hazecast
from support.sampling import SampledAgent, clean

RULE = {"id": "smog", "pollutant": "pm25", "above": 75}


def made_up(minute):
    smoky = 70 <= minute < 150 or 290 <= minute < 299  # a plume, and smoke that soon passes
    return clean(minute) + 290 * smoky + 400 * (minute == 400)


def test_it_counts_what_the_agent_says(tmp_path):
    minutes = range(-7 * 60, 8 * 60)
    times = pd.Timestamp("2026-01-01T12:00Z") + pd.to_timedelta(minutes, "min")
    (score,) = hazecast.backtest(pd.DataFrame({"pm25": map(made_up, minutes)}, times), rules=[RULE]).to_dict()[
        "early_alerts"
    ]
    with SampledAgent(tmp_path) as agent:
        agent.history(7)
        agent.play(range(8 * 60 + 2), made_up)
        told = agent.told()
    assert [minute for minute, state in told if state == "warning"] == [77, 297]
    assert score["messages"] == len(told)
    assert (score["strong_onsets"], score["median_minutes_gained"]) == (1, 120 - 78)  # a row is the mean of its minute
    assert (score["early_warnings"], score["unconfirmed"]) == (2, 1)


def test_an_hourly_file_has_none():
    hours = pd.DataFrame({"pm25": np.arange(30.0)}, pd.date_range("2026-01-01", periods=30, freq="h", tz="UTC"))
    assert hazecast.backtest(hours).early_alerts.empty


def test_real_smoke_is_told_half_an_hour_sooner_for_few_more_messages(shared):
    result = hazecast.backtest(shared / "data/minutes/troy-1.csv.gz", rules=[RULE | {"above": 35}])
    (score,) = result.early_alerts.itertuples()
    assert score.median_minutes_gained >= 30
    assert score.messages <= 1.2 * score.hourly_messages
