"""`import` and `export` treat made-up files as the agent treats messages."""

import time
from datetime import UTC

import pytest
from typer import Typer
from typer.testing import CliRunner

from hazecast.air.closing import ClosedHour, Maintenance
from hazecast.air.hours import HOUR, rfc3339
from hazecast.cli.commands.export import export_history
from hazecast.cli.commands.import_ import import_history
from hazecast.service.history import begin_maintenance
from hazecast.service.timing import EARLIEST
from support.harness import NOON, hourly
from support.networks import station_tables, write_network
from support.offline import OfflineAgent
from support.sensors import means, play, samples, station_with, wobbling

SETTINGS = 'a\ngain.pm25 = 2\n[[station.source.calibration]]\nstart = "13:00"\nminutes = 10'
APP = Typer()
APP.command("import")(import_history)
APP.command("export")(export_history)


def run(agent, *arguments, station=("--station", "yard")):
    config = next(agent.config.state_dir.parent.glob("*.toml"))
    done = CliRunner().invoke(APP, [*map(str, arguments), "--config", str(config), *station], catch_exceptions=False)
    return done.stdout


def load(agent, text, *options):
    (file := agent.config.state_dir.parent / "made-up.csv").write_text(text)
    return run(agent, "import", file, *options)


def table(heading, rows, step=HOUR):
    return f"time,{heading}\n" + "".join(f"{rfc3339(NOON + step * n, UTC)},{row}\n" for n, row in enumerate(rows))


def hours(agent, count=3):
    return [agent.store.hours.get("yard", NOON + n * HOUR)[0] for n in range(count)]


def test_gain_calibration_windows_and_maintenance_apply_to_a_file(tmp_path):
    with OfflineAgent(tmp_path, station_with(SETTINGS)) as agent:
        span = Maintenance(NOON + 2 * HOUR, NOON + 2 * HOUR + 60, ("pm25",))
        begin_maintenance(agent.store, agent.registry.station("yard"), span, NOON)
        load(agent, table("pm25", [10, 785, 400]))
        kept_out = [ClosedHour({}, {"pm25": why}) for why in ((1570, "calibrating"), (800, "maintenance"))]
        assert hours(agent) == [ClosedHour({"pm25": 20}), *kept_out]
        load(agent, table("pm25", [10, 785, 400]), "--replace", "--corrected")
        assert [hour.values["pm25"] for hour in hours(agent)] == [10, 785, 400]


def test_maintenance_reaches_back_into_imported_hours(tmp_path):
    with OfflineAgent(tmp_path) as agent:
        load(agent, table("pm25", [10, 785]))
        span = Maintenance(NOON + HOUR, NOON + 2 * HOUR, ("pm25",))
        begin_maintenance(agent.store, agent.registry.station("yard"), span, span.stop)
        agent.run_at(span.stop + 5)
        assert hours(agent, 2) == [ClosedHour({"pm25": 10}), ClosedHour({}, {"pm25": (785, "maintenance")})]


def test_messages_a_file_of_them_and_their_export_give_the_same_hours(tmp_path):
    values = [*wobbling(5, 59), 985, *[785] * 10, *range(10, 60), *[5] * 46, *[999.9] * 14]
    tables = station_with(SETTINGS)
    with OfflineAgent(tmp_path / "live", tables) as live:
        play(live, samples(values, start=NOON, topic="a"))
        expected, exported = hours(live), run(live, "export")
    assert [(hour.ends["pm25"], hour.flags) for hour in expected[1:]] == [
        (109, {}),
        (1999.8, {"pm25": ("saturated_abruptly",)}),
    ]
    for name, text in (("file", table("pm25", values, 60)), ("export", exported)):
        with OfflineAgent(tmp_path / name, tables) as agent:
            load(agent, text)
            assert hours(agent) == expected


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([(5, 5)] * 46 + [(900, 300)] * 14, ClosedHour({}, {"pm25": (600, "twins_disagree")})),
        ([(5, 5)] * 30 + [(900, 300), (700, 100)] * 15, ClosedHour({}, {"pm25": (500, "twins_disagree")})),
        ([(30, 5)] * 2 + [(5, 5)] * 58, ClosedHour({"pm25": 5}, ends={"pm25": 5})),
        ([(20_000, 5)] * 9 + [(5, 5)] * 51, ClosedHour({"pm25": 5}, ends={"pm25": 5})),
        ([(999.9, 999.9)] * 60, ClosedHour({"pm25": 999.9}, {}, {"pm25": ("saturated",)}, {}, {"pm25": 999.9})),
    ],
)
def test_twin_channels_give_the_same_hour_in_a_file_as_in_messages(tmp_path, pairs, expected):
    tables = station_with('a\nformat = "json"\nfields.pm25 = ["a", "b"]')
    with OfflineAgent(tmp_path / "live", tables) as live, OfflineAgent(tmp_path / "file", tables) as agent:
        play(live, [(NOON + 60 * n, "a", {"a": a, "b": b}) for n, (a, b) in enumerate([(4, 4)] * 60 + pairs)])
        load(agent, table("pm2_5_a,pm2_5_b", [f"{a},{b}" for a, b in [(4, 4)] * 60 + pairs], 60))
        assert hours(agent, 2)[1] == hours(live, 2)[1] == expected


