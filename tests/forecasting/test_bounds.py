"""No forecast is absurd, whatever the last hours held. The stations are simulated."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.forecasting.bundle import load_bundle
from hazecast.forecasting.distribution import Q50, Q90
from hazecast.forecasting.forecaster import Forecaster
from hazecast.inputs.simulated import simulate

COUNT = 24 * 4


@pytest.fixture(scope="module")
def forecaster():
    return Forecaster(load_bundle())


@settings(max_examples=40)
@given(st.integers(0, 1000), st.sampled_from(POLLUTANTS), st.floats(10, 1000), st.integers(1, 3))
def test_after_a_leap_the_air_is_not_forecast_cleaner_than_before_it(forecaster, seed, pollutant, times, length):
    hours = simulate(COUNT, seed=seed)
    usual = np.median(hours[pollutant][-25:-1])
    hours[pollutant][-length:] = times * hours[pollutant][-25:].max()
    quantiles = forecaster.forecast(hours, np.array([COUNT - 1])).quantiles[0, COLUMN[pollutant]]
    assert (quantiles[:, Q50] > 0.5 * usual).all()
    assert (quantiles[:, Q90] > usual).all()
    assert (np.diff(quantiles, axis=-1) >= 0).all()


@settings(max_examples=20)
@given(st.integers(0, 1000), st.floats(0.1, 1.2))
def test_pm25_stays_within_pm10_and_is_not_lowered_for_it(forecaster, seed, ratio):
    hours = simulate(COUNT, seed=seed)
    hours["pm10"][:] = (ratio * hours["pm25"]).round(1)
    quantiles = forecaster.forecast(hours, np.arange(COUNT - 12, COUNT)).quantiles
    assert (quantiles[:, COLUMN["pm25"]] <= quantiles[:, COLUMN["pm10"]]).all()
    assert np.median(quantiles[:, COLUMN["pm25"], 0, Q50] / hours["pm25"][-12:]) > 0.85
