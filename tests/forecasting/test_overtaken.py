import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hazecast.aqi.standards import load_standard
from hazecast.forecasting.distribution import LEADS, LEVELS, PEAK, Q10, Q50
from hazecast.forecasting.overtaken import RunningHour, revise

BANDS = load_standard("us-epa").bands("pm25")
AMOUNTS = st.floats(0, 2000)


def made_up(median):
    return np.tile(median * (0.7 + 0.6 * LEVELS), (LEADS + 1, 1))


@given(AMOUNTS, st.integers(1, 3), st.floats(0, 0.999), AMOUNTS, AMOUNTS)
def test_a_revision_is_a_distribution_that_counts_what_the_hour_has_held(median, lead, elapsed, so_far, level):
    before = made_up(median)
    if (after := revise(before, lead, RunningHour(elapsed, so_far, level, level), BANDS)) is not None:
        assert (np.diff(after) >= -1e-9).all()
        assert (after[PEAK] >= after[:LEADS]).all()
        assert (after[: lead - 1] == before[: lead - 1]).all()
        assert after[lead - 1, 0] >= elapsed * so_far - 1e-9


def test_air_within_the_range_or_the_grade_revises_nothing():
    assert revise(made_up(20), 1, RunningHour(0.5, 21, 22, 23), BANDS) is None
    assert revise(made_up(2), 1, RunningHour(0.5, 8, 8, 8), BANDS) is None


def test_a_puff_changes_its_own_hour_alone():
    after = revise(made_up(6), 1, RunningHour(0.5, 60, 6, 200), BANDS)
    assert after[0, Q10] > 30
    assert np.allclose(after[1:LEADS, Q50], 6)
