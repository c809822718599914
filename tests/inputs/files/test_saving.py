"""A station file gives the same hours however it was saved."""

import gzip
import io
import zipfile
from datetime import date, datetime, time, timedelta
from itertools import product
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazecast.air.hours import Hours, hour_start
from hazecast.air.quantities import COLUMN, QUANTITIES
from hazecast.inputs.files.layout import sheets
from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv
from hazecast.text import decode_text

STATION = station_csv(simulate(30, zone=ZoneInfo("Asia/Shanghai")))
HEADER, BODY = STATION.split("\n", 1)


def archive(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as file:
        for name, text in members.items():
            file.writestr(name, text)
    return data.getvalue()


def workbook(**rows_by_sheet):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for name, rows in rows_by_sheet.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


SAVED = {
    "bom": STATION.encode("utf-8-sig"),
    "utf-16 and tabs": STATION.replace(",", "\t").encode("utf-16"),
    "crlf": STATION.replace("\n", "\r\n").encode(),
    "cr": STATION.replace("\n", "\r").encode(),
    "code page": ("Meßstelle Süd\n" + STATION.replace("pm25", "PM2.5 (µg/m³)")).encode("cp1252"),
    "decimal commas": "sep=;\n" + STATION.replace(",", ";").replace(".", ","),
    "quoted": "".join('"' + line.replace(",", '","').replace(".", ",") + '"\n' for line in STATION.split()),
    "spaces": STATION.replace(",", "   "),
    "padded": STATION.replace(",", " , ").replace("\n", ",\n"),
    "capitals": HEADER.upper() + "\n" + BODY,
    "title and footer": f"AlertScenario, hourly\nMade on,2026-01-02\n\n{HEADER}\n\n{BODY}\n,,\nTotal,1,2\n",
    "two downloads": STATION + STATION,
    "nuls": STATION + "\0" * 40,
    "gzip": gzip.compress(STATION.encode()),
    "zip": archive(readme="Hourly values.", hours=STATION),
    "xlsx": workbook(notes=[["About"]], hours=[line.split(",") for line in STATION.split()]),
}


@pytest.mark.parametrize("how", SAVED)
def test_ways_of_saving(read, how):
    assert read(SAVED[how]).csv == STATION


@given(
    zone=st.sampled_from(["UTC", "Asia/Kathmandu", "America/St_Johns", "Europe/London", "Australia/Sydney"]),
    start=st.sampled_from([1_711_800_000, 1_712_400_000, 1_729_980_000, 1_730_580_000]),
    cells=st.lists(st.none() | st.floats(-15, 1e4), min_size=1, max_size=30),
    quantity=st.sampled_from([quantity for quantity in QUANTITIES if quantity != "co"]),
)
def test_station_files_come_back_exactly(read, zone, start, cells, quantity):
    values = np.full((len(cells), len(QUANTITIES)), np.nan)
    values[:, COLUMN[quantity]] = cells
    hours = Hours(hour_start(start, ZoneInfo(zone)), values, ZoneInfo(zone))
    result = read(station_csv(hours))
    assert result.csv == station_csv(hours)
    np.testing.assert_array_equal(result.hours.values, values)
    np.testing.assert_array_equal(result.hours.local_times, hours.local_times)


@pytest.mark.parametrize("rows", [1, 200])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *product(["10μg/m3", "−2 °C", "Łódź", "西安"], ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
        *product(["µg/m3", "µg/m³", "°C", "Zürich", "Münster Süd", "São João", "Peñalara", "Crèche"], ["cp1252"]),
        *product(["高新西区监测站", "西安", "细颗粒物(μg/m3)"], ["gbk"]),
    ],
)
def test_text_in_any_encoding(name, encoding, rows):
    text = f"time,{name},pm25\n" + "2026-01-01 00:00,1,12\n" * rows
    assert decode_text(text.encode(encoding))[0] == text


def test_slices_of_real_stations_come_back_exactly(read, shared):
    random = np.random.default_rng(0)
    for path in sorted(shared.glob("data/eval/*.csv")):
        header, *rows = path.read_text(encoding="utf-8").splitlines()
        for size in (1, 3, 500):
            some = rows[random.integers(len(rows) - size) :][:size]
            hours = read("\n".join([header, *some])).hours
            ours = np.column_stack([hours[quantity] for quantity in header.split(",")[1:]])
            np.testing.assert_array_equal(ours, [[float(c or "nan") for c in r.split(",")[1:]] for r in some])


def test_a_workbook_s_own_dates_and_times(read):
    rows = [[date(2024, 3, 15), time(23), 1.234], [date(2024, 3, 15), timedelta(days=1), "2,5"]]
    result = read(workbook(data=[["Date", "Time", "PM10"], *rows]), "UTC")
    assert result.lines[1:] == ["2024-03-15T22:00:00+00:00,1.234", "2024-03-15T23:00:00+00:00,2.5"]


def test_several_sheets_need_a_choice(read, refusal):
    stamp = datetime.fromisoformat("2024-03-15T08:00")
    data = workbook(north=[["time", "pm25"], [stamp, 1]], south=[["time", "pm25"], [stamp, 2]])
    assert "--sheet NAME: 'north', 'south'" in refusal(data, "UTC")
    assert read(data, "UTC", sheet="South")["pm25"] == [2]


def test_a_table_without_a_header(read, refusal):
    assert "--column pm25=NAME" in refusal(BODY)
    assert read(BODY, columns={"pm10": "#3"})["pm10"] == read(STATION)["pm10"]


def test_lines_whose_cells_have_shifted_are_not_read(read, refusal):
    assert "more cells than the header" in refusal(STATION.replace(".", ","))
    result = read(STATION.replace(".", ",", 1))
    assert result["pm25"] == read(STATION)["pm25"][1:]
    assert "line 2" in result.notes


def test_a_number_cut_short_by_a_power_cut_is_dropped(read):
    assert read("time,pm25,pm10,o3\n2024-03-15T00:00Z,110,120,5\n2024-03-15T01:00Z,111,1")["pm10"] == [
        120,
        None,
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (HEADER, "no rows"),
        (b"PAR1\x00\x01", "Parquet"),
        (bytes(range(256)) * 9, "not text"),
        (SAVED["xlsx"][:900], "damaged"),
        (SAVED["gzip"][:90], "damaged"),
        (STATION.replace("\n2025", '\n"2025', 1), "quotation marks"),
        (STATION + "," * 6000, "limit"),
    ],
    ids=lambda value: value if len(value) < 20 and isinstance(value, str) else "",
)
def test_what_is_not_a_table(refusal, content, cause):
    assert cause in refusal(content)


def test_an_archive_is_not_unpacked_past_the_limit(refusal, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_FILE_BYTES", 1000)
    assert "unpacks to over" in refusal(gzip.compress(STATION.encode()))


def test_notes_carry_no_terminal_codes(read):
    assert "\x1b" not in read(STATION.replace("pm10", "\x1b[2Jextra")).notes
