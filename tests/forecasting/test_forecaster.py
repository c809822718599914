"""The forecaster with the real starter, on simulated stations."""

from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hazecast.air.hours import DAY, HOUR
from hazecast.air.quality import check
from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.forecasting.bundle import load_bundle
from hazecast.forecasting.distribution import LEADS, METHODS, PEAK, Q10, Q50, Q90, grade_probabilities
from hazecast.forecasting.forecaster import Forecaster
from hazecast.forecasting.hourly.features import HISTORY_HOURS, build_features
from hazecast.forecasting.hourly.outputs import observed_after
from hazecast.forecasting.score_cache import ScoreCache
from hazecast.inputs.simulated import simulate
from support.factories import made_up_hours

PM25 = COLUMN["pm25"]


@pytest.fixture(scope="module")
def starter():
    return load_bundle()


def only(hours, *quantities):
    values = np.full_like(hours.values, np.nan)
    for quantity in quantities:
        values[:, COLUMN[quantity]] = hours[quantity]
    return replace(hours, values=values)


WINDOW, FORECAST_WINDOW = (Forecaster(None).history_hours(with_skill=each) for each in (True, False))


def from_last(bundle, hours, cache=None):
    return Forecaster(bundle).forecast(hours, np.array([len(hours) - 1]), [cache] if cache else ())


def skill(hours, rows, forecasts):
    observed = observed_after(hours, rows)
    errors = np.abs(forecasts.quantiles[:, :, :LEADS, Q50] - observed)
    naive = np.abs(hours.values[rows, : len(POLLUTANTS), None] - observed)
    scored = ~np.isnan(errors + naive)
    return 1 - errors[scored].sum() / naive[scored].sum()


@pytest.mark.parametrize("origin", [0, 5, 30, 171, 190, 215])
def test_no_later_hour_changes_a_forecast(starter, origin):
    hours = simulate(260, zone=ZoneInfo("Asia/Kolkata"))
    changed = replace(hours, values=hours.values.copy())
    changed.values[origin + 1 :] = 3 * simulate(260, seed=1).values[origin + 1 :]
    changed.values[origin + 2 :: 3] = np.nan
    rows = np.arange(250)
    before, after = (Forecaster(starter).forecast(check(each).hours, rows).quantiles for each in (hours, changed))
    np.testing.assert_array_equal(before[: origin + 1], after[: origin + 1])
    assert not np.allclose(before[origin + 1], after[origin + 1])


def test_features_reach_back_exactly_as_far_as_stated():
    hours = simulate(HISTORY_HOURS + 50)
    hours.values[np.random.default_rng(0).random(hours.values.shape) < 0.4] = np.nan
    for row in range(HISTORY_HOURS, len(hours)):
        whole = build_features(hours, np.array([row]))
        cut = build_features(hours.rows(row - HISTORY_HOURS, row + 1), np.array([HISTORY_HOURS]))
        np.testing.assert_array_equal(whole.inputs, cut.inputs)


@pytest.mark.parametrize("last_hour", [0, 4, 5, 23])
def test_hours_before_the_windows_do_not_matter(starter, last_hour):
    hours = only(simulate(WINDOW + 100, until=20_000 * DAY + (last_hour + 1) * HOUR), "pm25")
    forecaster, cache = Forecaster(starter), ScoreCache()
    recent = hours.rows(len(hours) - FORECAST_WINDOW, len(hours))
    np.testing.assert_array_equal(from_last(starter, hours, cache).quantiles, from_last(starter, recent).quantiles)
    assert forecaster.recent_skill(hours, cache) == forecaster.recent_skill(hours.rows(100, len(hours)))


def test_a_backtest_says_what_the_agent_would_have(starter):
    hours, cache = simulate(200), ScoreCache()
    together = Forecaster(starter).forecast(hours, np.arange(200)).quantiles
    for row in range(150, 200, 7):
        alone = from_last(starter, hours.rows(0, row + 1), cache).quantiles[0]
        np.testing.assert_allclose(alone, together[row], rtol=0.01)


def test_the_cache_follows_revised_hours_and_other_models(starter):
    hours, cache = only(simulate(24 * 30), "pm25"), ScoreCache()
    first = from_last(starter, hours, cache).quantiles
    hours["pm25"][200:600:2] *= 4
    revised = from_last(starter, hours, cache).quantiles
    assert not np.array_equal(first, revised, equal_nan=True)
    np.testing.assert_array_equal(revised, from_last(starter, hours).quantiles)
    np.testing.assert_array_equal(from_last(None, hours, cache).quantiles, from_last(None, hours).quantiles)
    np.testing.assert_array_equal(revised, from_last(starter, hours, ScoreCache(b"damaged")).quantiles)


