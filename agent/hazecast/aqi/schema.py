"""The TOML form of a standard, and what makes one valid. The built-in standards use it too."""

import re
from decimal import Decimal
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from hazecast.errors import InputError
from hazecast.validation import describe_problems

Pollutant = Literal["pm25", "pm10", "so2", "no2", "co", "o3"]
Window = Literal["15min", "1h", "8h", "24h"]
Average = Literal["1h", "8h", "24h", "nowcast"]
Use = Literal["always", "standby", "never"]
Rounding = Literal["none", "down", "up", "half-up", "half-even"]
Text = Annotated[str, Field(min_length=1, max_length=80, pattern=r"^\P{C}*$")]
Edge = Annotated[Decimal, Field(gt=0, le=1_000_000, decimal_places=4)]

WINDOWS: tuple[Window, ...] = ("15min", "1h", "8h", "24h")
MAX_LEVELS = 20


class Section(BaseModel):
    """A table of the TOML file, in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class LevelTable(Section):
    """One named category of the index, such as Good."""

    name: Text
    colour: str = Field(pattern=r"^#[0-9A-Fa-f]{6}$")
    label: str = Field(pattern=r"^[a-z0-9_]{1,80}$")
    up_to: int | None = None
    advice: str = Field(default="", max_length=300, pattern=r"^\P{Cc}*$")

    @model_validator(mode="before")
    @classmethod
    def _label_from_name(cls, level: object) -> object:
        if not isinstance(level, dict):
            return level
        return {"label": "_".join(re.findall(r"[a-z0-9]+", str(level.get("name")).lower()))} | level


class ScaleTable(Section):
    """One row of a standard's table: the upper edges of the bands of one pollutant over one window."""

    edges: list[Edge | None] = Field(min_length=1, max_length=MAX_LEVELS)
    window: Window = "1h"
    above: Literal["hold", "extend", "defer"] = "hold"
    hourly: Use = "always"
    hourly_average: Average | None = None
    hourly_indicative: bool = False
    daily: Use = "always"
    daily_ends: tuple[Annotated[int, Field(ge=1, le=24)], Annotated[int, Field(ge=24, le=31)]] = (1, 24)
    daily_needs: int | None = Field(default=None, ge=1, le=24)

    @field_validator("edges", mode="before")
    @classmethod
    def _dashes(cls, edges: object) -> object:
        return [None if edge == "-" else edge for edge in edges] if isinstance(edges, list) else edges

    @field_validator("edges")
    @classmethod
    def _rising(cls, edges: list[Decimal | None]) -> list[Decimal | None]:
        known = [edge for edge in edges if edge is not None]
        if None in edges and (len(known) < 2 or edges[-len(known) :] != known):
            raise ValueError('"-" may only come first, and before two edges or more')
        if any(low >= high for low, high in pairwise(known)):
            raise ValueError("each edge must be higher than the one before")
        return edges


class PollutantTable(Section):
    """One pollutant's unit, rounding and scales."""

    scales: list[ScaleTable] = Field(min_length=1, max_length=len(WINDOWS))
    unit: str | None = None
    decimals: int = Field(default=0, ge=0, le=4)

    @field_validator("scales")
    @classmethod
    def _one_from_zero(cls, scales: list[ScaleTable]) -> list[ScaleTable]:
        if len({scale.window for scale in scales}) < len(scales):
            raise ValueError("give each window one scale at most")
        if all(scale.edges[0] is None for scale in scales):
            raise ValueError('one scale must start at zero, without "-"')
        return scales


class IndexTable(Section):
    """The rules by which sub-indices make an index."""

    method: Literal["levels", "continuous", "gapped"]
    alert_above: int = Field(ge=1, le=1000)
    points: list[Annotated[int, Field(gt=0, le=1000)]] = Field(default=[], max_length=MAX_LEVELS)
    rounding: Literal["up", "half-up"] = "half-up"
    lowest: int = Field(default=0, ge=0, le=1)
    primary_above: int = Field(default=-1, le=1000)
    needs_count: int = Field(default=1, ge=1, le=6)
    needs_one_of: list[list[Pollutant]] = []
    needs_all_up_to: int = Field(default=-1, le=1000)
    when_short: Literal["withhold", "indicative"] = "withhold"
    day_needs: int = Field(default=18, ge=1, le=24)
    eight_hours_need: int = Field(default=6, ge=1, le=8)
    daily_indicative: bool = False

    @model_validator(mode="after")
    def _points_fit_method(self) -> Self:
        if (self.method == "levels") == bool(self.points):
            raise ValueError('give `points` with the methods "continuous" and "gapped", and only with them')
        if any(low >= high for low, high in pairwise(self.points)):
            raise ValueError("each of `points` must be higher than the one before")
        return self


class StandardTable(Section):
    """A whole standard."""

    levels: list[LevelTable] = Field(min_length=2, max_length=MAX_LEVELS)
    pollutants: dict[Pollutant, PollutantTable] = Field(min_length=1)
    title: Text | None = None
    short_name: Text | None = None  # of the index, in alerts
    celsius: float = Field(default=25, ge=0, le=40)
    rounding: Rounding = "none"
    index: IndexTable | None = None


def validate_table(toml: object, source: str) -> StandardTable:
    """Return the checked table; an InputError lists every problem with its key."""
    try:
        table = StandardTable.model_validate(toml)
        problems = _level_problems(table) + _scale_problems(table)
    except ValidationError as error:
        problems = describe_problems(error)
    if problems:
        raise InputError("\n  ".join([f"{source} is not a usable standard (see docs/standards.md):", *problems]))
    return table


def _level_problems(table: StandardTable) -> list[str]:
    points = table.index.points if table.index else []
    *tops, last = (level.up_to for level in table.levels)
    if not points:
        used = last is not None or any(top is not None for top in tops)
        if table.index and table.index.alert_above >= len(table.levels):
            return [f"index.alert_above: the index counts levels, so it is never above {len(table.levels)}"]
        return ["levels: `up_to` is only for an index with `points`"] if used else []
    if last is not None or tops != [point for point in points if point in tops]:
        return ["levels: give each level but the last an `up_to`, rising and taken from index.points"]
    return []


def _scale_problems(table: StandardTable) -> list[str]:
    index = table.index
    most = len(index.points) if index and index.points else len(table.levels) - 1
    gapped = index is not None and index.method == "gapped"
    problems = []
    if gapped and table.rounding == "none":
        problems.append('rounding: the method "gapped" needs one, or values would fall between bands')
    for period in ("hourly", "daily"):
        uses = (getattr(scale, period) for entry in table.pollutants.values() for scale in entry.scales)
        if "always" not in uses:
            problems.append(f'pollutants: at least one scale must have {period} = "always"')
    for pollutant, entry in table.pollutants.items():
        step = Decimal(10) ** -entry.decimals
        for number, scale in enumerate(entry.scales, 1):
            key = f"pollutants.{pollutant}.scales[{number}].edges"
            known = [edge for edge in scale.edges if edge is not None]
            if len(scale.edges) > most:
                problems.append(f"{key}: {most} at most; the top band is open and has no edge")
            if table.rounding != "none" and any(edge % step for edge in known):
                problems.append(f"{key}: finer than the rounding; raise pollutants.{pollutant}.decimals")
            if gapped and any(high - low <= step for low, high in pairwise(known)):
                problems.append(f"{key}: a gapped band must be wider than one step of the rounding")
    return problems
