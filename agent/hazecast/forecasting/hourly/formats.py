"""What each format of model bundle feeds its networks, and how their answers are read."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hazecast.air.hours import Hours
from hazecast.arrays import Floats, Ints
from hazecast.forecasting.hourly.bounds import keep_pm25_within_pm10
from hazecast.forecasting.hourly.features import HISTORY_HOURS, FeatureBatch, build_features
from hazecast.forecasting.hourly.outputs import decode


@dataclass(frozen=True)
class ModelFormat:
    """The code that one format's networks were trained with."""

    history_hours: int
    build_features: Callable[[Hours, Ints], FeatureBatch]
    decode: Callable[[Floats, FeatureBatch, Floats, Floats], Floats]
    reconcile: Callable[[Floats], Floats] = np.asarray  # makes the pollutants' calibrated quantiles agree
    scored_every: int = 1  # hours between the origins that calibration scores; neighbouring ones tell much the same


# A released format stays here for good. Training writes the last one.
FORMATS = {
    1: ModelFormat(HISTORY_HOURS, build_features, decode),
    2: ModelFormat(HISTORY_HOURS, build_features, decode, keep_pm25_within_pm10, scored_every=3),
}
