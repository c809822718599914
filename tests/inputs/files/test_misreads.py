"""Made-up tables of the kinds that are easily taken for something else."""

import gzip
import io
import subprocess
import sys

import openpyxl
import pytest

from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import parse_file
from hazecast.inputs.network_folder import read_positions
from inputs.files.test_values import column

KOREAN = "지역,측정소코드,측정소명,측정일시,SO2,CO,O3,NO2,PM10,PM25\n" + "".join(
    f"서울,{code},{name},20240101{hour:02},0.003,0.5,0.02,0.03,40,{hour}\n"
    for code, name in ((111, "중구"), (112, "종로구"))
    for hour in range(1, 25)
)


@pytest.mark.parametrize("other", ["PM10_Measured", "has_pm10", "PM10 threshold", "pm10_wibble", "PM10 particles"])
def test_a_flag_or_a_setting_is_no_measurement(read, other):
    assert read(column(f"pm25;{other}", "5;0", "6;1")).lines[0] == "time,pm25"
    assert read(column(f"pm25;PM10;{other}", "5;;0", "6;;7")).lines[0] == "time,pm25"


def test_a_flag_alone_is_asked_about(read, refusal):
    text = column("PM10_Measured", "0", "1")
    assert "--column pm25=NAME" in refusal(text)
    assert read(text, columns={"pm10": "PM10_Measured"})["pm10"] == [0, 1]


def test_pm10_beside_pm100_is_pm1(read):
    assert read(column("pm10_env;pm25_env;pm100_env", "1;2;3")).lines[1].endswith(",2,3")


def test_units_inside_headings(read):
    assert read(column("pm25;tempf;windspeedmph;baromabsin", "1;50;10;29.5")).lines[1].endswith(",10,998.984755,4.4704")


def test_a_position_or_an_index_is_no_station_and_no_value(read, refusal):
    assert read(column("Site_Lat;Param_Name;Param_NowCast_Value;Param_Value", "40.5;PM2.5;9;11"))["pm25"] == [11]
    assert read(column("lat;lon;parameter;Harbour", "40.5;9.1;PM2.5;11"))["pm25"] == [11]
    assert "no concentration" in refusal(column("Latitude;parameter;AQI", "40.5;PM2.5;55"))


def test_a_row_for_each_pollutant_without_a_header(read, refusal):
    rows = [f"40.5,-100.25,2026-07-09T0{hour}:00,PM2.5,{hour + 11},UG/M3" for hour in range(3)]
    assert read("\n".join(rows), "UTC")["pm25"] == [11, 12, 13]
    with_index = "\n".join(f"{row},{50 + at}" for at, row in enumerate(rows))
    assert "'#5: 11', '#7: 50' is the concentration, as in --column value=#5" in refusal(with_index, "UTC")
    assert read(with_index, "UTC", columns={"value": "#5"})["pm25"] == [11, 12, 13]


def test_airnow_s_file_without_a_header_is_in_utc(read):
    text = (
        "09/07/26|15:00|010000001|MILL LANE|-6|OZONE|PPB|10|Agency\n09/07/26|15:00|010000002|QUAY|-6|OZONE|PPB|9|Agency"
    )
    assert read(text, "America/Chicago", site="mill lane").lines[1] == "2026-09-07T10:00:00-05:00,19.630675"


@pytest.mark.parametrize("names", ["pm2_5_atm;pm2_5_atm_b", "pm2.5_alt_a;pm2.5_alt_b", "PM2.5 A;PM2.5 B"])
def test_twin_channels_are_compared(read, names):
    text = column(f"{names};pm10", "20;24;30", "0;80;1", ";7;9", "300;0;1", "5;5;6")
    result = read(text)
    assert (result["pm25"], result["pm10"]) == ([22, None, 7, None, 5], [30, None, 9, None, 6])
    assert "dropped 2 rows as twins_disagree" in result.notes
    assert read(text, columns={"pm25": "#3"})["pm25"] == [24, 80, 7, 0, 5]


def test_twin_channels_that_part_in_smoke_leave_no_clean_hour(read):
    rows = ["5,5,8"] * 106 + ["900,300,1000"] * 14 + ["5,5,8"] * 60
    text = "".join(f"2026-03-01T{minute // 60:02}:{minute % 60:02}Z,{row}\n" for minute, row in enumerate(rows))
    result = read("time,pm2_5_a,pm2_5_b,pm10\n" + text)
    assert (result["pm25"], result["pm10"]) == ([5, None, 5], [8, None, 8])
    assert "pm25, pm10: dropped 1 hour that would look clean" in result.notes


@pytest.mark.parametrize("headings", ["TIME,PM25,PM25_END,PM25_THIN", "Time,Pm25,Pm25 End,PM2.5 thin"])
def test_an_hour_s_details_are_known_however_their_headings_are_typed(read, headings):
    row = "2026-03-01T10:00:00+00:00,20,90,1"
    assert read(f"{headings}\n{row}\n").lines == ["time,pm25,pm25_end,pm25_thin", row]


