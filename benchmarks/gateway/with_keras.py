"""The baseline for the models: the starter's networks in Keras. As a program, `hazecast` served by them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf

from hazecast.cli.main import main
from hazecast.forecasting.bundle import Bundle, load_bundle
from hazecast.service.hourly import models
from hazecast_training.hourly.export import starter_weights
from hazecast_training.hourly.network import build_network


class KerasNetwork:
    def __init__(self) -> None:
        settings, weights = starter_weights()
        network = build_network(settings)
        network.set_weights(weights)
        self._call = tf.function(network, input_signature=[tf.TensorSpec(network.input_shape)])

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self._call(inputs).numpy()


def keras_bundle(folder: Path | None, *, neighbours: bool) -> Bundle:
    bundle = load_bundle(folder, neighbours=neighbours)
    return replace(bundle, networks={pollutant: KerasNetwork() for pollutant in bundle.networks})


if __name__ == "__main__":
    models.load_bundle = keras_bundle
    main()
