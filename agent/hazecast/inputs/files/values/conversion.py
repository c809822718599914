"""A series' cells as numbers in our unit, without those that are codes or flagged invalid."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hazecast.air.flags import FULL_SCALE, SENTINEL
from hazecast.air.hourly_means import DECIMALS
from hazecast.air.quality import NEGATIVE_CODES, POSITIVE_CODES, raw_flags
from hazecast.air.quantities import POLLUTANTS, UNITS
from hazecast.air.readings import TWINS_DISAGREE
from hazecast.air.units import MIXING_RATIOS, conversion, convert, scales
from hazecast.arrays import Bools, Floats
from hazecast.errors import InputError
from hazecast.inputs.devices.corrections import twins_disagree
from hazecast.inputs.files.layout.publishers import PublisherProfile
from hazecast.inputs.files.layout.table import Table
from hazecast.inputs.files.notes import Notes, counted, listed, quoted
from hazecast.inputs.files.options import FileOptions, QuestionError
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


class Twins(NamedTuple):
    """What a sensor's two channels show in each row, beside their mean."""

    parted: Floats  # the value of a row that is left out because they disagree; NaN for the others
    saturated: Bools  # one is at full scale, and the other confirms it


class Values(NamedTuple):
    """A number for each of a channel's rows, the rows that the file disowns, and the unit that the numbers had."""

    numbers: Floats
    invalid: Bools
    unit: str
    twins: Twins | None = None


@dataclass(frozen=True)
class ValueReader:
    """Reads the series of one table. `marks` are the file's decimal marks."""

    table: Table
    profile: PublisherProfile
    options: FileOptions
    marks: str
    station_file: bool
    notes: Notes

    def read(self, channels: list[Channel]) -> dict[Channel, Values]:
        """Return the channels' values, less weather in an unclear unit. Every other unclear unit is asked for."""
        read: dict[Channel, Values] = {}
        questions: list[str] = []
        for channel in channels:
            quantity = channel.quantity
            try:
                read[channel] = self._values(channel)
            except InputError as error:
                units = ", ".join(unit for unit in scales(quantity) if unit not in ("ng/m3", "kg/m3", "ppt", "pphm"))
                problem = f"{str(error).partition(';')[0]}; pass {_unit_argument(quantity)} with one of {units}"
                if quantity in POLLUTANTS or quantity in self.options.units:
                    questions.append(
                        problem + ("" if questions else f', or `columns={{"{quantity}": ""}}` to go without')
                    )
                self.notes.add(f"left out {quantity}: {problem}", kind="left_out")
        if questions or not read:
            raise QuestionError(*questions or self.notes.lines("left_out"))
        return self._with_twins(read)

    def _with_twins(self, read: dict[Channel, Values]) -> dict[Channel, Values]:
        """Return the mean of twin channels, and drop the rows in which they disagree, as in a device's messages."""
        lasers: dict[int, Bools] = {}  # both sizes come from the same two
        for channel, (one, invalid, unit, _) in read.items():
            quantity = channel.quantity
            if not (channel.twin or (quantity == "pm10" and id(channel.rows) in lasers)):
                continue
            other = self._values(channel.twin).numbers if channel.twin else np.full(len(one), np.nan)
            apart = np.array(list(map(twins_disagree, one.tolist(), other.tolist())), bool)
            apart |= lasers.setdefault(id(channel.rows), apart)
            if apart.any():
                self.notes.dropped(f"{counted(apart.sum(), 'row')} as {TWINS_DISAGREE}", quantity)
            mean = (np.fmin(one, other) + np.fmax(one, other)) / 2
            flags = raw_flags(quantity, one) | raw_flags(quantity, other)
            parted = np.where(apart & (flags & SENTINEL == 0), mean, np.nan)  # an error code says nothing of the air
            twins = Twins(parted, (flags & FULL_SCALE > 0) & ~apart & np.isfinite(one + other))
            read[channel] = Values(np.where(apart, np.nan, mean), apart | (invalid & np.isnan(mean)), unit, twins)
        return read

    def _values(self, channel: Channel) -> Values:
        cells = channel.column.cells.take(channel.rows)
        values, own_units = self._numbers(channel, cells)
        invalid = self._odd(channel, cells, values) | self._coded(channel, values)
        invalid |= self._flagged(channel, ~invalid & ~np.isnan(values))
        values[invalid] = np.nan
        numbers, unit = self._convert(channel, values, self._row_units(channel, own_units))
        return Values(numbers, invalid, unit)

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
        if channel.quantity == "wind_direction":
            missing = np.flatnonzero(np.isnan(numbers)).tolist()
            numbers[missing] = [COMPASS.get(cells.texts[at].upper(), np.nan) for at in missing]
        distinct = Cells.of(units)
        return numbers[cells.codes], Cells(distinct.codes[cells.codes], distinct.texts)

    def _odd(self, channel: Channel, cells: Cells, values: Floats) -> Bools:
        odd = np.isnan(values)
        odd[odd] = cells.take(odd).each(lambda text: re.search(r"\d", text) is not None, bool)
        if odd.any():
            first = f"first {quoted(cells[row := int(odd.argmax())])} on line {self.table.lines[channel.rows[row]]}"
            self.notes.dropped(f"{counted(odd.sum(), 'cell')} with no plain number, {first}", channel.quantity)
        return odd

    def _coded(self, channel: Channel, values: Floats) -> Bools:
        # Before conversion, which would disguise them. A station file's high ones are for quality control.
        high = () if self.station_file or channel.quantity == "pressure" else POSITIVE_CODES
        coded = np.isin(values, NEGATIVE_CODES + high)
        if coded.any():
            codes = ", ".join(f"{code:g}" for code in np.unique(values[coded]))
            self.notes.dropped(f"{counted(coded.sum(), 'missing-value code')} ({codes})", channel.quantity)
        return coded

    def _flagged(self, channel: Channel, present: Bools) -> Bools:
        flagged = np.zeros(len(present), bool)
        for column in channel.flags:
            flags = column.cells.take(channel.rows)
            invalid = ~usable(column.name, flags, present, self.options.flags, self.notes) & ~flagged
            if (lost := invalid & present).any():
                verdict = f"{quoted(column.name)} flags as {listed(flags.take(lost).texts, 10)} (see `flags=`)"
                self.notes.dropped(f"{counted(lost.sum(), 'value')} that {verdict}", channel.quantity)
            flagged |= invalid
        return flagged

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
        # A station file may have gained a column, or had its times renamed, but not both.
        only_ours = all(column.role or column.name in UNITS for column in self.table.columns)
        ours = channel.column.name == quantity and (only_ours or self.table.find("time") is not None)
        unit = unit_of_values(quantity, values, named_as_ours=ours)
        if unit == UNITS[quantity]:
            return unit, " (assumed; see `units=`)"
        return unit, f" (its values are not {UNITS[quantity]}; for another unit, pass {_unit_argument(quantity)})"

    def _in_our_unit(self, quantity: str, values: Floats, unit: str) -> Floats:
        if conversion(quantity, unit) == (1, 0):
            return values
        return convert(quantity, values, unit, self.options.celsius).round(DECIMALS)


def _unit_argument(quantity: str) -> str:
    return f'`units={{"{quantity}": "UNIT"}}`'
