from fractions import Fraction
from itertools import compress
from math import floor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazecast.air.quantities import COLUMN, POLLUTANTS, pollutant_mask
from hazecast.air.units import per_ppb
from hazecast.aqi.index import CASES_AT_ONCE, hourly_index, index_ahead
from hazecast.aqi.standards import BUILT_IN, load_standard
from hazecast.inputs.simulated import simulate
from support.factories import ALL, NONE, made_up_hours, run_pipeline

STANDARDS = {name: load_standard(name) for name in BUILT_IN}
tenths = st.none() | st.integers(-20, 3000) | st.sampled_from([91, 354, 355])


def last_hour(name, **columns):
    """The index of the last hour, its primary and missing pollutants, and whether it is indicative."""
    index = hourly_index(STANDARDS[name], made_up_hours(**columns), pollutant_mask(columns))
    value = None if np.isnan(index.value[-1]) else index.value[-1]
    primary, missing = (list(compress(POLLUTANTS, flags[-1])) for flags in (index.primary, index.missing))
    return value, primary, missing, index.indicative[-1]


def ppb(pollutant, *amounts):
    """As the agent stores them: converted, and kept to six decimals."""
    return [round(amount * per_ppb(pollutant), 6) for amount in amounts]


def test_china_names_every_primary_pollutant_above_50():
    assert last_hour("cn-2026", pm25=[60], pm10=[120], o3=[20]) == (100, ["pm25", "pm10"], [], False)
    assert last_hour("cn-2026", pm25=[35]) == (50, [], [], False)
    assert last_hour("cn-2026", pm25=[0])[0] == 1


def test_china_withholds_a_clean_index_when_a_pollutant_is_missing():
    assert last_hour("cn-2026", pm25=[60], o3=[None]) == (None, [], ["o3"], False)
    assert last_hour("cn-2026", pm25=[61], o3=[None]) == (101, ["pm25"], ["o3"], False)
    assert last_hour("cn-2012", pm25=[75], o3=[None]) == (100, ["pm25"], ["o3"], True)


def test_so2_past_its_hourly_table():
    assert last_hour("cn-2026", so2=[1200] * 24)[0] == 200
    assert last_hour("cn-2012", so2=[1200] * 24)[0] == 250
    assert last_hour("cn-2012", so2=[500] * 24)[0] == 100
    assert last_hour("cn-2012", so2=[1200]) == (200, ["so2"], [], True)
    assert last_hour("us-epa", so2=ppb("so2", *[10] * 23, 700))[0] == 200
    assert last_hour("us-epa", so2=ppb("so2", *[605] * 24))[0] == 301


def test_us_ozone_takes_the_higher_of_its_windows():
    assert last_hour("us-epa", o3=ppb("o3", *[71] * 8)) == (101, ["o3"], [], True)
    assert last_hour("us-epa", o3=ppb("o3", *[40] * 7, 165)) == (151, ["o3"], [], False)
    assert last_hour("us-epa", o3=ppb("o3", *[205] * 8))[0] == 201
    assert last_hour("us-epa", o3=ppb("o3", *[71] * 5)) == (101, ["o3"], [], True)


def test_a_mixing_ratio_survives_the_trip_through_mass():
    amounts = np.arange(1, 500)
    hours = made_up_hours(no2=ppb("no2", *amounts))
    read = hourly_index(STANDARDS["us-epa"], hours, NONE).sub_indices.concentrations[:, COLUMN["no2"]]
    assert read / per_ppb("no2") == pytest.approx(amounts)
    assert last_hour("us-epa", co=ppb("co", *[4500] * 8))[0] == 51


def test_india_needs_three_pollutants_with_particles_and_sixteen_hours():
    day = [40] * 16
    assert last_hour("in-naqi", pm25=[90] * 16, no2=day, so2=day) == (200, ["pm25"], [], False)
    assert last_hour("in-naqi", pm25=[90] * 15, no2=day, so2=day, o3=day) == (200, ["pm25"], [], True)
    particles = hourly_index(STANDARDS["in-naqi"], made_up_hours(pm25=[90] * 16, pm10=day), NONE)
    assert np.isnan(particles.value[-1])
    assert particles.sub_indices.values[-1, :2].tolist() == [200, 40]


def test_india_turns_to_hourly_ozone_only_past_the_eight_hour_table():
    def ozone(values):
        return hourly_index(STANDARDS["in-naqi"], made_up_hours(o3=values), NONE).worst[-1]

    assert ozone([46] * 7 + [478]) == 100
    assert ozone([300] * 7 + [478]) == 350
    assert ozone([300] * 7 + [100]) == 300


def test_europe_is_indicative_without_its_least_set_and_never_misses_co():
    assert last_hour("eu-eea", pm25=[16], no2=[5], co=[None]) == (3, ["pm25"], [], False)
    assert last_hour("eu-eea", pm25=[16]) == (3, ["pm25"], [], True)


