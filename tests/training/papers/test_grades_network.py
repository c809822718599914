from dataclasses import replace

import numpy as np
import pytest

from hazecast_training.papers.grades_network import Cases, Network, encode
from hazecast_training.search.space import Settings

SETTINGS = Settings(2, 5, 2, 7, batch_size=32, dropout=0.0, recurrent_dropout=0.0, learning_rate=0.02)
GRADES, HOURS = 4, 6
NETWORKS = {
    "lstm": Network(SETTINGS, GRADES),
    "rnn": Network(SETTINGS, GRADES, "rnn"),
    "bp": Network(replace(SETTINGS, lstm_layers=0), GRADES),
}


def made_up(count, seed=0):
    """The answer is the grade of three hours ago, which takes memory."""
    windows = np.random.default_rng(seed).integers(GRADES, size=(count, HOURS))
    return Cases(windows, windows[:, -3])


def uneven_weights(network):
    random = np.random.default_rng(0)
    return [random.normal(0, 0.5, each.shape).astype("f4") for each in network.initial_weights(HOURS, random)]


def in_keras_layout(network, matrices):
    arrays, units = [], network.settings.lstm_units
    for matrix in matrices[: network.settings.lstm_layers]:
        rows = np.roll(matrix, -units, axis=0)  # Keras has the output gate last
        arrays += [rows[:, : -units - 1].T, rows[:, -units - 1 : -1].T, rows[:, -1]]
    for matrix in matrices[network.settings.lstm_layers :]:
        arrays += [matrix[:, :-1].T, matrix[:, -1]]
    return arrays


@pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
def test_probabilities_and_gradients_equal_those_of_keras(network):
    import keras
    import tensorflow as tf

    cell = keras.layers.LSTM if network.cell == "lstm" else keras.layers.SimpleRNN
    body = [cell(5, return_sequences=True), cell(5)] if network.settings.lstm_layers else [keras.layers.Flatten()]
    head = [
        keras.layers.Dense(7, "relu"),
        keras.layers.Dense(7, "relu"),
        keras.layers.Dense(GRADES, "softmax"),
    ]
    model = keras.Sequential([keras.Input((HOURS, GRADES - 1)), *body, *head])
    weights, cases = uneven_weights(network), made_up(300)
    model.set_weights(in_keras_layout(network, weights))
    with tf.GradientTape() as tape:
        chances = model(encode(cases.windows, GRADES).transpose(2, 0, 1))
        loss = keras.losses.SparseCategoricalCrossentropy()(cases.targets, chances)
    assert network.probabilities(weights, cases.windows) == pytest.approx(chances.numpy(), abs=1e-5)
    assert network.loss(weights, cases) == pytest.approx(float(loss), abs=1e-5)
    ours = in_keras_layout(network, network.gradients(weights, cases, np.random.default_rng(0)))
    for mine, theirs in zip(ours, tape.gradient(loss, model.trainable_weights), strict=True):
        assert mine == pytest.approx(theirs.numpy(), abs=1e-5)


@pytest.mark.parametrize("cell", ["lstm", "rnn"])
def test_gradients_with_dropout_match_finite_differences(cell):
    network = Network(replace(SETTINGS, dense_layers=0, dropout=0.3, recurrent_dropout=0.4), GRADES, cell)
    weights, cases = uneven_weights(network), made_up(1)

    def loss(first):
        # With one case, the gradient of the output's bias is the probabilities less the truth.
        bias = network.gradients([first, *weights[1:]], cases, np.random.default_rng(1))[-1][:, -1]
        return -np.log(1 + bias[cases.targets[0]])

    gradient = network.gradients(weights, cases, np.random.default_rng(1))[0]
    nudge = 0.01 * gradient / np.linalg.norm(gradient)
    slope = (loss(weights[0] + nudge) - loss(weights[0] - nudge)) / 0.02
    assert slope == pytest.approx(np.linalg.norm(gradient), rel=0.02)
    assert loss(weights[0]) != pytest.approx(network.loss(weights, cases), rel=0.001)


@pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
def test_training_is_seeded_and_learns_to_remember(network):
    *_, weights = network.train(made_up(800), epochs=15, seed=0)
    *_, again = network.train(made_up(800), epochs=15, seed=0)
    unseen = made_up(200, seed=1)
    assert network.loss(weights, unseen) == network.loss(again, unseen)
    assert (network.probabilities(weights, unseen.windows).argmax(axis=1) == unseen.targets).mean() > 0.95
