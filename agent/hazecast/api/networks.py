"""Runs a job on every station of a network folder."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import pandas as pd

from hazecast.api.sites import Site, network_sites
from hazecast.errors import InputError
from hazecast.inputs.files.options import FileOptions

T = TypeVar("T")


def each_station(
    folder: str | os.PathLike[str], options: FileOptions, job: Callable[[Site], T], notes: list[str]
) -> Iterator[tuple[str, T]]:
    """Yield each station's id and result. One that has none is left out, and `notes` says why."""
    done = False
    for site in network_sites(folder, options, notes):
        try:
            result = job(site)
        except InputError as error:
            notes.append(f"left out {site.id}: {error}")
        else:
            done = True
            yield site.id, result
    if not done:
        raise InputError(f"no station of {folder} can be used; {notes[0]}")


def by_station(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the frames as one, with the station as the first column."""
    return pd.concat(frames, names=["station"]).reset_index("station").reset_index(drop=True)
