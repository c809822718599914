from dataclasses import replace

import numpy as np
import pytest

from hazecast.air.hours import HOUR
from hazecast.alerts.episodes import ExceedanceForecast
from hazecast.alerts.evaluation import AlertState, PollutionEvent
from hazecast.alerts.rules import Rule
from hazecast.aqi.standards import load_standard
from hazecast.forecasting.bundle import load_bundle
from hazecast.forecasting.distribution import Forecasts
from hazecast.inputs.simulated import simulate
from hazecast.pipeline.run import Pipeline
from hazecast.verification.watches import replay, score_rule
from support.factories import made_up_hours, run_pipeline

STANDARD = load_standard("us-epa")
SMOG = Rule(id="smog", pollutant="pm25", above=75)


def scored(values, likely):
    seen = run_pipeline(made_up_hours(pm25=values), STANDARD).evidence(SMOG, range(len(values)))
    threats = [ExceedanceForecast(0.9 * (row in likely), "pm25", None, 0) for row in range(len(values))]
    return score_rule([replace(hour, exceedance=threat) for hour, threat in zip(seen, threats, strict=True)], 0.5)


def test_onsets_notice_and_false_watches_worked_out_on_paper():
    quiet = [40, 41] * 4
    # Onsets at rows 8 and 20; row 11 comes too soon after one. Watches at rows 5 and 22.
    score = scored([*quiet, 80, 40, 41, 90, *quiet, 80, *quiet, 40], likely={5, 6, 7, 22})
    assert (score.onsets, score.warned, score.notice.tolist()) == (2, 0.5, [2])
    assert score.false_watches.tolist() == [False, True]
    assert score.false_hours.tolist() == [False, False, False, True]
    assert score.messages_a_week == 9 * 168 / 30


def test_a_gap_makes_neither_an_onset_nor_a_false_watch():
    score = scored([40, 41, 40, None, 40, 41, 40, 41, 80], likely={0})
    assert (score.onsets, len(score.false_watches)) == (0, 0)
    assert np.isnan(score.warned)


@pytest.fixture(scope="module")
def faulty():
    """A simulated station with gaps and spikes, and the starter's forecasts for it."""
    hours, random = simulate(400, seed=2), np.random.default_rng(0)
    hours["pm25"][random.choice(400, 6)] = 700
    for start in random.choice(390, 12):
        hours["pm25"][start : start + random.integers(1, 6)] = np.nan
    hours.values[200:205] = np.nan
    return Pipeline(STANDARD, load_bundle()).run_one(hours, range(len(hours)))


@pytest.mark.parametrize(
    "rule",
    [
        Rule(id="hour", pollutant="pm25", above=40),
        Rule(id="mean", pollutant="pm25", above=40, window=8),
        Rule(id="index", pollutant="index", above=100),
    ],
)
def test_a_backtest_announces_what_the_agent_does_knowing_only_the_past(faulty, rule):
    pipeline, state, notified = Pipeline(STANDARD, None), AlertState(), set()
    pipeline.forecaster.forecast = lambda hours, rows, *_: Forecasts(
        **{name: getattr(faulty.forecasts[faulty.origins == rows[0]][None], name) for name in Forecasts.__annotations__}
    )
    for row, (_, changes) in enumerate(replay(faulty.evidence(rule, faulty.rows), rule.probability)):
        past = faulty.checked.raw.rows(0, row + 1)
        state, events = pipeline.run_one(past).alerts([rule], state, past.last + HOUR)
        episodes = [event.episode for event in events if isinstance(event, PollutionEvent)]
        assert [(one.state, one.sequence, one.notify) for one in episodes] == [
            (one.state, one.sequence, one.notify) for one in changes
        ]
        notified |= {episode.state for episode in changes}
    assert notified == {"watch", "warning", "unknown", "clear"}
