"""What every command that takes a FILE shares: the reader's options, and its account of the file."""

import sys
from dataclasses import replace
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from hazecast.cli.groups import option_group
from hazecast.errors import InputError

if TYPE_CHECKING:
    from hazecast.air.hours import Hours
    from hazecast.inputs.files import FileOptions


def _file_options(
    timezone: Annotated[
        str | None,
        Option(metavar="ZONE", help="The station's zone (Asia/Shanghai, +01:00), for times that state none."),
    ] = None,
    dates: Annotated[
        Literal["day-first", "month-first", "year-first"] | None,
        Option(help="How to read a date such as 01/02/2025."),
    ] = None,
    stamps: Annotated[
        Literal["start", "end"] | None, Option(help="Which end of its period a row's time names.")
    ] = None,
    period: Annotated[
        int | None,
        Option(metavar="MINUTES", min=1, max=60, help="How long a row lasts; by default, its spacing."),
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="The file's decimal mark.")] = None,
    site: Annotated[str | None, Option(metavar="NAME", help="The station to read, if the file holds several.")] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of a workbook, or the file in a zip, to read.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="WHAT=NAME",
            help="The column of a quantity, time, site, parameter or value; co= omits CO. Repeatable.",
        ),
    ] = None,
    unit: Annotated[
        list[str] | None,
        Option(metavar="QUANTITY=UNIT", help="A quantity's unit in the file, as co=ug/m3. Repeatable."),
    ] = None,
    flag: Annotated[
        list[str] | None,
        Option(metavar="FLAG=valid|invalid", help="What one of the file's validity flags means. Repeatable."),
    ] = None,
) -> "FileOptions":
    from hazecast.air.quantities import QUANTITIES
    from hazecast.inputs.files.options import ROLES, FileOptions
    from hazecast.inputs.stamps import clock_zone

    return FileOptions(
        zone=clock_zone(timezone) if timezone else None,
        dates=dates,
        stamps=stamps,
        period=60 * period if period else None,
        decimal=decimal,
        site=site,
        sheet=sheet,
        columns=_pairs("--column", column or [], (*QUANTITIES, *ROLES)),
        units=_pairs("--unit", unit or [], QUANTITIES),
        flags=dict(map(_verdict, flag or [])),
    )


def _pairs(option: str, texts: list[str], keys: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for text in texts:
        key, equals, value = text.partition("=")
        key = key.strip().lower().replace(".", "")
        if not equals or key not in keys:
            raise InputError(f"{option} {text!r} must start with one of {', '.join(keys)}, then '='")
        pairs[key] = value.strip()
    return pairs


def _verdict(text: str) -> tuple[str, bool]:
    flag, equals, verdict = text.rpartition("=")
    if not equals or verdict.strip().lower() not in ("valid", "invalid"):
        raise InputError(f"--flag {text!r} must be FLAG=valid or FLAG=invalid")
    return flag.strip(), verdict.strip().lower() == "valid"


# Gives a command the reader's options, which it receives together as `file_options`.
reads_files = option_group("file_options", _file_options)


def load(path: Path, file_options: "FileOptions", default_zone: tzinfo | None = None, celsius: float = 25) -> "Hours":
    """Reads a file and tells standard error how.

    `default_zone` serves a file that knows no local clock; `celsius` is the standard's, for ppb and ppm.
    """
    from hazecast.inputs.files import read_hours

    understood = read_hours(path, replace(file_options, default_zone=default_zone, celsius=celsius))
    print(f"{path}:", *understood.notes, sep="\n  ", file=sys.stderr)
    return understood.hours


def parse_moment(text: str, zone: tzinfo) -> float:
    """The time that an option such as --from names. Without an offset, it is on the station's clock."""
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a date; write it as 2025-03-01 or 2025-03-01T08:00") from None
