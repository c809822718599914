import re
import signal
import subprocess
import sys
from urllib.request import urlopen

import pytest

from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv


def test_the_demo_calls_its_station_simulated_and_shows_each_hour(hazecast):
    result = hazecast("demo", "--hours", 3)
    assert (result.returncode, "ERROR" in result.stderr) == (0, False)
    assert "Simulated station" in result.stdout
    assert result.stdout.count("+6 h") == 3
    assert len(re.findall(r"^PM2\.5 .*( +[\d.]+){6} *$", result.stdout, re.MULTILINE)) == 3
    before, warning, _ = result.stdout.partition("Air-quality warning")
    smoky_minutes = re.findall(r"PM2\.5 sample +2\d\d,", before)
    assert warning
    assert 5 < len(smoky_minutes) <= 10
    assert "Forecast of PM2.5, revised" in result.stdout


def test_smoke_crosses_the_network_from_the_west(hazecast):
    result = hazecast("demo", "--network", "--hours", 13)
    assert result.returncode == 0, result.stderr
    warned = list(dict.fromkeys(re.findall(r"warning at Simulated ([\w-]+)", result.stdout)))
    assert (warned[0], warned[-1]) == ("far-west", "east")


def test_a_file_is_played_with_its_gaps_and_its_smog(tmp_path, hazecast):
    hours = simulate(8)
    hours.values[:] = float("nan")
    hours["pm25"][:] = [10, 11, 12, 11, 12, float("nan"), 180, 190]
    hours["temperature"][:5] = 4
    (tmp_path / "made-up.csv").write_text(station_csv(hours))
    result = hazecast("demo", tmp_path / "made-up.csv", "--standard", "cn-2012", "--pace", 0)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("no readings") == 1
    assert result.stdout.count("Air-quality warning") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl+C as a signal")
def test_it_serves_the_page_until_ctrl_c():
    command = [sys.executable, "-u", "-m", "hazecast", "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as demo:
        try:
            address = next(found[0] for line in demo.stdout if (found := re.search(r"http://\S+", line)))
            with urlopen(address) as page:
                assert b"Simulated station" in page.read()
        finally:
            demo.send_signal(signal.SIGINT)
            demo.communicate(timeout=60)
    assert demo.returncode == 0
