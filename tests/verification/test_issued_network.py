"""The record of several simulated stations."""

import json
import os
import re

from hazecast.air.hours import HOUR
from hazecast.inputs.simulated import simulate
from support.harness import NOON, hourly, stations
from support.offline import OfflineAgent


def test_several_stations_get_one_summary_and_a_row_for_all_their_cases(hazecast, tmp_path):
    air = {"s0": simulate(12, until=NOON)["pm25"], "s1": 3 * simulate(8, until=NOON)["pm25"]}
    with OfflineAgent(tmp_path, stations(3), now=NOON) as agent:
        for row in range(12):
            for name in (name for name in air if row < len(air[name])):
                agent.send(hourly(NOON + row * HOUR, pm25=air[name][row]), NOON + (row + 1) * HOUR, name)
    found = json.loads(hazecast("verify", "--json", cwd=tmp_path).stdout)["stations"]
    scores = [station["summary"][0] for station in found[:2]]
    text = hazecast("verify", cwd=tmp_path, env=os.environ | {"COLUMNS": "400"}).stdout
    assert (text.count("forecasts were issued"), "None was issued at s2." in text) == (1, True)
    cases = sum(score["cases"] for score in scores)
    mae = sum(score["mae"] * score["cases"] for score in scores) / cases
    rmse = (sum(score["rmse"] ** 2 * score["cases"] for score in scores) / cases) ** 0.5
    assert re.search(rf"all stations PM2.5\W+{cases}\W+{mae:.1f} \(\S+\W+{rmse:.1f} ", text), text
