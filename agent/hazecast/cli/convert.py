"""`hazecast convert`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from hazecast.cli.files import load, reads_files

if TYPE_CHECKING:
    from hazecast.inputs.files import FileOptions


@reads_files
def convert(
    file: Annotated[Path, Argument(metavar="FILE", help="The export of a portal or a logger.")],
    file_options: "FileOptions",
) -> None:
    """Print a file as a station file: one row an hour, in Hazecast's units.

    \b
    Examples:
      hazecast convert export.xlsx --timezone Asia/Kolkata > station.csv
      hazecast convert network.csv --site Dongsi --unit co=ug/m3 > dongsi.csv
    """
    from hazecast.inputs.files.write import station_csv

    sys.stdout.write(station_csv(load(file, file_options)))
