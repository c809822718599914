"""The series in a table. A wide table has one in each column, a long one in each set of rows."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from hazecast.air.quantities import POLLUTANTS, QUANTITIES
from hazecast.arrays import Ints
from hazecast.errors import InputError
from hazecast.inputs.files.layout.table import Column, Table
from hazecast.inputs.files.notes import listed
from hazecast.inputs.files.options import FileOptions, QuestionError
from hazecast.inputs.files.parsing.headings import role_of, says, words
from hazecast.inputs.files.parsing.units import stated_unit
from hazecast.inputs.names import is_doubtful, pm1_names, quantity_named

MAX_PARAMETERS = 1000
_AQS = {"88101": "pm25", "88502": "pm25", "81102": "pm10", "42401": "so2", "42602": "no2", "42101": "co", "44201": "o3"}
_AQS |= {"62101": "temperature", "62201": "humidity", "64101": "pressure", "65102": "rain"}
_AQS |= {"61101": "wind_speed", "61103": "wind_speed", "61102": "wind_direction", "61104": "wind_direction"}
# Publishers' numbers for parameters, by the word that heads their column: the US EPA's, the EEA's, Madrid's.
CODES = {
    "param|parameter": _AQS,
    "pollutant": {"6001": "pm25", "5": "pm10", "1": "so2", "8": "no2", "10": "co", "7": "o3"},
    "magnitud": {"9": "pm25", "10": "pm10", "1": "so2", "8": "no2", "6": "co", "14": "o3"},
}
_YES_OR_NO = re.compile(r"(?:[01](?:[.,]0+)?)?")  # as under AirNow's PM10_Measured
_ABOUT = {"flag": r"status|flags?|q[ac]|quality|valid\w*|标识|标记", "unit": "units?|单位"}


@dataclass(frozen=True, eq=False)
class Channel:
    """One quantity from one instrument: `rows` of `column`.

    `headings` are the texts that may state its unit. `site` is known where stations stand side by side.
    """

    quantity: str
    name: str
    site: str
    column: Column
    rows: Ints
    headings: tuple[str, ...]
    units: Column | None
    flags: list[Column]
    instrument: str = ""
    twin: "Channel | None" = None  # the other channel of the same sensor


def find_channels(table: Table, rows: Ints, taken: list[Column], options: FileOptions) -> list[Channel]:
    """Return every series that might be wanted. `taken` are the columns that tell the time."""
    free = [column for column in table.columns if column not in taken]
    named = {
        table.find(name): quantity for quantity, name in options.columns.items() if quantity in QUANTITIES and name
    }
    pm1 = pm1_names([column.name for column in free])
    wide = {c: found for c in free if (found := named.get(c) or (c.name not in pm1 and _quantity_in(c)))}
    channels = _long_channels(table, rows, free, bool(wide), options)
    if channels:
        wide = {column: quantity for column, quantity in wide.items() if quantity not in POLLUTANTS or column in named}
    elif not wide and (value := _value_column(table, free, options)) and (quantity := _titled(table)):
        wide = {value: quantity}
    sites = _sites_above(table, wide)
    for column, quantity in wide.items():
        units = _companions(table, column, quantity, "unit", list(wide))
        flags = _companions(table, column, quantity, "flag", list(wide))
        headings = (column.name, *column.below, *_just_above(column))
        name = column.label if column.name else " ".join([*_just_above(column), column.label])
        site = sites.get(column, "")
        channels.append(Channel(quantity, name, site, column, rows, headings, next(iter(units), None), flags))
    return channels if named else [_without_counts(table, channel) for channel in channels]


def _without_counts(table: Table, channel: Channel) -> Channel:
    """Return a series without the rows of a PPD42NS, which Sensor.Community gives under the headings of masses."""
    marks = [table.find(name) for name in ("sensor_type", f"dur{channel.name}") if channel.name.upper() in ("P1", "P2")]
    by_mark = [mark.cells.each(lambda text: bool(re.match(r"PPD42|\d", text)), bool) for mark in marks if mark]
    if not by_mark:
        return channel
    counted = np.logical_or.reduce(by_mark)[channel.rows]
    if counted.all():
        raise InputError(
            f"{channel.name} holds particle counts, as a PPD42NS gives, and no mass; they cannot be graded"
        )
    return replace(channel, rows=channel.rows[~counted])


def _just_above(column: Column) -> list[str]:
    return [text for text in column.above[-1:] if text]


def _quantity_in(column: Column) -> str | None:
    """Return a column's quantity: by its heading or, if that is only a unit or Value, by the rows around it."""
    if column.role in (None, "time") and (quantity := quantity_named(column.name)):
        is_flag = is_doubtful(column.name) and all(map(_YES_OR_NO.fullmatch, column.cells.texts))
        return None if is_flag else quantity
    if column.name and column.role != "value" and not stated_unit(f"({column.name})", None):
        return None
    return next(filter(None, map(quantity_named, [*_just_above(column), *column.below[:1]])), None)


def _titled(table: Table) -> str | None:
    """Return the quantity of a table that has one column of values and says above what they are."""
    texts = (part for row in table.title for cell in row for part in re.split("[:,;]", cell))
    quantities = set(map(quantity_named, texts)) - {None}
    return quantities.pop() if len(quantities) == 1 else None


