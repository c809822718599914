import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.air.units import convert
from hazecast.aqi.index import hourly_index
from hazecast.aqi.standards import BUILT_IN, TABLES, load_standard
from hazecast.errors import InputError
from support.factories import ALL, NONE, made_up_hours

STANDARDS = {name: load_standard(name) for name in BUILT_IN}
SITE = """
levels = [{ name = "Fine", colour = "#00aa00" }, { name = "Stop work", colour = "#FF0000" }]
pollutants.pm10.scales = [{ edges = [190] }]
"""


@pytest.mark.parametrize(
    ("name", "pollutant", "unit", "values", "grades"),
    [
        ("cn-2026", "pm25", "ug/m3", [-3, 35, 35.49, 35.5, 60.5, 60.51, 9000], [0, 0, 0, 1, 1, 2, 5]),
        ("cn-2026", "co", "mg/m3", [5.05, 5.06], [0, 1]),
        ("cn-2026", "so2", "ug/m3", [800, 801, 1601], [3, 4, 5]),
        ("cn-2012", "pm25", "ug/m3", [35, 35.01, 75, 76], [0, 1, 1, 2]),
        ("us-epa", "pm25", "ug/m3", [9.05, 9.1, 35.45, 35.5], [0, 1, 1, 2]),
        ("us-epa", "o3", "ppb", [54.9, 55, 70.9, 71, 201], [0, 1, 1, 2, 5]),
        ("us-epa", "co", "ppm", [4.49, 4.5], [0, 1]),
        ("in-naqi", "o3", "ug/m3", [208, 209, 749], [3, 4, 5]),
        ("eu-eea", "pm25", "ug/m3", [5, 5.4], [0, 1]),
        ("uk-daqi", "no2", "ug/m3", [400.49, 400.5, 601], [5, 6, 9]),
        ("fine", "pm10", "ug/m3", [50.5, 51, 601], [0, 1, 7]),
        ("fine", "co", "mg/m3", [0.65, 0.66, 40, np.nan], [0, 1, 3, -1]),
    ],
)
def test_grades_follow_the_standards_rounding(name, pollutant, unit, values, grades):
    bands = STANDARDS[name].bands(pollutant)
    assert bands.grade(convert(pollutant, np.array(values, float), unit)).tolist() == grades


def test_bands_say_what_they_were_made_for():
    assert [STANDARDS[name].bands("pm25").indicative for name in BUILT_IN] == [0, 1, 1, 1, 0, 1, 0]
    assert STANDARDS["us-epa"].bands("o3").window == "8h"
    assert STANDARDS["uk-daqi"].bands("so2").window == "15min"
    assert STANDARDS["eu-eea"].bands("co") is None


@given(st.sampled_from(["cn-2026", "us-epa", "eu-eea", "uk-daqi"]), st.integers(0, 20_000), st.data())
def test_steady_air_has_the_level_of_its_grade(name, twentieths, data):
    standard, pollutant = STANDARDS[name], data.draw(st.sampled_from(["pm25", "pm10", "no2"]))
    hours = made_up_hours(**{pollutant: [twentieths / 20] * 24})
    sub_index = hourly_index(standard, hours, NONE).sub_indices.values[-1, COLUMN[pollutant]]
    assert standard.category_of(sub_index) == standard.bands(pollutant).grade(hours[pollutant])[-1]


@pytest.mark.parametrize("name", BUILT_IN)
def test_no_value_is_too_high_to_grade(name):
    standard = STANDARDS[name]
    for pollutant in filter(standard.bands, POLLUTANTS):
        for value in (1e5, 1e300):
            hours, bands = made_up_hours(**{pollutant: [value] * 24}), standard.bands(pollutant)
            assert bands.grade(hours[pollutant])[-1] == len(bands.levels) - 1
            assert not standard.has_index or hourly_index(standard, hours, NONE).worst[-1] > standard.alert_above


def test_a_users_table_takes_its_files_name(tmp_path):
    (tmp_path / "quarry.toml").write_text(SITE, "utf-8-sig")
    standard = load_standard("quarry.toml", tmp_path)
    assert (standard.name, standard.has_index, standard.alert_above) == ("quarry", False, None)
    assert [level.label for level in standard.levels] == ["fine", "stop_work"]
    assert standard.bands("pm10").grade(np.array([190, 190.1])).tolist() == [0, 1]


def test_built_in_names_may_be_typed_loosely():
    assert load_standard(" US_EPA ").name == "us-epa"


@pytest.mark.parametrize("name", ["us-aqi", "", "x" * 5000, "a\0b"])
def test_an_unknown_name_lists_the_known_ones(name):
    with pytest.raises(InputError, match="use cn-2026, cn-2012"):
        load_standard(name)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("[54, 154,", "[154, 54,", r"pollutants.pm10.scales\[1\].edges: each edge must be higher"),
        ("[54, 154,", "[54.5, 154,", "raise pollutants.pm10.decimals"),
        ("[54, 154,", "[54, 55,", "wider than one step"),
        ("[54, 154,", "[nan, 154,", "finite"),
        ("[54, 154,", '[54, "-",', "may only come first"),
        ("[54, 154,", '["-", 154,', "must start at zero"),
        ("[54, 154,", "[9, 54, 154,", "6 at most"),
        ("pollutants.pm10", "pollutants.pm1", "pollutants.pm1: Input should be 'pm25'"),
        ('unit = "ppm"', 'unit = "furlongs"', "pollutants.co.unit: 'furlongs' is not a unit"),
        ('"#00E400"', '"green"', r"levels\[1\].colour: write it as"),
        ('name = "Good"', 'name = "优"', r"levels\[1\].label: "),
        ('name = "Good"', r'name = "Good\u001b[2J"', r"levels\[1\].name"),
        ("up_to = 150", "up_to = 151", "taken from index.points"),
        ('rounding = "down"', "", "fall between bands"),
        ("alert_above", "alert_abov", "index.alert_above: is missing; add it\n  index.alert_abov: unknown key"),
        ("alert_above = 100", "alert_above = 0", "index.alert_above"),
        ('method = "gapped"', 'method = "levels"', "only with them"),
        ("[index]", "[index", "not valid TOML"),
    ],
)
def test_a_bad_table_is_refused_with_its_key(tmp_path, old, new, problem):
    text = (TABLES / "us-epa.toml").read_text("utf-8")
    assert old in text
    (tmp_path / "mine.toml").write_text(text.replace(old, new), "utf-8")
    with pytest.raises(InputError, match=problem):
        load_standard("mine.toml", tmp_path)


@given(st.sampled_from(BUILT_IN), st.data())
def test_a_table_with_lines_left_out_works_or_is_refused(tmp_path_factory, name, data):
    lines = (TABLES / f"{name}.toml").read_text("utf-8").splitlines()
    dropped = data.draw(st.sets(st.integers(0, len(lines) - 1), max_size=3))
    path = tmp_path_factory.getbasetemp() / "cut.toml"
    path.write_text("\n".join(line for number, line in enumerate(lines) if number not in dropped), "utf-8")
    try:
        standard = load_standard(str(path))
    except InputError:
        return
    index = hourly_index(standard, made_up_hours(**dict.fromkeys(POLLUTANTS, [40] * 24)), ALL)
    assert np.isnan(index.worst[-1]) != standard.has_index
