"""A series' cells as numbers in our unit, without those that are codes or flagged invalid."""

import re
from dataclasses import dataclass

import numpy as np

from hazecast.air.hourly_means import DECIMALS
from hazecast.air.quality import NEGATIVE_CODES, POSITIVE_CODES
from hazecast.air.quantities import POLLUTANTS, UNITS
from hazecast.air.units import MIXING_RATIOS, MOLAR_MASSES, conversion, convert, scales
from hazecast.arrays import Floats
from hazecast.errors import InputError
from hazecast.inputs.files.layout.publishers import PublisherProfile
from hazecast.inputs.files.layout.table import Table
from hazecast.inputs.files.notes import Notes, counted, listed, quoted
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.parsing.cells import Cells
from hazecast.inputs.files.parsing.headings import says
from hazecast.inputs.files.parsing.numbers import read_numbers
from hazecast.inputs.files.parsing.units import (
    check_co,
    split_multiple,
    stated_unit,
    unit_in_headings,
    unit_in_title,
    unit_of_values,
)
from hazecast.inputs.files.values.channels import Channel
from hazecast.inputs.files.values.flags import usable

_POINTS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
COMPASS = {point: 22.5 * step for step, point in enumerate(_POINTS.split())}


@dataclass(frozen=True)
class ValueReader:
    """Reads the series of one table. `marks` are the file's decimal marks."""

    table: Table
    profile: PublisherProfile
    options: FileOptions
    marks: str
    station_file: bool
    notes: Notes

    def read(self, channel: Channel) -> tuple[Floats, str] | None:
        """Return a value for each row, and the unit they had. None for weather that had to be left out."""
        cells = channel.column.cells.take(channel.rows)
        values, own_units = self._numbers(channel, cells)
        self._drop_codes(channel, values)
        self._drop_flagged(channel, values)
        quantity = channel.quantity
        try:
            return self._convert(channel, values, self._row_units(channel, own_units))
        except InputError as error:
            cause = str(error).partition(";")[0]
            problem = f"{cause}; pass {_unit_argument(quantity)} with one of {', '.join(scales(quantity))}"
            if quantity in POLLUTANTS or quantity in self.options.units:
                raise InputError(f'{problem}, or `columns={{"{quantity}": ""}}` to go without it') from None
            self.notes.add(f"left out {quantity}: {problem}", kind="left_out")
            return None

    def _numbers(self, channel: Channel, cells: Cells) -> tuple[Floats, Cells]:
        """Return each row's number, and the unit that its cell gives beside it."""
        numbers, suffixes = read_numbers(cells.texts, self.marks)
        units = [""] * len(numbers)
        for at, suffix in suffixes.items():
            unit = stated_unit(suffix, channel.quantity)
            if unit in scales(channel.quantity):
                units[at] = unit
            else:
                numbers[at] = np.nan  # 12*, 12(RM) and the like mark invalid values
        missing = np.flatnonzero(np.isnan(numbers)).tolist()
        if channel.quantity == "wind_direction":
            numbers[missing] = [COMPASS.get(cells.texts[at].upper(), np.nan) for at in missing]
        odd = np.isin(cells.codes, [at for at in missing if re.search(r"\d", cells.texts[at])])
        if odd.any():
            row = int(odd.argmax())
            self.notes.dropped(
                f"{counted(odd.sum(), 'cell')} with no plain number, "
                f"first {quoted(cells[row])} on line {self.table.lines[channel.rows[row]]}",
                channel.quantity,
            )
        distinct = Cells.of(units)
        return numbers[cells.codes], Cells(distinct.codes[cells.codes], distinct.texts)

    def _drop_codes(self, channel: Channel, values: Floats) -> None:
        # Before conversion, which would disguise them. A station file's high ones are for quality control.
        high = () if self.station_file or channel.quantity == "pressure" else POSITIVE_CODES
        coded = np.isin(values, NEGATIVE_CODES + high)
        if coded.any():
            codes = ", ".join(f"{code:g}" for code in np.unique(values[coded]))
            self.notes.dropped(f"{counted(coded.sum(), 'missing-value code')} ({codes})", channel.quantity)
            values[coded] = np.nan

    def _drop_flagged(self, channel: Channel, values: Floats) -> None:
        for column in channel.flags:
            present = np.flatnonzero(~np.isnan(values))
            flags = column.cells.take(channel.rows[present])
            invalid = ~usable(column.name, flags, self.options.flags, self.notes)
            if invalid.any():
                self.notes.dropped(
                    f"{counted(invalid.sum(), 'value')} that "
                    f"{quoted(column.name)} flags as {listed(flags.take(invalid).texts, 10)} (see `flags=`)",
                    channel.quantity,
                )
                values[present[invalid]] = np.nan

    def _row_units(self, channel: Channel, in_cells: Cells) -> Cells:
        """Return the unit that each row gives for itself, if any."""
        quantity = channel.quantity
        if any(in_cells.texts):
            return in_cells
        if channel.units:
            cells = channel.units.cells.take(channel.rows)
            return cells.rewritten(lambda text: stated_unit(text, quantity) or text.strip("-"))
        for flags in channel.flags[:1]:  # UK-AIR writes both in one cell, as "V ugm-3"
            cells = flags.cells.take(channel.rows)
            return cells.rewritten(lambda text: stated_unit(text.partition(" ")[2], None) or "")
        return in_cells

    def _convert(self, channel: Channel, values: Floats, by_row: Cells) -> tuple[Floats, str]:
        quantity, present = channel.quantity, ~np.isnan(values)
        if given := self.options.units.get(quantity):
            size, unit = split_multiple(given)
            return self._in_our_unit(quantity, size * values, unit), f"{given} (from `units=`)"
        stated = [unit for unit in by_row.take(present).texts if unit]
        usual, remark = self._usual_unit(channel, values[present], stated)
        units = by_row.rewritten(lambda unit: unit or usual)
        used = units.take(present).texts or [usual]
        for unit in used:
            these = units.each(unit.__eq__, bool)
            values[these] = self._in_our_unit(quantity, values[these], unit)
        if quantity == "co":
            check_co(values[present], used[0])
        if any(unit in MIXING_RATIOS for unit in used):
            remark += f", converted at {self.options.celsius:g} C"
        if says(channel.name, "cf ?1"):
            remark += "; CF=1 values, which read high in polluted air"
        return values, " and ".join(used) + remark

    def _usual_unit(self, channel: Channel, values: Floats, by_rows: list[str]) -> tuple[str, str]:
        """Return the unit of rows that give none, and a remark on where it comes from."""
        quantity = channel.quantity
        if unit := by_rows[0] if by_rows else unit_in_headings(quantity, channel.headings):
            return unit, ""
        if unit := unit_in_title(quantity, self.table.title):
            return unit, " (as the title says)"
        if unit := self.profile.units.get(quantity):
            return unit, f" (as {self.profile.publisher} writes it; see `units=`)"
        if self.station_file:
            return UNITS[quantity], ""
        by_volume = any(stated_unit(unit, None) in MIXING_RATIOS for unit in self.options.units.values())
        if by_volume and quantity in MOLAR_MASSES and len(values):
            raise InputError(f"{quantity} has no unit, and another gas is in parts by volume")
        unit = unit_of_values(quantity, values)
        if unit == UNITS[quantity]:
            return unit, " (assumed; see `units=`)"
        return unit, f" (its values are not {UNITS[quantity]}; for another unit, pass {_unit_argument(quantity)})"

    def _in_our_unit(self, quantity: str, values: Floats, unit: str) -> Floats:
        if conversion(quantity, unit) == (1, 0):
            return values
        return convert(quantity, values, unit, self.options.celsius).round(DECIMALS)


def _unit_argument(quantity: str) -> str:
    return f'`units={{"{quantity}": "UNIT"}}`'
