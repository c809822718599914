import csv
import io
import json
import os

import jsonschema
import pytest
from rich.console import Console

from hazecast.air.quantities import POLLUTANTS
from hazecast.aqi.standards import BUILT_IN, load_standard
from hazecast.cli.views.messages import badge, forecast_view, now_view, outlook_view
from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv
from hazecast.messages.schemas import json_schema
from support.factories import forecast_of, made_up_hours, now_of, outlook_of


@pytest.fixture
def save(tmp_path):
    def write(hours):
        (tmp_path / "yard.csv").write_text(station_csv(hours))
        return tmp_path / "yard.csv"

    return write


def test_grade_prints_a_row_for_every_hour(hazecast, save):
    file = save(made_up_hours(pm25=[60, None, -999, 81], pm10=[120, None, 30, 90]))
    result = hazecast("grade", file, "--standard", "cn-2026")
    assert result.stdout.splitlines() == [
        "time,index,label,primary,pm25_grade,pm10_grade",
        "2026-01-01T00:00:00+00:00,100,good,pm25+pm10,1,1",
        "2026-01-01T01:00:00+00:00,,,,,",
        "2026-01-01T02:00:00+00:00,,,,,0",
        "2026-01-01T03:00:00+00:00,120,lightly_polluted,pm25,2,1",
    ]
    assert "standard cn-2026" in result.stderr


def test_grade_details_give_a_particle_station_its_sub_index(hazecast, save):
    result = hazecast("grade", save(made_up_hours(pm25=[89, 91] * 8)), "--standard", "in-naqi", "--details")
    *_, last = csv.DictReader(result.stdout.splitlines())
    assert (last["index"], last["pm25_index"], last["standard"]) == ("", "200", "in-naqi")
    assert "wants more pollutants" in result.stderr


def test_grade_reads_mixing_ratios_at_the_standards_temperature(hazecast, tmp_path):
    (tmp_path / "ppb.csv").write_text("time,NO2 (ppb)\n2026-01-01T00:00Z,52.6\n2026-01-01T01:00Z,52\n")
    result = hazecast("grade", tmp_path / "ppb.csv", "--standard", "eu-eea")
    assert [row["index"] for row in csv.DictReader(result.stdout.splitlines())] == ["5", "4"]


def test_forecast_json_starts_from_the_last_usable_hour(hazecast, save):
    hours = simulate(100)
    hours.values[-2:, : len(POLLUTANTS)] = -999
    message = json.loads(hazecast("forecast", save(hours), "--json").stdout)
    jsonschema.validate(message, json_schema("forecast"))
    assert (message["station"], message["standard"]) == ("yard", "us-epa")
    assert message["origin"] == "2025-12-31T21:00:00+00:00"
    assert [forecast["method"] for forecast in message["pollutants"].values()] == ["lstm"] * 6


def test_forecast_is_plain_in_a_pipe_and_draws_a_picture(hazecast, save, tmp_path):
    plain = {name: value for name, value in os.environ.items() if name != "FORCE_COLOR"}
    file, picture = save(simulate(100)), tmp_path / "next.png"
    result = hazecast("forecast", file, "--plot", picture, "--station", r"[red]$\x$", env=plain)
    assert "\x1b" not in result.stdout
    assert all(words in result.stdout for words in (r"[red]$\x$: forecast", "us-epa index", "us-epa outlook"))
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["grade", "--standard", "who"], "use cn-2026"),
        (["forecast"], "no usable value"),
        (["forecast", "--plot", "next.doc"], ".png"),
    ],
)
def test_bad_input_exits_2_with_the_cause(hazecast, save, arguments, problem):
    result = hazecast(*arguments, save(made_up_hours(pm25=[50_000, 60_000])))
    assert (result.returncode, result.stdout) == (2, "")
    assert problem in result.stderr
    assert "Traceback" not in result.stderr


def render(*views, **options):
    console = Console(file=io.StringIO(), width=80, **options)
    console.print(*views)
    return console.file.getvalue()


@pytest.mark.parametrize("name", BUILT_IN)
def test_views_name_the_standard_and_keep_a_strangers_text_harmless(name):
    hours, standard, station = simulate(72), load_standard(name), "[/bold]\x1b[2J"
    text = render(
        now_view(now_of(hours, standard, station=station, expected=POLLUTANTS)),
        forecast_view(forecast_of(hours, standard, {"pm25": 80, "co": 1}, station=station)),
        forecast_view(forecast_of(hours, standard, {}, station=station)),
        outlook_view(outlook_of(hours, standard, station=station, expected=POLLUTANTS)),
        force_terminal=False,
    )
    assert text.count("[/bold]?[2J") == 4
    assert text.count(name) == 3


def test_a_badge_is_coloured_unless_no_color_is_set():
    terminal = {"force_terminal": True, "color_system": "truecolor"}
    assert "48;2;255;126;0" in render(badge("Poor", "#FF7E00"), _environ={}, **terminal)
    assert render(badge("Poor", "#FF7E00"), _environ={"NO_COLOR": "1"}, **terminal) == " Poor \n"
