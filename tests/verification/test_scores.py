import numpy as np
import pytest

from hazecast.aqi.standards import load_standard
from hazecast.forecasting.distribution import LEADS, LEVELS, Forecasts
from hazecast.pipeline.grading import grade_forecasts
from hazecast.verification.scores import ForecastCases, Pair, forecast_cases, reliability
from support.factories import made_up_hours

BANDS = load_standard("cn-2012").bands("pm25")  # edges 35, 75, 115, 150, 250


def test_scores_of_two_cases_worked_out_on_paper():
    cases = ForecastCases(
        "pm25",
        BANDS,
        ranges=np.array([[[20, 30, 45]], [[60, 70, 80]]], float),
        chances=np.array([[[0.7, 0.3, 0, 0, 0, 0]], [[0, 0.6, 0.4, 0, 0, 0]]]),
        observed=np.array([[33.0], [74.0 + 40]]),
        last=np.array([[40.0], [30.0]]),
    )
    score = cases.score(cases.scored)
    assert score.mae == Pair((3 + 44) / 2, (7 + 84) / 2)
    assert score.rmse.forecast == pytest.approx(((9 + 44**2) / 2) ** 0.5)
    assert score.bias == Pair(-23.5, -38.5)
    assert score.skill == pytest.approx(1 - 47 / 91)
    assert (score.accuracy, score.coverage) == (Pair(0.5, 0), 0.5)
    assert (score.rps.forecast, score.rps.persistence) == pytest.approx(((0.3**2 + 0.6**2) / 10, 3 / 10))
    assert np.argwhere(cases.confusion()).tolist() == [[0, 0], [2, 1]]
    assert cases.worst().tolist() == [[False], [True]]


def test_a_case_needs_its_origin_and_its_hour_observed():
    hours = made_up_hours(pm25=[10, None, 30, 40])
    quantiles = np.broadcast_to(np.arange(len(LEVELS), dtype=float), (4, 6, LEADS + 1, len(LEVELS)))
    cases = forecast_cases(
        "pm25",
        hours,
        grade_forecasts(load_standard("fine"), Forecasts(hours.times, quantiles, None, None, "made-up")),
        None,
    )
    assert np.argwhere(cases.scored).tolist() == [[0, 1], [0, 2], [2, 0]]
    score = cases.score(cases.at_lead(1))
    assert (score.cases, score.mae) == (1, Pair(34, 10))
    assert np.isnan(score.accuracy.forecast)


def test_reliability_groups_probabilities_by_tenths():
    bins = reliability(np.array([0.0, 0.04, 0.95, 1.0]), np.array([False, True, True, True]))
    assert (bins.stated.tolist(), bins.happened.tolist(), bins.cases.tolist()) == ([0.02, 0.975], [0.5, 1], [2, 2])
