"""Made-up hours and forecasts for tests of grades and messages."""

from datetime import UTC
from pathlib import Path

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import POLLUTANTS, QUANTITIES, pollutant_mask
from hazecast.forecasting.bundle import Bundle
from hazecast.forecasting.distribution import LEADS, LEVELS, Forecasts
from hazecast.messages.forecast import forecast_message
from hazecast.messages.now import now_message
from hazecast.messages.outlook import outlook_message
from hazecast.pipeline.batch import StationInfo
from hazecast.pipeline.run import Pipeline

ALL, NONE = pollutant_mask(POLLUTANTS), pollutant_mask(())  # as the pollutants that are expected
NEW_YEAR = 1_767_225_600  # 2026-01-01T00:00Z


def made_up_hours(start=NEW_YEAR, zone=UTC, **columns):
    """Columns are lists, oldest first, with None for a gap. Shorter ones end with the longest."""
    count = max(len(values) for values in columns.values())
    hours = Hours(start, np.full((count, len(QUANTITIES)), np.nan), zone)
    for quantity, values in columns.items():
        hours[quantity][count - len(values) :] = np.array(values, float)
    return hours


def made_up_forecasts(hours, spread=0.5, **medians):
    """From the last hour. Each pollutant keeps one median at every lead."""
    centres = np.array([medians.get(pollutant, np.nan) for pollutant in POLLUTANTS], float)
    fan = np.ones((LEADS + 1, 1)) * np.exp(np.linspace(-spread, spread, len(LEVELS)))
    shape = (1, len(POLLUTANTS))
    quantiles = (centres[:, None, None] * fan)[None]
    return Forecasts(np.array([hours.last]), quantiles, np.full(shape, hours.last), np.zeros(shape, int), "made-up")


def patterned_hours(count, zone=UTC):
    """Every quantity, with gaps. No random generator has a hand in it, so it is the same under any NumPy."""
    times = np.arange(count)
    columns = {
        quantity: np.where(times % (17 + n) == 3, np.nan, 40 + 15 * np.sin(times / (3 + n)) + times**2 % (7 + n))
        for n, quantity in enumerate(QUANTITIES)
    }
    return made_up_hours(zone=zone, **columns)


def run_pipeline(hours, standard, *, station="yard", expected=(), medians=None, outlook=None, span=None):
    """The pipeline's result. `medians` stand in for the networks' forecasts, and `outlook` is the daily model."""
    pipeline = Pipeline(standard, Bundle(Path(), {"format": 1, "name": "made-up"}, {}, outlook))
    if medians is not None:
        pipeline.forecaster.forecast = lambda batch, rows, *_: made_up_forecasts(batch.rows(0, rows[0] + 1), **medians)[
            None
        ]
    return pipeline.run_one(hours, span, StationInfo(station, tuple(expected)))


def now_of(hours, standard, rejected=None, issued=0, **options):
    result = run_pipeline(hours, standard, **options)
    return now_message(result.station.id, result.checked, result.grades, standard, rejected or {}, issued)


def forecast_of(hours, standard, medians, issued=0, **options):
    result = run_pipeline(hours, standard, medians=medians, **options)
    return forecast_message(result.station.id, result.forecasts, result.forecast_index, standard, hours.zone, issued)


def outlook_of(hours, standard, issued=0, **options):
    result = run_pipeline(hours, standard, **options)
    return outlook_message(result.station.id, result.outlooks, standard, hours.zone, issued)
