"""`hazecast import`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hazecast.api.arguments import ReadOptions
from hazecast.cli.options.common import ConfigOption, StationOption
from hazecast.cli.options.files import reads_files
from hazecast.cli.reading import read_file
from hazecast.cli.state import find_station, opened
from hazecast.config.loading import load_config
from hazecast.errors import InputError
from hazecast.service.history import import_hours


@reads_files
def import_history(
    file: Annotated[Path, Argument(metavar="FILE", help="A station file or an export, or - for standard input.")],
    config: ConfigOption,
    station: StationOption,
    file_options: ReadOptions,
    replace: Annotated[bool, Option("--replace", help="Let the file overwrite stored values.")] = False,
) -> None:
    """Load a station's history into the agent's store. The agent may be running.

    \b
    Example:
      hazecast import 2026.csv --config hazecast.toml --station yard
    """

    settings = load_config(config)
    target = find_station(settings, station)
    hours = read_file(file, file_options, settings.standard.celsius, target.zone).hours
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