def test_the_uk_rounds_once_after_averaging_eighteen_hours():
    assert last_hour("uk-daqi", pm25=[35.4, 35.6] * 9)[0] == 4
    assert last_hour("uk-daqi", pm25=[35.5] * 17 + [35.4])[0] == 3
    assert last_hour("uk-daqi", pm25=[35.5] * 17) == (4, ["pm25"], [], True)
    assert last_hour("uk-daqi", so2=[300]) == (4, ["so2"], [], True)


@given(st.lists(tenths, min_size=12, max_size=12))
def test_the_nowcast_equals_its_definition_in_fractions(newest_first):
    known = {age: value for age, value in enumerate(newest_first) if value is not None}
    hours = made_up_hours(pm25=np.array(newest_first[::-1], float) / 10)
    found = hourly_index(STANDARDS["us-epa"], hours, NONE).sub_indices[-1, 0]
    ours = found.concentrations
    assert found.indicative == (known.keys() & {0, 1, 2} == {0})
    if len(known.keys() & {0, 1, 2}) < 2:
        np.testing.assert_allclose(ours, max(known[0], 0) / 10 if 0 in known else np.nan)
        return
    low, high = min(known.values()), max(known.values())
    weight = max(Fraction(low, high), Fraction(1, 2)) if high > 0 else Fraction(1)
    exact = sum(weight**age * value for age, value in known.items()) / sum(weight**age for age in known)
    assert round(ours * 10) == max(floor(exact), 0)


@given(st.lists(st.integers(0, 15_000), min_size=16, max_size=24))
def test_a_running_mean_is_interpolated_exactly(values):
    mean, edges = Fraction(sum(values), 10 * len(values)), [0, 40, 80, 380, 800, 1600]
    points = [0, 50, 100, 200, 300, 400]
    band = sum(mean > edge for edge in edges[1:])
    share = (mean - edges[band]) / (edges[band + 1] - edges[band])
    exact = points[band] + share * (points[band + 1] - points[band])
    index = hourly_index(STANDARDS["in-naqi"], made_up_hours(so2=np.array(values) / 10), NONE)
    assert index.worst[-1] == floor(exact + Fraction(1, 2))


@pytest.mark.parametrize("name", BUILT_IN)
def test_one_hour_many_hours_and_a_perfect_forecast_agree(name):
    standard, hours = STANDARDS[name], simulate(CASES_AT_ONCE + 100)
    hours.values[np.random.default_rng(1).random(hours.values.shape) < 0.15] = np.nan
    whole = hourly_index(standard, hours, ALL)
    for row in (0, 5, CASES_AT_ONCE, len(hours) - 1):
        alone = hourly_index(standard, hours.rows(row - 23, row + 1), ALL, 23)
        np.testing.assert_array_equal(alone.sub_indices.values[0], whole.sub_indices.values[row])

    rows = np.arange(len(hours) - 6)
    ahead = rows[:, None] + np.arange(1, 7)
    paths = hours.values[ahead, : len(POLLUTANTS)][:, None] * np.array([3, 1])[:, None, None]
    np.testing.assert_array_equal(index_ahead(standard, hours, rows, paths, ALL[None]).value[:, 1], whole.value[ahead])


def test_a_pollutant_is_missed_for_a_day_after_its_last_value():
    hours = made_up_hours(pm25=[20, 21] * 15, o3=[None, 50] + [None] * 28)
    withheld = np.isnan(run_pipeline(hours, STANDARDS["cn-2026"], span=range(len(hours))).grades.index.value)
    assert np.flatnonzero(withheld).tolist() == list(range(2, 25))


def test_a_stand_in_is_the_last_hour_or_the_mean_so_far_whichever_is_higher():
    assert last_hour("uk-daqi", pm25=[5] * 10 + [300]) == (10, ["pm25"], [], True)
    assert last_hour("uk-daqi", pm25=[300, 5]) == (10, ["pm25"], [], True)
    assert last_hour("uk-daqi", pm25=[300, None]) == (None, [], ["pm25"], False)


@pytest.mark.parametrize(
    ("name", "inside", "past"), [("us-epa", 325.4, 326), ("cn-2012", 500, 501), ("in-naqi", 380, 385)]
)
def test_an_index_past_the_top_of_its_table_says_so(name, inside, past):
    for value in (inside, past):
        index = hourly_index(STANDARDS[name], made_up_hours(pm25=[value] * 24, no2=[9] * 24, so2=[9] * 24), NONE)
        assert index.beyond_table[-1] == (value == past)


def test_no_hours_give_no_index():
    assert hourly_index(STANDARDS["us-epa"], simulate(5).rows(0, 0), NONE).value.shape == (0,)
