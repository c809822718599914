"""`hazecast import`."""

import re
import sys
import time
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from hazecast.api.arguments import ReadOptions, to_options
from hazecast.cli.options.common import ConfigOption
from hazecast.cli.options.files import reads_files
from hazecast.cli.options.spelling import with_options
from hazecast.cli.reading import print_notes, read_file
from hazecast.cli.state import find_station, opened
from hazecast.config.loading import load_config
from hazecast.config.schema import Config
from hazecast.config.stations import Station, StationRegistry
from hazecast.errors import InputError
from hazecast.inputs.devices import Source
from hazecast.inputs.files.as_station import as_station
from hazecast.inputs.files.notes import listed
from hazecast.inputs.files.read import ReadResult
from hazecast.inputs.network_folder import NetworkFolder
from hazecast.service.history import import_hours
from hazecast.service.neighbours.history import import_neighbours
from hazecast.storage.store import Store


@reads_files
def import_history(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A station file, an export or a network folder; - for standard input.")
    ],
    config: ConfigOption,
    file_options: ReadOptions,
    station: Annotated[str | None, Option(metavar="ID", help="The station; a network folder needs none.")] = None,
    replace: Annotated[bool, Option("--replace", help="Let the file overwrite or withdraw stored values.")] = False,
    corrected: Annotated[
        bool, Option("--corrected", help="Take the values as they are, without the station's corrections.")
    ] = False,
    source: Annotated[
        str | None, Option(metavar="TOPIC", help="The source whose settings apply, if the station has several.")
    ] = None,
) -> None:
    """Load a station's history into the agent's store. The agent may be running.

    The station's corrections, calibration windows and maintenance apply as they do to its messages.

    \b
    Examples:
      hazecast import 2026.csv --config hazecast.toml --station yard
      hazecast import network/ --config hazecast.toml
    """

    job = _Import(load_config(config), file, replace, corrected, source)
    if file.is_dir():
        job.load_network(station, file_options)
    elif station is None:
        raise InputError("name the station that the file is for with --station")
    else:
        job.load_file(station, file_options)


@dataclass(frozen=True)
class _Import:
    settings: Config
    file: Path
    replace: bool
    corrected: bool
    source: str | None

    def load_file(self, name: str, options: ReadOptions) -> None:
        """Import the file for one station."""
        station = find_station(self.settings, name)
        read = read_file(self.file, options, self.settings.standard.celsius, station.zone)
        with opened(self.settings) as store:
            self._load(store, station, read, self.file)

    def _load(self, store: Store, station: Station, read: ReadResult, file: Path) -> None:
        name = station.id
        if (count := np.isfinite(read.hours.values).any(axis=1).sum()) > 24 * self.settings.keep_days:
            raise InputError(f"{file} holds {count // 24 + 1} days, more than is kept; raise keep_days")
        if self.corrected or read.corrected:
            hours, withheld, notes = as_station(read, (), (), station.zone)
        else:
            spans = store.hours.maintenance(name, 0, inf)
            hours, withheld, notes = as_station(read, self._sources(station), spans, station.zone)
        sys.stderr.writelines(f"  {note}\n" for note in notes)
        result = import_hours(store, station, hours, time.time(), replace=self.replace, withheld=withheld)
        if result.future and not result.hours:
            raise InputError(f"every hour of {file} lies in the future; check its dates, and this machine's clock")
        if not result.hours:
            raise InputError(f"{file} has no value for {name}")
        print(f"{name}: {result.hours} hours imported")
        if result.withdrawn:
            print(f"{result.withdrawn} stored values were withdrawn")
        if result.kept:
            print(f"{result.kept} stored values differ from the file's and were kept; --replace overwrites them")
        if result.future:
            print(f"{result.future} hours lie in the future and were left out; check --timezone")

    def load_network(self, station: str | None, options: ReadOptions) -> None:
        """Import the folder's configured stations, or the one that is named, and keep the others as neighbours."""
        network = NetworkFolder(self.file, to_options(options, self.settings.standard.celsius))
        if site := options.get("site") or station:
            targets = {network.station(site): station or network.station(site)}
        else:
            targets = {one.id: one.id for one in self.settings.stations if one.id in network.positions}
        if not targets:
            ids = listed(network.positions, 20)
            raise InputError(f"no station of {self.file} is configured; add a [[station]] table for any of {ids}")
        failures, told = [], set[str]()
        with opened(self.settings) as store:
            registry = StationRegistry(self.settings, store.stations.of_devices())
            for site, name in targets.items():
                try:
                    target, path = registry.station(name), network.path(site)
                    read = network.read(site, target.zone)
                    if notes := _news(read.notes, told):
                        print_notes([f"{path}:", *notes])
                    self._load(store, target, read, path)
                except InputError as error:
                    if len(targets) == 1:
                        raise
                    failures.append(name)
                    print(f"{name}: {with_options(str(error))}", file=sys.stderr)
            if neighbours := import_neighbours(store, self.settings, network, set(targets), time.time()):
                print(f"{len(neighbours)} other stations stored as neighbours")
        if failures:
            raise InputError(f"not imported: {listed(failures, 20)}")

    def _sources(self, station: Station) -> list[Source]:
        sources = [one for one in station.sources if self.source is None or self.source in (one.name, one.device)]
        if not sources:
            raise InputError(f"--source takes one of {', '.join(one.name for one in station.sources)}")
        return sources


def _news(notes: list[str], told: set[str]) -> list[str]:
    """Return what a file lost, and its other notes unless an earlier file's said the same with other numbers."""
    forms = {note: re.sub(r"\d[\d,]*", "0", note) for note in notes}
    news = [note for note, form in forms.items() if form not in told or "dropped" in note]
    told.update(forms.values())
    return news
