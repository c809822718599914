import json
from datetime import date, datetime
from zoneinfo import ZoneInfo

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hazecast.air.hours import DAY
from hazecast.air.quantities import POLLUTANTS, pollutant_mask
from hazecast.aqi.daily import daily_index
from hazecast.aqi.standards import BUILT_IN, load_standard
from hazecast.errors import InputError
from hazecast.forecasting.daily.features import last_closed_date
from hazecast.forecasting.daily.outlook import OUTLOOK_WINDOW, forecast_days, load_outlook
from hazecast.inputs.simulated import simulate
from hazecast.messages.envelope import encode
from hazecast.messages.outlook import outlook_message
from hazecast.messages.schemas import json_schema
from support.factories import ALL, made_up_hours, outlook_of

STANDARDS = {name: load_standard(name) for name in BUILT_IN}
BERLIN = ZoneInfo("Europe/Berlin")


def message(hours, model, standard="cn-2012", expected=None):
    days = forecast_days(model, hours, STANDARDS[standard], pollutant_mask(expected or hours.pollutants()))
    return outlook_message("yard", days, STANDARDS[standard], hours.zone, issued=0)


def until(moment, zone, count=1200):
    return simulate(count, until=datetime.fromisoformat(moment).replace(tzinfo=zone).timestamp(), zone=zone)


@pytest.mark.parametrize("standard", BUILT_IN)
def test_message_under_each_standard(starter_outlook, standard):
    outlook = message(simulate(1000), starter_outlook, standard)
    jsonschema.validate(json.loads(encode(outlook)), json_schema("outlook"))
    assert (outlook["origin"], outlook["method"]) == ("2025-12-31", "rnn")
    assert outlook["expires"] == "2026-01-02T02:00:00+00:00"
    assert [day["date"] for day in outlook["days"]] == ["2026-01-01", "2026-01-02", "2026-01-03"]
    for day in outlook["days"]:
        assert set(day["pollutants"]) == {name for name in POLLUTANTS if STANDARDS[standard].bands(name)}
        assert all(0 < each["q10"] < each["q50"] < each["q90"] for each in day["pollutants"].values())
        if standard == "fine":
            assert day["index"] is None
        else:
            assert day["index"]["low"] <= day["index"]["value"] <= day["index"]["high"]
            assert day["index"]["label"] == STANDARDS[standard].levels[day["index"]["level"]].label


def test_values_are_the_standards_own_statistics(starter_outlook):
    american, chinese = (
        message(simulate(1000), starter_outlook, name)["days"][0]["pollutants"] for name in ("us-epa", "cn-2026")
    )
    assert [american[name]["statistic"] for name in ("pm25", "no2", "o3")] == ["24h", "max 1h", "max 8h"]
    assert chinese["no2"]["statistic"] == "24h"
    assert american["no2"]["q50"] > 1.3 * chinese["no2"]["q50"]


def test_a_lone_pollutant_gives_the_index_of_its_own_quantiles(starter_outlook):
    hours, standard = made_up_hours(pm25=simulate(1200)["pm25"]), STANDARDS["cn-2012"]
    made = forecast_days(starter_outlook, hours, standard, pollutant_mask(["pm25"]))
    assert np.array_equal(made.index, daily_index(standard, made.values, pollutant_mask(["pm25"])).value)


@pytest.mark.parametrize("level", [3, 60, 900])
def test_steady_air_stays_at_its_level(starter_outlook, level):
    tomorrow = message(made_up_hours(pm25=[level] * 960), starter_outlook)["days"][0]["pollutants"]["pm25"]
    assert tomorrow["q10"] < level < tomorrow["q90"]
    assert tomorrow["q50"] == pytest.approx(level, rel=0.15)


def test_the_last_hours_count_beyond_the_days_mean(starter_outlook):
    usual = list(simulate(936)["pm25"])
    rising, clearing = ([*usual, *day] for day in ([30] * 18 + [120] * 6, [120] * 6 + [30] * 18))
    high, low = (
        message(made_up_hours(pm25=values), starter_outlook)["days"][0]["index"]["value"]
        for values in (rising, clearing)
    )
    assert high > 1.5 * low


