"""`hazecast grade`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hazecast.cli.files import load, reads_files
from hazecast.cli.options import DEFAULT_STANDARD, StandardOption

if TYPE_CHECKING:
    from hazecast.inputs.files import FileOptions


@reads_files
def grade(
    file: Annotated[Path, Argument(metavar="FILE", help="A station file, or a portal's or logger's export.")],
    file_options: "FileOptions",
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
    import csv

    from hazecast.air.quality import check
    from hazecast.air.standards import load_standard
    from hazecast.cli.grade_table import grade_table

    chosen = load_standard(standard)
    columns, notes = grade_table(check(load(file, file_options, celsius=chosen.celsius)), chosen, details=details)
    print(*notes, sep="\n  ", file=sys.stderr)
    csv.writer(sys.stdout, lineterminator="\n").writerows([columns, *zip(*columns.values(), strict=True)])
