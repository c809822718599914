import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazecast_training.search.swarm import HUNTER_SHARE, STEPS, hunter_prey, minimise

SHIFT = np.array([0.6, -0.7, 0.5, -0.4, 0.8, 0.3, -0.6])  # both methods drift to the origin by themselves
BOX = [(-1, 1)] * 7


def sphere(point):
    return float(((point - SHIFT) ** 2).sum())


@pytest.mark.parametrize("method", STEPS)
def test_beats_random_search_on_a_shifted_optimum(method):
    found = [minimise(sphere, BOX, step=STEPS[method], generations=40, seed=seed).value for seed in range(9)]
    drawn = np.random.default_rng(0).uniform(-1, 1, (9, 320, 7))
    assert np.median(found) < np.median(((drawn - SHIFT) ** 2).sum(axis=2).min(axis=1))


def test_hunter_prey_converges_on_a_shifted_optimum():
    assert minimise(sphere, BOX, agents=30, generations=100).point == pytest.approx(SHIFT, abs=1e-3)


@given(st.sampled_from(list(STEPS)), st.integers(1, 30), st.floats(0, 1), st.integers(0, 999))
def test_steps_stay_in_the_box_and_change_nothing(method, agents, progress, seed):
    random = np.random.default_rng(seed)
    positions = random.uniform(-1, 1, (agents, 3))
    before = positions.copy()
    assert (np.abs(STEPS[method](positions, agents - 1, positions[0], progress, random)) <= 1).all()
    assert (positions == before).all()


def test_an_agent_on_the_best_point_leaves_it_only_to_hunt_the_outlier():
    random = np.random.default_rng(0)
    positions = np.array([[0.1], [0.2], [0.3], [-0.9]])
    moves = np.array([hunter_prey(positions, 0, positions[0], 0, random)[0] for _ in range(2000)])
    hunts = moves[moves != 0.1]
    assert len(hunts) / len(moves) == pytest.approx(HUNTER_SHARE, abs=0.02)
    assert (hunts.min(), hunts.max()) == pytest.approx((-0.9, 0), abs=0.02)


def test_minimise_starts_at_the_first_point_skips_repeats_and_survives_nan():
    tried = []

    def function(point):
        tried.append(float(point[0]))
        return np.nan if point[0] > 25 else abs(point[0] - 20)

    found = minimise(function, [(10, 50)], first=[30])
    assert tried[0] == 30
    assert len(set(tried)) == len(tried) < 80
    assert found.point[0] == pytest.approx(20, abs=0.5)
