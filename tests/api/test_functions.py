"""The Python API, on a simulated station."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import hazecast as hz
from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv
from support.harness import ONE_STATION, Agent, renamed_starter

BERLIN = ZoneInfo("Europe/Berlin")
SPRING = 1_775_001_600  # 1 April 2026: the hours before it hold a change of the clocks


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("api") / "yard.csv"
    path.write_text(station_csv(simulate(240, until=SPRING, zone=BERLIN)))
    return path


@pytest.fixture(scope="module")
def hours(file):
    return hz.read(file)


@pytest.fixture(scope="module")
def scored(hours):
    return hz.backtest(hours, since="2026-03-27")


def test_read_gives_aware_hours_on_the_files_own_clock(hours, file):
    assert hours.shape == (240, 11)
    assert [time.isoformat() for time in hours.index] == pd.read_csv(file)["time"].tolist()
    assert "encoding: ascii" in hours.attrs["notes"]


def test_a_forecast_is_the_commands_and_has_the_probabilities(hours, file, hazecast):
    rows, message = hz.forecast(hours), json.loads(hazecast("forecast", "-", "--json", input=file.read_text()).stdout)
    assert len(rows) == 36
    for row in rows.itertuples():
        sent = message["pollutants"][row.pollutant]["hours"][row.lead - 1]
        assert (row.time.isoformat(), row.q10, row.q50, row.q90) == (
            sent["time"],
            sent["q10"],
            sent["q50"],
            sent["q90"],
        )
        assert (row.grade, row.label, row.p0, row.p1) == (sent["grade"], sent["label"], *sent["probabilities"][:2])


@pytest.mark.parametrize(
    "respell",
    [
        lambda frame: frame.rename(columns={"pm25": "PM2.5", "no2": "NO2 (µg/m³)"}),
        lambda frame: frame.iloc[::-1],
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.assign(station="yard", co=frame["co"] * 1000).rename(columns={"co": "CO (ug/m3)"}),
        lambda frame: frame.set_axis(frame.index.as_unit("ns").rename(None)),
        lambda frame: pd.concat([frame.shift(minutes, "min") for minutes in (0, 30)]).sort_index(),
    ],
)
def test_any_frame_of_the_same_air_gives_the_same_forecast(hours, respell):
    pd.testing.assert_frame_equal(hz.forecast(respell(hours)), hz.forecast(hours))


def test_grades_have_a_row_an_hour_and_missing_is_not_zero():
    index = pd.date_range("2026-01-01", periods=3, freq="h", tz="Asia/Kolkata")
    grades = hz.grade(pd.DataFrame({"pm25": [10, -999, 160]}, index), standard="cn-2012")
    assert grades.index.equals(index)
    assert grades["index"].tolist() == [15, pd.NA, 210]
    assert grades["pm25_grade"].tolist() == [0, pd.NA, 4]


def test_the_outlook_has_three_local_days(hours):
    days = hz.outlook(hours, standard="cn-2012")
    assert [str(day) for day in days["date"]] == ["2026-04-01", "2026-04-02", "2026-04-03"]
    assert (days["low"] <= days["index"]).all()
    assert (days["pm25_q10"] < days["pm25_q90"]).all()


def test_a_backtest_scores_the_forecasts_that_it_lists(hours, scored):
    rows = scored.forecasts.dropna(subset="observed").query("pollutant == 'pm25'")
    assert rows["observed"].tolist() == hours["pm25"][rows["time"]].tolist()
    assert scored.summary.iloc[0]["mae"] == pytest.approx((rows["q50"] - rows["observed"]).abs().mean())
    assert len(scored.scores) == 36
    assert scored.alerts["rule"].tolist() == ["index"]


@pytest.mark.parametrize("faulty_hours", [0, 5, 3000])
def test_a_forecast_from_a_long_history_is_the_backtests_last(faulty_hours):
    long = hz.read(io.BytesIO(station_csv(simulate(3000 + faulty_hours, until=SPRING, zone=BERLIN)).encode()))
    long.iloc[3000:] = -9999.0
    long = long[["pm25", "no2"]]
    latest, listed = hz.forecast(long), hz.backtest(long, since=long.index[2990]).forecasts
    assert set(latest["origin"]) == {long.index[2999]}
    assert latest["q50"].tolist() == pytest.approx(listed["q50"].tail(12).tolist(), abs=0.01)


def test_until_hides_the_later_hours(hours):
    cut = hz.backtest(hours, since="2026-03-27", until=pd.Timestamp("2026-03-28")).forecasts
    assert cut["origin"].max() == pd.Timestamp("2026-03-27 23:00", tz=BERLIN)
    assert cut[cut["time"] > cut["origin"].max()]["observed"].isna().all()


def test_own_forecasts_are_scored_on_the_common_cases(hours, scored):
    mine = scored.forecasts.query("pollutant == 'pm25' and lead <= 2")[["origin", "pollutant", "lead"]]
    mine = mine.assign(q50=hours["pm25"][mine["origin"]].to_numpy(), pollutant="PM2.5")  # persistence
    table = hz.backtest(hours, since="2026-03-27", compare=mine).comparison
    yours, ours = (table[table["forecaster"] == name] for name in ("yours", "hazecast"))
    assert yours["skill"].tolist() == pytest.approx([0, 0, 0], abs=1e-9)
    assert yours["coverage"].isna().all()
    assert ours["mae"].tolist()[:2] == scored.scores["mae"].tolist()[:2]


def test_the_command_scores_its_own_forecasts_as_it_scores_itself(file, hazecast, tmp_path):
    common = ("backtest", file, "--from", "2026-03-28", "--until", "2026-03-31")
    assert hazecast(*common, "--forecasts", tmp_path / "ours.csv").returncode == 0
    pd.read_csv(tmp_path / "ours.csv").to_csv(tmp_path / "saved.csv", sep=";", decimal=",", index=False)
    result = json.loads(hazecast(*common, "--compare", tmp_path / "saved.csv", "--json").stdout)
    ours, yours = (
        [row["mae"] for row in result["comparison"] if row["forecaster"] == n] for n in ("hazecast", "yours")
    )
    assert ours == yours
    assert len(ours) == 42
    assert result["last"] == "2026-03-30T23:00:00+02:00"


def test_a_backtest_of_a_configuration_uses_the_installed_model(file, hazecast, tmp_path):
    config = Agent(tmp_path, 1883, ONE_STATION).config
    hazecast("model", "install", renamed_starter(tmp_path / "own", "own"), "--config", config, "--station", "yard")
    done = hazecast("backtest", file, "--config", config, "--from", "2026-03-31", "--json")
    assert json.loads(done.stdout)["model"] == "own"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda hours: hz.read(io.BytesIO(b"time,pm25\n2026-01-01 08:00,5\n")), "`timezone=`"),
        (lambda hours: hz.read(io.BytesIO(b"time,pm25\n01/02/2026 08:00,5\n"), timezone="UTC"), '`dates="day-first"`'),
        (lambda hours: hz.read(hours, time_zone="UTC"), "did you mean timezone"),
        (lambda hours: hz.read(hours, units={"dust": "ppb"}), "`units=`.*'dust' is not one of"),
        (lambda hours: hz.forecast(hours.tz_localize(None)), "tz_localize"),
        (lambda hours: hz.forecast(hours[["temperature"]]), "no usable value"),
        (lambda hours: hz.forecast(hours["pm25"]), "not a Series"),
        (lambda hours: hz.forecast(hours.assign(co=hours["co"] * 1000)), "co is hardly in mg/m3"),
        (lambda hours: hz.outlook(hours[:5]), "complete local day"),
        (lambda hours: hz.backtest(hours, since="2030-01-01"), "earlier `since=`"),
        (lambda hours: hz.backtest(hours, until="soon"), "`until=`"),
        (lambda hours: hz.backtest(hours, rules=[{"id": "a", "pollutant": "pm25"}]), "`rules=`"),
        (lambda hours: hz.backtest(hours[:9], compare=hours.reset_index()), "`compare=`.*lacks origin"),
    ],
)
def test_errors_name_arguments_and_not_options(hours, call, cause):
    with pytest.raises(hz.InputError, match=cause) as raised:
        call(hours)
    assert "--" not in str(raised.value)


def test_another_code_page_is_asked_for_and_then_read():
    encoding, heading = "euc_jp", "微小粒子状物質"
    data = f"time,{heading}\n2026-01-01T00:00Z,12\n2026-01-01T01:00Z,13\n".encode(encoding)
    with pytest.raises(hz.InputError, match="`encoding="):
        hz.read(io.BytesIO(data))
    assert hz.read(io.BytesIO(data), encoding=encoding)["pm25"].tolist() == [12, 13]


def test_threads_may_share_a_model(hours):
    model, parts = hz.load_model(), [hours[:count] for count in range(40, 48)]
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda part: hz.forecast(part, model=model)["q50"], parts))
    np.testing.assert_array_equal(together, [hz.forecast(part)["q50"] for part in parts])
