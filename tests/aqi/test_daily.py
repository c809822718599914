from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from hazecast.air.units import per_ppb
from hazecast.aqi.daily import Series, daily_index, daily_series, daily_values
from hazecast.aqi.standards import BUILT_IN, load_standard
from hazecast.inputs.simulated import simulate
from support.factories import NONE, made_up_hours


def days_of(name, series, at_midnight=False, **options):
    days = daily_values(load_standard(name), made_up_hours(**options), at_midnight=at_midnight)
    return [None if np.isnan(value) else round(value, 2) for value in days.values[:, days.series.index(series)]]


@pytest.mark.parametrize(("name", "needs"), [("cn-2026", 20), ("us-epa", 18), ("in-naqi", 16), ("uk-daqi", 18)])
def test_a_daily_mean_needs_the_standards_count_of_hours(name, needs):
    values = [500] * needs + [None] * (24 - needs) + [500] * (needs - 1)
    assert days_of(name, Series("pm25", 24), pm25=values) == [500, None]


def test_chinas_ozone_windows_stay_within_the_day_and_the_uks_reach_back():
    ozone = [10] * 20 + [90] * 8 + [10] * 20
    assert days_of("cn-2026", Series("o3", 8), o3=ozone) == [50, 50]
    assert days_of("uk-daqi", Series("o3", 8), o3=ozone) == [50, 90]


def test_us_ozone_runs_into_the_next_morning_unless_taken_at_midnight():
    ozone = [10] * 23 + [90] * 8 + [10] * 24
    assert days_of("us-epa", Series("o3", 8), o3=ozone)[:2] == [90, 10]
    assert days_of("us-epa", Series("o3", 8), at_midnight=True, o3=ozone)[:2] == [20, 10]


def test_a_polluted_maximum_counts_on_an_incomplete_day():
    ozone = [None] * 10 + [170] * 8 + [None] * 16 + [150] * 8
    assert days_of("cn-2026", Series("o3", 8), o3=ozone) == [170, None]


def test_days_follow_the_stations_clock_through_summer_time():
    zone = ZoneInfo("Europe/London")
    start = int(datetime(2026, 3, 28, tzinfo=zone).timestamp())
    hours = made_up_hours(start, zone, pm25=[10] * 24 + [20] * 23 + [30] * 24)
    days = daily_values(load_standard("uk-daqi"), hours)
    assert days.values[:, 0].tolist() == [10, 20, 30]
    assert days.last_rows.tolist() == [23, 46, 70]
    assert str(days.dates[1].astype("datetime64[D]")) == "2026-03-29"


def test_the_daily_index_reads_the_daily_scales():
    def index(name, **columns):
        standard = load_standard(name)
        return daily_index(standard, daily_values(standard, made_up_hours(**columns)).values, NONE).value[0]

    assert index("cn-2026", so2=[150] * 24) == 100
    assert index("cn-2026", co=[2.2] * 24) == 55
    assert index("cn-2026", o3=[10] * 23 + [300]) == 23
    assert index("cn-2012", o3=[10] * 23 + [300]) == 150
    assert index("us-epa", pm25=[35.9] * 24, no2=[per_ppb("no2") * 53] * 24) == 102


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_day_at_midnight_does_not_depend_on_later_hours(name):
    standard, hours = load_standard(name), simulate(24 * 6)
    whole = daily_values(standard, hours, at_midnight=True)
    for day, last in enumerate(whole.last_rows):
        so_far = daily_values(standard, hours.rows(0, last + 1), at_midnight=True)
        np.testing.assert_array_equal(so_far.values[-1], whole.values[day])
    assert np.isfinite(whole.values).all()
    assert whole.series == daily_series(standard)