def test_twins_are_known_in_capitals(read):
    assert read(column("PM2.5 A (µg/m³);PM2.5 B (µg/m³)".upper(), "20;24"))["pm25"] == [22]


@pytest.mark.parametrize(
    "text",
    [
        "Station ID,Latitude (°N),Longitude [deg]\nyard,48.5,-11\n",
        "station,lat,lon\n,deg,deg\nyard,\uff14\uff18\uff0e\uff15,-11\n",
        "```\nstation,lat,lon\nyard,48.5,-11\n```\n",
    ],
)
def test_a_list_of_stations_as_people_type_it(text):
    assert read_positions(text.encode()) == {"yard": (48.5, -11)}


def test_particle_counts_are_refused(read, refusal):
    assert "particle counts" in refusal(column("P1;durP1;P2;durP2", "900;55000;60;3800"))
    assert read(column("P1;durP1;P2;durP2", "9;;6;"))["pm25"] == [6]
    assert "no concentration" in refusal(column("PM2.5 (#/cm3)", "900"))
    assert "not a unit" in refusal(column("PM2.5 (#/L)", "900"))


def test_provisional_days_count(read):
    assert read("date,pm25\n2026-01-13 23:00,1\n##2026-01-14 00:00,2\n", "UTC")["pm25"] == [1, 2]


def test_all_that_is_missing_is_asked_for_at_once(read, refusal):
    message = refusal(KOREAN.encode("cp949"))
    options = ["--timezone", "--site", "종로구", *(f"--unit {gas}=UNIT" for gas in ("so2", "no2", "co", "o3"))]
    assert [option for option in options if option not in message] == []
    units = dict.fromkeys(("so2", "no2", "co", "o3"), "ppm")
    result = read(KOREAN.encode("cp949"), "Asia/Seoul", site="중구", units=units)
    assert (result.times[0], result["pm25"][0], result["co"][0]) == ("2024-01-01T00:00:00+09:00", 1, 0.573)


def test_a_gas_without_a_unit_is_ours_only_under_a_station_file_s_headings(read, refusal):
    assert "--unit no2=UNIT" in refusal(column("NO2", "25"))
    assert "--unit no2=UNIT" in refusal(column("no2;no;pm1", "25;1;1"))
    assert "--unit no2=UNIT" in refusal(column("pm25;no2", "9;0.025"))
    assert read(column("pm25;no2", "9;25"))["no2"] == [25]
    assert read(column("no2;Ozone (ppb)", "25;1").replace("date", "time"))["no2"] == [25]


def test_rows_that_the_file_disowns_are_told_from_empty_ones():
    text = column("pm25;flag", "1;ok", ";ok", "-999;ok", "4;invalid", ";invalid", "6*;ok")
    (series,) = parse_file(text.encode(), FileOptions()).series
    assert series.invalid.tolist() == [False, False, True, True, True, True]


def in_little_memory(path):
    command = f"ulimit -v 1500000; exec {sys.executable} -m hazecast convert {path}"
    return subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("stray", ["A1048576", "XFD1048576", "XFD2"])
def test_a_workbook_with_a_stray_cell_is_read(tmp_path, stray):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["time", "pm25", *(f"other {number}" for number in range(60))])
    book.active.append(["2026-01-01T00:00Z", 5])
    book.active[stray] = "x"
    book.save(data)
    (tmp_path / "book.xlsx").write_bytes(data.getvalue())
    done = in_little_memory(tmp_path / "book.xlsx")
    assert done.stdout.split() == ["time,pm25", "2026-01-01T00:00:00+00:00,5"]
    assert stray in done.stderr


@pytest.mark.parametrize(("lines", "cause"), [(90_000_000, "over 10,000,000 lines"), (3_000_000, "are empty")])
def test_an_archive_of_empty_lines_is_refused(tmp_path, lines, cause):
    (tmp_path / "empty.gz").write_bytes(gzip.compress(b"time,pm25" + b",x" * 20 + b"\n" * lines, 1))
    done = in_little_memory(tmp_path / "empty.gz")
    assert (done.returncode, cause in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("name", "options", "line"),
    [
        ("measured-flags.dat", {"zone": "America/Chicago", "site": "MILL LANE"}, "2026-09-27T10:00:00-05:00,5.3"),
        ("long-with-coordinates.csv", {"zone": "UTC"}, "2026-07-09T00:00:00+00:00,11.5"),
        ("twin-channels.csv", {}, "2026-03-01T10:00:00+00:00,22,22,"),
        ("provisional-rows.csv", {}, "2026-01-14T00:00:00+00:00,11"),
        ("eea-fixed-offset.csv", {"zone": "Europe/Athens"}, "2026-07-01T14:00:00+03:00,11.5"),
        ("big5.csv", {"zone": "Asia/Taipei", "units": {"no2": "ppb", "o3": "ppb", "co": "ppm"}}, "+08:00,20,35,19.7"),
    ],
)
def test_the_reference_cases(read, shared, name, options, line):
    assert line in read((shared / "data" / "misread" / name).read_bytes(), **options).csv
