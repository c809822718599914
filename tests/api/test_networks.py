"""Network folders through the Python API and the commands. The network is simulated."""

import gzip
import json

import pandas as pd
import pytest

import hazecast as api
from hazecast.air.positions import Position
from hazecast.inputs.network_folder import read_positions
from support.networks import OTHERS, POSITIONS, write_network


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_network(tmp_path_factory.mktemp("networks") / "valley", 24 * 4, smoke_in=4)


@pytest.mark.parametrize(
    "text",
    [
        "station,latitude,longitude\n007,48.5,-11.25\n",
        "\ufeffOur network\r\n\r\nLon;Name;STATION;Lat\r\n;;;\r\n-11,25;Yard; 007 ;48,5\r\n\r\n",
        "id\tlatitude\tlongitude\n007\t48.5°\t\u221211.25\n007\t48.5\t-11.25",
    ],
)
def test_stations_are_read_as_people_save_them(text):
    assert read_positions(text.encode()) == {"007": Position(48.5, -11.25)}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,91,0", "line 2"),
        ("a,,", "line 2"),
        ("a,nan,0", "line 2"),
        ("a,1,2\na,1,3", "second position"),
        ("", "lists 0"),
    ],
)
def test_a_bad_station_is_named(rows, cause):
    with pytest.raises(api.InputError, match=cause):
        read_positions(f"station,latitude,longitude\n{rows}".encode())


def test_a_site_is_forecast_with_its_neighbours(folder, hazecast):
    helped, alone = api.forecast(folder, site="Yard"), api.forecast(folder / "yard.csv")
    assert (set(helped.attrs["neighbours"]), alone.attrs["neighbours"]) == (set(OTHERS), [])
    assert helped["q50"][2] > alone["q50"][2]
    message = json.loads(hazecast("forecast", folder, "--site", "yard", "--json").stdout)
    assert (message["station"], message["neighbours"]) == ("yard", helped.attrs["neighbours"])
    assert [hour["q50"] for hour in message["pollutants"]["pm25"]["hours"]] == list(helped["q50"][:6])


def test_the_last_forecast_of_a_backtest_is_the_forecast(folder):
    last = api.backtest(folder, site="yard").forecasts.tail(36)
    assert list(last["q50"]) == pytest.approx(list(api.forecast(folder, site="yard")["q50"]), rel=0.01)


def test_one_call_covers_a_whole_network(folder, hazecast, tmp_path):
    assert list(api.forecast(folder)["station"].unique()) == list(POSITIONS)
    assert len(hazecast("forecast", folder, "--json").stdout.splitlines()) == len(POSITIONS)
    summary = api.backtest_network(folder, since="2025-12-31").set_index(["station", "pollutant"])
    done = hazecast("backtest", folder, "--from", "2025-12-31", "--forecasts", tmp_path / "all.csv")
    assert f"{summary['skill']['far-west', 'pm25']:.1%}" in done.stdout
    assert pd.read_csv(tmp_path / "all.csv")["station"].value_counts().to_dict() == dict.fromkeys(POSITIONS, 24 * 36)


def test_a_neighbour_without_a_usable_file_is_passed_over_with_a_note(tmp_path):
    folder = write_network(tmp_path / "valley", 48)
    (folder / "east.csv").unlink()
    (folder / "park.csv").write_text("nothing here")
    (folder / "WEST.csv.gz").write_bytes(gzip.compress((folder / "west.csv").read_bytes()))
    (folder / "west.csv").unlink()
    frame = api.forecast(folder, site="yard")
    assert set(frame.attrs["neighbours"]) == set(OTHERS) - {"east", "park"}
    assert sum("not a neighbour" in note for note in frame.attrs["notes"]) == 2


def test_a_folder_that_cannot_be_used_says_why(folder, tmp_path):
    with pytest.raises(api.InputError, match="pick a station with `site="):
        api.backtest(folder)
    with pytest.raises(api.InputError, match="no station 'roof'"):
        api.forecast(folder, site="roof")
    with pytest.raises(api.InputError, match=r"without stations\.csv"):
        api.forecast(tmp_path)
