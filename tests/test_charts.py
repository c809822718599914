from dataclasses import replace
from xml.etree import ElementTree

import numpy as np

from hazecast.air.hours import load_zone
from hazecast.aqi.standards import load_standard
from hazecast.charts import RIGHT, fan_chart
from support.factories import NEW_YEAR, made_up_hours

BANDS = load_standard("cn-2012").bands("pm25")
FAN = np.array([[20.0, 30, 50]] * 6)


def test_a_gap_breaks_the_line_and_the_fan_runs_to_the_right_edge():
    hours = made_up_hours(pm25=[10, 20, None, 30])
    suspect = np.array([False, True, True, False])
    chart = ElementTree.fromstring(fan_chart(hours, "pm25", {hours.last: FAN}, BANDS, suspect))
    *bands, fan = chart.findall("polygon")
    assert [band.get("fill") for band in bands] == [level.colour for level in BANDS.levels[:2]]
    assert f"{RIGHT}," in fan.get("points")
    assert chart.findall("path")[-1].get("d").count("M") == 2
    assert len(chart.findall("circle")) == 1


def test_ticks_follow_the_stations_clock():
    hours = made_up_hours(NEW_YEAR + 1800, load_zone("Asia/Kolkata"), pm25=[10] * 24)
    texts = [text.text for text in ElementTree.fromstring(fan_chart(hours, "pm25", {}, None)).iter("text")]
    assert texts[-4:] == ["06:00", "12:00", "18:00", "2 Jan"]


def test_nothing_to_draw_is_still_a_chart_and_a_tables_text_stays_text():
    hours = made_up_hours(pm25=[None])
    odd = replace(BANDS, levels=tuple(replace(level, colour='"><b>') for level in BANDS.levels))
    chart = fan_chart(hours, "pm25", {hours.last: FAN * np.nan}, odd)
    assert "nan" not in chart
    assert ElementTree.fromstring(chart).find("polygon").get("fill") == '"><b>'
