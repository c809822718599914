from hazecast.air.closing import ClosedHour, Maintenance, close_hour, revise
from hazecast.air.readings import Reading

START = 1_767_225_600


def minutes(values, first=0, **status):
    return [Reading(START + 60 * (first + n), 0, {"pm25": value}, status) for n, value in enumerate(values)]


def close(*readings, maintenance=()):
    return close_hour(START, {"logger": readings}, maintenance)


def test_too_few_samples_are_kept_as_incomplete():
    closed = close(*minutes([8] * 44))
    assert closed == ClosedHour({}, {"pm25": (8, "incomplete")})
    assert not closed.settled


def test_an_hourly_mean_stands_above_samples():
    assert close(*minutes([8] * 60), Reading(START, 3600, {"pm25": 9})).values == {"pm25": 9}


def test_an_hourly_status_withdraws_the_samples():
    closed = close(*minutes([8] * 60), Reading(START, 3600, {}, {"pm25": "invalid"}))
    assert closed == ClosedHour({}, {"pm25": (None, "invalid")})
    assert closed.settled == {"pm25"}


def test_a_short_calibration_leaves_the_rest_of_the_hour():
    assert close(*minutes([8] * 50), *minutes([400] * 10, 50, pm25="calibrating")).values == {"pm25": 8}


def test_a_long_calibration_takes_the_hour_and_says_so():
    closed = close(*minutes([8] * 30), *minutes([400] * 30, 30, pm25="calibrating"))
    assert closed.rejected == {"pm25": (400, "calibrating")}


def test_any_maintenance_spoils_an_hourly_mean_of_its_quantities():
    span = Maintenance(START + 3500, START + 4000, ("no2",))
    closed = close(Reading(START, 3600, {"pm25": 9, "no2": 300}), maintenance=[span])
    assert closed == ClosedHour({"pm25": 9}, {"no2": (300, "maintenance")})


def test_maintenance_from_the_end_of_the_hour_does_not_touch_it():
    span = Maintenance(START + 3600, START + 4000, ("pm25",))
    assert close(Reading(START, 3600, {"pm25": 9}), maintenance=[span]).values == {"pm25": 9}


def test_sources_weigh_the_same_and_a_failed_one_does_not_count():
    sources = {"fast": minutes([10] * 60), "slow": [Reading(START, 3600, {"pm25": 20})], "dead": minutes([0])}
    assert close_hour(START, sources, ()) == ClosedHour({"pm25": 15})


def test_a_late_sample_does_not_undo_a_sealed_hour_but_a_status_does():
    sealed = ClosedHour({"pm25": 8, "no2": 30})
    assert revise(sealed, close(*minutes([99]))) == sealed
    withdrawn = revise(sealed, close(Reading(START, 3600, {}, {"no2": "invalid"})))
    assert withdrawn == ClosedHour({"pm25": 8}, {"no2": (30, "invalid")})
