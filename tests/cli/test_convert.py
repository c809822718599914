import subprocess
import sys
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from hazecast import forecast, read
from hazecast.air.hours import rfc3339
from hazecast.api.arguments import to_time
from hazecast.errors import InputError
from support.harness import NOON

MADE_UP = """\
where;when;soot;CO;mark
north;01/02/2024 01:00;1,234;900;
south;01/02/2024 01:00;7;700;
north;01/02/2024 02:00;5;800;K7
"""


@pytest.fixture
def export(tmp_path):
    path = tmp_path / "export.csv"
    path.write_text(MADE_UP.replace("mark", "flag"))
    return path


def test_every_option_reaches_the_reader(hazecast, export):
    options = (
        "--timezone=-03:00 --dates day-first --stamps end --period 60 --decimal comma --site north "
        "--column site=where --column PM2.5=soot --unit co=ppb --flag K7=invalid --standard eu-eea"
    )
    done = hazecast("convert", export, *options.split())
    assert done.stdout == "time,pm25,co\n2024-02-01T00:00:00-03:00,1.234,1.048629\n"
    assert "pm25: 'soot' in ug/m3" in done.stderr


@pytest.mark.parametrize(
    ("options", "fix"), [((), "--dates day-first"), (("--unit", "smog=ppb"), "is not one of pm25")]
)
def test_a_refusal_is_one_message_and_exit_2(hazecast, export, options, fix):
    done = hazecast("convert", export, *options)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert fix in done.stderr


def test_a_converted_file_forecasts_as_its_source_does_also_in_a_network_folder(hazecast, tmp_path):
    values = [8 + minute % 7 for minute in range(48 * 60 - 10)] + [90] * 10
    rows = (f"{rfc3339(NOON + 60 * minute, UTC)},{value}\n" for minute, value in enumerate(values))
    (tmp_path / "minutes.csv").write_text("time,pm25\n" + "".join(rows))
    (tmp_path / "hours.csv").write_text(hazecast("convert", tmp_path / "minutes.csv").stdout)
    (tmp_path / "stations.csv").write_text("station,latitude,longitude\nhours,48,11\n")
    source, converted, folder = (forecast(tmp_path / name)["q50"].tolist() for name in ("minutes.csv", "hours.csv", ""))
    assert source == converted == folder
    assert source[0] > 1.5 * forecast(read(tmp_path / "minutes.csv").assign(pm25=lambda f: f.pm25 + 1e-6))["q50"][0]


def test_an_export_is_converted_to_itself(hazecast):
    text = "time,pm25,pm25_lowest,pm25_end,pm25_incomplete,corrected\n2026-01-01T12:00:00+00:00,600,300,610,1,1\n"
    assert hazecast("convert", "-", input=text).stdout == text


def test_writing_files_and_reading_toml_do_not_load_pandas():
    code = "import sys, hazecast.inputs.station_file, hazecast.text; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_moments_are_on_the_station_clock():
    zone = ZoneInfo("Asia/Shanghai")
    assert to_time("1970-01-02", zone, "since") == 16 * 3600
    assert to_time("1970-01-02T01:00Z", zone, "since") == 25 * 3600
    with pytest.raises(InputError, match="2025-03-01"):
        to_time("01/02/2025", zone, "since")
