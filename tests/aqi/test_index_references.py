"""The indices against reference vectors, and against what China's network and AirNow published."""

import csv
import json
from datetime import datetime

import numpy as np
import pytest

from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.air.units import convert
from hazecast.aqi.index import hourly_index
from hazecast.aqi.scales import FIRM
from hazecast.aqi.standards import load_standard
from support.factories import ALL, NONE, made_up_hours

# The EEA's bands before their revision. Not built in, so they also try a table as a user would write it.
OLD_EEA = """
levels = [
    { name = "Good", colour = "#50F0E6" }, { name = "Fair", colour = "#50CCAA" },
    { name = "Moderate", colour = "#F0E641" }, { name = "Poor", colour = "#FF5050" },
    { name = "Very poor", colour = "#960032" }, { name = "Extremely poor", colour = "#7D2181" },
]
index = { method = "levels", alert_above = 3 }
[pollutants]
pm25.scales = [{ window = "24h", edges = [10, 20, 25, 50, 75] }]
pm10.scales = [{ window = "24h", edges = [20, 40, 50, 100, 150] }]
no2.scales = [{ edges = [40, 90, 120, 230, 340] }]
o3.scales = [{ edges = [50, 100, 130, 240, 380] }]
so2.scales = [{ edges = [100, 200, 350, 500, 750] }]
"""
STANDARDS = {
    "CN_HJ633_2026": "cn-2026",
    "CN_HJ633_2012": "cn-2012",
    "US_EPA_2024": "us-epa",
    "IN_NAQI": "in-naqi",
    "EU_EEA_2024": "eu-eea",
    "EU_EEA_OLD": "old-eea.toml",
    "UK_DAQI": "uk-daqi",
}


def read_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def our_name(pollutant):
    return pollutant.lower().replace(".", "")


def read_on_one_scale(standard, pollutant, window, value):
    """The sub-index that this window alone gives, or None."""
    for scales, period in ((standard.daily, "daily"), (standard.hourly, "hourly")):
        for number, scale in enumerate(scales.scales):
            if scale.pollutant == pollutant and window in (scale.table.window, scale.average(period)):
                whole, present = scales.millionths(np.full((len(scales.scales), 1), value))
                index, standing = scales.read(*scales.rounded(whole, np.ones_like(whole)), present)
                return index[number, 0] if standing[number, 0] == FIRM else None
    raise AssertionError(f"{standard.name} has no {window} scale for {pollutant}")


def test_every_reference_vector(shared, tmp_path):
    (tmp_path / "old-eea.toml").write_text(OLD_EEA)
    standards = {key: load_standard(name, tmp_path) for key, name in STANDARDS.items()}
    rows, wrong = read_rows(shared / "reference/index-vectors.csv"), []
    for row in rows:
        standard, pollutant = standards[row["standard"]], our_name(row["pollutant"])
        value = convert(pollutant, float(row["value"]), row["unit"], standard.celsius)
        index = read_on_one_scale(standard, pollutant, row["averaging"], value)
        found = ("", "") if index is None else (str(index), standard.levels[standard.category_of(index)].name)
        if found != (row["expected_index"], row["expected_category"]):
            wrong.append((row, found))
    assert (len(rows), wrong) == (734, [])


def test_every_nowcast_case(shared):
    cases = json.loads((shared / "reference/nowcast-cases.json").read_text("utf-8"))["cases"]
    standard = load_standard("us-epa")
    assert len(cases) == 16
    for case in cases:
        pollutant = our_name(case["pollutant"])
        index = hourly_index(standard, made_up_hours(**{pollutant: case["hours_newest_first"][::-1]}), NONE)
        wanted = np.array([case["nowcast_truncated"], case["expected_index"]], float)
        found = [index.sub_indices.concentrations[-1, COLUMN[pollutant]], index.value[-1]]
        found = [np.nan, np.nan] if index.indicative[-1] else found  # a stand-in is no NowCast
        assert found == pytest.approx(wanted, abs=1e-9, nan_ok=True), case["name"]


def test_the_aqi_published_for_xian(shared):
    rows = read_rows(shared / "data/published/cnemc-xian-gaoxin-west-2019.csv")
    columns = {our_name(name): [row[name] or None for row in rows] for name in rows[0] if name != "datetime"}
    hours = made_up_hours(**{pollutant: columns[pollutant] for pollutant in POLLUTANTS})
    published = np.array(columns["aqi"], float)
    complete = ~np.isnan(hours.values[:, : len(POLLUTANTS)]).any(axis=1) & ~np.isnan(published)
    ours = hourly_index(load_standard("cn-2012"), hours, ALL).value
    assert complete.sum() == 7803
    assert np.array_equal(ours[complete], published[complete])


def test_the_nowcast_published_by_airnow(shared):
    rows = read_rows(shared / "data/exports/airnow-embassy.csv")
    times = [datetime.fromisoformat("{Year}-{Month}-{Day}T{Hour}:00Z".format(**row)) for row in rows]
    places = [round((time - times[0]).total_seconds() / 3600) for time in times]
    raw, published = np.full((2, max(places) + 1), np.nan)
    raw[places] = [row["Raw Conc."] if row["QC Name"] == "Valid" else np.nan for row in rows]
    published[places] = [row["NowCast Conc."] for row in rows]
    ours = hourly_index(load_standard("us-epa"), made_up_hours(pm25=raw), NONE).sub_indices[:, 0]
    ours = np.where(ours.indicative, np.nan, ours.concentrations)
    compared = published > -999
    differ = compared & ~np.isclose(ours, published, rtol=0, atol=1e-9)
    before_the_file = differ & (np.arange(len(raw)) < 11)
    # Where two of the last three hours are missing there is no NowCast, and AirNow repeats its last one.
    repeated = differ & np.isnan(ours) & (published == np.roll(published, 1))
    assert (compared.sum(), differ.sum()) == (7195, 21)
    assert (before_the_file.sum(), repeated.sum()) == (7, 14)
