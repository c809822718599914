"""The agent's one way into alerts: stored states and a station's hours in, new states and messages out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import TypeAdapter, ValidationError

from hazecast.air.hours import DAY
from hazecast.air.quality import Checked
from hazecast.air.quantities import POLLUTANTS
from hazecast.air.standards import Standard
from hazecast.alerts.episodes import Episode, Evidence, advance, end, withdrawn
from hazecast.alerts.evidence import gather
from hazecast.alerts.rules import SENSOR_RULE, Rule, Threshold, threshold_of
from hazecast.alerts.sensors import Sensors, listen
from hazecast.forecast.distribution import Forecasts
from hazecast.messages.alert import AlertMessage, pollution_alert, sensor_alert
from hazecast.messages.envelope import LIFETIME

WITHDRAWABLE = DAY  # an older episode ends only with clean air


@dataclass(frozen=True)
class Review:
    """Store all of `states` in one transaction with `messages`, which are (rule id, message), in order."""

    states: dict[str, str]
    messages: list[tuple[str, AlertMessage]]


@dataclass(frozen=True, slots=True)
class _Stored:
    threshold: Threshold | None = None
    episode: Episode | None = None
    sensors: Sensors | None = None
    version: Literal[1] = 1


_STORED = TypeAdapter(_Stored)


def review(
    station: str,
    rules: Iterable[Rule],
    states: Mapping[str, str],
    checked: Checked,
    forecasts: Forecasts | None,
    standard: Standard,
    expected: tuple[str, ...],
    now: float,
) -> Review:
    """Brings a station's alerts up to `now`. `checked` ends at its last closed hour, however old that is.

    A second call with the same hours yields nothing, except that `unknown` and the sensor alert are
    renewed once an hour.
    """
    hours, result = checked.hours, Review(dict(states), [])
    if now < hours.last:  # the clock is behind the data, so there is no telling what is current
        return result
    clock = hours.time(hours.row(now))
    in_force = {rule.id: rule for rule in rules if rule.applies_to(station)}
    for name in sorted((in_force.keys() | states.keys()) - {SENSOR_RULE}):
        stored = _load(states.get(name))
        if name in in_force:
            changes = _follow(station, in_force[name], stored, checked, forecasts, standard, clock)
        else:
            changes = _retire(stored, clock)
        for threshold, episode in changes:
            result.states[name] = _dump(_Stored(threshold, episode))
            message = pollution_alert(station, name, threshold, episode, standard, hours.zone, now)
            result.messages.append((name, message))

    before = _load(states.get(SENSOR_RULE)).sensors or Sensors()
    sensors = listen(station, before, *_heard(checked, clock), expected, clock)
    if sensors != before:
        result.states[SENSOR_RULE] = _dump(_Stored(sensors=sensors))
    if sensors.outage and sensors.outage != before.outage:
        result.messages.append((SENSOR_RULE, sensor_alert(station, sensors.outage, hours.zone, now)))
    return result


def _follow(
    station: str,
    rule: Rule,
    stored: _Stored,
    checked: Checked,
    forecasts: Forecasts | None,
    standard: Standard,
    clock: int,
) -> Iterator[tuple[Threshold, Episode]]:
    hours, threshold, episode = checked.hours, threshold_of(rule, standard), stored.episode
    oldest = hours.row(clock - LIFETIME) + 1
    current = gather(threshold, standard, checked, forecasts, range(oldest, len(hours)))

    def since(began: int) -> Iterator[Evidence]:
        """Current hours first: they nearly always settle the matter."""
        yield from (evidence for evidence in current if evidence.hour >= began)
        yield from gather(threshold, standard, checked, None, range(hours.row(began), oldest))

    if episode and episode.active and stored.threshold:
        revisable = max(clock - WITHDRAWABLE, hours.start) <= episode.began <= clock
        if stored.threshold != threshold:
            episode = _after_edit(episode, stored.threshold.pollutant == threshold.pollutant, current, clock)
            yield threshold if episode.active else stored.threshold, episode
        elif revisable and withdrawn(episode, since(episode.began)):
            yield threshold, (episode := end(episode, "withdrawn", clock))
    for change in advance(f"{station} {rule.id}", episode, current, rule.probability, clock):
        yield threshold, change


def _after_edit(episode: Episode, same_subject: bool, current: list[Evidence], clock: int) -> Episode:
    """A warning that also holds under the new threshold goes on without notifying again."""
    latest = next((evidence for evidence in reversed(current) if evidence.measured), None)
    if not (same_subject and episode.state == "warning" and latest and latest.confirmed):
        return end(episode, "rule_changed", clock)
    return replace(
        episode,
        sequence=episode.sequence + 1,
        notify=False,
        began=latest.hour,
        expires=latest.hour + LIFETIME,
        evidence=latest,
        drivers=latest.confirmed,
        severity=latest.severity,
    )


def _retire(stored: _Stored, clock: int) -> Iterator[tuple[Threshold, Episode]]:
    if stored.threshold and stored.episode and stored.episode.active:
        yield stored.threshold, end(stored.episode, "rule_removed", clock)


def _heard(checked: Checked, clock: int) -> tuple[dict[str, int], dict[str, str]]:
    """Of the current hours, each pollutant's latest valid one, and why any was invalid."""
    hours, valid, invalid = checked.hours, {}, {}
    for row in range(max(hours.row(clock - LIFETIME) + 1, 0), len(hours)):
        flagged = checked.reasons(row)
        for pollutant, missing in zip(POLLUTANTS, np.isnan(hours.values[row]).tolist(), strict=False):
            if not missing:
                valid[pollutant] = hours.time(row)
            elif pollutant in flagged:
                invalid[pollutant] = flagged[pollutant][0]
    return valid, invalid


def _load(state: str | None) -> _Stored:
    try:
        return _STORED.validate_json(state) if state else _Stored()
    except ValidationError:  # better to announce an episode twice than never to alert again
        return _Stored()


def _dump(stored: _Stored) -> str:
    return _STORED.dump_json(stored).decode()
