"""What an alert says to people: the station's name, local times, and the standard's advice for the level."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property

import numpy as np

from hazecast.air.hours import HOUR
from hazecast.air.positions import compass_point
from hazecast.air.quantities import DISPLAY_NAMES, POLLUTANTS, UNITS
from hazecast.air.units import conversion, find_unit
from hazecast.alerts.evaluation import PollutionEvent
from hazecast.alerts.rules import INDEX, Rule, Threshold
from hazecast.alerts.sensors import Outage
from hazecast.aqi.standards import Level, Standard

NO_VALUE = "-"  # in a rule's own text, for a placeholder that the message has nothing for
FAULTS = {
    "saturated_abruptly": (
        "the {} sensor jumped from clean air to the top of its range, which may be dense smoke or a dirty inlet"
    ),
    "sources_disagree": "the {} sensors disagree",
    "source_failed": "one of the {} sensors has failed, and the others are used",
}


@dataclass(frozen=True)
class Subject:
    """What a rule watches, and how its values are written."""

    threshold: Threshold
    standard: Standard
    own_unit: str | None = None  # the rule's, if it names one

    @property
    def on_index(self) -> bool:
        return self.threshold.pollutant == INDEX

    @property
    def name(self) -> str:
        threshold = self.threshold
        if self.on_index:  # an alert that ends because the standard changed is about the former one
            same = threshold.standard == self.standard.name
            return f"the {self.standard.short_name if same else f'{threshold.standard} index'}"
        name = DISPLAY_NAMES[threshold.pollutant]
        return name if threshold.window == 1 else f"{threshold.window}-hour {name}"

    @property
    def unit(self) -> str:
        return "" if self.on_index else find_unit(self.own_unit or "") or UNITS[self.threshold.pollutant]

    @property
    def counts_levels(self) -> bool:
        """Whether a value is the number of a level, which means little without the level's name."""
        return self.on_index and self.standard.rules.method == "levels"

    @property
    def limit(self) -> str:
        return self.amount(self.threshold.above)

    def number(self, value: float, decimals: int = 1) -> str:
        """Return a value in the rule's unit. Units in which values are small get more decimals."""
        if not self.on_index:
            pollutant = self.threshold.pollutant
            value /= conversion(pollutant, self.unit, self.standard.celsius)[0]
            decimals += (1 if pollutant == "co" else 3) * (self.unit in ("mg/m3", "ppm"))
        return f"{round(value, decimals):g}"

    def amount(self, value: float, decimals: int = 1) -> str:
        return f"{self.number(value, decimals)} {self.unit}".rstrip()

    def level(self, grade: int) -> Level | None:
        bands = self.standard.bands(self.threshold.pollutant)
        return None if grade < 0 else (bands.levels if bands else self.standard.levels)[grade]

    def level_of(self, value: float) -> Level | None:
        if self.on_index:
            return self.level(int(self.standard.category_of(np.array(round(value), float))))
        bands = self.standard.bands(self.threshold.pollutant)
        return self.level(int(bands.grade(np.array(value)))) if bands else None


def pollution_text(
    station: str, event: PollutionEvent, level: Level | None, standard: Standard, zone: tzinfo, rule: Rule | None
) -> str:
    """Return the words of an event at the station of that name. `level` is the observed one, if it can be trusted."""
    if rule and rule.pollutant != event.threshold.pollutant:  # it was edited, and its words are about something else
        rule = None
    words = _PollutionWords(
        station, event, Subject(event.threshold, standard, rule.unit if rule else None), level, zone
    )
    own = getattr(rule.text, words.occasion) if rule and rule.text else None
    return own.format_map(words.placeholders()) if own else words.built_in()


def sensor_text(station: str, outage: Outage) -> str:
    """Return the words of the sensor alert at the station of that name."""
    silent = {pollutant for pollutant, fault in outage.faults.items() if fault == "silent"}
    troubles = [f"no usable {_names(silent)} data for 3 hours or more"] if silent else []
    troubles += [
        FAULTS.get(fault, "the {} sensor is faulty ({} values)").format(DISPLAY_NAMES[name], fault)
        for name, fault in outage.faults.items()
        if name not in silent
    ]
    if troubles:
        return f"Sensor warning at {station}: {'; '.join(troubles)}."
    if outage.reason == "recovered":
        return f"The sensors at {station} are working again."
    return f"The sensor warning at {station} has ended: a sensor silent for a week counts as removed."


def trial_text(station: str) -> str:
    """Return the words of a test alert."""
    return f"TEST of the alerts from {station}. This says nothing about the air."


def stated(chance: float) -> float:
    """Return a chance as it is published: never 0 or 1, since no forecast is certain."""
    return round(min(max(chance, 0.01), 0.99), 2)