def test_a_wilder_station_gets_a_wider_range(starter_outlook):
    swings = np.random.default_rng(0).normal(size=40).repeat(24)
    swings[-48:] = 0

    def width(size):
        tomorrow = message(made_up_hours(pm25=50 * np.exp(size * swings)), starter_outlook)["days"][0]["pollutants"][
            "pm25"
        ]
        return np.log(tomorrow["q90"] / tomorrow["q10"])

    assert width(0.6) > 2 * width(0.05)


@pytest.mark.parametrize(
    ("pm25", "o3", "primary"), [(150, 20, ["pm25"]), (10, 220, ["o3"]), (5, 20, [])], ids=["smog", "ozone", "clean"]
)
def test_primary_pollutant(starter_outlook, pm25, o3, primary):
    outlook = message(made_up_hours(pm25=[pm25] * 480, o3=[o3] * 480), starter_outlook)
    assert outlook["days"][0]["index"]["primary"] == primary


def test_without_a_model_it_is_labelled_persistence():
    outlook = message(made_up_hours(pm25=[20] * 48 + [75] * 24), None)
    assert outlook["method"] == "persistence"
    assert [day["pollutants"]["pm25"]["q50"] for day in outlook["days"]] == [75, 75, 75]
    assert outlook["days"][0]["index"]["low"] < outlook["days"][0]["index"]["value"] == 100


def test_one_complete_day_is_enough_and_less_is_not(starter_outlook):
    assert message(made_up_hours(pm25=[40] * 24), starter_outlook)["origin"] == "2026-01-01"
    assert message(made_up_hours(pm25=[40] * 23), starter_outlook) is None  # the day is still open
    nineteen = made_up_hours(pm25=[None] * 5 + [40] * 19)
    assert message(nineteen, starter_outlook, "cn-2012") is None  # China needs 20 hours
    assert message(nineteen, starter_outlook, "us-epa") is not None  # and the US 18


def test_one_missing_day_is_bridged_and_two_end_the_outlook(starter_outlook):
    history = [80] * 240
    assert (
        60
        < message(made_up_hours(pm25=history + [None] * 24), starter_outlook)["days"][0]["pollutants"]["pm25"]["q50"]
        < 100
    )
    assert message(made_up_hours(pm25=history + [None] * 48), starter_outlook) is None


def test_a_dead_sensor_is_listed_and_never_an_all_clear(starter_outlook):
    hours = made_up_hours(pm25=[200] * 240 + [None] * 72, no2=[10] * 312)
    day = message(hours, starter_outlook, "cn-2026")["days"][0]
    assert list(day["pollutants"]) == ["no2"]
    assert (day["index"]["value"], day["index"]["label"], day["index"]["missing"]) == (None, None, ["pm25"])


@pytest.mark.parametrize(
    ("zone", "origin", "midnight", "expires"),
    [
        ("Europe/Berlin", "2025-03-30", "2025-03-31", "2025-04-01T02:00:00+02:00"),  # 23 hours
        ("Europe/Berlin", "2025-10-26", "2025-10-27", "2025-10-28T02:00:00+01:00"),  # 25 hours
        ("Europe/Berlin", "2025-10-25", "2025-10-26", "2025-10-27T02:00:00+01:00"),
        ("America/Santiago", "2025-04-05", "2025-04-06", "2025-04-07T02:00:00-04:00"),  # 23:00 comes twice
        ("America/Havana", "2025-03-08", "2025-03-09", "2025-03-10T02:00:00-04:00"),  # 00:00 never comes
        ("Asia/Kolkata", "2025-06-01", "2025-06-02", "2025-06-03T02:00:00+05:30"),
    ],
)
def test_a_day_closes_at_local_midnight(starter_outlook, zone, origin, midnight, expires):
    hours = until(midnight, ZoneInfo(zone))
    outlook = message(hours, starter_outlook)
    assert (outlook["origin"], outlook["expires"]) == (origin, expires)
    assert len(outlook["days"][0]["pollutants"]) == 6
    assert message(hours.rows(0, len(hours) - 1), starter_outlook)["origin"] < origin


