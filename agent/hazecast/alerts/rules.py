"""Alert rules as users write them, and the thresholds that they come to under a standard."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictInt, model_validator

from hazecast.air.hourly_means import DECIMALS
from hazecast.air.quantities import POLLUTANTS, parse_quantity
from hazecast.air.units import conversion
from hazecast.alerts.own_text import OwnText
from hazecast.aqi.standards import Level, Standard
from hazecast.errors import InputError

INDEX = "index"
SENSOR_RULE = "sensor"
WATCH_PROBABILITY = 0.5
CLEAN_SHARE = 0.9  # unless a rule says otherwise, air is clean at this share of the level's concentration
MAX_WINDOW_HOURS = 24

# For a standard with no index: the hourly values at which China's 2012 index turns to "lightly polluted".
_PLAIN_LEVELS = {"pm25": 75, "pm10": 150, "so2": 500, "no2": 200, "co": 10, "o3": 200}


def _rule_id(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError("is part of a topic, so it takes 1 to 64 letters, digits, dots, - or _")
    if name == SENSOR_RULE:
        raise ValueError(f"{name!r} is the alert for silent and faulty sensors; choose another id")
    return name


def _subject(name: str) -> str:
    return INDEX if name.strip().lower() == "aqi" else parse_quantity(name, (*POLLUTANTS, INDEX))


Amount = Annotated[float, Field(gt=0, le=1e6, strict=True)]


class Rule(BaseModel):
    """One `[[alert]]` table."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: Annotated[str, AfterValidator(_rule_id)]
    pollutant: Annotated[str, AfterValidator(_subject)]
    above: Amount | None = None
    grade: StrictInt | str | None = None  # this grade or a worse one
    clear_below: Amount | None = None
    unit: str | None = None  # of `above` and `clear_below`, and in the text
    window: int = Field(default=1, ge=1, le=MAX_WINDOW_HOURS)
    stations: tuple[str, ...] | None = Field(default=None, min_length=1)
    probability: float = Field(default=WATCH_PROBABILITY, gt=0, le=1)
    text: OwnText | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.above is None) == (self.grade is None):
            raise ValueError("give either `above` (a value) or `grade` (a grade's label or number)")
        if self.pollutant == INDEX and self.window != 1:
            raise ValueError("the index has its standard's own averaging; remove `window`")
        if self.unit and self.pollutant == INDEX:
            raise ValueError("the index has no unit; remove `unit`")
        if self.unit:
            conversion(self.pollutant, self.unit)
        return self

    def applies_to(self, station: str) -> bool:
        return self.stations is None or station in self.stations


@dataclass(frozen=True, slots=True)
class Threshold:
    """What a rule alerts on. An edit that leaves this equal leaves the rule's episode alone."""

    standard: str
    pollutant: str
    window: int
    above: float  # as people know it
    edge: float  # as it is compared, after the standard's rounding
    clear_below: float | None = field(compare=False)  # None: the index is judged by its concentrations


def default_rules(standard: Standard) -> tuple[Rule, ...]:
    """Return the rules that apply when none is configured."""
    if standard.alert_above:
        return (Rule(id=INDEX, pollutant=INDEX, above=standard.alert_above), *_smoke_rule(standard))
    return tuple(Rule(id=name, pollutant=name, above=above) for name, above in _PLAIN_LEVELS.items())


def _smoke_rule(standard: Standard) -> tuple[Rule, ...]:
    """Return a rule on hourly PM2.5 where the index waits for its daily mean: one level above the index's alert."""
    scales, bands = standard.hourly, standard.bands("pm25")
    averages = {
        average for scale, average in zip(scales.scales, scales.averages, strict=True) if scale.pollutant == "pm25"
    }
    if bands is None or averages != {"24h"}:
        return ()
    worse = list(dict.fromkeys(level.label for level in bands.levels[1:] if level.low > (standard.alert_above or 0)))
    return (Rule(id="pm25", pollutant="pm25", grade=worse[:2][-1]),) if worse else ()


def threshold_of(rule: Rule, standard: Standard) -> Threshold:
    """Return what a rule comes to under a standard, or raise InputError if it cannot work there."""
    factor = conversion(rule.pollutant, rule.unit, standard.celsius)[0] if rule.unit else 1
    if rule.pollutant == INDEX:
        above = edge = _index_edge(rule, standard)
        clear_below = rule.clear_below
    else:
        above, edge = (_converted(rule.above, factor),) * 2 if rule.above else _band_edge(rule, standard)
        clear_below = _converted(rule.clear_below, factor) if rule.clear_below else round(CLEAN_SHARE * above, 6)
    if clear_below and clear_below > (above + 1 if rule.pollutant == INDEX else above):
        level = above / factor
        raise InputError(f"clear_below ({rule.clear_below:g}) is over the level of the alert ({level:g}); lower it")
    return Threshold(standard.name, rule.pollutant, rule.window, above, edge, clear_below)


def _converted(amount: float, factor: float) -> float:
    """Return an amount in our unit, rounded as hourly means are, so that the level itself is not above it."""
    return amount if factor == 1 else round(amount * factor, DECIMALS)


def _index_edge(rule: Rule, standard: Standard) -> float:
    if not standard.has_index:
        raise InputError(f"{standard.name} has no index; name a pollutant, or choose another standard")
    if rule.above is None:
        return float(standard.levels[_grade_number(rule, standard.levels)].low - 1)
    if standard.rules.method == "levels" and rule.above >= (top := len(standard.levels)):
        raise InputError(f"the index of {standard.name} ends at {top}, so it is never above {rule.above:g}")
    return rule.above


def _band_edge(rule: Rule, standard: Standard) -> tuple[float, float]:
    bands = standard.bands(rule.pollutant)
    if bands is None:
        raise InputError(f"{standard.name} has no grades for {rule.pollutant}; give a value as `above`")
    below = _grade_number(rule, bands.levels) - 1
    return round(float(bands.limits[below]), 2), float(bands.edges[below])


def _grade_number(rule: Rule, levels: tuple[Level, ...]) -> int:
    labels = [level.label for level in levels]
    wanted = re.sub(r"[\s-]+", "_", str(rule.grade).strip().lower())
    numbers = {str(number): number for number in range(len(labels))}
    if number := labels.index(wanted) if wanted in labels else numbers.get(wanted):
        return number  # never 0: the cleanest grade or worse would always hold
    choices = ", ".join(label for label in dict.fromkeys(labels) if label != labels[0])
    raise InputError(f"grade {rule.grade!r} cannot raise an alert; use {choices}, or 1 to {len(labels) - 1}")
