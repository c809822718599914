"""The `alert` message: the state of one rule at one station, with a sentence fit for a phone."""

from collections.abc import Iterable
from datetime import tzinfo
from typing import Annotated, Any, Literal, NotRequired, cast

from pydantic import Field

from hazecast.air.hours import HOUR, rfc3339
from hazecast.air.quantities import POLLUTANTS, UNITS
from hazecast.alerts.episodes import Episode, Reason, State, episode_id
from hazecast.alerts.evaluation import AlertEvent
from hazecast.alerts.rules import INDEX, SENSOR_RULE, Rule
from hazecast.alerts.sensors import Outage, Recovery
from hazecast.aqi.standards import Standard
from hazecast.messages.alert_text import Subject, pollution_text, sensor_text, stated, trial_text
from hazecast.messages.envelope import Envelope, Time, envelope
from hazecast.messages.topics import station_topic

TEST_LIFETIME = HOUR // 6


class AlertMessage(Envelope):
    """Tell people when `notify` is true. `episode` and `sequence` identify a message."""

    kind: Literal["pollution", "sensor", "test"]
    rule: str
    state: State
    reason: Reason | Recovery | Literal["station_removed"] | None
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
    minutes: NotRequired[int | None]  # if it rests on the last minutes and not on a closed hour: how many
    value: float | None
    grade: int | None
    label: str | None
    suspect: bool
    causes: list[str]  # the pollutants that must be seen clean before it ends
    probability: Annotated[float, Field(ge=0, le=1)] | None
    onset: Time | None
    peak: float | None
    neighbour: NotRequired[str | None]  # the station whose air raised a watch
    faults: dict[str, str]


_DETAILS = ("standard", "pollutant", "window", "unit", "above", "hour", "minutes", "value", "grade", "label")
_NO_DETAILS = dict.fromkeys((*_DETAILS, "probability", "onset", "peak", "neighbour")) | {"suspect": False}


def alert_message(
    station: str,
    event: AlertEvent,
    standard: Standard,
    zone: tzinfo,
    issued: float,
    *,
    name: str | None = None,
    rules: Iterable[Rule] = (),
) -> AlertMessage:
    """Return the message of an alert event. Its text has the station's `name`, and its rule's own words if any."""
    if isinstance(event, Outage):
        state: State = "warning" if event.faults else "clear"
        text = sensor_text(name or station, event)
        return _message(station, "sensor", SENSOR_RULE, state, event, text, {"faults": event.faults}, zone, issued)
    rule, threshold, episode = event.rule, event.threshold, event.episode
    evidence, on_index = episode.evidence, threshold.pollutant == INDEX
    # Without data, or once its value or rule is gone, an alert says nothing about the air.
    observed = episode.state != "unknown" and episode.reason in (None, "improved", "not_reached")
    suspect = observed and bool(evidence.above) and not evidence.confirmed
    level = Subject(threshold, standard).level(evidence.severity) if observed and not suspect else None
    exceedance = evidence.exceedance if episode.state == "watch" else None
    details = {
        "standard": threshold.standard,
        "pollutant": threshold.pollutant,
        "window": None if on_index else threshold.window,
        "unit": UNITS.get(threshold.pollutant),
        "above": round(threshold.above, 4),
        "hour": rfc3339(evidence.hour, zone),
        "minutes": evidence.minutes or None,
        "value": round(evidence.value, 2) if observed and evidence.value is not None else None,
        "grade": evidence.severity if level else None,
        "label": level.label if level else None,
        "suspect": suspect,
        "causes": [name for name in POLLUTANTS if name in episode.drivers and episode.active],
        "probability": stated(exceedance.chance) if exceedance else None,
        "neighbour": event.cause.station if event.cause else None,
        "onset": rfc3339(exceedance.onset, zone) if exceedance and exceedance.onset else None,
        "peak": round(exceedance.peak, 2 if threshold.pollutant == "co" else 1) if exceedance else None,
    }
    configured = next((one for one in rules if one.id == rule), None)
    text = pollution_text(name or station, event, level, standard, zone, configured)
    return _message(station, "pollution", rule, episode.state, episode, text, details, zone, issued)


def trial_alert(station: str, zone: tzinfo, issued: float, name: str | None = None) -> tuple[str, AlertMessage]:
    """Return a test alert and its topic. Send it unretained, so that it never passes for a station's state."""
    moment = int(issued)
    identity = episode_id(f"{station} test {issued}", moment, None)
    trial = Outage(identity, 1, True, moment, moment + TEST_LIFETIME, {}, frozenset())
    message = _message(station, "test", "test", "warning", trial, trial_text(name or station), {}, zone, issued)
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
