import math
from functools import partial

import numpy as np
import pytest

from hazecast.forecasting.daily.rnn import Rnn, Shape
from hazecast_training.daily.descent import Batch, caputo_factor, choose_order, descend, gradient, xavier

PAPER_ORDERS = [ninths / 9 for ninths in range(6, 12)]


def made_up_problem(dtype=np.float32):
    """Half the squared error of forecasting sums of the last two inputs, at every step."""
    random = np.random.default_rng(0)
    network = xavier(Shape(inputs=3, outputs=2), random)
    inputs = random.uniform(-0.5, 0.5, (10, 16, 3)).astype(dtype)
    targets = inputs[..., :2].copy()
    targets[1:] += inputs[:-1, :, 1:]

    def loss(network):
        return ((network.read(network.states(inputs)) - targets) ** 2).mean() / 2

    return Rnn(network.shape, network.weights.astype(dtype)), inputs, partial(slopes, targets), loss


def slopes(targets, outputs):
    return (outputs - targets) / targets.size


def test_network_follows_the_textbook_recurrence():
    network, inputs, _, _ = made_up_problem(np.float64)
    network.weights[:] += 0.1  # so that the biases count
    entry, recurrent, bias, readout, offset = network.layers
    state = np.zeros(10)
    for day in inputs[:, 5]:
        state = np.tanh(entry.T @ day + recurrent.T @ state + bias)
    assert network.predict(inputs)[5] == pytest.approx(readout.T @ state + offset)


def test_xavier_start_fills_its_bounds_and_leaves_biases_at_zero():
    layers = xavier(Shape(inputs=40, outputs=1), np.random.default_rng(0)).layers
    assert np.abs(layers.entry).max() == pytest.approx(math.sqrt(6 / 50), rel=0.02)
    assert not layers.bias.any()


def test_gradient_matches_finite_differences():
    network, inputs, slopes, loss = made_up_problem(np.float64)
    nudges = 1e-6 * np.eye(network.shape.size)
    differences = [
        (loss(Rnn(network.shape, network.weights + nudge)) - loss(Rnn(network.shape, network.weights - nudge))) / 2e-6
        for nudge in nudges
    ]
    assert gradient(network, inputs, slopes) == pytest.approx(np.array(differences), abs=1e-8)


def test_order_one_is_exactly_ordinary_gradient_descent():
    start, inputs, slopes, _ = made_up_problem()
    plain = start
    for _ in range(50):
        plain = Rnn(plain.shape, plain.weights - 0.1 * gradient(plain, inputs, slopes))
    assert np.array_equal(descend(start, [Batch(inputs, slopes, 0.1)] * 50, order=1).weights, plain.weights)


@pytest.mark.parametrize("order", [6 / 9, 8 / 9])
def test_factor_is_the_caputo_derivative_of_the_weight_itself(order):
    # The defining integral, from 0 to w, of (w - t)^-order / Gamma(1 - order), with w - t = u^9.
    weight = 0.7
    u = np.linspace(0, weight ** (1 / 9), 10_001)
    integral = np.trapezoid(9 * u ** round(8 - 9 * order), u) / math.gamma(1 - order)
    assert caputo_factor(np.array([weight, -weight]), order) == pytest.approx(integral, rel=1e-3)


def test_a_step_is_the_gradient_times_the_factor():
    start, inputs, slopes, _ = made_up_problem(np.float64)
    factor = (np.abs(start.weights) + 1e-3) ** (2 / 9) / math.gamma(11 / 9)
    moved = descend(start, [Batch(inputs, slopes, 0.1)], order=7 / 9).weights - start.weights
    assert moved == pytest.approx(-0.1 * factor * gradient(start, inputs, slopes))


@pytest.mark.parametrize("order", PAPER_ORDERS)
def test_every_order_of_the_paper_stays_finite_and_learns(order):
    start, inputs, slopes, loss = made_up_problem()
    assert (start.weights < 0).any()
    trained = descend(start, [Batch(inputs, slopes, 0.3)] * 500, order)
    assert np.isfinite(trained.weights).all()
    assert loss(trained) < loss(start) / 10
    assert trained.layers.bias.all()  # they start at zero, where the printed rule would hold them


def test_a_wild_batch_moves_the_weights_no_further_than_the_rate():
    start, inputs, _, _ = made_up_problem()
    moved = descend(start, [Batch(inputs, lambda outputs: outputs + 1e6, 0.1)], 11 / 9).weights - start.weights
    assert np.linalg.norm(moved) == pytest.approx(0.1, rel=1e-3)


def test_search_finds_a_better_order_and_otherwise_keeps_one():
    assert choose_order(lambda order: abs(order - 0.8), seed=0) == pytest.approx(0.8, abs=0.05)
    assert choose_order(lambda order: 0.0, seed=0) == 1
    assert choose_order(lambda order: float(order != 1), seed=3) == 1
