"""The hyperparameters, and how a position in the box [-1, 1] chooses them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Settings:
    """The LSTM paper's seven hyperparameters, and the learning rate."""

    lstm_layers: int
    lstm_units: int
    dense_layers: int
    dense_units: int
    batch_size: int
    dropout: float
    recurrent_dropout: float
    learning_rate: float


# The values that each free hyperparameter may take, rising. Steps this coarse let a search recognise a
# network that it has trained already.
Space = Mapping[str, Sequence[Any]]
Position = dict[str, float]

SPACE: Space = {
    "lstm_layers": (1, 2, 3),
    "lstm_units": (8, 12, 16, 24, 32, 48, 64),
    "dense_layers": (1, 2, 3),
    "dense_units": (6, 8, 12, 16, 24, 32, 48, 64),
    "batch_size": (32, 64, 128, 256, 512),
    "dropout": (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4),
    "recurrent_dropout": (0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4),
    "learning_rate": (0.0005, 0.001, 0.002, 0.003, 0.005, 0.007, 0.01, 0.02, 0.03, 0.05),
}


def settings_at(position: Position, space: Space, fixed: Settings) -> Settings:
    """Return the settings at a position. Every value of a hyperparameter has an equal share of its dimension."""
    chosen = {
        name: values[min(int((position[name] + 1) / 2 * len(values)), len(values) - 1)]
        for name, values in space.items()
    }
    return replace(fixed, **chosen)


def position_of(settings: Settings, space: Space) -> Position:
    """Return the position of some settings: for each hyperparameter, the middle of its nearest value's share."""
    return {
        name: (2 * int(np.abs(np.array(values) - getattr(settings, name)).argmin()) + 1) / len(values) - 1
        for name, values in space.items()
    }
