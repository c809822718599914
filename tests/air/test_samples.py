import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hazecast.air.samples import Samples


def made_up(interval, values, period=0):
    ends = interval * np.arange(1.0, len(values) + 1)
    return Samples(ends, np.full(len(values), float(period)), np.array(values, float))


@given(st.lists(st.floats(0, 1000), min_size=1, max_size=40))
def test_eight_minutes_are_eight_samples_of_a_minute(values):
    samples = made_up(60, values)
    lowest, means = samples.lasting(480, lone_mean=False)
    assert np.isnan(lowest[:7]).all()
    for place in range(7, len(values)):
        assert lowest[place] == min(values[place - 7 : place + 1])
        assert np.isclose(means[place], np.mean(values[place - 7 : place + 1]))
    assert np.isclose(samples.live()[-1], np.mean(values[-10:]))


def test_one_mean_may_last_but_never_one_bare_sample():
    assert made_up(600, [5, 300], 600).lasting(480, lone_mean=True)[0].tolist() == [5, 300]
    assert made_up(600, [5, 300], 600).lasting(480, lone_mean=False)[0][-1] == 5
    assert made_up(600, [5, 300]).lasting(480, lone_mean=True)[0][-1] == 5


def test_nothing_lasts_through_a_long_silence():
    assert np.isnan(made_up(3000, [300, 300]).lasting(480, lone_mean=False)[0]).all()


def test_a_fast_sensors_dip_is_averaged_away():
    assert made_up(20, [90, 0, 90, 30, 30, 30]).by_minute().values.tolist() == [60, 30]
