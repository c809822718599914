"""Lets a long training run carry on where it was stopped."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from hazecast_training.hourly.examples import Examples
from hazecast_training.hourly.trainer import QuantileTrainer

CHECKPOINTS = 20


def fit_resumably(
    trainer: QuantileTrainer, batches: Callable[[int], Iterator[Examples]], count: int, checkpoint: Path
) -> Iterator[float]:
    """Train on `count` examples, from the checkpoint if there is one, and yield the share done at each new one.

    `batches` takes a seed, so that a resumed run does not meet its first examples again.
    """
    done = 0
    if checkpoint.exists():
        with np.load(checkpoint) as saved:
            done = int(saved["done"])
            trainer.state = [saved[f"arr_{place}"] for place in range(len(saved) - 1)]
    for share in trainer.fit(batches(done), count, stops=CHECKPOINTS, stops_done=done):
        unfinished = checkpoint.with_suffix(".part.npz")
        np.savez(unfinished, *trainer.state, done=round(share * CHECKPOINTS))
        unfinished.replace(checkpoint)
        yield share
