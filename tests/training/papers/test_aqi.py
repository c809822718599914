from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from hazecast.errors import InputError
from hazecast_training.papers.aqi import Result
from hazecast_training.papers.aqi_cities import TRAINING_DAYS, read_cities
from hazecast_training.papers.aqi_networks import Task, paper_rnn, persistence, pollutant_rnn


@pytest.fixture
def table():
    """A made-up Kolkata, whose AQI follows the PM10 of the day before."""
    dates, random = pd.date_range("2019-01-01", "2020-02-10"), np.random.default_rng(0)
    pm10 = 150 * np.exp(0.4 * np.sin(np.arange(len(dates)) / 9) + random.normal(0, 0.15, len(dates)))
    columns = {"City": "Kolkata", "Date": dates, "PM10": pm10.round(2), "AQI": np.roll(pm10, 1).round()}
    return pd.DataFrame(columns).drop(index=[50, 320, 321])  # two of them are test days


@pytest.fixture
def task(table, tmp_path):
    table.to_csv(tmp_path / "days.csv", index=False)
    return Task(read_cities([tmp_path / "days.csv"])[0].days, "AQI", TRAINING_DAYS, epochs=40)


def rmse(method, task):
    return Result(task.observed[task.later], method(task, 0)[None], 0).rmse[0]


def test_errors_leave_out_days_that_were_not_observed():
    result = Result(np.array([100, np.nan, 50]), np.array([[110.0, 999, 40]]), 0)
    assert (result.rmse[0], result.mape[0]) == pytest.approx((10, 15))


def test_the_pollutants_help_where_they_lead_the_index(task):
    assert rmse(partial(pollutant_rnn, order=0.9), task) < 0.6 * rmse(persistence, task)


@pytest.mark.parametrize("method", [persistence, partial(paper_rnn, order=8 / 9), partial(pollutant_rnn, order=1)])
def test_no_forecast_sees_its_own_day_or_a_later_one(task, method):
    task, changed = replace(task, epochs=2), task.days.copy()
    changed[TRAINING_DAYS + 40 :] *= 9
    before, after = method(task, 0), method(replace(task, days=changed), 0)
    assert np.array_equal(before[:41], after[:41])
    assert before[41] != after[41]


def test_a_spreadsheets_copy_reads_the_same(table, task, tmp_path):
    path = tmp_path / "saved.csv"
    table = table.assign(City="KOLKATA").rename(columns=str.lower)[::-1]
    table.to_csv(path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y", encoding="utf-8-sig")
    pd.testing.assert_frame_equal(read_cities([path])[0].days, task.days)


def test_two_stations_of_a_city_are_averaged(table, task, tmp_path):
    stations = [table.assign(AQI=table["AQI"] + step) for step in (-10, 10)]
    pd.concat(stations).to_csv(tmp_path / "stations.csv", index=False)
    pd.testing.assert_frame_equal(read_cities([tmp_path / "stations.csv"])[0].days, task.days)


def test_a_file_in_place_of_the_folder_is_refused_before_training(hazecast, table, tmp_path):
    table.to_csv(tmp_path / "days.csv", index=False)
    done = hazecast("reproduce", "aqi", "days.csv", "--out", "days.csv", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot make the folder" in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,pm25\n2020-01-01T00:00,4\n", "City, Date and AQI"),
        ("City,Date,AQI\nPune,2020-01-01,80\n", "found no AQI"),
    ],
)
def test_another_kind_of_file_is_refused(tmp_path, text, cause):
    (tmp_path / "other.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_cities([tmp_path / "other.csv"])


def test_command_prints_both_tables_and_plots(hazecast, table, tmp_path):
    table.to_csv(tmp_path / "days.csv", index=False)
    done = hazecast("reproduce", "aqi", "days.csv", "--seeds", 2, "--epochs", 2, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in done.stdout.splitlines()]
    cells = {row[0]: row[1] for row in reversed(rows) if row}
    assert cells["observed days"] == "98"
    assert all("+/-" in cells[name] for name in ("order 6/9", "order 11/9", "Keras LSTM", "order 1, tuned rate"))
    assert "# Table 3" in done.stdout
    assert "Patna: left out" in done.stderr
    assert sorted(path.name for path in (tmp_path / "aqi-plots").iterdir()) == ["kolkata-aqi.png", "kolkata-pm10.png"]


def test_the_test_days_are_the_papers(shared):
    tasks = [Task(city.days, "AQI", TRAINING_DAYS, 1) for city in read_cities([shared / "data/india-city-day.csv"])]
    assert [rmse(persistence, task) for task in tasks] == pytest.approx([15.3, 51.3, 20.8, 33.6, 23.7], abs=0.05)
