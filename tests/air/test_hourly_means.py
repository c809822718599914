import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazecast.air.hourly_means import hourly_means


def mean_of(seconds, values, period=0, quantity="pm25"):
    seconds = np.array(seconds, float)
    return hourly_means(quantity, seconds, np.full(len(seconds), period), np.array(values, float), 1)[0]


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
        (1800, 2, 0, False),
        (1, 1, 0, False),
        (900, 3, 900, True),
        (600, 4, 600, False),
        (1800, 2, 1800, True),
        (300, 12, 60, False),
    ],
)
def test_an_hour_needs_three_quarters_of_its_minutes(gap, count, period, counts):
    mean = mean_of(np.arange(count) * gap, [7.5] * count, period)
    assert mean == 7.5 if counts else np.isnan(mean)


def test_a_burst_weighs_as_much_as_any_other_minute():
    seconds = [*range(60), *range(60, 3600, 60)]
    assert mean_of(seconds, [70] * 60 + [10] * 59) == 11


def test_wind_either_side_of_north_is_north():
    assert mean_of([0, 1800], [350, 10], 1800, "wind_direction") == 0


def test_rain_over_periods_adds_up():
    assert mean_of([0, 900, 1800, 2700], [0.2, 0, 1, 0.3], 900, "rain") == 1.5


samples = st.dictionaries(st.integers(0, 3 * 3600 - 1), st.integers(-50, 30_000).map(lambda n: n / 10), min_size=40)


@given(samples, st.randoms(use_true_random=False))
def test_each_hour_depends_on_its_own_samples_in_any_order(by_second, random):
    pairs = list(by_second.items())
    random.shuffle(pairs)
    seconds, values = np.array(pairs).T
    means = hourly_means("pm25", seconds, 0 * seconds, values, 3)
    for hour, mean in enumerate(means):
        own = sorted((second % 3600, value) for second, value in pairs if second // 3600 == hour)
        np.testing.assert_allclose(mean, mean_of([s for s, _ in own], [v for _, v in own]), atol=2e-6)
        assert np.isnan(mean) or min(v for _, v in own) <= mean <= max(v for _, v in own)
