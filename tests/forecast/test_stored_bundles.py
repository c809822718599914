"""Bundles as released versions wrote them. Never change these: add one for each new format."""

import json
from pathlib import Path

import numpy as np
import pytest

from hazecast.air.quantities import COLUMN, QUANTITIES
from hazecast.forecast.bundle import FORMAT, load_bundle
from hazecast.forecast.distribution import Q10, Q50, Q90
from hazecast.forecast.forecaster import Forecaster
from made_up import made_up_hours

STORED = Path(__file__).with_name("stored")


def forecast_of(bundle):
    """On a made-up station that no random generator has a hand in."""
    times = np.arange(800)
    columns = {
        quantity: np.where(times % (17 + n) == 3, np.nan, 40 + 15 * np.sin(times / (3 + n)) + times**2 % (7 + n))
        for n, quantity in enumerate(QUANTITIES)
    }
    forecasts = Forecaster(bundle).forecast(made_up_hours(**columns), np.array([799]))
    return forecasts.quantiles[0, COLUMN["pm25"]][:, [Q10, Q50, Q90]]


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_bundle_forecasts_as_it_did(version):
    """Its network has random weights, so a change to any input moves the answer."""
    bundle = load_bundle(STORED / f"format-{version}")
    assert bundle.outlook
    expected = json.loads((STORED / f"format-{version}.json").read_text())
    np.testing.assert_allclose(forecast_of(bundle), expected, rtol=0.002)
