import pytest
from pydantic import ValidationError

from hazecast.alerts.rules import Rule, default_rules, threshold_of
from hazecast.aqi.standards import BUILT_IN, load_standard
from hazecast.errors import InputError


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_standard_has_default_rules_that_fit_it(name):
    standard = load_standard(name)
    first, *others = (threshold_of(rule, standard) for rule in default_rules(standard))
    wanted = {"eu-eea": ("index", 3), "uk-daqi": ("index", 3), "fine": ("pm25", 75)}.get(name, ("index", 100))
    assert (first.pollutant, first.above) == wanted
    if name != "fine":  # an index that averages PM2.5 over a day has an hourly rule beside it
        hourly = {"in-naqi": [("pm25", 90)], "uk-daqi": [("pm25", 53)]}.get(name, [])
        assert [(other.pollutant, other.above) for other in others] == hourly


@pytest.mark.parametrize(
    ("standard", "pollutant", "grade", "above"),
    [
        ("us-epa", "PM2.5", "Unhealthy for Sensitive Groups", 35.4),
        ("us-epa", "AQI", "unhealthy", 150),
        ("cn-2026", "pm25", 2, 60),
        ("cn-2026", "pm25", "2", 60),
        ("uk-daqi", "index", "high", 6),
        ("eu-eea", "index", "poor", 3),
    ],
)
def test_a_grade_means_above_the_top_of_the_grade_below(standard, pollutant, grade, above):
    rule = Rule(id="smog", pollutant=pollutant, grade=grade)
    assert threshold_of(rule, load_standard(standard)).above == above


@pytest.mark.parametrize(
    "change",
    [
        {"id": "a/b"},
        {"id": "#"},
        {"id": "smog\n"},
        {"id": "sensor"},
        {"pollutant": "temperature"},
        {"above": None},
        {"above": float("nan")},
        {"above": True},
        {"grade": 2},
        {"probability": 40},
        {"window": 25},
        {"pollutant": "index", "window": 8},
        {"stations": []},
        {"abve": 3},
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(change):
    with pytest.raises(ValidationError):
        Rule.model_validate({"id": "smog", "pollutant": "pm25", "above": 75} | change)


@pytest.mark.parametrize(
    ("standard", "rule", "words"),
    [
        ("fine", {"pollutant": "index", "above": 100}, "has no index"),
        ("eu-eea", {"pollutant": "index", "above": 100}, "ends at 6"),
        ("eu-eea", {"pollutant": "co", "grade": 2}, "no grades for co"),
        ("us-epa", {"pollutant": "pm25", "grade": "smoggy"}, "use moderate, "),
        ("us-epa", {"pollutant": "pm25", "grade": 0}, "1 to 5"),
        ("us-epa", {"pollutant": "pm25", "above": 75, "clear_below": 80}, "lower it"),
    ],
)
def test_a_rule_that_cannot_work_under_the_standard_says_why(standard, rule, words):
    with pytest.raises(InputError, match=words):
        threshold_of(Rule(id="smog", **rule), load_standard(standard))
