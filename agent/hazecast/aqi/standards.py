"""Air-quality standards: their levels, the hourly grades of each pollutant, and the scales of the index."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hazecast.air.quantities import COLUMN, POLLUTANTS, UNITS, pollutant_mask
from hazecast.air.units import convert
from hazecast.aqi.scales import MAX_MILLIONTHS, MILLION, Scale, Scales
from hazecast.aqi.schema import WINDOWS, IndexTable, Rounding, StandardTable, validate_table
from hazecast.arrays import Floats, Ints
from hazecast.errors import InputError
from hazecast.text import read_toml

BUILT_IN = ("cn-2026", "cn-2012", "us-epa", "in-naqi", "eu-eea", "uk-daqi", "fine")
TABLES = Path(__file__).with_name("tables")


@dataclass(frozen=True)
class Level:
    """A named category of a standard: `label` is for programs, `name` for people, and `low` its lowest index."""

    label: str
    name: str
    colour: str
    low: int
    advice: str = ""  # one sentence on health


@dataclass(frozen=True, eq=False)
class Bands:
    """The grades of one pollutant's hourly mean, in our units. The top band is open and has no edge."""

    edges: Floats  # a value above an edge is in a higher band; the standard's rounding is in them
    limits: Floats  # the same edges as the standard prints them
    levels: tuple[Level, ...]
    windows: tuple[str, ...]  # for each band, the averaging time that the standard wrote it for

    @property
    def window(self) -> str:
        return self.windows[0]

    @property
    def indicative(self) -> bool:
        return self.window != "1h"

    def grade(self, values: Floats) -> Ints:
        """Return each value's grade, or -1 where it is missing."""
        return np.where(np.isnan(values), -1, self.edges.searchsorted(values))


class Standard:
    """An air-quality standard. `celsius` is the temperature at which it turns a gas's mixing ratio into a mass."""

    def __init__(self, name: str, table: StandardTable) -> None:
        self.name, self.title, self.celsius = name, table.title or name, table.celsius
        self.short_name = table.short_name or f"{self.title} index"
        self.has_index = table.index is not None
        self.rules = table.index or IndexTable(method="levels", alert_above=1)
        self.alert_above = self.rules.alert_above if self.has_index else None

        points = self.rules.points or list(range(1, len(table.levels)))
        tops = [level.up_to or number for number, level in enumerate(table.levels[:-1], 1)]
        lows = [self.rules.lowest if self.rules.points else 1, *(top + 1 for top in tops)]
        self._tops = np.array(tops)
        self.levels = tuple(
            Level(level.label, level.name, level.colour.upper(), low, level.advice)
            for level, low in zip(table.levels, lows, strict=True)
        )
        scales = _scales(table)
        places = [points.index(top) for top in tops]
        self._bands = {
            pollutant: _bands(own, places, self.levels, table.rounding)
            for pollutant in POLLUTANTS
            if (own := [scale for scale in scales if scale.pollutant == pollutant])
        }
        # [pollutant, edge], filled out with edges that no value reaches, to grade all pollutants at once.
        self.all_edges = np.full((len(POLLUTANTS), len(tops)), float(MAX_MILLIONTHS))
        for pollutant, bands in self._bands.items():
            self.all_edges[COLUMN[pollutant], : len(bands.edges)] = bands.edges
        self.has_bands = pollutant_mask(self._bands)
        self.hourly = Scales(scales, "hourly", self.rules, table.rounding)
        self.daily = Scales(scales, "daily", self.rules, table.rounding)

    def bands(self, pollutant: str) -> Bands | None:
        return self._bands.get(pollutant)

    def category_of(self, index: Floats) -> Ints:
        """Return the place in `levels` of each index value; -1 where there is none."""
        return np.where(np.isnan(index), -1, self._tops.searchsorted(index))


def load_standard(name_or_path: str, base: Path = Path()) -> Standard:
    """Return a built-in standard, or a user's table, which takes the name of its file."""
    name = name_or_path.strip().lower().replace("_", "-")
    path = TABLES / f"{name}.toml" if name in BUILT_IN else base / name_or_path
    if not os.path.isfile(path):  # noqa: PTH113  Path.is_file raises on a name that is too long
        raise InputError(
            f"{name_or_path!r} is neither a standard nor a file; use {', '.join(BUILT_IN)} or the path of a TOML table"
        )
    return Standard(path.stem, validate_table(read_toml(path), str(path)))


def _scales(table: StandardTable) -> list[Scale]:
    scales = []
    for pollutant, entry in sorted(table.pollutants.items(), key=lambda item: POLLUTANTS.index(item[0])):
        try:
            factor = float(convert(pollutant, 1.0, entry.unit or UNITS[pollutant], table.celsius))
        except InputError as error:
            raise InputError(f"the standard's pollutants.{pollutant}.unit: {error}") from None
        scales += [Scale(pollutant, row, factor, MILLION // 10**entry.decimals) for row in entry.scales]
    return scales


def _bands(scales: list[Scale], places: list[int], levels: tuple[Level, ...], rounding: Rounding) -> Bands:
    """Return the shortest scale that starts at zero gives the bands. Where it stops short, a longer one goes on."""
    scales = sorted(scales, key=lambda scale: (scale.edges[0] is None, WINDOWS.index(scale.table.window)))
    first = scales[0]
    limits: list[int] = []
    windows: list[str] = []
    for place in places:
        for scale in scales:
            edge = scale.edges[place] if place < len(scale.edges) else None
            if edge and edge > max(limits, default=0):
                limits.append(edge)
                windows.append(scale.table.window)
                break
        else:
            break
    printed = np.array(limits, np.int64)
    edges = _last_in_band(printed, first, rounding) + first.grain / 2
    return Bands(
        edges=edges / MILLION * first.factor,
        limits=printed / MILLION * first.factor,
        levels=levels[: len(limits) + 1],
        windows=(*windows, windows[-1] if windows else first.table.window),
    )


def _last_in_band(limits: Ints, scale: Scale, rounding: Rounding) -> Ints:
    """Return the highest values, in millionths, that the rounding takes to the limits."""
    if rounding == "down":
        return limits + scale.step - scale.grain
    if rounding in ("half-up", "half-even"):
        tie_goes_up = (rounding == "half-up") | (limits // scale.step % 2 == 1)
        return np.asarray(limits + scale.step // 2 - scale.grain * tie_goes_up)
    return limits
