"""Made-up objectives. They live in a module so that worker processes can import them."""

import math
import os
import time

import numpy as np

from hazecast_training.search.space import SPACE, Settings, position_of

FIRST = Settings(3, 24, 3, 16, 128, 0.2, 0.35, 0.02)
IDEAL = Settings(1, 48, 2, 48, 64, 0.05, 0.1, 0.002)
EPOCHS = 6


def distance(settings):
    return math.dist(position_of(settings, SPACE).values(), position_of(IDEAL, SPACE).values())


def bowl(data, settings, seed):
    """Improves each epoch toward the distance from IDEAL. Its weights tell where they came from."""
    for epoch in range(1, EPOCHS + 1):
        yield (
            distance(settings) + 1 / epoch,
            [np.array([distance(settings), epoch, os.getpid()]), np.array(data)],
        )


def held(folder, data, settings, seed):
    """Leaves its process id in `folder` after one epoch, and goes on when a file named go appears."""
    for epoch, result in enumerate(bowl(data, settings, seed)):
        if epoch == 1:
            (folder / f"{os.getpid()}.pid").touch()
            wait_until((folder / "go").exists)
        yield result


def stuck_but_for_first(data, settings, seed):
    if settings != FIRST:
        time.sleep(3600)
    yield from bowl(data, settings, seed)


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError(condition)