class _PollutionWords:
    """The phrases of one event."""

    def __init__(
        self, station: str, event: PollutionEvent, subject: Subject, level: Level | None, zone: tzinfo
    ) -> None:
        self._station, self._rule, self._subject, self._level, self._zone = station, event.rule, subject, level, zone
        self._episode, self._evidence, self._cause = event.episode, event.episode.evidence, event.cause
        self._at_full_scale = event.at_full_scale
        self._forecast = self._evidence.exceedance if self._episode.state == "watch" else None

    @property
    def occasion(self) -> str:
        """The key of a rule's `text` that is for this event."""
        return self._episode.state if self._episode.reason in (None, "improved", "not_reached") else "cancelled"

    def built_in(self) -> str:
        station, subject = self._station, self._subject
        ended = f"The alert at {station} for {subject.name} above {subject.limit} has ended"
        match self._episode.reason or self._episode.state:
            case "watch":
                return f"Air-quality watch at {station}: {self._watch()}"
            case "warning":
                return f"Air-quality warning at {station}: {self._warning()}"
            case "unknown":
                since = self._clock(self._measured_until, "%H:%M on %d %b")
                return (
                    f"Air quality at {station} is unknown: no usable {_names(self._episode.drivers)} data since "
                    f"{since}, during an alert. This is not an all-clear."
                )
            case "improved":
                return f"The air at {station} has improved: {self._reading()}."
            case "not_reached":
                return f"The watch at {station} is over: {self._reading()}, and no warning was needed."
            case "withdrawn":
                return f"{ended}: the data behind it was withdrawn or corrected."
            case reason:
                return f"{ended}: its rule was {reason.removeprefix('rule_')}. This is not an all-clear."

    def placeholders(self) -> dict[str, str]:
        subject, evidence, forecast = self._subject, self._evidence, self._forecast
        observed = self.occasion not in ("unknown", "cancelled")
        level, cause = self._expected_level or self._level, forecast.pollutant if forecast else evidence.worst
        return {
            "station": self._station,
            "rule": self._rule,
            "pollutant": _names({cause if subject.on_index else subject.threshold.pollutant}) or NO_VALUE,
            "value": subject.number(evidence.value) if observed and evidence.value is not None else NO_VALUE,
            "unit": subject.unit,
            "above": subject.number(subject.threshold.above),
            "level": level.name if level else NO_VALUE,
            "advice": level.advice if level else "",
            "time": self._time,
            "probability": f"{stated(forecast.chance):.0%}" if forecast else NO_VALUE,
            "onset": self._clock(forecast.onset) if forecast and forecast.onset else NO_VALUE,
            "neighbour": self._cause.station if self._cause else NO_VALUE,
            "peak": subject.number(forecast.peak, 0) if forecast else NO_VALUE,
        }

    def _warning(self) -> str:
        subject, text = self._subject, self._reading()
        if subject.on_index:
            text += f", from {_names({self._evidence.worst})}"
        if not self._evidence.above:
            return f"{text}. The warning stands until the air is cleaner."
        if not subject.counts_levels:
            text += f", above the alert level of {subject.limit}"
        return f"{text}. {self._level.advice if self._level else ''}".rstrip()

    def _watch(self) -> str:
        subject, forecast = self._subject, self._forecast
        if self._evidence.above and self._at_full_scale:
            return (
                f"{self._reading()}, but the sensor jumped to the top of its range. "
                "That may be dense smoke or a dirty inlet: check the air and the sensor."
            )
        if self._evidence.above:
            return f"{self._reading()}, by a suspect value. A warning follows if it is confirmed."
        if forecast is None or forecast.onset is None:
            return f"{subject.name} may yet {self._passing('go', 'reach')}."
        text = f"{stated(forecast.chance):.0%} chance that {subject.name} {self._passing('goes', 'reaches')}"
        text += " within 6 hours" + (f", from {_names({forecast.pollutant})}" if subject.on_index else "")
        level = self._expected_level
        text += f"; expected around {self._clock(forecast.onset)}, peaking near {self._named(forecast.peak, level, 0)}."
        text = f"{text} {self._neighbour()}".rstrip()
        return f"{text} If it comes: {level.advice}" if level and level.advice else text

    def _neighbour(self) -> str:
        """Return a sentence on the neighbour whose air raised the watch, if one did."""
        if (cause := self._cause) is None:
            return ""
        km = f"{float(f'{cause.km:.2g}'):g}" if cause.km >= 10 else f"{cause.km:.0f}"
        where = "nearby" if cause.km < 1 else f"{km} km to the {compass_point(cause.bearing)}"
        return f"{_names({cause.pollutant})} is {'rising' if cause.rising else 'higher'} {where}."

    def _passing(self, go: str, reach: str) -> str:
        if self._subject.counts_levels:
            first = int(self._subject.threshold.above) + 1
            return f"{reach} {self._named(first, self._subject.level_of(first))}"
        return f"{go} above {self._subject.limit}"

    def _reading(self) -> str:
        value = self._evidence.value
        amount = "not known" if value is None else self._named(value, self._level)
        if minutes := self._evidence.minutes:
            span = f"the {minutes} minutes" if minutes > 1 else "the minute"
            # No standard has an index of minutes, and a rule's running mean is not yet that high.
            if self._subject.on_index:
                return f"over {span} to {self._time}, the air matched {amount} on {self._subject.name}"
            return f"over {span} to {self._time}, {_names({self._subject.threshold.pollutant})} was {amount}"
        return f"{self._subject.name} is {amount} at {self._time}"

    def _named(self, value: float, level: Level | None, decimals: int = 1) -> str:
        """Return an amount with the name of its level. The levels' bands are not for a rule's own running mean."""
        amount = self._subject.amount(value, decimals)
        return f"{amount} ({level.name})" if level and self._subject.threshold.window == 1 else amount

    @cached_property
    def _expected_level(self) -> Level | None:
        return self._subject.level_of(self._forecast.peak) if self._forecast and self._forecast.onset else None

    @property
    def _time(self) -> str:
        return self._clock(self._measured_until)

    @property
    def _measured_until(self) -> float:
        return self._evidence.until or self._evidence.hour + HOUR

    def _clock(self, time: float, form: str = "%H:%M") -> str:
        return f"{datetime.fromtimestamp(time, self._zone):{form}}"


def _names(pollutants: Collection[str | None]) -> str:
    return " or ".join(DISPLAY_NAMES[name] for name in POLLUTANTS if name in pollutants)
