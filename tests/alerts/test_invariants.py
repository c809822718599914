"""What must hold whatever happens: any mix of hours, gaps, faults, revisions, edits and clock jumps."""

from itertools import groupby, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hazecast.alerts.rules import Rule
from support.alert_scenario import INDEX, SMOG, AlertScenario

MEAN = Rule(id="mean", pollutant="pm25", above=75, window=3)
HIGHER = Rule(id="smog", pollutant="pm25", above=110)

values = st.fixed_dictionaries(
    {
        "pm25": st.sampled_from([None, 10, 30, 60, 70, 80, 120, 200, 900, -999]),
        "o3": st.sampled_from([None, 50, 190, 250]),
    }
)
hours = st.tuples(st.just("hour"), values, st.sampled_from([None, 20, 66, 90]))
waits = st.tuples(st.just("wait"), st.integers(1, 5))
revisions = st.tuples(st.just("revise"), st.integers(1, 4), values)
edits = st.tuples(st.just("edit"), st.sampled_from([(SMOG, INDEX, MEAN), (HIGHER, INDEX), (MEAN,)]))
jumps = st.tuples(st.just("jump"), st.sampled_from([720, -720, 3, -3]))
anything = st.lists(st.one_of(hours, hours, revisions, waits, edits, jumps), min_size=5, max_size=20)


def play(yard, event):
    match event:
        case "hour", values, ahead:
            yard.hour(ahead, **values)
        case "wait", count:
            yard.wait(count)
        case "revise", ago, values:
            yard.revise(ago, **values)
        case "edit", rules:
            yard.rules = rules
            yard.evaluate()
        case "jump", count:
            yard.wait(count)
            yard.wait(-count)


@pytest.mark.parametrize("standard", ["cn-2012", "us-epa"])
@given(events=anything)
@settings(max_examples=25)
def test_reviewing_again_says_nothing_with_or_without_the_forecast(standard, events):
    yard = AlertScenario(SMOG, INDEX, MEAN, standard=standard)
    for event in events:
        play(yard, event)
        count, states = len(yard.messages), yard.state
        yard.evaluate()
        yard.evaluate(forecast=False)
        assert yard.messages[count:] == []
        assert yard.state == states


@given(events=anything)
def test_each_episode_is_one_numbered_run_that_notifies_exactly_its_changes(events):
    yard = AlertScenario(SMOG, INDEX, MEAN)
    for event in events:
        play(yard, event)
    assert len({message["id"] for message in yard.messages}) == len(yard.messages)
    for rule in ("smog", "index", "mean", "sensor"):
        own = [message for message in yard.messages if message["rule"] == rule]
        runs = [list(run) for _, run in groupby(own, lambda message: message["episode"])]
        assert len(runs) == len({message["episode"] for message in own})
        assert all(run[-1]["state"] == "clear" for run in runs[:-1])
        for run in runs:
            assert [message["sequence"] for message in run] == list(range(1, len(run) + 1))
            assert (run[0]["notify"], run[0]["state"] in ("watch", "warning")) == (True, True)
            for before, after in pairwise(run):
                assert before["state"] != "clear"
                assert (after["state"] == "clear") == (after["reason"] is not None)
                if after["state"] != before["state"]:
                    assert after["notify"]
                elif after["notify"] and rule != "sensor":
                    assert after["grade"] > before["grade"]
    assert all(message["expires"] > message["issued"] for message in yard.messages)


@given(events=st.lists(st.one_of(hours, hours, revisions, waits), min_size=5, max_size=20))
@pytest.mark.parametrize("rule", [SMOG, INDEX])
def test_a_trusted_exceedance_in_the_last_hour_always_stands_as_a_warning(rule, events):
    yard = AlertScenario(rule)
    for event in events:
        play(yard, event)
        checked = yard.checked()
        fresh = yard.stored.get(yard.clock - 1, {}).get("pm25")
        if fresh and fresh > 75 and not checked.suspect[-1, 0]:
            assert yard.last["state"] == "warning"


@given(events=st.lists(st.one_of(hours, hours, waits, jumps), min_size=5, max_size=20))
def test_without_revisions_only_clean_air_of_every_cause_clears(events):
    yard, clean = AlertScenario(INDEX), {"pm25": 67.5, "o3": 180}
    for event in events:
        count = len(yard.sent())
        play(yard, event)
        for before, after in pairwise(yard.sent()[max(count - 1, 0) :]):
            if after["state"] == "clear":
                assert event[0] == "hour"
                assert after["reason"] in ("improved", "not_reached")
                assert before["causes"]
                assert all(0 < event[1][cause] <= clean[cause] for cause in before["causes"])


@given(events=anything)
@settings(max_examples=20)
def test_a_replay_from_nothing_gives_the_same_messages(events):
    first, second = AlertScenario(SMOG, INDEX), AlertScenario(SMOG, INDEX)
    for event in events:
        play(first, event)
        play(second, event)
        second.evaluate()
    assert first.messages == second.messages
