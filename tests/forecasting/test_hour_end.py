"""Forecasts from the last minutes of made-up samples."""

from dataclasses import replace
from datetime import UTC

import numpy as np
import pandas as pd
import pytest

import hazecast
from hazecast.air.details import ENDS, no_details
from hazecast.air.hours import HOUR
from hazecast.forecasting.bundle import load_bundle
from hazecast.forecasting.distribution import Q10, Q50, Q90
from hazecast.forecasting.forecaster import Forecaster
from hazecast.forecasting.score_cache import ScoreCache
from hazecast.inputs.simulated import simulate
from support.harness import NOON
from support.offline import OfflineAgent
from support.sensors import play, samples, wobbling


@pytest.fixture(scope="module")
def forecaster():
    return Forecaster(load_bundle())


def with_ends(hours, factor, rows=slice(-1, None)):
    details = no_details(len(hours))
    details[rows, ENDS] = (hours.values[rows, :2] * factor).round(2)
    return replace(hours, details=details)


def test_the_forecast_follows_the_end_and_widens_with_it(forecaster):
    hours, row = simulate(60), np.array([59])
    plain = forecaster.forecast(hours, row).quantiles[0]
    found = [forecaster.forecast(with_ends(hours, factor), row).quantiles[0] for factor in (0, 0.8, 1, 1.2, 6)]
    medians = np.array([each[0, :6, Q50] for each in found])
    assert (np.diff(medians, axis=0) >= 0).all()
    assert (np.diff(medians[:, 0]) > 0).all()
    widths = [each[0, 0, Q90] - each[0, 0, Q10] for each in found]
    assert widths[2] < plain[0, 0, Q90] - plain[0, 0, Q10] < widths[4]
    for each in found:
        assert (np.diff(each) >= 0).all()
        np.testing.assert_array_equal(each[2:], plain[2:])


def test_cached_scores_follow_a_change_of_the_ends_alone(forecaster):
    hours, row, cache = simulate(400), np.array([399]), ScoreCache()
    forecaster.forecast(with_ends(hours, 1, slice(None)), row, [cache])
    changed = with_ends(hours, 3, slice(None))
    cached, fresh = (forecaster.forecast(changed, row, caches).quantiles for caches in ([cache], ()))
    np.testing.assert_array_equal(cached, fresh)


def test_the_agent_a_file_and_the_frame_read_from_it_forecast_alike(tmp_path):
    values = wobbling(10, 170) + wobbling(30, 10)
    with OfflineAgent(tmp_path) as agent:
        play(agent, samples(values, start=NOON))
        published = [hour["q50"] for hour in agent.last("forecast")["pollutants"]["pm25"]["hours"]]
    times = pd.to_datetime(range(NOON, NOON + 3 * HOUR, 60), unit="s").tz_localize(UTC)
    pd.DataFrame({"pm25": values}, times).to_csv(file := tmp_path / "made-up.csv", index_label="time")
    hours = hazecast.read(file)
    assert list(hours) == ["pm25"]
    for given in (file, hours, hours.iloc[-3:].copy()):
        assert hazecast.forecast(given)["q50"].tolist() == pytest.approx(published, abs=0.06)
    assert published[0] > 1.2 * hazecast.forecast(hours * 1.0001)["q50"][0]  # other means lose the ends
