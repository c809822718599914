import json

import jsonschema
import numpy as np
import pytest

from hazecast.air.quantities import POLLUTANTS
from hazecast.aqi.index import hourly_index
from hazecast.aqi.standards import BUILT_IN, load_standard
from hazecast.inputs.simulated import simulate
from hazecast.messages.envelope import encode
from hazecast.messages.schemas import json_schema
from support.factories import NEW_YEAR, NONE, forecast_of, made_up_hours, now_of

SCHEMAS = {kind: jsonschema.Draft202012Validator(json_schema(kind)) for kind in ("now", "forecast")}


def published(kind, message):
    parsed = json.loads(encode(message))
    SCHEMAS[kind].validate(parsed)
    assert parsed == message
    return parsed


def now(hours, name="cn-2026", rejected=None, issued=NEW_YEAR):
    message = now_of(hours, load_standard(name), rejected, issued)
    return published("now", message)


def forecast(hours, name="cn-2026", **medians):
    message = forecast_of(hours, load_standard(name), medians, NEW_YEAR)
    return published("forecast", message)


def test_now_holds_values_grades_and_the_index():
    message = now(made_up_hours(pm25=[81], no2=[54], temperature=[3.5]))
    assert (message["time"], message["expires"]) == ("2026-01-01T00:00:00+00:00", "2026-01-01T03:00:00+00:00")
    assert message["pollutants"]["pm25"].items() >= {"value": 81, "grade": 2, "label": "lightly_polluted"}.items()
    assert message["weather"]["temperature"]["value"] == 3.5
    assert message["index"].items() >= {"standard": "cn-2026", "value": 120, "primary": ["pm25"]}.items()
    assert list(message["pollutants"]) == list(message["index"]["sub_indices"]) == ["pm25", "no2"]


def test_values_that_do_not_count_are_null_and_say_why():
    hours = made_up_hours(pm25=[20, -999], pm10=[30, 30], no2=[20, None], o3=[50, None])
    message = now(hours, rejected={"no2": (400.0, "calibrating")})
    found = {p: (m["value"], m["grade"], m["quality"], m["flags"], m["raw"]) for p, m in message["pollutants"].items()}
    assert found == {
        "pm25": (None, None, "invalid", ["sentinel"], -999),
        "pm10": (30, 0, "ok", [], 30),
        "no2": (None, None, "invalid", ["calibrating"], 400),
        "o3": (None, None, "missing", [], None),
    }
    assert (message["index"]["value"], message["index"]["missing"]) == (None, ["pm25", "no2", "o3"])


def test_a_suspect_value_is_still_graded():
    pm25 = now(made_up_hours(pm25=[20, 21, 22, 400]))["pollutants"]["pm25"]
    assert (pm25["quality"], pm25["flags"], pm25["grade"]) == ("suspect", ["spike"], 5)


def test_a_particle_station_in_india_gets_sub_indices():
    index = now(made_up_hours(pm25=[89, 91] * 12), "in-naqi")["index"]
    assert index["value"] is None
    assert index["sub_indices"]["pm25"].items() >= {"value": 200, "window": "24h", "concentration": 90}.items()


def test_a_grade_from_daily_bands_is_indicative_and_the_nowcast_is_not():
    message = now(made_up_hours(pm25=[30, 40]), "us-epa")
    assert message["pollutants"]["pm25"].items() >= {"window": "24h", "indicative": True}.items()
    assert message["index"]["sub_indices"]["pm25"].items() >= {"window": "nowcast", "indicative": False}.items()


def test_the_id_changes_with_the_news_and_not_with_the_clock():
    first = now(made_up_hours(pm25=[81]))["id"]
    assert first == now(made_up_hours(pm25=[81]), issued=NEW_YEAR + 99)["id"] != now(made_up_hours(pm25=[82]))["id"]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_forecast_has_a_probability_for_every_grade(name):
    hours, standard = simulate(48), load_standard(name)
    message = forecast(hours, name, **dict(zip(POLLUTANTS, hours.values[-1], strict=False)))
    assert (message["index"] is None) == (now(hours, name)["index"] is None) == (name == "fine")
    for pollutant in POLLUTANTS:
        leads, bands = message["pollutants"][pollutant]["hours"], standard.bands(pollutant)
        assert [hour["lead"] for hour in leads] == [1, 2, 3, 4, 5, 6]
        for hour in leads:
            if bands is None:
                assert hour["grade"] is hour["probabilities"] is None
                continue
            assert len(hour["probabilities"]) == len(bands.levels)
            assert sum(hour["probabilities"]) == pytest.approx(1, abs=1e-3)
            assert hour["grade"] == np.argmax(hour["probabilities"])


def test_the_forecast_index_runs_on_from_the_observed_hours():
    index = forecast(made_up_hours(pm25=[10] * 12), "us-epa", pm25=100)["index"]
    joined = hourly_index(load_standard("us-epa"), made_up_hours(pm25=[10] * 12 + [100] * 6), NONE)
    assert [hour["value"] for hour in index] == joined.value[-6:].tolist()
    assert index[0].items() >= {"value": 149, "time": "2026-01-01T12:00:00+00:00"}.items()
    assert all(hour["low"] < hour["value"] < hour["high"] for hour in index)


def test_a_pollutant_without_a_forecast_is_left_out_and_missed():
    hours = made_up_hours(pm25=[20], o3=[30])
    message = forecast(hours, pm25=20)
    assert list(message["pollutants"]) == ["pm25"]
    assert message["index"][0].items() >= {"value": None, "high": None, "missing": ["o3"]}.items()
    assert forecast(hours)["pollutants"] == {}
