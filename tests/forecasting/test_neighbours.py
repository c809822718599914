"""Forecasts with neighbours, on a simulated network."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazecast.air.hours import HOUR, Hours
from hazecast.air.positions import Position, bearings, compass_point, offsets_km
from hazecast.air.quantities import COLUMN
from hazecast.forecasting.bundle import NEIGHBOURS, load_bundle
from hazecast.forecasting.distribution import LEADS, Q50
from hazecast.forecasting.forecaster import Forecaster
from hazecast.forecasting.neighbours.drift import drifted_pollutants
from hazecast.forecasting.neighbours.selection import MAX_KM, MAX_NEIGHBOURS, Neighbours, choose_neighbours
from hazecast.forecasting.score_cache import ScoreCache
from support.networks import OTHERS, neighbours_of_yard, network

PM25 = COLUMN["pm25"]


@pytest.fixture(scope="module")
def starter():
    return load_bundle()


def from_row(bundle, hours, neighbours, row=-1, cache=None):
    rows = np.array([range(len(hours))[row]])
    return Forecaster(bundle).forecast(hours, rows, [cache or ScoreCache()], [neighbours])


def test_offsets_are_right_across_the_date_line():
    (offset,) = offsets_km(Position(-17, 179.9), [Position(-17, -179.9)])
    assert offset == pytest.approx([21.3, 0], abs=0.1)
    assert compass_point(bearings(offset)) == "east"


@given(st.integers(0, 200), st.integers(0, 10**6))
def test_the_choice_has_the_nearest_and_does_not_depend_on_order(count, seed):
    random = np.random.default_rng(seed)
    offsets = random.normal(0, 1, (count, 2)) * random.choice([3, 30, 200], (count, 1))
    distances, chosen, order = np.hypot(*offsets.T), choose_neighbours(offsets), random.permutation(count)
    assert len(chosen) == min((distances <= MAX_KM).sum(), MAX_NEIGHBOURS)
    assert list(chosen[:4]) == list(distances.argsort()[: min(len(chosen), 4)])
    assert list(order[choose_neighbours(offsets[order])]) == list(chosen)


def test_a_crowd_on_one_side_does_not_hide_the_other():
    offsets = np.array([*([10 + step / 10, 0] for step in range(50)), [-150, 0]])
    assert 50 in choose_neighbours(offsets)


def test_smoke_upwind_is_forecast_before_it_arrives(starter):
    stations = network(24 * 12, smoke_in=4)
    hours = stations["yard"]
    alone, helped = (from_row(starter, hours, one) for one in (None, neighbours_of_yard(stations)))
    assert helped.quantiles[0, PM25, 2, Q50] > 1.5 * alone.quantiles[0, PM25, 2, Q50]
    assert helped.neighbour_effect.used[0].sum() == len(OTHERS)
    np.testing.assert_array_equal(helped.neighbour_effect.alone[..., Q50], alone.quantiles[..., Q50])
    assert (np.diff(helped.quantiles, axis=-1) >= 0).all()


def test_silent_neighbours_leave_the_forecast_as_it_is_alone(starter):
    stations = network(24 * 30)
    for name in OTHERS:
        stations[name].values[:] = np.nan
    alone, helped = (from_row(starter, stations["yard"], one) for one in (None, neighbours_of_yard(stations)))
    np.testing.assert_array_equal(helped.quantiles, alone.quantiles)
    assert not helped.neighbour_effect.used.any()


def test_a_forecast_reads_no_later_hour_of_a_neighbour(starter):
    stations = network(24 * 5)
    before = from_row(starter, stations["yard"], neighbours_of_yard(stations), row=100).quantiles
    for name in OTHERS:
        stations[name].values[101:] *= 9
    np.testing.assert_array_equal(
        from_row(starter, stations["yard"], neighbours_of_yard(stations), row=100).quantiles, before
    )


def test_a_neighbour_half_an_hour_ahead_serves_with_its_earlier_hour():
    stations = network(48)
    yard, west = stations["yard"], replace(stations["west"], start=stations["west"].start + HOUR // 2)
    neighbours = Neighbours.of(yard, {"west": np.array([-30.0, 0])}, lambda _: west)
    np.testing.assert_allclose(neighbours.beside(yard)[0, 1:, PM25], west["pm25"][:-1], rtol=1e-6)


@pytest.mark.parametrize("harm", [2, 30])
def test_neighbours_that_do_harm_lose_their_say(starter, harm):
    stations = network(24 * 30)
    misled = replace(
        starter, networks=starter.networks | {NEIGHBOURS: lambda cases: cases[:, :91].reshape(-1, 7, 13) + harm}
    )
    alone, helped = (from_row(misled, stations["yard"], one) for one in (None, neighbours_of_yard(stations)))
    np.testing.assert_array_equal(helped.quantiles, alone.quantiles)
    assert not helped.neighbour_effect.used.any()


def test_a_little_harm_in_clean_air_does_not_hide_the_first_smoke(starter):
    def biased(cases):
        return starter.networks[NEIGHBOURS](cases) + 1

    stations, misled = network(24 * 30, smoke_in=3), replace(starter, networks=starter.networks | {NEIGHBOURS: biased})
    clean, smoky = (from_row(misled, stations["yard"], neighbours_of_yard(stations), row) for row in (-20, -1))
    np.testing.assert_array_equal(clean.quantiles, clean.neighbour_effect.alone)
    assert smoky.quantiles[0, PM25, 2, Q50] > 1.5 * smoky.neighbour_effect.alone[0, PM25, 2, Q50]


def test_the_cache_follows_a_neighbours_revised_hours(starter):
    stations, cache = network(24 * 12), ScoreCache()
    from_row(starter, stations["yard"], neighbours_of_yard(stations), cache=cache)
    before = cache.data
    stations["park"].values[100:200] *= 3
    revised, fresh = neighbours_of_yard(stations), ScoreCache()
    for one in (cache, fresh):
        from_row(starter, stations["yard"], revised, cache=one)
    assert before != cache.data == fresh.data


def test_a_station_without_neighbours_is_unmoved_by_one_in_its_batch_that_has_them(starter):
    stations = network(24 * 4)
    batch, rows = Hours.stack([stations["yard"], stations["east"]]), np.array([24 * 4 - 1])
    together = Forecaster(starter).forecast(batch, rows, (), [neighbours_of_yard(stations), None])
    np.testing.assert_array_equal(together.quantiles[1], from_row(starter, stations["east"], None).quantiles)


@pytest.mark.parametrize("junk", [0.0, 999.0, 60_000.0])
def test_one_broken_neighbour_does_not_make_a_forecast_absurd(starter, junk):
    stations = network(24 * 12)
    sound = from_row(starter, stations["yard"], neighbours_of_yard(stations)).quantiles[0, PM25, :LEADS, Q50]
    stations["school"]["pm25"][-1] = junk
    medians = from_row(starter, stations["yard"], neighbours_of_yard(stations)).quantiles[0, PM25, :LEADS, Q50]
    assert (np.abs(medians - sound) < 10).all()


@pytest.mark.parametrize(
    ("pollutant", "hours", "others_too", "found"),
    [
        ("pm25", 24 * 4, False, ("pm25",)),
        ("pm25", 24 * 30, False, ("pm25",)),
        ("pm25", 24, False, ()),
        ("pm25", 24 * 4, True, ()),
        ("no2", 24 * 4, False, ("no2",)),
        ("no2", 24 * 30, False, ()),  # a kerbside station
    ],
)
def test_drift_is_days_far_from_all_close_neighbours(pollutant, hours, others_too, found):
    stations = network(24 * 30)
    for name in ("yard", "park")[: 1 + others_too]:
        stations[name][pollutant][-hours:] *= 6
    assert drifted_pollutants(stations["yard"], neighbours_of_yard(stations)) == found
