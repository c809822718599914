"""`hazecast import` and `hazecast export`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hazecast.cli.files import load, reads_files
from hazecast.cli.options import ConfigOption, StationOption
from hazecast.errors import InputError

if TYPE_CHECKING:
    from hazecast.inputs.files import FileOptions


@reads_files
def import_history(
    file: Annotated[Path, Argument(metavar="FILE", help="A station file, or a portal's or logger's export.")],
    config: ConfigOption,
    station: StationOption,
    file_options: "FileOptions",
    replace: Annotated[bool, Option("--replace", help="Let the file overwrite stored values.")] = False,
) -> None:
    """Load a station's history into the agent's store. The agent may be running.

    \b
    Example:
      hazecast import 2026.csv --config hazecast.toml --station yard
    """
    from hazecast.cli.stations import find_station, opened
    from hazecast.service.config import load_config
    from hazecast.service.history import import_hours

    settings = load_config(config)
    target = find_station(settings, station)
    hours = load(file, file_options, target.zone, celsius=settings.standard.celsius)
    if len(hours) > 24 * settings.keep_days:
        raise InputError(f"{file} spans {len(hours) // 24 + 1} days, more than is kept; raise keep_days in {config}")
    with opened(settings) as store:
        result = import_hours(store, target, hours, time.time(), replace=replace)
    if not result.hours:
        raise InputError(f"every hour of {file} lies in the future; check its dates, and this machine's clock")
    print(f"{station}: {result.hours} hours imported")
    if result.kept:
        print(f"{result.kept} stored values differ from the file's and were kept; --replace overwrites them")
    if result.future:
        print(f"{result.future} hours lie in the future and were left out; check --timezone")


def export_history(config: ConfigOption, station: StationOption) -> None:
    """Print a station's stored hours as a station file.

    \b
    Example:
      hazecast export --config hazecast.toml --station yard > yard.csv
    """
    from hazecast.cli.stations import find_station, opened
    from hazecast.inputs.files.write import station_csv
    from hazecast.service.config import load_config

    settings = load_config(config)
    source = find_station(settings, station)
    with opened(settings, read_only=True) as store:
        hours = store.archive.everything(station, source.zone)
    if hours is None:
        raise InputError(f"{station} has no closed hour yet; `hazecast status` shows what has arrived")
    sys.stdout.write(station_csv(hours))
