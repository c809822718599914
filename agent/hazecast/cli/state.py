"""What the commands that work on an agent's state share."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from hazecast.config.schema import Config
from hazecast.config.stations import Station, StationRegistry
from hazecast.errors import HazecastError
from hazecast.storage.database import FILE_NAME
from hazecast.storage.store import Store


@contextmanager
def opened(config: Config, *, read_only: bool = False) -> Iterator[Store]:
    """Open the agent's store, and turn a database error into advice."""
    try:
        with Store(config.state_dir, read_only=read_only) as store:
            yield store
    except sqlite3.Error as error:
        path = config.state_dir / FILE_NAME
        raise HazecastError(f"cannot use {path} ({error}); `hazecast doctor` checks it") from None


def has_state(config: Config) -> bool:
    """Return whether the agent has a database yet."""
    return (config.state_dir / FILE_NAME).exists()


def find_station(config: Config, name: str) -> Station:
    """Return a configured station, or one that the agent has made for a device."""
    registry = StationRegistry(config)
    if name not in registry.stations and has_state(config):
        with opened(config, read_only=True) as store:
            registry.restore_device_stations(store.stations.of_devices())
    return registry.station(name)
