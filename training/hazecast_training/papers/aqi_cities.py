"""The fractional-RNN paper's cities and test days, read from a table of daily values by city."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hazecast.errors import InputError
from hazecast.inputs.files.layout.sheets import MAX_FILE_BYTES, open_sheets
from hazecast.inputs.files.layout.table import Table, find_table
from hazecast.inputs.files.notes import Notes
from hazecast.inputs.files.parsing.dates import read_stamps
from hazecast.inputs.files.parsing.numbers import decimal_marks, read_numbers
from hazecast.text import read_bytes

# First and last day, from the captions of its Figures 3 to 7.
TEST_DAYS = {
    "Bengaluru": ("2019-08-29", "2019-12-07"),
    "Kolkata": ("2019-10-28", "2020-02-04"),
    "Hyderabad": ("2019-09-29", "2020-01-06"),
    "Patna": ("2019-03-26", "2019-07-04"),
    "Talcher": ("2020-03-01", "2020-06-08"),
}
COLUMNS = ("AQI", "PM2.5", "PM10", "NO2", "CO", "SO2", "O3")
TRAINING_DAYS = 800
VALIDATION_DAYS = 100  # the last of the training days, on which settings are chosen


@dataclass(frozen=True, eq=False)
class City:
    """`days` has a row for each of TRAINING_DAYS and then each test day, and COLUMNS; NaN where missing."""

    name: str
    days: pd.DataFrame

    def can_test(self, column: str) -> bool:
        spans = np.split(self.days[column].notna().to_numpy(), [TRAINING_DAYS - VALIDATION_DAYS, TRAINING_DAYS])
        return all(span.sum() >= 20 for span in spans)


def read_cities(paths: list[Path]) -> list[City]:
    """Return those of the paper's cities whose AQI the files hold, both before the test days and on them.

    Several rows for one city and day, as from several stations, are averaged.
    """
    rows, cities = pd.concat(_read(path) for path in paths), []
    for name, (first, last) in TEST_DAYS.items():
        own = rows[rows["city"] == name.casefold()].groupby("date")[list(COLUMNS)].mean()
        city = City(name, own.reindex(pd.date_range(pd.Timestamp(first) - pd.Timedelta(days=TRAINING_DAYS), last)))
        if city.can_test("AQI"):
            cities.append(city)
    if not cities:
        raise InputError(
            f"found no AQI for the test days (2019-2020) and the months before them in {', '.join(TEST_DAYS)}; "
            "give CPCB's daily values by city"
        )
    return cities


def _read(path: Path) -> pd.DataFrame:
    data = read_bytes(path, MAX_FILE_BYTES)
    try:
        tables = [find_table(sheet(), Notes()) for sheet in open_sheets(data, None, Notes()).values()]
        if fitting := [table for table in tables if all(table.find(name) for name in ("City", "Date", "AQI"))]:
            return _rows(fitting[0])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    raise InputError(f"{path} needs the columns City, Date and AQI; give CPCB's daily values by city")


def _rows(table: Table) -> pd.DataFrame:
    found = {name: column.cells for name in COLUMNS if (column := table.find(name))}
    marks = decimal_marks((cells.texts for cells in found.values()), table.separator)
    values = pd.DataFrame({name: read_numbers(cells.texts, marks)[0][cells.codes] for name, cells in found.items()})
    # A city's mean over a day is never zero or less: that is a monitor that was off.
    return (
        values.where(values > 0)
        .reindex(columns=COLUMNS)
        .assign(
            city=table.column("City").cells.each(str.casefold, object),
            date=pd.to_datetime(read_stamps(table.column("Date").cells, None).wall, unit="s").normalize(),
        )
    )
