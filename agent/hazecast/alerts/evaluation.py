"""Evaluates all of a station's alert rules: its alert state and hours in, the new state and the events out."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from hazecast.air.hours import DAY, LIFETIME, Hours
from hazecast.air.quality import Checked
from hazecast.alerts.causes import NeighbourCause
from hazecast.alerts.episodes import Episode, Evidence, RecentEvidence, advance, end, is_withdrawn
from hazecast.alerts.rules import Rule, Threshold, threshold_of
from hazecast.alerts.sensors import AT_FULL_SCALE, Outage, SensorState, current_validity, update_sensor_state
from hazecast.aqi.standards import Standard

WITHDRAWABLE = DAY  # an older episode ends only with clean air

Assess = Callable[[Rule, range], list[Evidence]]  # gives a rule's evidence at some rows of the station's hours
AssessRecent = Callable[[Threshold], RecentEvidence]  # gives the evidence of its last minutes


@dataclass(frozen=True, slots=True)
class PollutionEvent:
    """An update of one rule's episode."""

    rule: str
    threshold: Threshold
    episode: Episode
    cause: NeighbourCause | None = None  # for the event's words; it is not stored
    at_full_scale: bool = field(default=False, compare=False)  # its sensor jumped there, so it may be smoke or a fault


AlertEvent = PollutionEvent | Outage


@dataclass(frozen=True, slots=True)
class AlertState:
    """All that a station's alerts remember: each rule's last event, and the state of its sensors."""

    rules: Mapping[str, PollutionEvent] = field(default_factory=dict)
    sensors: SensorState = field(default_factory=SensorState)


def evaluate_alerts(
    station: str,
    rules: Iterable[Rule],
    state: AlertState,
    checked: Checked,
    assess: Assess,
    standard: Standard,
    expected: tuple[str, ...],
    now: float,
    recent: AssessRecent | None = None,
) -> tuple[AlertState, list[AlertEvent]]:
    """Return a station's alert state at `now`, and the events that lead to it. Store both in one transaction.

    `checked` ends at the last closed hour, however old that is. A second call with the same hours yields no
    event, except that `unknown` and the sensor alert are renewed once an hour.
    """
    hours = checked.hours
    if now < hours.last:  # the clock is behind the data, so there is no telling what is current
        return state, []
    clock = hours.time(hours.row(now))
    in_force = {rule.id: rule for rule in rules if rule.applies_to(station)}
    updates: list[PollutionEvent] = []
    for name in sorted(in_force.keys() | state.rules.keys()):
        last = state.rules.get(name)
        if name in in_force:
            updates += _follow_rule(station, in_force[name], last, hours, assess, standard, clock, recent)
        elif last and last.episode.active:
            updates.append(replace(last, episode=end(last.episode, "rule_removed", clock)))

    sensors = update_sensor_state(station, state.sensors, *current_validity(checked, clock), expected, clock)
    faults = sensors.outage.faults if sensors.outage else {}
    updates = [replace(u, at_full_scale=faults.get(u.episode.evidence.worst or "") == AT_FULL_SCALE) for u in updates]
    outage = [sensors.outage] if sensors.outage and sensors.outage != state.sensors.outage else []
    return AlertState({**state.rules, **{update.rule: update for update in updates}}, sensors), [*updates, *outage]


def _follow_rule(
    station: str,
    rule: Rule,
    last: PollutionEvent | None,
    hours: Hours,
    assess: Assess,
    standard: Standard,
    clock: int,
    recent: AssessRecent | None,
) -> Iterator[PollutionEvent]:
    threshold, episode = threshold_of(rule, standard), last.episode if last else None
    oldest = hours.row(clock - LIFETIME) + 1
    current = assess(rule, range(oldest, len(hours)))

    def since(began: int) -> Iterator[Evidence]:
        """Yield the evidence from an hour on, the current hours first: they nearly always settle the matter."""
        yield from (evidence for evidence in current if evidence.hour >= began)
        yield from assess(rule, range(hours.row(began), oldest))

    if last and episode and episode.active:
        revisable = max(clock - WITHDRAWABLE, hours.start) <= episode.began <= clock
        if last.threshold != threshold:
            episode = _after_edit(episode, last.threshold.pollutant == threshold.pollutant, current, clock)
            yield PollutionEvent(rule.id, threshold if episode.active else last.threshold, episode)
        elif revisable and is_withdrawn(episode, since(episode.began)):
            yield PollutionEvent(rule.id, threshold, episode := end(episode, "withdrawn", clock))
    minutes = recent(threshold) if recent else None
    for update in advance(f"{station} {rule.id}", episode, current, rule.probability, clock, minutes):
        yield PollutionEvent(rule.id, threshold, update)


def _after_edit(episode: Episode, same_subject: bool, current: list[Evidence], clock: int) -> Episode:
    """Return the update for an edited rule: a warning that still holds goes on quietly, and all else ends."""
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
