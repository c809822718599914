"""Chooses the one grade that stands for a station's air, so that it never contradicts a warning. Pure."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from hazecast.alerts.rules import INDEX
from hazecast.aqi.standards import Standard
from hazecast.field.words import pollutant_names
from hazecast.messages.envelope import Message


@dataclass(frozen=True, slots=True)
class Headline:
    """An index or, without a `value`, a pollutant's grade. It has no `colour` where that would mislead."""

    value: int | None
    level: int
    name: str
    colour: str | None
    pollutants: tuple[str, ...]  # those that set it
    indicative: bool
    live: bool = False  # of the last minutes, not of an hour

    @property
    def cause(self) -> str:
        return pollutant_names(self.pollutants)


def choose_headline(
    hour: Message | None,
    live: Message | None,
    silent: Collection[str],
    warnings: Sequence[Message],
    standard: Standard | None,
) -> Headline | None:
    """Return the headline from the current `now` and `live` messages: the worse of the two, or a warning's own."""
    recent = rate(live["index"], live["pollutants"], standard) if live else None
    if recent:
        recent = None if any(name in silent for name in recent.pollutants) else replace(recent, live=True)
    pollutants = hour["pollutants"] if hour else {}
    measured = {name: one for name, one in pollutants.items() if one["value"] is not None and name not in silent}
    best = rate(hour["index"], measured, standard) if hour and measured else None
    if best and not measured.keys() >= set(best.pollutants):  # a running mean outlives its sensor
        best = replace(best, colour=None)

    of_hours = [warning["pollutant"] for warning in warnings if not warning.get("minutes")]
    warned = rate(None, {name: one for name, one in measured.items() if name in of_hours}, standard)
    if warned and (best is None or warned.level > best.level):
        best = warned
    # Beside an hour's warning the minutes, which are shown too, take over only when they are far worse.
    if recent and (best is None or recent.level > best.level + bool(of_hours)):
        best = recent
    shown = live["pollutants"] if live and best is recent else pollutants
    if best and any(_looks_clear(best, shown, warning) for warning in warnings):
        return replace(best, colour=None)
    return best


def _looks_clear(headline: Headline, pollutants: Mapping[str, Message], warning: Message) -> bool:
    """Return whether a headline is under both a warning's grade and its rule's level."""
    value = headline.value if warning["pollutant"] == INDEX else pollutants.get(warning["pollutant"], {}).get("value")
    return bool(headline.level < (warning["grade"] or 0) and (value or 0) <= warning["above"])


def rate(index: Message | None, pollutants: Mapping[str, Message], standard: Standard | None) -> Headline | None:
    """Return the index; failing that the highest sub-index, which alerts go by; failing that the worst grade."""
    parts = index.get("sub_indices", {}) if index else {}
    worst = max((part["value"] for part in parts.values()), default=None)
    causes = tuple(name for name, part in parts.items() if part["value"] == worst)
    if index and index["value"] is not None:
        causes = tuple(index["primary"]) or causes
        return Headline(index["value"], index["level"], index["name"], index["colour"], causes, index["indicative"])
    if index and standard and worst is not None and index["standard"] == standard.name:
        place = max(place for place, level in enumerate(standard.levels) if place == 0 or level.low <= worst)
        return Headline(worst, place, standard.levels[place].name, standard.levels[place].colour, causes, True)
    graded = {name: one for name, one in pollutants.items() if one["grade"] is not None}
    if not graded:
        return None
    name, one = max(graded.items(), key=lambda item: item[1]["grade"])
    return Headline(None, one["grade"], one["name"], one["colour"], (name,), index is not None or one["indicative"])
