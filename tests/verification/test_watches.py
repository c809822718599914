from dataclasses import replace

import numpy as np
import pytest

from hazecast.air.hours import HOUR
from hazecast.air.quality import check
from hazecast.air.standards import load_standard
from hazecast.alerts.episodes import Threat
from hazecast.alerts.evidence import gather
from hazecast.alerts.review import review
from hazecast.alerts.rules import Rule, threshold_of
from hazecast.forecast.bundle import load_bundle
from hazecast.forecast.distribution import Forecasts
from hazecast.inputs.simulated import simulate
from hazecast.verification.backtest import forecast_all
from hazecast.verification.watches import replay, score_rule
from made_up import made_up_hours

STANDARD = load_standard("us-epa")
SMOG = Rule(id="smog", pollutant="pm25", above=75)


def scored(values, likely):
    checked = check(made_up_hours(pm25=values))
    seen = gather(threshold_of(SMOG, STANDARD), STANDARD, checked, None, range(len(values)))
    threats = [Threat(0.9 * (row in likely), "pm25", None, 0) for row in range(len(values))]
    return score_rule([replace(hour, threat=threat) for hour, threat in zip(seen, threats, strict=True)], 0.5)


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
    checked = check(hours)
    return checked, forecast_all(checked, load_bundle(), None)


@pytest.mark.parametrize(
    "rule",
    [
        Rule(id="hour", pollutant="pm25", above=40),
        Rule(id="mean", pollutant="pm25", above=40, window=8),
        Rule(id="index", pollutant="index", above=100),
    ],
)
def test_a_backtest_announces_what_the_agent_does_knowing_only_the_past(faulty, rule):
    checked, forecasts = faulty
    seen = gather(threshold_of(rule, STANDARD), STANDARD, checked, forecasts, range(len(checked.raw)))
    states, notified = {}, set()
    for row, changes in enumerate(replay(seen, rule.probability)):
        past = check(checked.raw.rows(0, row + 1))
        own = forecasts.origins == past.raw.last
        latest = Forecasts(forecasts.origins[own], forecasts.quantiles[own], None, None, forecasts.model)
        result = review("yard", [rule], states, past, latest, STANDARD, (), past.raw.last + HOUR)
        states = result.states
        assert [(m["state"], m["sequence"], m["notify"]) for name, m in result.messages if name == rule.id] == [
            (episode.state, episode.sequence, episode.notify) for episode in changes
        ]
        notified |= {episode.state for episode in changes}
    assert notified == {"watch", "warning", "unknown", "clear"}
