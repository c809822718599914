"""`hazecast grade`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hazecast.api.arguments import ReadOptions
from hazecast.api.runs import grade_all
from hazecast.aqi import DEFAULT_STANDARD
from hazecast.aqi.standards import load_standard
from hazecast.cli.options.common import StandardOption
from hazecast.cli.options.files import reads_files
from hazecast.cli.reading import print_notes, read_file
from hazecast.cli.views.csv import csv_parts


@reads_files
def grade(
    file: Annotated[Path, Argument(metavar="FILE", help="A station file or an export, or - for standard input.")],
    file_options: ReadOptions,
    standard: StandardOption = DEFAULT_STANDARD,
    details: Annotated[
        bool,
        Option("--details", help="Add the sub-indices, missing pollutants, `indicative` and the standard."),
    ] = False,
) -> None:
    """Print a file's hourly index and grades as CSV.

    \b
    Examples:
      hazecast grade station.csv > grades.csv
      hazecast grade export.xlsx --standard in-naqi --timezone Asia/Kolkata --details
    """
    chosen = load_standard(standard)
    table, notes = grade_all(read_file(file, file_options, chosen.celsius).hours, chosen)
    print_notes(notes)
    shown = table if details else table.filter(regex="^(index|label|primary|.*_grade)$")
    sys.stdout.writelines(csv_parts(shown.reset_index()))
