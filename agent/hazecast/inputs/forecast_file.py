"""Reads somebody else's hourly forecasts, in the columns that `backtest` writes, to be scored beside ours."""

from datetime import tzinfo

import numpy as np
import pandas as pd

from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Floats
from hazecast.errors import InputError
from hazecast.inputs.files.layout.sheets import open_sheets
from hazecast.inputs.files.layout.table import Column, find_table
from hazecast.inputs.files.notes import Notes, quoted
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.parsing.dates import read_stamps
from hazecast.inputs.files.parsing.numbers import decimal_marks, read_numbers
from hazecast.inputs.files.parsing.zones import offsets_in
from hazecast.inputs.names import quantity_named

NEEDED = ("origin", "pollutant", "lead", "q50")
QUANTILES = ("q10", "q50", "q90")


def read_forecasts(data: bytes, zone: tzinfo, options: FileOptions) -> pd.DataFrame:
    """Return the columns origin (in seconds), pollutant, lead and QUANTILES. A time with no offset is in `zone`."""
    notes = Notes()
    table = find_table(next(iter(open_sheets(data, options.encoding, notes).values()))(), notes)
    columns = {name: column for name in (*NEEDED, *QUANTILES) if (column := table.find(name))}
    if absent := [name for name in NEEDED if name not in columns]:
        raise InputError(f"it lacks {', '.join(absent)}; forecasts need {', '.join(NEEDED)}, and may have q10 and q90")
    marks = decimal_marks((columns[name].cells.texts for name in QUANTILES if name in columns), table.separator)

    def numbers(column: Column | None) -> Floats | float:
        return read_numbers(column.cells.texts, marks)[0][column.cells.codes] if column else np.nan

    stamps = read_stamps(columns["origin"].cells, options.dates)
    origins, zoneless = stamps.wall - stamps.offset, np.isnan(stamps.offset) & ~np.isnan(stamps.wall)
    walls, which = np.unique(stamps.wall[zoneless], return_inverse=True)
    origins[zoneless] = (walls - offsets_in(zone, walls, np.zeros(len(walls), bool)))[which]
    pollutants = columns["pollutant"].cells.each(quantity_named, object)
    frame = pd.DataFrame({"origin": origins, "pollutant": pollutants})
    frame = frame.assign(**{name: numbers(columns.get(name)) for name in ("lead", *QUANTILES)}).dropna(subset="q50")
    for name, good in {
        "origin": frame["origin"].notna(),
        "pollutant": frame["pollutant"].isin(POLLUTANTS),
        "lead": (frame["lead"] >= 1) & (frame["lead"] % 1 == 0),
    }.items():
        if not good.all():
            row = int(frame.index[~good][0])
            raise InputError(f"the {name} {quoted(columns[name].cells[row])} on line {table.lines[row]} cannot be used")
    return frame.astype({"origin": np.int64, "lead": np.int64})
