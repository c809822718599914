"""The official index, as messages carry it, and the names of a grade or level."""

from itertools import compress

from typing_extensions import TypedDict

from hazecast.air.index import IndexSeries
from hazecast.air.quantities import POLLUTANTS
from hazecast.air.standards import Level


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
    when it rests on a figure that hourly means cannot give officially.
    """

    standard: str
    sub_indices: dict[str, SubIndex]


def names(level: Level | None) -> Names:
    if level is None:
        return {"label": None, "name": None, "colour": None}
    return {"label": level.label, "name": level.name, "colour": level.colour}


def describe_index(series: IndexSeries, cases: slice | tuple[int, int]) -> list[Index]:
    """The index of each hour that `cases` picks from the series."""
    standard = series.standard
    indices: list[Index] = []
    for value, place, primary, missing, indicative, sub_indices in zip(
        series.value[cases].tolist(),
        series.level[cases].tolist(),
        series.primary[cases].tolist(),
        series.missing[cases].tolist(),
        series.indicative[cases].tolist(),
        _sub_indices(series, cases),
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
                "sub_indices": sub_indices,
            }
        )
    return indices


def _sub_indices(series: IndexSeries, cases: slice | tuple[int, int]) -> list[dict[str, SubIndex]]:
    levels, windows, values = series.standard.levels, series.scales.averages, series.sub_indices[cases]
    columns = (
        values,
        series.standard.level_of(values),
        series.sources[cases],
        series.concentrations[cases].round(3),
        series.stand_ins[cases],
    )
    return [
        {
            pollutant: {
                "value": int(value),
                "label": levels[place].label,
                "window": windows[source],
                "concentration": concentration,
                "indicative": stand_in,
            }
            for pollutant, value, place, source, concentration, stand_in in zip(POLLUTANTS, *hour, strict=True)
            if place >= 0
        }
        for hour in zip(*(column.tolist() for column in columns), strict=True)
    ]
