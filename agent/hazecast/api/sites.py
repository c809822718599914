"""Finds the stations that an argument stands for: the one of a file or DataFrame, or those of a network folder."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeGuard

from hazecast.air.hours import Hours
from hazecast.api.arguments import HoursLike, to_hours
from hazecast.errors import InputError
from hazecast.inputs.files.notes import listed
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import ReadResult
from hazecast.inputs.network_folder import NetworkFolder
from hazecast.pipeline.batch import StationInfo


@dataclass(frozen=True)
class Site:
    """One station's hours as they were read, and the network that it is part of, if any."""

    read: ReadResult
    id: str = "station"
    network: NetworkFolder | None = None

    def info(self, hours: Hours, since: float, configured: StationInfo | None = None) -> StationInfo:
        """Return what the pipeline needs for forecasts from `since` on. The choice of neighbours joins the notes."""
        neighbours = self.network.neighbours(self.id, hours, since, self.read.notes.append) if self.network else None
        return replace(configured or StationInfo(self.id), neighbours=neighbours)


def is_network(source: HoursLike) -> TypeGuard[str | os.PathLike[str]]:
    """Return whether an argument names a folder."""
    return isinstance(source, str | os.PathLike) and Path(source).is_dir()


def to_site(source: HoursLike, options: FileOptions) -> Site:
    """Return the one station that is meant."""
    if not is_network(source):
        return Site(to_hours(source, options))
    network = NetworkFolder(Path(source), options)
    if not options.site and len(network.positions) > 1:
        raise InputError(f"{source} is a network; pick a station with `site=`: {listed(network.positions, 20)}")
    station = network.station(options.site or next(iter(network.positions)))
    return Site(network.read(station), station, network)


def network_sites(folder: str | os.PathLike[str], options: FileOptions, notes: list[str]) -> Iterator[Site]:
    """Yield each station of a folder. One that cannot be read is left out, and `notes` says why."""
    network = NetworkFolder(Path(folder), options)
    for station in network.positions:
        try:
            site = Site(network.read(station), station, network)
        except InputError as error:
            notes.append(f"left out {station}: {error}")
        else:
            yield site
