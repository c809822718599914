"""The official index, as messages carry it, and the names of a grade or level."""

from itertools import compress

from typing_extensions import TypedDict

from hazecast.air.quantities import POLLUTANTS
from hazecast.aqi.index import IndexSeries, SubIndices
from hazecast.aqi.standards import Level, Standard


class SubIndex(TypedDict):
    """One pollutant's part in the index. `concentration` is its average over `window`, in our unit."""

    value: int
    label: str
    window: str
    concentration: float
    indicative: bool


class Names(TypedDict):
    label: str | None
    name: str | None
    colour: str | None


class Rating(Names):
    value: int | None
    level: int | None
    primary: list[str]
    missing: list[str]
    indicative: bool


class Index(Rating):
    """The standard's official number. It is null where the standard's rules want more pollutants.

    `primary` sets it, and `missing` lists the station's pollutants that are not in it. It is `indicative`
    when it rests on a figure that hourly means cannot give officially, and `beyond_table` when the air is past the
    top of the standard's table.
    """

    standard: str
    beyond_table: bool
    sub_indices: dict[str, SubIndex]


def names(level: Level | None) -> Names:
    """Return a level's label, name and colour, or nulls."""
    if level is None:
        return {"label": None, "name": None, "colour": None}
    return {"label": level.label, "name": level.name, "colour": level.colour}


def describe_index(standard: Standard, series: IndexSeries) -> list[Index]:
    """Return the hourly index at each place of a series that has one axis."""
    indices: list[Index] = []
    for value, place, primary, missing, indicative, beyond_table, sub_indices in zip(
        series.value.tolist(),
        series.category.tolist(),
        series.primary.tolist(),
        series.missing.tolist(),
        series.indicative.tolist(),
        series.beyond_table.tolist(),
        _sub_indices(standard, series.sub_indices),
        strict=True,
    ):
        level = standard.levels[place] if place >= 0 else None
        indices.append(
            {
                "standard": standard.name,
                "value": int(value) if level else None,
                "level": place if level else None,
                **names(level),
                "primary": list(compress(POLLUTANTS, primary)),
                "missing": list(compress(POLLUTANTS, missing)),
                "indicative": indicative,
                "beyond_table": beyond_table,
                "sub_indices": sub_indices,
            }
        )
    return indices


def _sub_indices(standard: Standard, parts: SubIndices) -> list[dict[str, SubIndex]]:
    levels, windows, places = standard.levels, standard.hourly.averages, standard.category_of(parts.values)
    columns = (parts.values, places, parts.sources, parts.concentrations.round(3), parts.indicative)
    return [
        {
            pollutant: {
                "value": int(value),
                "label": levels[place].label,
                "window": windows[source],
                "concentration": concentration,
                "indicative": indicative,
            }
            for pollutant, value, place, source, concentration, indicative in zip(POLLUTANTS, *hour, strict=True)
            if place >= 0
        }
        for hour in zip(*(column.tolist() for column in columns), strict=True)
    ]