def test_hours_after_midnight_change_nothing_even_for_us_ozone(starter_outlook):
    hours = simulate(1200, until=1_767_225_600 + 23 * 3600)
    hours.values[-23:, :6] = 400
    assert message(hours, starter_outlook, "us-epa") == message(
        hours.rows(0, len(hours) - 23), starter_outlook, "us-epa"
    )


@settings(max_examples=25)
@given(st.sampled_from(BUILT_IN[:-1]), st.integers(1, 1500), st.integers(0, 99))
def test_the_agents_window_gives_what_the_backtest_scores(starter_outlook, name, stop, seed):
    hours, random = until("2025-11-10", BERLIN, 1500), np.random.default_rng(seed)
    hours.values[random.random(hours.values.shape) < 0.08] = np.nan
    hours.values[random.integers(1500) :][:100] = np.nan
    first = int(hours.local_times[0] // DAY) - 1
    whole = forecast_days(starter_outlook, hours, STANDARDS[name], ALL, first)
    alone = forecast_days(starter_outlook, hours.rows(stop - OUTLOOK_WINDOW, stop), STANDARDS[name], ALL)
    place = last_closed_date(hours.rows(0, stop)) - first
    assert whole.origins[place] == alone.origins[0]
    np.testing.assert_allclose(alone.values[0], whole.values[place], rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(alone.index[0], whole.index[place], atol=1)


@settings(max_examples=30)
@given(st.lists(st.sampled_from([None, -3, 0, 0.01, 40, 5000]), min_size=2, max_size=12), st.sampled_from(BUILT_IN))
def test_extreme_air_gives_finite_ordered_values(starter_outlook, levels, name):
    values = [level for level in [40, *levels, 40] for _ in range(24)]
    for day in message(made_up_hours(pm25=values, o3=values, wind_speed=values), starter_outlook, name)["days"]:
        assert all(0 <= each["q10"] <= each["q50"] <= each["q90"] < 1e6 for each in day["pollutants"].values())


def test_a_users_own_table_gets_its_daily_values(starter_outlook, tmp_path):
    (tmp_path / "site.toml").write_text("""
        levels = [
            { label = "low", name = "Low", colour = "#00FF00" },
            { label = "high", name = "High", colour = "#FF0000" },
        ]
        pollutants.pm25.scales = [{ window = "8h", edges = [50] }]
    """)
    day = outlook_of(simulate(500), load_standard("site.toml", tmp_path), outlook=starter_outlook)["days"][0]
    assert day["index"] is None
    assert {name: each["statistic"] for name, each in day["pollutants"].items()} == {"pm25": "max 8h"}


def test_a_model_file_is_small_and_comes_back_the_same(starter_outlook, tmp_path):
    starter_outlook.save(tmp_path / "outlook.npz")
    assert (tmp_path / "outlook.npz").stat().st_size < 8000
    assert message(simulate(500), load_outlook(tmp_path / "outlook.npz")) == message(simulate(500), starter_outlook)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "format is 2"),
        ({"units": 3}, "weights"),
        ({"weights": np.full(1193, np.nan)}, "weights"),
        ({"weights": np.array([date(2026, 1, 1)])}, "pickle"),
        ({"weights": np.zeros(1_000_000)}, "holds over"),
        ({"ranks": np.zeros((65, 6))}, "scenarios"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(starter_outlook, tmp_path, change, cause):
    path = tmp_path / "outlook.npz"
    starter_outlook.save(path)
    with np.load(path) as arrays:
        changed = {**arrays, **change}
    np.savez_compressed(path, **changed)
    with pytest.raises(InputError, match=cause):
        load_outlook(path)


@pytest.mark.parametrize("length", [0, 3000])
def test_a_cut_model_file_is_refused(starter_outlook, tmp_path, length):
    path = tmp_path / "outlook.npz"
    starter_outlook.save(path)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match="not a usable outlook model"):
        load_outlook(path)
