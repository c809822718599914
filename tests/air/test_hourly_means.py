import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazecast.air.hourly_means import hourly_means


def hour_of(seconds, values, period=0, quantity="pm25", earlier=()):
    seconds = np.array(seconds, float)
    periods, earlier = np.full(len(seconds), period), np.array(earlier, int)
    return hourly_means(quantity, seconds, periods, np.array(values, float), 1, earlier)


def mean_of(*arguments, **options):
    found = hour_of(*arguments, **options)
    return found.means[0] if found.complete[0] else np.nan


@pytest.mark.parametrize(
    ("gap", "count", "period", "counts"),
    [
        (60, 45, 0, True),
        (60, 44, 0, False),
        (5, 540, 0, True),
        (5, 520, 0, False),
        (300, 9, 0, True),
        (300, 8, 0, False),
        (89, 40, 0, True),
        (145, 25, 0, True),
        (1, 1, 0, False),
        (900, 3, 900, True),
        (600, 4, 600, False),
        (1800, 2, 1800, True),
    ],
)
def test_an_hour_needs_three_quarters_of_its_minutes(gap, count, period, counts):
    mean = mean_of(np.arange(count) * gap, [7.5] * count, period)
    assert mean == 7.5 if counts else np.isnan(mean)


@pytest.mark.parametrize(
    ("minutes", "period", "earlier", "thin"),
    [
        ([7, 27, 47], 0, [], True),
        ([7, 47], 0, [-53, -33, -13], True),
        ([0, 30], 0, [], True),
        (range(0, 60, 5), 60, [], True),
        ([20], 0, [-40], True),
        ([20], 0, [], False),
        ([59], 0, range(-200, -60), False),
        ([7], 0, [-53, -33, -13], False),
    ],
)
def test_a_slow_sensor_is_judged_by_its_own_rhythm(minutes, period, earlier, thin):
    found = hour_of(60 * np.array(minutes), [7.5] * len(minutes), period, earlier=earlier)
    assert found.thin[0] == found.complete[0] == thin


def test_a_value_that_is_sent_on_change_lasts_until_the_next():
    assert mean_of([600, 720], [305, 5], earlier=[-170, -110, -50]) == 15


def test_a_burst_weighs_as_much_as_any_other_minute():
    seconds = [*range(60), *range(60, 3600, 60)]
    assert mean_of(seconds, [70] * 60 + [10] * 59) == 11


def test_wind_either_side_of_north_is_north():
    assert mean_of([0, 1800], [350, 10], 1800, "wind_direction") == 0


def test_rain_over_periods_adds_up():
    assert mean_of([0, 900, 1800, 2700], [0.2, 0, 1, 0.3], 900, "rain") == 1.5


samples = st.dictionaries(st.integers(0, 3 * 3600 - 1), st.integers(-50, 30_000).map(lambda n: n / 10), min_size=40)


@given(samples, st.randoms(use_true_random=False))
def test_each_hour_depends_on_its_own_samples_and_the_rhythm_before_in_any_order(by_second, random):
    pairs = list(by_second.items())
    random.shuffle(pairs)
    seconds, values = np.array(pairs).T
    means = hourly_means("pm25", seconds, 0 * seconds, values, 3).means
    for hour, mean in enumerate(means):
        own = sorted((second % 3600, value) for second, value in pairs if second // 3600 == hour)
        earlier = sorted({second // 60 - 60 * hour for second, _ in pairs if second // 3600 < hour})
        np.testing.assert_allclose(mean, hour_of(*np.reshape(own, (-1, 2)).T, earlier=earlier).means[0], atol=2e-6)
        assert np.isnan(mean) or min(v for _, v in own) <= mean <= max(v for _, v in own)
