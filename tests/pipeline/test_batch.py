"""A station's results are its own, whoever shares its batch. All stations are simulated."""

import json
from dataclasses import fields, is_dataclass

import numpy as np
import pytest

from hazecast.air.hours import HOUR, Hours
from hazecast.alerts.evaluation import AlertState
from hazecast.alerts.rules import Rule
from hazecast.aqi.standards import load_standard
from hazecast.forecasting.bundle import load_bundle
from hazecast.inputs.simulated import simulate
from hazecast.pipeline.batch import StationBatch, StationInfo
from hazecast.pipeline.run import Pipeline
from hazecast.service.hourly.publisher import StationPublisher
from support.harness import NOON, hourly, stations
from support.offline import OfflineAgent

RULES = [
    Rule(id="index", pollutant="index", above=60),
    Rule(id="some", pollutant="pm25", above=20, window=3, stations=("s1", "s4")),
]


def awkward_stations():
    every = [simulate(120, seed=seed) for seed in range(6)]
    every[1].values[:, 1:] = np.nan  # PM2.5 alone
    every[2].values[-2:] = np.nan  # an earlier origin
    every[3].values[:] = np.nan
    every[4]["pm25"][-1] = 900
    every[5]["no2"][-40:] = 77
    return every


def assert_same(one, other):
    if is_dataclass(one):
        for field in fields(one):
            assert_same(getattr(one, field.name), getattr(other, field.name))
    else:
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("standard", ["us-epa", "in-naqi"])
@pytest.mark.parametrize("span", [None, range(100, 120)])
def test_results_do_not_depend_on_the_rest_of_the_batch(standard, span):
    pipeline, every = Pipeline(load_standard(standard), load_bundle()), awkward_stations()
    batch = StationBatch([StationInfo(f"s{number}") for number in range(len(every))], Hours.stack(every))
    events = 0
    for hours, together in zip(every, pipeline.run(batch, span), strict=True):
        alone = pipeline.run_one(hours, span, StationInfo(together.station.id))
        for part in ("checked", "grades", "outlooks", *(("forecasts", "forecast_index") * bool(len(alone.origins)))):
            assert_same(getattr(together, part), getattr(alone, part))
        alerts = together.alerts(RULES, AlertState(), hours.last + HOUR)
        assert alerts == alone.alerts(RULES, AlertState(), hours.last + HOUR)
        events += len(alerts[1])
    assert events


def test_one_station_that_fails_leaves_the_others_published(tmp_path, monkeypatch):
    publish = StationPublisher._publish_result

    def fail_for_s1(self, station, *arguments, **options):
        if station.id == "s1":
            raise ZeroDivisionError
        publish(self, station, *arguments, **options)

    monkeypatch.setattr(StationPublisher, "_publish_result", fail_for_s1)
    with OfflineAgent(tmp_path, stations(3)) as agent:
        payload = json.dumps(hourly(NOON, pm25=20)).encode()
        agent.session.recorder.record([agent.routed(f"hazecast/s{n}/reading", payload, NOON + HOUR) for n in range(3)])
        agent.run_at(NOON + HOUR, periodic=False)
        assert [len(agent.posted("forecast", f"s{number}")) for number in range(3)] == [1, 0, 1]
        assert agent.health.totals.pop("failures") == 1
