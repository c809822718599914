"""Trains the neighbour network on top of a bundle's LSTMs."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.random import default_rng

from hazecast.air.hours import DAY
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Float32Array
from hazecast.forecasting.distribution import LEADS, Q50
from hazecast.forecasting.hourly.network import OUTPUT_SHAPE, TfliteNetwork
from hazecast.forecasting.neighbours.layout import FORECAST_WIDTH
from hazecast.forecasting.skill import skill
from hazecast_training.checkpoints import fit_resumably
from hazecast_training.hourly.examples import Examples, shuffled
from hazecast_training.hourly.export import convert, simulated_neighbour_inputs
from hazecast_training.hourly.trainer import QuantileTrainer
from hazecast_training.neighbours.augmentation import turn_and_drop
from hazecast_training.neighbours.examples import NetworkSpan, sample_examples, take
from hazecast_training.neighbours.network import build_neighbour_network

BATCH_SIZE, LEARNING_RATE, DECAY = 512, 0.002, 0.1
SHARD_SIZE, SHARDS, USES = 150_000, 8, 4  # building an example costs twice what learning from it does
VALIDATION_CASES = 40_000
HELD_OUT = slice(1, None, 12)  # of the networks in order of name: these only ever validate
LONG_DAYS, LATER_SHARE = 400, 0.15  # the end of a longer record validates too


def split_networks(networks: Sequence[NetworkSpan]) -> tuple[list[NetworkSpan], list[NetworkSpan]]:
    """Return the spans to learn from, and those to validate on: other places, and later times."""
    training, validation = [], list(networks[HELD_OUT])
    for span in (one for one in networks if not any(one is other for other in networks[HELD_OUT])):
        if span.end - span.start > LONG_DAYS * DAY:
            cut = int(span.end - LATER_SHARE * (span.end - span.start))
            training.append(replace(span, end=cut))
            validation.append(replace(span, start=cut))
        else:
            training.append(span)
    return training, validation


def train_neighbour_network(
    networks: Sequence[NetworkSpan],
    lstms: Mapping[str, TfliteNetwork],
    count: int,
    checkpoint: Path,
    tell: Callable[[str], None],
) -> tuple[bytes, dict[str, Any]]:
    """Return the TFLite file after `count` examples, and what the manifest says of it."""
    training, validation = split_networks(networks)
    held_out = take(sample_examples(validation, lstms, default_rng(0), varied=False), min(VALIDATION_CASES, count))
    keras.utils.set_random_seed(0)
    network = build_neighbour_network()
    trainer = QuantileTrainer(network, LEARNING_RATE, DECAY)
    for share in fit_resumably(trainer, partial(_batches, training, lstms, min(SHARD_SIZE, count)), count, checkpoint):
        tell(f"neighbours: {share:.0%}, validation loss {trainer.loss(held_out):.4f}")
    content = convert(
        build_neighbour_network(batch_size=1), trainer.weights, simulated_neighbour_inputs(), quantize=False
    )
    inputs = held_out.inputs.astype(np.float32)
    alone, adjusted = inputs[:, :FORECAST_WIDTH].reshape(-1, *OUTPUT_SHAPE), TfliteNetwork(content)(inputs)
    return content, {
        "networks": len(networks),
        "stations": sum(len(span.hours) for span in networks),
        "examples": count,
        "weights": network.count_params(),
        "validation_skill": {"alone": _skills(alone, held_out), "with_neighbours": _skills(adjusted, held_out)},
    }


def _batches(
    spans: Sequence[NetworkSpan], lstms: Mapping[str, TfliteNetwork], shard_size: int, seed: int
) -> Iterator[Examples]:
    """Yield batches from the newest shards of fresh examples, each of which serves about USES times."""
    building, random = default_rng(seed + 1).spawn(2)
    fresh, shards = sample_examples(spans, lstms, building, varied=True), deque[Iterator[Examples]](maxlen=SHARDS)
    with ThreadPoolExecutor(1) as builder:  # a second core builds the next shard meanwhile
        coming = builder.submit(take, fresh, shard_size)
        while True:
            shards.append(shuffled(coming.result(), BATCH_SIZE, random))
            coming = builder.submit(take, fresh, shard_size)
            for _ in range(-(-USES * shard_size // (SHARDS * BATCH_SIZE))):
                yield from (turn_and_drop(batch, random) for shard in shards for batch in islice(shard, 1))


def _skills(moves: Float32Array, examples: Examples) -> dict[str, float]:
    """Return each pollutant's skill in percent, before calibration."""
    last, scale = examples.last[:, None], examples.scale[:, None]
    error, naive = (
        np.bincount(
            examples.pollutant, (np.abs(roots.clip(0) ** 2 - examples.observed) * examples.weights)[:, :LEADS].sum(1)
        )
        for roots in (last + scale * moves[..., Q50], last)
    )
    return {
        name: round(100 * skill(*pair), 1) for name, *pair in zip(POLLUTANTS, error, naive, strict=False) if pair[1]
    }
