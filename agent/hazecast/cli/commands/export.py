"""`hazecast export`."""

import sys
from math import inf

from hazecast.cli.options.common import ConfigOption, StationOption
from hazecast.cli.state import find_station, opened
from hazecast.config.loading import load_config
from hazecast.errors import InputError
from hazecast.inputs.devices.corrections import changes_values
from hazecast.inputs.station_file import station_csv


def export_history(config: ConfigOption, station: StationOption) -> None:
    """Print a station's stored hours as a station file.

    \b
    Example:
      hazecast export --config hazecast.toml --station yard > yard.csv
    """

    settings = load_config(config)
    source = find_station(settings, station)
    with opened(settings, read_only=True) as store:
        hours = store.hours.everything(station, source.zone)
        serviced = store.hours.maintenance(station, 0, inf)
    if hours is None:
        raise InputError(f"{station} has no closed hour yet; `hazecast status` shows what has arrived")
    corrected = bool(serviced) or any(map(changes_values, source.sources))
    sys.stdout.write(station_csv(hours, corrected=corrected))
