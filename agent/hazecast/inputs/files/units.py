"""The unit of a series: what the file says, or what its values leave possible."""

import re

import numpy as np

from hazecast.air.quantities import POLLUTANTS, UNITS, Floats
from hazecast.air.units import find_unit, scales
from hazecast.errors import InputError
from hazecast.inputs.files.wording import quoted
from hazecast.inputs.names import quantity_named

# The bounds of a series' median in each unit. The first is ours; any other must be the only one that fits.
MEDIANS = {
    "co": {"mg/m3": (-1, 30), "ug/m3": (80, 50_000)},
    "temperature": {"C": (-90, 45), "K": (200, 330)},
    "humidity": {"%": (1, 110)},
    "pressure": {"hPa": (500, 1100), "Pa": (50_000, 110_000), "kPa": (50, 110), "inHg": (20, 33)},
}
PPM_BELOW = 0.25  # a gas that never passes this is not in ug/m3
_MICRO_MANGLED = re.compile(r"(?:[^\x00-\x7f]|\?)+g/m(?:[^\x00-\x7f]|[?3])*")  # by a wrong code page
_BRACKETED_RATIO = re.compile(r"[(\[]([^()\[\]]*\w/\w[^()\[\]]*)[)\]]")


def stated_unit(text: str, quantity: str | None) -> str | None:
    unit = find_unit(_MICRO_MANGLED.sub("ug/m3", text[:200]), quantity)
    return None if unit == "degrees" and quantity == "temperature" else unit


def unit_in_headings(quantity: str, headings: tuple[str, ...]) -> str | None:
    """One that is unknown, but plainly a unit, comes back as written, so that converting refuses it."""
    known = (stated_unit(heading, quantity) for heading in headings)
    unknown = (found[1] for heading in headings if (found := _BRACKETED_RATIO.search(heading[:200])))
    return next(filter(None, known), next(unknown, None))


def unit_in_title(quantity: str, title: list[list[str]]) -> str | None:
    """From a line about units, such as "All values in ppb" or "NO2 in ppb, CO in ppm"."""
    parts = [part for row in title for part in re.split(r"[,;]| and ", " ".join(row))]
    about = {
        part: {quantity_named(word) for word in re.findall(r"[\w.]{2,}", part)} - {None} for part in parts
    }
    own = [part for part in parts if quantity in about[part]]
    general = [part for part in parts if not about[part] and quantity in POLLUTANTS]
    for lines in (own, general):
        units = {stated_unit(line, None) for line in lines}.intersection(scales(quantity))
        if len(units) == 1:
            return units.pop()
    return None


def unit_of_values(quantity: str, values: Floats, station_file: bool) -> str:
    """For a series that states none. A station file is in our units, unless it plainly is not."""
    median = float(np.median(values)) if len(values) else np.nan
    bounds = MEDIANS.get(quantity, {})
    fitting = [unit for unit, (low, high) in bounds.items() if low < median <= high]
    if station_file:
        unclear = quantity == "co" and median > bounds["mg/m3"][1]
    elif "ppm" in scales(quantity) and not bounds:
        unclear = len(np.unique(values)) > 1 and values.max() < PPM_BELOW
    else:
        unclear = bool(bounds) and len(values) > 0 and not fitting
    if unclear:
        raise InputError(
            f"it states no unit for {quantity}, and values around {median:g} are not {UNITS[quantity]}"
        )
    return fitting[0] if fitting and not station_file else UNITS[quantity]


def check_scale(quantity: str, values: Floats, unit: str) -> None:
    """Headings are sometimes wrong by a factor of 1000. `values` are already converted."""
    if quantity == "co" and len(values) and np.median(values) > MEDIANS["co"]["ug/m3"][0]:
        raise InputError(f"it gives co in {quoted(unit)}, which would make it {np.median(values):g} mg/m3")
