"""Reads the starter's stations, and says how much each counts."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hazecast.air.hours import HOUR, Hours
from hazecast.air.quality import check
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import read_hours
from hazecast.inputs.network_folder import NetworkFolder
from hazecast_training.hourly.examples import Span
from hazecast_training.neighbours.examples import NetworkSpan

SAME_SHARE = 0.9  # two records of which so many common values are equal are of one station
A_NETWORK = 12  # about so many stations stand for a network in the outlook


@dataclass
class StarterData:
    """Hours after quality control. A station that is both a file and part of a network is kept in the network."""

    stations: list[Hours] = field(default_factory=list)
    networks: list[NetworkSpan] = field(default_factory=list)

    @property
    def varied(self) -> list[Hours]:
        """The stations, but of each network only some: their days are much alike."""
        members = (list(network.hours.values()) for network in self.networks)
        return [*self.stations, *(hours for all_ in members for hours in all_[:: max(len(all_) // A_NETWORK, 1)])]

    @property
    def everything(self) -> list[Hours]:
        return [*self.stations, *(hours for network in self.networks for hours in network.hours.values())]


def read_data(paths: Iterable[Path]) -> StarterData:
    """Read station files and network folders, in order of name."""
    data = StarterData()
    for path in sorted(paths):
        if path.is_dir():
            folder = NetworkFolder(path, FileOptions())
            hours = {name: folder.valid_hours(name) for name in folder.positions}
            start, last = min(one.start for one in hours.values()), max(one.last for one in hours.values())
            data.networks.append(NetworkSpan(folder.positions, hours, start, last + HOUR))
        else:
            data.stations.append(check(read_hours(path, FileOptions()).hours).hours)
    members = StarterData([], data.networks).everything
    kept = (_without_copies(hours, members) for hours in data.stations)
    data.stations = [hours for hours in kept if Span(hours).cases > 0.1 * len(hours)]
    return data


def _without_copies(hours: Hours, others: list[Hours]) -> Hours:
    """Return the hours without those that another record of the same station has too."""
    for other in others:
        own, theirs = (
            hours.pollutant_values,
            other.rows(other.row(hours.start), other.row(hours.last) + 1).pollutant_values,
        )
        common = ~np.isnan(own + theirs)
        if common.sum() > 100 and np.isclose(own[common], theirs[common], rtol=0.01).mean() > SAME_SHARE:
            own[max(hours.row(other.start), 0) : hours.row(other.last) + 1] = np.nan
    return hours
