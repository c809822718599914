from dataclasses import replace

import numpy as np
import pytest

from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv
from hazecast_training.cli import extra
from hazecast_training.papers.grades import START, WINDOW, Graded, fit, grade_station

SMALL = ("--trials", 3, "--epochs", 2, "--workers", 1)


def test_cases_stay_inside_their_span_and_never_have_a_filled_in_target():
    grades = np.arange(400)  # each hour's grade names its row
    grades[[100, *range(250, 260)]] = -1
    graded = Graded(grades, 400, test_from=200)
    for span, (first, last) in {"training": (23, 149), "validation": (150, 199), "test": (200, 399)}.items():
        cases = graded.cases(span, lead=3)
        assert (cases.windows[:, -1] + 3 == cases.targets).all()
        assert (cases.windows[0, -1], cases.targets[-1]) == (first, last)
    cases = graded.cases("before test", lead=1)
    assert cases.targets.max() == 199
    assert cases.windows[cases.targets == 103, -4:].tolist() == [[99, 99, 101, 102]]
    assert not set(graded.origins("test", 1)) & set(range(249, 277))  # too much of the window is missing


def test_the_objective_cannot_see_the_test_span():
    graded = grade_station(simulate(600), 300)["pm25"]
    other = replace(graded, grades=np.concatenate([graded.grades[:300], np.zeros(300, int)]))

    def scores(each):
        return [score for score, _ in fit({"pm25": each}, START, 0, pollutant="pm25", epochs=2)]

    assert scores(graded) == scores(other)


def test_grades_of_the_papers_example_hours():
    hours = simulate(WINDOW)
    hours.values[0, :6] = [201, 436, 27, 85, 2.2, 5]  # Table 1; Table 5 has the grades
    grades = {name: int(graded.grades[0]) for name, graded in grade_station(hours, 12).items()}
    assert grades == {"pm10": 5, "pm25": 4, "so2": 3, "no2": 2, "co": 3, "o3": 0}


@pytest.fixture
def station(tmp_path):
    """Simulated PM2.5 and ozone, and NO2 that stops early."""
    hours = simulate(700)
    for pollutant in ("pm10", "so2", "co"):
        hours[pollutant][:] = np.nan
    hours["no2"][100:] = np.nan
    (tmp_path / "station.csv").write_text(station_csv(hours), encoding="utf-8")
    return tmp_path / "station.csv"


def rows(output):
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in output.splitlines() if "|" in line]
    return {row[0]: row[1:] for row in cells}


def test_the_command_compares_every_method_and_resumes(hazecast, station, tmp_path):
    done = hazecast("reproduce", "grades", station, *SMALL, "--out", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    table = rows(done.stdout)
    assert table["Next hour"] == ["PM2.5", "O3"]
    assert "no2 is left out" in done.stderr
    assert {"Hazecast", "BP", "RNN", "LSTM", "LSTM-WOA", "LSTM-HPO", "LSTM-HPO, 6 h", "O3 LSTM-WOA"} <= set(table)
    grades = np.digitize(simulate(700)["pm25"].round(), [35, 75, 115, 150, 250, 350], right=True)[350:]
    assert table["Persistence, 6 h"][0] == f"{100 * np.mean(grades[6:] == grades[:-6]):.1f}"
    assert (tmp_path / "run" / "search.html").read_text(encoding="utf-8").count("<svg") == 4

    again = hazecast("reproduce", "grades", station, *SMALL, "--out", tmp_path / "run")
    assert again.stdout == done.stdout
    assert " trained" not in again.stderr


def test_no_trials_scores_the_references_alone(hazecast, station):
    table = rows(hazecast("reproduce", "grades", station, "--trials", 0, "--test-from", "2025-12-28").stdout)
    assert table["Test hours"] == ["95", "95"]
    assert "Hazecast, 6 h" in table
    assert "LSTM" not in table


@pytest.mark.parametrize("date", ["2020-01-01", "2025-12-04", "2030-01-01"])
def test_a_split_that_leaves_too_little_is_bad_input(hazecast, station, date):
    done = hazecast("reproduce", "grades", station, "--test-from", date)
    assert (done.returncode, done.stdout) == (2, "")
    assert "too few hours" in done.stderr


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(extra, "TRAIN_MODULES", ("optuna", "not_installed"))
    with pytest.raises(extra.InputError, match=r"not_installed not found.*pip install \"\.\[train\]"):
        extra.require_train_extra()