def test_the_humidity_correction_takes_each_rows_own_humidity(tmp_path):
    rows = [{"pm25": 40, "humidity": 90}, {"pm25": 40, "humidity": 20}]
    with OfflineAgent(tmp_path, station_with('a\ncorrection = "epa"')) as agent:
        play(agent, means(rows, topic="a"))
        expected = [hour.values["pm25"] for hour in hours(agent, 2)]
        load(agent, table("pm25,humidity", ["40,90", "40,20"]), "--replace")
        assert [hour.values["pm25"] for hour in hours(agent, 2)] == pytest.approx(expected)


def test_sources_that_correct_differently_must_be_told_apart(tmp_path):
    with OfflineAgent(tmp_path, station_with("a\ngain.pm25 = 2", "b\ngain.pm25 = 3")) as agent:
        with pytest.raises(Exception, match="--source"):
            load(agent, table("pm25", [10, 11]))
        load(agent, table("pm25", [10, 11]), "--source", "b")
        assert hours(agent)[0].values == {"pm25": 30}


@pytest.mark.parametrize(
    "text", [table("pm25", [-999, 21, ""]), table("PM2.5 (ug/m3),PM2.5 status", ["500,invalid", "21,valid", ","])]
)
def test_a_replacement_withdraws_what_the_file_disowns_and_outlasts_a_retained_message(tmp_path, text):
    with OfflineAgent(tmp_path) as agent:
        play(agent, means([500, 20, 30]))
        assert "2 stored values differ" in load(agent, text)
        assert "1 stored values were withdrawn" in load(agent, text, "--replace")
        for _, _, reading in means([500, 20, 30]):
            agent.send(reading | {"device": "other"}, NOON + 4 * HOUR, retained=True)
        agent.send(hourly(NOON + HOUR, no2=4), NOON + 4 * HOUR)
        agent.run_at(NOON + 5 * HOUR)
        assert [hour.values for hour in hours(agent)] == [{}, {"pm25": 21, "no2": 4}, {"pm25": 30}]
        assert hours(agent)[0].rejected == {"pm25": (500, "invalid")}


def test_an_export_with_an_hour_from_a_reset_clock_is_short_and_can_be_imported(tmp_path):
    with OfflineAgent(tmp_path / "old") as agent:
        for hour in (EARLIEST, *range(NOON, NOON + 3 * HOUR, HOUR)):
            agent.store.hours.put("yard", hour, ClosedHour({"pm25": 7}), sealed=True)
        exported = run(agent, "export")
    assert len(exported.splitlines()) == 5
    with OfflineAgent(tmp_path / "new") as agent:
        load(agent, exported)
        assert hours(agent) == [ClosedHour({"pm25": 7})] * 3


@pytest.mark.parametrize(("options", "imported"), [((), ["park", "yard"]), (("--site", "park"), ["park"])])
def test_a_network_folder_gives_the_configured_stations_and_their_neighbours(tmp_path, options, imported):
    folder = write_network(tmp_path / "network", 48, until=time.time() - HOUR)
    with OfflineAgent(tmp_path, station_tables(["yard", "park"])) as agent:
        assert "5 other stations stored as neighbours" in run(agent, "import", folder, *options, station=())
        assert [name for name in ("park", "yard") if agent.store.hours.everything(name, UTC)] == imported
