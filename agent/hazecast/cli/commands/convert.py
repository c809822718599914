"""`hazecast convert`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from hazecast.api.arguments import ReadOptions
from hazecast.aqi import DEFAULT_STANDARD
from hazecast.aqi.standards import load_standard
from hazecast.cli.options.common import StandardOption
from hazecast.cli.options.files import reads_files
from hazecast.cli.reading import read_file
from hazecast.inputs.station_file import station_csv


@reads_files
def convert(
    file: Annotated[Path, Argument(metavar="FILE", help="A portal's or logger's export, or - for standard input.")],
    file_options: ReadOptions,
    standard: StandardOption = DEFAULT_STANDARD,
) -> None:
    """Print a file as a station file: one row an hour, in Hazecast's units.

    The standard only sets the temperature at which ppb and ppm are converted.

    \b
    Examples:
      hazecast convert export.xlsx --timezone Asia/Kolkata > station.csv
      hazecast convert network.csv --site Dongsi --unit co=ug/m3 > dongsi.csv
    """

    read = read_file(file, file_options, load_standard(standard).celsius)
    sys.stdout.write(station_csv(read.hours, corrected=read.corrected))
