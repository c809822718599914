"""From Keras weights to a checked TFLite file, and from such files to a bundle."""

import io
import json
import tempfile
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from hazecast import __version__
from hazecast.air.hours import Hours, rfc3339
from hazecast.arrays import Float32Array
from hazecast.errors import HazecastError
from hazecast.forecasting import bundle
from hazecast.forecasting.hourly.features import HISTORY_HOURS, build_features
from hazecast.forecasting.hourly.formats import FORMATS
from hazecast.forecasting.hourly.network import TfliteNetwork
from hazecast.forecasting.hourly.outputs import FALLBACK_MOVES
from hazecast.forecasting.neighbours.features import build_tokens, network_inputs
from hazecast.forecasting.neighbours.selection import Neighbours
from hazecast.inputs.simulated import simulate, simulate_network
from hazecast_training.hourly.examples import Span
from hazecast_training.hourly.network import build_network
from hazecast_training.search.history import History
from hazecast_training.search.space import Settings
from hazecast_training.search.trial import Weights

BATCH_SIZE = 4  # of an exported LSTM; a larger one is no quicker for many stations, and slower for one
# Eight bits put the mean case about 0.004 from Keras, and a rare one ten times as far. A wrong graph is further off.
MEAN_ROUNDING, WORST_ROUNDING = 0.04, 0.2


def to_tflite(settings: Settings, weights: Weights) -> bytes:
    """Return a TFLite file with 8-bit weights and built-in operators, and refuse one that answers unlike Keras."""
    network = build_network(settings, batch_size=BATCH_SIZE)
    return convert(network, weights, _simulated_inputs(16), quantize=True)


def convert(network: keras.Model, weights: Weights, inputs: Float32Array, *, quantize: bool) -> bytes:
    """Return a network of a fixed batch size as a TFLite file, once it has answered `inputs` as Keras does."""
    # With its weights as constants, it converts several times sooner than through a SavedModel.
    states = [variable.numpy() for variable in network.non_trainable_variables]
    frozen = tf.function(lambda inputs: network.stateless_call(weights, states, inputs)[0], autograph=False)
    call = frozen.get_concrete_function(tf.TensorSpec(network.input_shape))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([call], tf.Module())
    converter.optimizations = [tf.lite.Optimize.DEFAULT] * quantize
    content = bytes(converter.convert())
    size = network.input_shape[0]
    inputs = inputs[: len(inputs) // size * size]
    expected = np.concatenate([call(tf.constant(batch)) for batch in np.split(inputs, len(inputs) // size)])
    disagreement = bundle.disagreement(TfliteNetwork(content)(inputs), expected)
    if not (disagreement.mean() <= MEAN_ROUNDING and disagreement.max() <= WORST_ROUNDING):
        raise HazecastError("the TFLite model does not answer as the Keras one does; nothing was written")
    return content


def pack_weights(settings: Settings, weights: Weights) -> bytes:
    """Return what fine-tuning starts from."""
    file = io.BytesIO()
    halves = (array.astype(np.float16) for array in weights)
    np.savez_compressed(file, *halves, settings=json.dumps(asdict(settings)))
    return file.getvalue()


def starter_weights() -> tuple[Settings, Weights]:
    """Return the starter's network as it was before each pollutant's copy went its own way."""
    with np.load(bundle.STARTER / bundle.WEIGHTS) as arrays:
        weights = [arrays[f"arr_{place}"].astype(np.float32) for place in range(len(arrays) - 1)]
        return Settings(**json.loads(arrays["settings"].item())), weights


def write_bundle(folder: Path, kind: str, files: dict[str, bytes], facts: dict[str, Any]) -> bundle.Bundle:
    """Add the known answers and the manifest, and verify the bundle before it replaces one in `folder`."""
    lstm_inputs = _simulated_inputs(1)[::2]
    arrays: dict[str, Any] = {"inputs": lstm_inputs}
    for network, name in bundle.MODEL_FILES.items():
        if name in files:
            inputs = simulated_neighbour_inputs()[:2] if network == bundle.NEIGHBOURS else lstm_inputs
            arrays |= {bundle.known_inputs(network): inputs, network: TfliteNetwork(files[name])(inputs)}
    known = io.BytesIO()
    np.savez_compressed(known, **arrays)
    files = files | {bundle.KNOWN: known.getvalue()}
    checksums = {name: bundle.checksum(content) for name, content in sorted(files.items())}
    manifest = {
        "format": max(FORMATS),
        "name": f"{kind}-{bundle.checksum(json.dumps(checksums).encode())[:8]}",
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "hazecast": __version__,
        **facts,
        "checksums": checksums,
    }
    files[bundle.MANIFEST] = (json.dumps(manifest, indent=1, allow_nan=False) + "\n").encode()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        for name, content in files.items():
            Path(staging, name).write_bytes(content)
        bundle.load_bundle(Path(staging))
        for name in files:
            Path(staging, name).replace(folder / name)
    for name in set(bundle.FILES) - set(files):
        (folder / name).unlink(missing_ok=True)
    return bundle.load_bundle(folder)


def unsaved_bundle(files: dict[str, bytes]) -> bundle.Bundle:
    """Return TFLite files, by pollutant, as a bundle that can be scored before it is written."""
    networks = {pollutant: TfliteNetwork(content) for pollutant, content in files.items()}
    return bundle.Bundle(Path(), {"format": max(FORMATS), "name": "new"}, networks, None)


def data_facts(stations: list[Hours]) -> dict[str, Any]:
    """Return what the manifest says of the data."""
    first, last = min(hours.start for hours in stations), max(hours.last for hours in stations)
    values = sum(Span(hours).cases for hours in stations)
    return {"stations": len(stations), "first": rfc3339(first, UTC), "last": rfc3339(last, UTC), "values": values}


def search_facts(method: str, history: History | None) -> dict[str, Any]:
    """Return what the manifest says of the search."""
    if history is None:
        return {"method": method}
    first = history.trials[0].outcome
    scores = {"first_loss": round(first.score, 5) if first.scores else None, "best_loss": round(history.score, 5)}
    return {"method": method, "trials": len(history.trials), **scores}


def simulated_neighbour_inputs() -> Float32Array:
    """Return inputs of the neighbour network, for each pollutant of a simulated station that a plume is nearing."""
    offsets = np.array([[0.0, 0], [-40, 5], [-15, -10], [8, 20], [60, 0]])
    hours, *others = simulate_network(HISTORY_HOURS, offsets, plume_hour=HISTORY_HOURS + 1)
    neighbours = Neighbours.of(
        hours, {str(n): offset for n, offset in enumerate(offsets[1:])}, lambda n: others[int(n)]
    )
    rows = np.array([len(hours) - 1])
    features = build_features(hours, rows)
    tokens = build_tokens(hours, neighbours, rows, features.scale)[:, 0]
    return network_inputs(features.inputs[:, 0], np.tile(FALLBACK_MOVES, (len(tokens), 1, 1)), tokens)


def _simulated_inputs(origins: int) -> Float32Array:
    hours = simulate(HISTORY_HOURS + 5 * origins)
    return np.concatenate(list(build_features(hours, HISTORY_HOURS + 5 * np.arange(origins)).inputs))
