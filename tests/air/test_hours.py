from datetime import datetime

import numpy as np
import pytest

from hazecast.air.hours import DAY, HOUR, hour_start, load_zone, rfc3339
from hazecast.errors import InputError
from hazecast.inputs.simulated import simulate


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("zone", "moment", "start"),
    [
        ("Asia/Kolkata", "2026-05-01T05:29:59Z", "2026-05-01T10:00:00+05:30"),
        ("Asia/Kathmandu", "2026-05-01T04:15:00Z", "2026-05-01T10:00:00+05:45"),
        ("Europe/Berlin", "2026-10-25T00:30:00Z", "2026-10-25T02:00:00+02:00"),
        ("Europe/Berlin", "2026-10-25T01:30:00Z", "2026-10-25T02:00:00+01:00"),
        ("Australia/Lord_Howe", "2026-01-10T00:00:00Z", "2026-01-10T10:30:00+11:00"),
    ],
)
def test_hours_follow_the_stations_clock(zone, moment, start):
    assert rfc3339(hour_start(at(moment), load_zone(zone)), load_zone(zone)) == start


def test_days_have_23_and_25_hours_when_the_clock_changes():
    hours = simulate(365 * 24, until=at("2027-01-01T00:00+01:00"), zone=load_zone("Europe/Berlin"))
    lengths = np.unique(hours.local_times // DAY, return_counts=True)[1]
    assert sorted(lengths[lengths != 24]) == [23, 25]


def test_rows_outside_the_table_are_missing():
    hours = simulate(3)
    wider = hours.rows(-2, 4)
    assert wider.start == hours.start - 2 * HOUR
    assert np.isnan(wider["pm25"]).tolist() == [True, True, False, False, False, True]
    assert wider.until_last_pollutant().last == hours.last


@pytest.mark.parametrize("name", ["Mars/Olympus", "", "../etc/passwd", "Europe"])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(InputError, match="not a time zone"):
        load_zone(name)
