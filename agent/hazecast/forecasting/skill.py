"""The one measure by which forecasts are compared with persistence, which repeats the last value."""

from math import nan


def skill(error: float, persistence_error: float) -> float:
    """Return the share of persistence's error that a forecast avoids, or NaN if persistence made none."""
    return float(1 - error / persistence_error) if persistence_error else nan
