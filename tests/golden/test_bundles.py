"""Model bundles as released versions wrote them. The stored files never change: each new format adds its own."""

import json
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from hazecast.air.quantities import COLUMN
from hazecast.aqi.standards import load_standard
from hazecast.forecasting.bundle import load_bundle
from hazecast.forecasting.daily.features import daily_inputs, last_closed_date
from hazecast.forecasting.daily.outlook import log_quantiles
from hazecast.forecasting.distribution import Q10, Q50, Q90
from hazecast.forecasting.forecaster import Forecaster
from hazecast.forecasting.hourly.features import build_features
from support.factories import patterned_hours

STORED = Path(__file__).with_name("stored")
BERLIN = ZoneInfo("Europe/Berlin")
ORIGINS = np.array([0, 5, 30, 170, 700, 724, 748, 772, 799])  # a first day, a first week, and each kind of weekday
STANDARDS = ("us-epa", "cn-2012", "eu-eea")  # between them, each kind of daily statistic


def format_1_arrays():
    """The inputs and outputs of both models, on a made-up station."""
    bundle, hours = load_bundle(STORED / "bundle-format-1"), patterned_hours(800, BERLIN)
    features = build_features(hours, ORIGINS)
    arrays = {
        "hourly inputs": features.inputs,
        "hourly level": features.last,
        "hourly scale": features.scale,
        "hourly quantiles": Forecaster(bundle).forecast(hours, ORIGINS).quantiles,
    }
    hours = patterned_hours(45 * 24, BERLIN)
    for name in STANDARDS:
        daily = daily_inputs(load_standard(name), hours, last_closed_date(hours) - 42)
        arrays[f"{name} daily inputs"] = daily.inputs
        arrays[f"{name} daily outputs"] = log_quantiles(bundle.outlook, daily)
    return arrays


@pytest.fixture(scope="module")
def computed():
    return format_1_arrays()


with np.load(STORED / "bundle-format-1.npz") as file:
    EXPECTED = dict(file)


@pytest.mark.parametrize("name", EXPECTED)
def test_format_1_has_the_inputs_and_outputs_that_it_had(computed, name):
    np.testing.assert_allclose(computed[name], EXPECTED[name], rtol=0.002, atol=1e-4)


def test_format_1_forecasts_as_it_did():
    """Its network has random weights, so a change to any input moves the answer."""
    forecasts = Forecaster(load_bundle(STORED / "bundle-format-1")).forecast(patterned_hours(800), np.array([799]))
    expected = json.loads((STORED / "bundle-format-1.json").read_text())
    np.testing.assert_allclose(forecasts.quantiles[0, COLUMN["pm25"]][:, [Q10, Q50, Q90]], expected, rtol=0.002)