def _sites_above(table: Table, wide: dict[Column, str]) -> dict[Column, str]:
    """Return each column's station, from a row of the title that names several, each above its first column."""
    repeated = len(set(wide.values())) < len(wide)
    for at in reversed(range(len(table.title))):
        row = table.title[at]
        labelled = role_of(row[0]) == "site"
        names = {cell for cell in row[1:] if cell}
        plain = not any(quantity_named(name) or stated_unit(name, None) or role_of(name) == "value" for name in names)
        if (labelled or (repeated and not row[0] and plain)) and len(names) > 1 and (repeated or len(wide) > 1):
            return {column: next(filter(None, row[column.position : 0 : -1]), "") for column in wide}
    return {}


def _companions(table: Table, column: Column, quantity: str, role: str, values: list[Column]) -> list[Column]:
    """Return the flag or unit columns of a wide table's column: named after it, right after it, or shared by all."""
    about = re.compile(rf"\b(?:{_ABOUT[role]})\b")
    named = [
        other
        for other in table.columns
        if other not in values
        and about.search(words(other.name))
        and quantity_named(about.sub("", words(other.name))) == quantity
    ]
    if named:
        return [min(named, key=lambda other: abs(other.position - column.position - 0.1))]
    following = table.columns[table.columns.index(column) + 1 :]
    beside = [other for other in takewhile(lambda other: other.role in _ABOUT, following) if other.role == role]
    generic = table.with_role(role)
    alone = len({re.sub(r" \d+$", "", words(other.name)) for other in generic}) == len(generic)
    outside = [other for other in generic if not values[0].position < other.position < values[-1].position]
    return beside or (outside if alone and (role == "flag" or quantity in POLLUTANTS) else [])


def _long_channels(table: Table, rows: Ints, free: list[Column], has_wide: bool, options: FileOptions) -> list[Channel]:
    value = _value_column(table, free, options)
    if has_wide and not value:
        return []
    meanings = {column: _parameters(column, options) for column in _parameter_columns(table, free, has_wide, options)}
    parameter = max(meanings, key=lambda column: _richness(meanings[column]), default=None)
    if parameter is None or not meanings[parameter]:
        return []
    values = [value] if value else _unnamed_values([c for c in free if c is not parameter and c.role is None])
    units, flags = next(iter(table.with_role("unit")), None), table.with_role("flag")
    channels = []
    spellings = parameter.cells.rewritten(words)  # PM2.5 and pm2,5 are one series
    for spelling, name in {words(name): name for name in meanings[parameter]}.items():
        quantity = meanings[parameter][name]
        these = rows[spellings.codes[rows] == spellings.texts.index(spelling)]
        for column in values:
            site, headings = column.label if len(values) > 1 else "", (name, column.name, *column.below)
            channels.append(Channel(quantity, name, site, column, these, headings, units, flags))
    return channels


def _unnamed_values(columns: list[Column]) -> list[Column]:
    """Return the values of a long table in which none is headed so: a column for each station, or one with no name."""
    numeric = [column for column in columns if _numeric(column)]
    if any(column.name for column in numeric):  # "PM2.5 Harbour" is a concentration, and "PM2.5 Latitude" is none
        return [
            column
            for column in numeric
            if words(column.name) not in ("", "x", "y") and quantity_named(f"pm25 {column.name}")
        ]
    varying = [column for column in numeric if len(set(column.sample)) > 1]  # a station's position does not
    if len(varying) != 1 and len(numeric) > 1:
        firsts = listed(f"{column.label}: {column.sample[0]}" for column in numeric)
        raise QuestionError(
            f'it has no header; say which of {firsts} is the concentration, as in `columns={{"value": "#5"}}`'
        )
    return varying or numeric


def _parameter_columns(table: Table, free: list[Column], has_wide: bool, options: FileOptions) -> list[Column]:
    """Return the columns that may say what each row measures."""
    if name := options.columns.get("parameter"):
        return [table.column(name)]
    headed = [column for column in free if column.role == "parameter"]
    if headed or has_wide:
        return headed
    # CO is also Colorado and Colombia.
    return [c for c in free if c.role in (None, "instrument") and not says(c.name, "country|state|countrycode")]


def _value_column(table: Table, free: list[Column], options: FileOptions) -> Column | None:
    if name := options.columns.get("value"):
        return table.column(name)
    values = [column for column in free if column.role == "value" and _numeric(column)]
    return min(values, key=lambda column: not says(column.name, "raw|brute"), default=None)


def _numeric(column: Column) -> bool:
    return any(re.match(r"[-−]?[.,]?\d", cell) for cell in column.sample)


def _parameters(column: Column, options: FileOptions) -> dict[str, str]:
    """Return the cells of a column that name a quantity, in words or by a publisher's code."""
    if len(column.cells.texts) > MAX_PARAMETERS:
        return {}
    codes = next((codes for word, codes in CODES.items() if says(column.name, word)), {})
    given = {name.casefold(): quantity for quantity, name in options.columns.items() if quantity in QUANTITIES and name}
    meanings = {
        text: given.get(text.casefold()) or codes.get(text.rpartition("/")[2]) or quantity_named(text)
        for text in column.cells.texts
    }
    return {text: quantity for text, quantity in meanings.items() if quantity}


def _richness(meanings: dict[str, str]) -> tuple[int, int]:
    """Return a sort key that prefers more quantities, and then names to codes."""
    return len(set(meanings.values())), sum(quantity_named(text) is not None for text in meanings)


def nothing_found(table: Table) -> InputError:
    """Return the error for a table that holds no quantity."""
    parameters = [text for column in table.with_role("parameter") for text in column.cells.texts if text]
    among = f"its columns ({table.labels})" + (f" or parameters ({listed(parameters, 30)})" if parameters else "")
    return InputError(
        f"no concentration of {', '.join(POLLUTANTS)} was found among {among}; "
        'if one is there, name it, as in `columns={"pm25": "NAME"}`'
    )
