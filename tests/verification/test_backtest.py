import csv
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from hazecast.air.hours import load_zone, rfc3339
from hazecast.alerts.rules import default_rules
from hazecast.aqi.standards import BUILT_IN, load_standard
from hazecast.forecasting.bundle import load_bundle
from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv
from hazecast.pipeline.run import Pipeline
from hazecast.verification.backtest import run_backtest
from hazecast.verification.report import report_html
from support.factories import made_up_hours

HOURS = simulate(24 * 20, zone=load_zone("Asia/Shanghai"))
HOURS["pm25"][300:305] = 20_000


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    path = tmp_path_factory.mktemp("backtest") / "a & [b].csv"
    path.write_text(station_csv(HOURS))
    return path


@pytest.fixture(scope="module")
def done(hazecast, station):
    outputs = ("--forecasts", "f.csv", "--outlooks", "o.csv", "--report", "r.html")
    process = hazecast("backtest", station, "--from", "2025-12-20", *outputs, cwd=station.parent)
    assert process.returncode == 0, process.stderr
    return process


@pytest.fixture(scope="module")
def written(done, station):
    return list(csv.DictReader(station.with_name("f.csv").read_text().splitlines()))


def test_every_origin_from_the_date_on_is_written_but_none_from_a_dead_sensor(written):
    assert list(written[0])[:9] == ["origin", "pollutant", "lead", "q10", "q50", "q90", "grade", "observed", "p0"]
    assert written[0]["origin"] == "2025-12-20T00:00:00+08:00"
    origins = 12 * 24 + 8
    assert len(written) == (origins * 6 - 3) * 6


def test_the_last_origin_is_what_the_forecast_command_gives(hazecast, station, written):
    message = json.loads(hazecast("forecast", station, "--json").stdout)
    published = [(name, hour) for name, each in message["pollutants"].items() for hour in each["hours"]]
    for row, (name, hour) in zip(written[-36:], published, strict=True):
        assert (row["origin"], row["pollutant"]) == (message["origin"], name)
        for key in ("lead", "q10", "q50", "q90", "grade"):  # batches of another size round the last digit apart
            assert float(row[key]) == pytest.approx(hour[key], abs=0.002)


def test_the_printed_error_is_that_of_the_written_forecasts_on_valid_hours(done, written):
    rows = {rfc3339(time, HOURS.zone): row for row, time in enumerate(HOURS.times.tolist())}
    values = np.append(np.where(HOURS["pm25"] == 20_000, np.nan, HOURS["pm25"]), [np.nan] * 3)
    medians = {rows[r["origin"]]: float(r["q50"]) for r in written if (r["pollutant"], r["lead"]) == ("pm25", "3")}
    errors = np.abs([np.array([median, values[row]]) - values[row + 3] for row, median in medians.items()])
    errors = errors[~np.isnan(errors).any(axis=1)]
    line = next(line for line in done.stdout.splitlines() if line.startswith("3 h"))
    assert line.split()[2:5] == [str(len(errors)), f"{errors[:, 0].mean():.1f}", f"({errors[:, 1].mean():.1f})"]
    for words in ("Standard us-epa", "took out 5 values", "polluted 5%", "day 3", "the US AQI above 100"):
        assert words in done.stdout


def test_outlooks_and_a_self_contained_report_are_written(done, station):
    assert station.with_name("o.csv").read_text().startswith("origin,lead,forecast,observed\n2025-12-20,1,")
    page = station.with_name("r.html").read_text(encoding="utf-8")
    assert "<h1>a &amp; [b].csv</h1>" in page
    assert not re.search(r"https?:|src=|<script|<link|\bnan\b", page)
    assert len([ElementTree.fromstring(chart) for chart in re.findall("<svg.*?</svg>", page)]) == 3 + 6 * 2


def test_a_configuration_gives_the_rules_and_the_standard(hazecast, station, tmp_path):
    config = tmp_path / "hazecast.toml"
    config.write_text(
        'standard = "cn-2026"\n[[station]]\nid = "yard"\ntimezone = "UTC"\n'
        '[[alert]]\nid = "smog"\npollutant = "pm25"\nabove = 40\nwindow = 3\n'
    )
    shown = hazecast("backtest", station, "--config", config, "--from", "2025-12-28").stdout
    assert "Standard cn-2026" in shown
    assert "smog: 3-hour PM2.5 above 40 ug/m3" in shown


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--from", "2030-01-01"), "give an earlier --from"),
        (("--forecasts", "a & [b].csv"), "already an input"),
        (("--report", "nowhere/r.html"), "folder that exists"),
        (("--standard", "fine", "--outlooks", "x.csv"), "no daily index"),
    ],
)
def test_bad_options_name_their_cause(hazecast, station, options, words):
    process = hazecast("backtest", station, *options, cwd=station.parent)
    assert (process.returncode, words in process.stderr) == (2, True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("columns", [{"pm25": [10]}, {"co": [0, 0, 0]}, {"o3": [50, *[None] * 40, 60, -3]}])
def test_the_thinnest_files_still_get_a_report(name, columns):
    standard = load_standard(name)
    backtest = run_backtest(Pipeline(standard, load_bundle()), made_up_hours(**columns), default_rules(standard))
    page = report_html(backtest, "thin.csv")
    assert f"Standard {name}" in page
    assert not re.search(r"\bnan\b", page)
