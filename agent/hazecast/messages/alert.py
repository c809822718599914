"""The `alert` message: the state of one rule at one station, with a sentence fit for a phone."""

from collections.abc import Collection
from datetime import datetime, tzinfo
from typing import Annotated, Any, Literal, cast

from pydantic import Field

from hazecast.air.hours import HOUR, rfc3339
from hazecast.air.quantities import DISPLAY_NAMES, POLLUTANTS, UNITS
from hazecast.alerts.episodes import Episode, Reason, State, episode_id
from hazecast.alerts.evaluation import AlertEvent
from hazecast.alerts.rules import INDEX, SENSOR_RULE, Threshold
from hazecast.alerts.sensors import Outage, Recovery
from hazecast.aqi.standards import Level, Standard
from hazecast.messages.envelope import Envelope, Time, envelope
from hazecast.messages.topics import station_topic

TEST_LIFETIME = HOUR // 6


class AlertMessage(Envelope):
    """Tell people when `notify` is true. `episode` and `sequence` identify a message."""

    kind: Literal["pollution", "sensor", "test"]
    rule: str
    state: State
    reason: Reason | Recovery | None
    episode: str
    sequence: Annotated[int, Field(ge=1)]
    notify: bool
    text: str
    began: Time
    standard: str | None
    pollutant: str | None  # or "index"
    window: int | None  # hours; null for the index, which follows its standard
    unit: str | None
    above: float | None
    hour: Time | None  # the latest hour that bore on the alert
    value: float | None
    grade: int | None
    label: str | None
    suspect: bool
    causes: list[str]  # the pollutants that must be seen clean before it ends
    probability: Annotated[float, Field(ge=0, le=1)] | None
    onset: Time | None
    peak: float | None
    faults: dict[str, str]


_DETAILS = ("standard", "pollutant", "window", "unit", "above", "hour", "value", "grade", "label")
_NO_DETAILS = dict.fromkeys((*_DETAILS, "probability", "onset", "peak")) | {"suspect": False}


def alert_message(station: str, event: AlertEvent, standard: Standard, zone: tzinfo, issued: float) -> AlertMessage:
    """Return the message of an alert event."""
    if isinstance(event, Outage):
        return _sensor_alert(station, event, zone, issued)
    rule, threshold, episode = event.rule, event.threshold, event.episode
    evidence, on_index = episode.evidence, threshold.pollutant == INDEX
    # Without data, or once its value or rule is gone, an alert says nothing about the air.
    observed = episode.state != "unknown" and episode.reason in (None, "improved", "not_reached")
    suspect = observed and bool(evidence.above) and not evidence.confirmed
    level = _level(threshold, standard, evidence.severity) if observed and not suspect else None
    exceedance = evidence.exceedance if episode.state == "watch" else None
    details = {
        "standard": threshold.standard,
        "pollutant": threshold.pollutant,
        "window": None if on_index else threshold.window,
        "unit": UNITS.get(threshold.pollutant),
        "above": threshold.above,
        "hour": rfc3339(evidence.hour, zone),
        "value": round(evidence.value, 2) if observed and evidence.value is not None else None,
        "grade": evidence.severity if level else None,
        "label": level.label if level else None,
        "suspect": suspect,
        "causes": [name for name in POLLUTANTS if name in episode.drivers and episode.active],
        "probability": _stated(exceedance.chance) if exceedance else None,
        "onset": rfc3339(exceedance.onset, zone) if exceedance and exceedance.onset else None,
        "peak": round(exceedance.peak, 2 if threshold.pollutant == "co" else 1) if exceedance else None,
    }
    text = _pollution_text(station, threshold, episode, level, zone)
    return _message(station, "pollution", rule, episode.state, episode, text, details, zone, issued)


def _sensor_alert(station: str, outage: Outage, zone: tzinfo, issued: float) -> AlertMessage:
    silent = {pollutant for pollutant, fault in outage.faults.items() if fault == "silent"}
    troubles = [f"no usable {_names(silent)} data for 3 hours or more"] if silent else []
    troubles += [
        f"the {DISPLAY_NAMES[name]} sensor is faulty ({fault} values)"
        for name, fault in outage.faults.items()
        if name not in silent
    ]
    if troubles:
        text = f"Sensor warning at {station}: {'; '.join(troubles)}."
    elif outage.reason == "recovered":
        text = f"The sensors at {station} are working again."
    else:
        text = f"The sensor warning at {station} has ended: a sensor silent for a week counts as removed."
    state: State = "warning" if outage.faults else "clear"
    return _message(station, "sensor", SENSOR_RULE, state, outage, text, {"faults": outage.faults}, zone, issued)


