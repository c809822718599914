"""What every command that takes a FILE shares: the reader's options, and its account of the file."""

from typing import Annotated, Literal

from typer import Option

from hazecast.cli.options.groups import option_group
from hazecast.errors import InputError


def _file_options(
    timezone: Annotated[
        str | None,
        Option(metavar="ZONE", help="The station's zone (Asia/Shanghai, +01:00), for times that state none."),
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text's encoding (cp1250, cp949, big5); by default it is detected.")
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
    site: Annotated[
        str | None,
        Option(metavar="NAME", help="The station to read, of a network folder or a file that holds several."),
    ] = None,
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
) -> dict[str, object]:
    """Return the options that were given, as the keyword arguments of `hazecast.read`."""
    given = {
        "timezone": timezone,
        "encoding": encoding,
        "dates": dates,
        "stamps": stamps,
        "period": period,
        "decimal": decimal,
        "site": site,
        "sheet": sheet,
        "columns": dict(_pair("--column", "WHAT=NAME", text, text.partition("=")) for text in column or ()),
        "units": dict(_pair("--unit", "QUANTITY=UNIT", text, text.partition("=")) for text in unit or ()),
        "flags": dict(
            _pair("--flag", "FLAG=valid or FLAG=invalid", text, text.lower().rpartition("=")) for text in flag or ()
        ),
    }
    return {name: value for name, value in given.items() if value}


def _pair(option: str, form: str, text: str, parts: tuple[str, str, str]) -> tuple[str, str]:
    key, equals, value = parts
    if not equals:
        raise InputError(f"{option} {text!r} must be {form}")
    return key.strip(), value.strip()


# Gives a command the reader's options, which it receives together as `file_options`.
reads_files = option_group("file_options", _file_options)
