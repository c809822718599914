"""What the commands that work on an agent's state share."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from hazecast.errors import HazecastError
from hazecast.service.config import Config
from hazecast.service.database import FILE_NAME
from hazecast.service.roster import Roster, Station
from hazecast.service.store import Store


@contextmanager
def opened(config: Config, *, read_only: bool = False) -> Iterator[Store]:
    try:
        with Store(config.state_dir, read_only=read_only) as store:
            yield store
    except sqlite3.Error as error:
        path = config.state_dir / FILE_NAME
        raise HazecastError(f"cannot use {path} ({error}); `hazecast doctor` checks it") from None


def has_state(config: Config) -> bool:
    return (config.state_dir / FILE_NAME).exists()


def find_station(config: Config, name: str) -> Station:
    """A configured station, or one that the agent has made for a device."""
    roster = Roster(config)
    if name not in roster.stations and has_state(config):
        with opened(config, read_only=True) as store:
            roster.recall(store.devices())
    return roster.station(name)
