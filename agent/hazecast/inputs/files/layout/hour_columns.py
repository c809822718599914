"""Tables with a row for each day and a column for each hour, turned into a row for each hour."""

import re
from dataclasses import replace

import numpy as np

from hazecast.inputs.files.layout.table import Column, Table
from hazecast.inputs.files.parsing.cells import Texts

_HOUR = re.compile(r"(?:h|hr|hour|hora)?[ _]?(\d\d?)(?::00){0,2} ?(?:h|时|時)?(?://.*)?", re.IGNORECASE)
_VALIDITY = re.compile(r"v\d\d", re.IGNORECASE)  # Madrid's V01 follows its H01


def unpivot_hours(table: Table) -> Table:
    """Return the table itself, unless it has the 24 columns of hours 0-23 or 1-24."""
    hours = {column: found[1] for column in table.columns if (found := _HOUR.fullmatch(column.name))}
    if [int(hour) for hour in hours.values()] not in (list(range(24)), list(range(1, 25))):
        return table
    flags = [column for column in table.columns if _VALIDITY.fullmatch(column.name)]
    added: dict[str, Texts] = {
        "hour": np.tile(np.array(list(hours.values()), object), len(table.lines)),
        "value": np.column_stack([column.raw for column in hours]).ravel(),
    }
    if len(flags) == len(hours):
        added["valid"] = np.column_stack([column.raw for column in flags]).ravel()
    kept = [column for column in table.columns if column not in hours and column not in flags]
    columns = [replace(column, raw=column.raw.repeat(24)) for column in kept]
    for position, (name, raw) in enumerate(added.items(), table.columns[-1].position + 1):
        columns.append(Column(position, name, name, [""] * len(table.title), [], raw))
    return replace(table, columns=columns, lines=table.lines.repeat(24))