def test_recent_skill_is_that_of_the_published_forecasts(starter):
    hours = only(simulate(24 * 40 + LEADS, until=20_000 * DAY + LEADS * HOUR), "pm25")
    rows = np.arange(24 * 10, 24 * 40)
    rows = rows[rows % 3 == hours.times[rows] // DAY % 3]  # those that are scored
    forecasts = Forecaster(starter).forecast(hours, rows)
    quantiles, observed = forecasts.quantiles[:, PM25, :LEADS], observed_after(hours, rows)[:, PM25]
    reported = Forecaster(starter).recent_skill(hours)
    assert list(reported) == ["pm25"]
    assert reported["pm25"].cases == 30 * 8 * LEADS
    assert reported["pm25"].skill == pytest.approx(skill(hours, rows, forecasts), abs=1e-4)
    inside = (quantiles[..., Q10] <= observed) & (observed <= quantiles[..., Q90])
    assert reported["pm25"].coverage == pytest.approx(inside.mean(), abs=1e-3)


@pytest.mark.parametrize("station", ["whole", "only pm25", "gaps"])
def test_the_starter_beats_persistence(starter, station):
    hours = simulate(24 * 25)
    if station == "only pm25":
        hours = only(hours, "pm25")
    if station == "gaps":
        hours.values[np.random.default_rng(0).random(len(hours)) < 0.2] = np.nan
    rows = np.arange(24 * 7, len(hours))
    assert skill(hours, rows, Forecaster(starter).forecast(hours, rows)) > 0.03


@pytest.mark.parametrize("drift", [0.001, 0.003, 0.01])
def test_a_quiet_instrument_is_forecast_nearly_as_well_as_by_the_best_smoother(starter, drift):
    random, rows = np.random.default_rng(0), np.arange(700, 1494)
    values = 40 * np.exp(random.normal(0, drift, 1500).cumsum() + random.normal(0, 0.02, 1500))
    hours = made_up_hours(pm25=values.round(1))
    observed = observed_after(hours, rows)[:, PM25]
    smoothed = (pd.Series(values).ewm(alpha=alpha).mean().to_numpy() for alpha in (0.05, 0.1, 0.15, 0.2, 0.3, 0.4))
    naive, *errors = (np.abs(series[rows, None] - observed).sum() for series in (values, *smoothed))
    assert skill(hours, rows, Forecaster(starter).forecast(hours, rows)) > 1 - min(errors) / naive - 0.04


def test_a_model_that_loses_gives_way_to_persistence(starter):
    biased = replace(starter, networks={"pm25": lambda inputs: starter.networks["pm25"](inputs) + 6})
    hours = only(simulate(24 * 25), "pm25")
    assert METHODS[from_last(biased, hours.rows(0, 20)).methods[0, PM25]] == "lstm"
    forecasts = from_last(biased, hours)
    assert METHODS[forecasts.methods[0, PM25]] == "persistence"
    np.testing.assert_allclose(forecasts.quantiles[0, PM25, :LEADS, Q50], hours["pm25"][-1])
    assert (forecasts.quantiles[0, PM25, PEAK] >= forecasts.quantiles[0, PM25, :LEADS]).all()


@pytest.mark.parametrize("width", [0.65, 1.8])
def test_ranges_of_the_wrong_width_are_put_right(starter, width):
    def network(inputs):
        moves = starter.networks["pm25"](inputs)
        return moves[..., Q50, None] + width * (moves - moves[..., Q50, None])

    forecaster = Forecaster(replace(starter, networks={"pm25": network}))
    assert forecaster.recent_skill(only(simulate(24 * 60), "pm25"))["pm25"].coverage == pytest.approx(0.8, abs=0.06)


def test_a_failing_model_is_replaced_by_a_labelled_fallback(starter, caplog):
    def broken(inputs):
        raise RuntimeError("no arena")

    forecasts = from_last(replace(starter, networks=starter.networks | {"pm25": broken}), simulate(60))
    assert [METHODS[method] for method in forecasts.methods[0]] == ["persistence"] + 5 * ["lstm"]
    assert np.isfinite(forecasts.quantiles).all()
    assert caplog.text.count("no arena") == 1


def test_a_pollutant_unobserved_for_three_hours_has_no_forecast(starter):
    hours = made_up_hours(pm25=[30, 31, None, None], no2=[20, None, None, None], o3=[50, 51, 52, 53])
    forecasts = from_last(starter, hours)
    there = ~np.isnan(forecasts.quantiles[0]).any(axis=(1, 2))
    assert [pollutant for pollutant, has in zip(POLLUTANTS, there, strict=True) if has] == ["pm25", "o3"]
    assert forecasts.last_observed[0, PM25] == hours.last - 2 * HOUR


def test_a_real_extreme_is_carried_into_the_forecast(starter):
    dust = made_up_hours(pm10=[*simulate(100)["pm10"], 400, 1500, 2800, 3000])
    assert from_last(starter, dust).quantiles[0, COLUMN["pm10"], 0, Q50] > 1500


VALUES = st.sampled_from([None, 0, -3, 0.01, 5, 5, 35, 900, 30_000]) | st.floats(0, 500)


@settings(max_examples=40)
@given(st.lists(VALUES, max_size=60), st.floats(0, 10_000))
def test_any_history_gives_a_distribution(starter, history, last):
    quantiles = from_last(starter, made_up_hours(pm25=[*history, last])).quantiles[0, PM25]
    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles, prepend=0) >= 0).all()
    assert (quantiles[PEAK] >= quantiles).all()
    chances = grade_probabilities(quantiles, np.array([35.5, 75.5, 115.5]))
    assert (chances >= 0).all()
    np.testing.assert_allclose(chances.sum(axis=-1), 1)