def trial_alert(station: str, zone: tzinfo, issued: float) -> tuple[str, AlertMessage]:
    """Return a test alert and its topic. Send it unretained, so that it never passes for a station's state."""
    moment = int(issued)
    identity = episode_id(f"{station} test {issued}", moment, None)
    trial = Outage(identity, 1, True, moment, moment + TEST_LIFETIME, {}, frozenset())
    text = f"TEST of the alerts from {station}. This says nothing about the air."
    message = _message(station, "test", "test", "warning", trial, text, {}, zone, issued)
    return station_topic(station, "test-alert"), message


def _message(
    station: str,
    kind: str,
    rule: str,
    state: State,
    spell: Episode | Outage,
    text: str,
    details: dict[str, Any],
    zone: tzinfo,
    issued: float,
) -> AlertMessage:
    body = {
        "kind": kind,
        "rule": rule,
        "state": state,
        "reason": spell.reason,
        "episode": spell.id,
        "sequence": spell.sequence,
        "notify": spell.notify,
        "text": text,
        "began": rfc3339(spell.began, zone),
        **_NO_DETAILS,
        "causes": [],
        "faults": {},
        **details,
    }
    return cast(AlertMessage, {**envelope(station, body, issued=issued, expires=spell.expires, zone=zone), **body})


def _level(threshold: Threshold, standard: Standard, grade: int) -> Level | None:
    bands = standard.bands(threshold.pollutant)
    return None if grade < 0 else (bands.levels if bands else standard.levels)[grade]


def _pollution_text(station: str, threshold: Threshold, episode: Episode, level: Level | None, zone: tzinfo) -> str:
    evidence, subject = episode.evidence, subject_name(threshold)
    limit = amount(threshold, threshold.above)
    reading = f"{subject} is {amount(threshold, evidence.value)}" if evidence.value is not None else ""
    if level and threshold.window == 1:
        reading += f" ({level.name})"
    ended = f"The alert at {station} for {subject} above {limit} has ended"
    match episode.reason or episode.state:
        case "watch":
            return f"Air-quality watch at {station}: {_watch_text(threshold, episode, reading, zone)}."
        case "warning":
            cause = f", from {_names({evidence.worst})}" if threshold.pollutant == INDEX else ""
            relation = "above" if evidence.above else "not yet well below"
            return f"Air-quality warning at {station}: {reading}{cause}, {relation} {limit}."
        case "unknown":
            since = datetime.fromtimestamp(evidence.hour + HOUR, zone)
            return (
                f"Air quality at {station} is unknown: no usable {_names(episode.drivers)} data since "
                f"{since:%H:%M on %d %b}, during an alert. This is not an all-clear."
            )
        case "improved":
            return f"The air at {station} has improved: {reading}."
        case "not_reached":
            return f"The watch at {station} is over: {reading}, and no warning was needed."
        case "withdrawn":
            return f"{ended}: the data behind it was withdrawn or corrected."
        case reason:
            return f"{ended}: its rule was {reason.removeprefix('rule_')}. This is not an all-clear."


def _watch_text(threshold: Threshold, episode: Episode, reading: str, zone: tzinfo) -> str:
    exceedance, subject = episode.evidence.exceedance, subject_name(threshold)
    limit = amount(threshold, threshold.above)
    if episode.evidence.above:
        return f"{reading}, by a suspect value; a warning follows if the next hours confirm it"
    if exceedance is None or exceedance.onset is None:
        return f"{subject} may yet go above {limit}"
    cause = f", from {_names({exceedance.pollutant})}" if threshold.pollutant == INDEX else ""
    return (
        f"{_stated(exceedance.chance):.0%} chance that {subject} goes above {limit} within 6 hours{cause}; "
        f"expected around {datetime.fromtimestamp(exceedance.onset, zone):%H:%M}, "
        f"peaking near {amount(threshold, exceedance.peak, 0)}"
    )


def subject_name(threshold: Threshold) -> str:
    """Return what a rule watches, in words."""
    if threshold.pollutant == INDEX:
        return f"the {threshold.standard} index"
    name = DISPLAY_NAMES[threshold.pollutant]
    return name if threshold.window == 1 else f"{threshold.window}-hour {name}"


def amount(threshold: Threshold, value: float, decimals: int = 1) -> str:
    """Return a value of what a rule watches, with its unit."""
    number = f"{round(value, decimals + (threshold.pollutant == 'co')):g}"
    return number if threshold.pollutant == INDEX else f"{number} {UNITS[threshold.pollutant]}"


def _stated(chance: float) -> float:
    """Return a chance as it is published: never 0 or 1, since no forecast is certain."""
    return round(min(max(chance, 0.01), 0.99), 2)


def _names(pollutants: Collection[str | None]) -> str:
    return " or ".join(DISPLAY_NAMES[name] for name in POLLUTANTS if name in pollutants)
