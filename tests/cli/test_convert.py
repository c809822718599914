import subprocess
import sys
from zoneinfo import ZoneInfo

import pytest

from hazecast.api.arguments import to_time
from hazecast.errors import InputError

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


def test_writing_files_and_reading_toml_do_not_load_pandas():
    code = "import sys, hazecast.inputs.station_file, hazecast.text; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_moments_are_on_the_station_clock():
    zone = ZoneInfo("Asia/Shanghai")
    assert to_time("1970-01-02", zone, "since") == 16 * 3600
    assert to_time("1970-01-02T01:00Z", zone, "since") == 25 * 3600
    with pytest.raises(InputError, match="2025-03-01"):
        to_time("01/02/2025", zone, "since")
