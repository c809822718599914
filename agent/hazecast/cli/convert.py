"""`hazecast convert`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from hazecast.cli.files import load, reads_files
from hazecast.cli.options import DEFAULT_STANDARD, StandardOption

if TYPE_CHECKING:
    from hazecast.inputs.files import FileOptions


@reads_files
def convert(
    file: Annotated[Path, Argument(metavar="FILE", help="The export of a portal or a logger.")],
    file_options: "FileOptions",
    standard: StandardOption = DEFAULT_STANDARD,
) -> None:
    """Print a file as a station file: one row an hour, in Hazecast's units.

    The standard only sets the temperature at which ppb and ppm are converted.

    \b
    Examples:
      hazecast convert export.xlsx --timezone Asia/Kolkata > station.csv
      hazecast convert network.csv --site Dongsi --unit co=ug/m3 > dongsi.csv
    """
    from hazecast.air.standards import load_standard
    from hazecast.inputs.files.write import station_csv

    hours = load(file, file_options, celsius=load_standard(standard).celsius)
    sys.stdout.write(station_csv(hours))
