import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazecast.air.quality import LOOKBACK, check, faulty, value_fault
from hazecast.air.quantities import COLUMN
from hazecast.inputs.simulated import simulate

AT = 100


def station(**changes):
    """A simulated station whose values from hour AT on are replaced."""
    hours = simulate(300)
    for quantity, values in changes.items():
        hours[quantity][AT : AT + len(values)] = values
    return hours


def verdicts(hours, quantity, count):
    """One letter an hour from AT: good, suspect, or invalid (or missing)."""
    checked, rows = check(hours), slice(AT, AT + count)
    suspect = np.where(checked.suspect[rows, COLUMN[quantity]], "s", ".")
    return "".join(np.where(np.isnan(checked.hours[quantity][rows]), "x", suspect))


def test_ordinary_air_has_no_flags():
    assert not check(simulate(2000)).flags.any()


@pytest.mark.parametrize(
    ("quantity", "value", "reason"),
    [
        ("pm25", -999, "sentinel"),
        ("no2", 999, "sentinel"),
        ("pm10", 9999, "sentinel"),
        ("pm25", 6553.4, "sentinel"),
        ("pm25", float(np.float32(6553.4)), "sentinel"),
        ("no2", 999.9, "sentinel"),
        ("o3", -40, "impossible"),
        ("co", 900, "impossible"),
        ("pm25", np.inf, "impossible"),
        ("humidity", 140, "impossible"),
    ],
)
def test_a_value_that_is_no_measurement_is_taken_out_but_remembered(quantity, value, reason):
    checked = check(station(**{quantity: [value]}))
    assert checked.reasons(AT) == {quantity: [reason]}
    assert np.isnan(checked.hours[quantity][AT])
    assert checked.raw[quantity][AT] == value


@pytest.mark.parametrize("quantity", ["pm25", "co", "pressure"])
def test_many_samples_are_judged_like_one(quantity):
    values = np.array([-999, -20, -0.1, 0, 999.9, 1013, 3000, 9999, 1e6])
    assert faulty(quantity, values).tolist() == [bool(value_fault(quantity, value)) for value in values]


def test_a_code_for_pollutants_is_an_ordinary_pressure():
    assert value_fault("pressure", 999.9) is None


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"no2": [0, 0, -3, 0]}, "...."),
        ({"pm10": [3000, 3100, 2800]}, "s.."),
        ({"pm10": [600, 3000, 2800]}, "s.."),
        ({"pm25": [900, 880, 910], "pm10": [1100, 1050, 1080]}, "..."),
        ({"pm10": [700, 999, 1000, 1200]}, "s..."),
        ({"pm10": [700, 1000, 1000, 1000]}, "s.ss"),
        ({"pm25": [985] * 3}, "xxx"),
        ({"pm25": [999.9] * 25}, "s" * 23 + "xx"),
        ({"no2": [47.0] * 26}, "." * 11 + "s" * 12 + "xxx"),
        ({"no2": [47.0] * 10 + [np.nan] * 2 + [47.0] * 13}, "." * 10 + "xx" + "s" * 11 + "xx"),
        ({"so2": [2.0] * 150}, "." * 150),
        ({"so2": [8.0] * 25}, "." * 11 + "s" * 12 + "xx"),
        ({"pm25": [0.0] * 30}, "." * 23 + "s" * 7),
    ],
)
def test_episodes_survive_and_faults_do_not(changes, expected):
    assert verdicts(station(**changes), next(iter(changes)), len(expected)) == expected


def test_clean_air_in_whole_steps_may_repeat_for_days():
    hours = station(so2=[5.0] * 121)
    hours["so2"][:AT] = np.repeat([6.0, 7.0] * 10, 5)
    assert verdicts(hours, "so2", 121) == "." * 119 + "xx"


def test_more_fine_than_total_dust_casts_doubt_on_both():
    reasons = check(station(pm25=[60], pm10=[30])).reasons(AT)
    assert reasons == {"pm25": ["pm25_above_pm10"], "pm10": ["pm25_above_pm10"]}


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_checks_a_station_that_has_just_started(count):
    assert check(simulate(10).rows(0, count)).flags.shape == (count, 12)


RUNS = st.tuples(st.sampled_from([np.nan, 0, 2, 5, 8, 47, 600, 999, 1000, -999]), st.integers(1, 140))


@given(st.lists(RUNS, min_size=1, max_size=12), st.sampled_from(["pm25", "so2"]), st.integers(0, 599))
def test_a_verdict_depends_only_on_the_hours_just_before(runs, quantity, row):
    hours = simulate(600)
    values = np.concatenate([[value] * length for value, length in runs])[:550]
    hours[quantity][50 : 50 + len(values)] = values
    assert check(hours.rows(row - LOOKBACK, row + 1)).reasons(LOOKBACK) == check(hours).reasons(row)
