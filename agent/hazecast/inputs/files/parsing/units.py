"""The unit of a series: what the file says, or what its values leave possible."""

import re
from collections.abc import Iterable

import numpy as np

from hazecast.air.quality import CODES, DOUBTFUL_CODES
from hazecast.air.quantities import POLLUTANTS, UNITS
from hazecast.air.units import MASSES, MIXING_RATIOS, MOLAR_MASSES, find_unit, scales
from hazecast.arrays import Floats
from hazecast.errors import InputError
from hazecast.inputs.names import quantity_named, unit_named

# The bounds of a series' median in each unit. The first is ours; any other must be the only one that fits.
MEDIANS = {
    "temperature": {"C": (-90, 45), "K": (200, 330)},
    "humidity": {"%": (1, 110)},
    "pressure": {"hPa": (500, 1100), "Pa": (50_000, 110_000), "kPa": (50, 110), "inHg": (20, 33)},
}
MAX_UNIT_LENGTH = 40  # letters
MIN_CO, MAX_USUAL_CO = 0.02, 80  # mg/m3; the cleanest air on Earth holds twice the first
PPM_BELOW = 0.25  # a gas that is usually under this is not in ug/m3
_MICRO_MANGLED = re.compile(r"(?:[^\x00-\x7f]|\?)+g/m(?:[^\x00-\x7f]|[?3])*")  # by a wrong code page
_AMOUNT = re.compile(r"(?<![\w.])\d[\d.,]* ?(?:pp|[µμum]g|%|°)")
_MULTIPLE = re.compile(r"(?:[(\[×]|\b(?:in|x)) ?((?:10+|0[.,]0*1) ?(?:pp[bm]|[µμum]g/m.))")  # "in 10 ug/m3"
_BRACKETED_RATIO = re.compile(r"[(\[]([^()\[\]]*[\w#]/\w[^()\[\]]*)[)\]]")


def stated_unit(text: str, quantity: str | None) -> str | None:
    """Return the unit that a text states, in our spelling."""
    unit = find_unit(_MICRO_MANGLED.sub("ug/m3", text[:200]), quantity)
    return None if unit == "degrees" and quantity == "temperature" else unit


def is_concentration_unit(cell: str) -> bool:
    """Return whether a cell is a unit alone: "ug/m3 (FIDAS)" is, but "12 ug/m3" and "NO2 (ppb)" are not."""
    unit = stated_unit(cell, None) if cell[:1].isalpha() and len(cell) <= MAX_UNIT_LENGTH else None
    return unit in MASSES | MIXING_RATIOS and not any(map(quantity_named, cell.split()))


def split_multiple(unit: str) -> tuple[float, str]:
    """Return a unit's multiple and the rest: Hong Kong's unit of CO, "10 ug/m3", is 10 and ug/m3."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(\D.*)", unit)
    return (float(found[1]), found[2]) if found else (1, unit)


def _check_no_multiple(quantity: str, texts: Iterable[str]) -> None:
    for text in texts:
        if found := _MULTIPLE.search(text):
            raise InputError(f"{quantity} may be in steps of {found[1]!r}, which `units=` also takes")


def unit_in_headings(quantity: str, headings: tuple[str, ...]) -> str | None:
    """Return the unit that the headings state. An unknown one comes back as written, to be refused."""
    _check_no_multiple(quantity, headings)
    known = (stated_unit(heading, quantity) or unit_named(heading[:200], quantity) for heading in headings)
    unknown = (found[1] for heading in headings if (found := _BRACKETED_RATIO.search(heading[:200])))
    return next(filter(None, known), next(unknown, None))


def unit_in_title(quantity: str, title: list[list[str]]) -> str | None:
    """Return the unit from a line such as "All values in ppb" or "NO2 in ppb, CO in ppm"."""
    parts = [part for row in title for part in re.split(r"[,;]| and | except ", " ".join(row))]
    about = {part: {quantity_named(word) for word in re.findall(r"[\w.]{2,}", part)} - {None} for part in parts}
    own = [part for part in parts if quantity in about[part]]
    general = [part for part in parts if not about[part] and quantity in POLLUTANTS]
    _check_no_multiple(quantity, own)
    for lines in (own, general):
        # An amount, such as a limit value, says nothing of the rows.
        units = {stated_unit(line, None) for line in lines if not _AMOUNT.search(line)}.intersection(scales(quantity))
        if len(units) == 1:
            return units.pop()
    return None


def unit_of_values(quantity: str, values: Floats, *, named_as_ours: bool) -> str:
    """Return the unit of a series that states none: ours, unless its values rule that out.

    A gas in ppb looks like one in ug/m3, so it takes our unit only under a station file's heading.
    """
    if not len(values) or quantity not in MEDIANS | MOLAR_MASSES:
        return UNITS[quantity]
    median = float(np.median(values))
    if named_as_ours and quantity in MOLAR_MASSES and (quantity == "co" or not 0 < median < PPM_BELOW):
        return UNITS[quantity]
    if fitting := [unit for unit, (low, high) in MEDIANS.get(quantity, {}).items() if low < median <= high]:
        return fitting[0]
    raise InputError(f"{quantity} has no unit (its values are around {median:g})")


def check_co(values: Floats, unit: str) -> None:
    """Refuse converted CO values that look wrong by a factor of 1000, as they often are."""
    values = values[~np.isin(values, [*CODES, *DOUBTFUL_CODES])]
    if not len(values):
        return
    median = np.median(values)
    if median > MAX_USUAL_CO or (unit in ("ug/m3", "ppb") and 0 < values.max() < MIN_CO):
        raise InputError(f"co is hardly in {unit}: that would make it around {median:g} mg/m3")
