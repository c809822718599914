"""The alert state machine: how one rule's episode moves between watch, warning, unknown and clear.

`advance` is given every hour that is still current, whether or not it has seen it before, and giving it the
same hours again changes nothing. That is what makes restarts, redelivery and revisions safe. The last minutes of a
station that sends samples can raise an episode or hold it up, but only a closed hour lowers one.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Literal

from hazecast.air.hours import HOUR, LIFETIME
from hazecast.forecasting.distribution import LEADS

State = Literal["watch", "warning", "unknown", "clear"]
Reason = Literal["improved", "not_reached", "withdrawn", "rule_removed", "rule_changed"]
Pollutants = frozenset[str]

# An `unknown` episode is in the phase of what it was before its data stopped.
Phase = Literal["none", "watch", "warning", "unknown_warning"]
Condition = Literal["confirmed", "other_at_risk", "driver_missing", "near", "at_risk", "lingering", "always"]

_WARNED: tuple[Phase, ...] = ("warning", "unknown_warning")
_ANY: tuple[Phase, ...] = ("none", "watch", *_WARNED)

# The first row whose phase and condition hold gives the next state. None: the hour cannot speak for the episode.
# `_conditions` defines the conditions. An episode turns `unknown` by the clock alone, in `advance`.
TRANSITIONS: tuple[tuple[tuple[Phase, ...], Condition, State | None], ...] = (
    (_ANY, "confirmed", "warning"),
    (("unknown_warning",), "other_at_risk", "watch"),
    (_WARNED, "driver_missing", None),  # losing sight of a pollutant never lowers its warning
    (_WARNED, "near", "warning"),
    (_ANY, "at_risk", "watch"),
    (("none",), "always", None),
    (("watch",), "driver_missing", None),
    (("watch",), "near", "watch"),
    (("watch",), "lingering", "watch"),
    (_ANY, "always", "clear"),
)

LINGER = 0.5  # a watch stays while its chance is at least this share of the one that raises it


@dataclass(frozen=True, slots=True)
class ExceedanceForecast:
    """The chance of going above the threshold within six hours, and what to expect if that happens."""

    chance: float
    pollutant: str
    onset: int | None
    peak: float
    provisional: bool = False  # most neighbours have yet to report this hour


@dataclass(frozen=True, slots=True)
class Evidence:
    """What one hour, or the last minutes, say about one rule. A rule on the index judges each pollutant's sub-index."""

    hour: int
    value: float | None
    worst: str | None  # the pollutant that gives `value`
    severity: int  # the grade of what can be trusted, or -1
    present: Pollutants  # sent a value, even an invalid one
    measured: Pollutants  # gave enough to raise a warning or to end one
    above: Pollutants  # above the threshold, perhaps only by a suspect value
    confirmed: Pollutants  # above it beyond doubt
    clean: Pollutants  # below the threshold by the rule's margin
    exceedance: ExceedanceForecast | None = None
    minutes: int = 0  # if it is not a closed hour: how many of the last minutes it rests on, in the hour under way
    until: int | None = None  # when those minutes ended


@dataclass(frozen=True, slots=True)
class RecentEvidence:
    """What the last minutes say about one rule."""

    mean: Evidence  # of the live values, which may hold a puff
    sustained: Evidence | None  # of air that has stayed far enough above the threshold, for long enough
    severity: int  # the worst grade that it has stayed as far inside, or -1


@dataclass(frozen=True, slots=True)
class Episode:
    """One spell of pollution, as last published. It is kept after `clear`, so that it cannot be replayed."""

    id: str
    sequence: int
    notify: bool
    state: State
    began: int  # the hour that raised the first warning or, until there is one, the first watch
    expires: int
    evidence: Evidence  # the latest hour that bore on the episode
    drivers: Pollutants  # each must be seen clean before the episode can end
    warned: bool = False
    severity: int = -1  # the highest published, so that swinging between two grades notifies once
    last_at_risk: int | None = None  # the last hour with grounds for a watch; None in a warning
    reason: Reason | None = None
    early: bool = False  # raised by the last minutes, and not yet confirmed by a closed hour

    @property
    def active(self) -> bool:
        return self.state != "clear"

    @property
    def phase(self) -> Phase:
        if not self.active:
            return "none"
        if self.last_at_risk is not None:
            return "watch"
        return "unknown_warning" if self.state == "unknown" else "warning"


def episode_id(name: str, hour: int, previous: str | None) -> str:
    """Return an id that is the same on a replay, and new even if a revision reopens the hour that ended the last."""
    return blake2b(f"{name} {hour} {previous}".encode(), digest_size=8).hexdigest()


def advance(
    name: str,
    episode: Episode | None,
    current: Sequence[Evidence],
    probability: float,
    clock: int,
    recent: RecentEvidence | None = None,
) -> list[Episode]:
    """Return the updates that the `current` hours and the `recent` minutes call for. The last one is the new state.

    `clock` is the start of the hour that is now under way.
    """
    updates: list[Episode] = []
    first = _first_due(episode, current, clock)
    for place, evidence in enumerate(current):
        if evidence.hour < first and not _late_exceedance(episode, evidence, current[place + 1 :]):
            continue
        updated = _step(name, episode, evidence, probability)
        if episode and updated and episode.active and not evidence.above:
            updated = _unless_contradicted(episode, updated, recent)
        if updated:
            updates.append(episode := updated)
            first = max(first, clock) if episode.evidence.minutes else first
    if recent and recent.sustained and is_news(episode, recent):
        updated = _step(name, episode, recent.sustained, probability)
        return [*updates, updated] if updated else updates
    if episode is None or not episode.active or clock - LIFETIME < episode.evidence.hour <= clock:
        return updates
    if unknown := _update(episode, replace(episode, state="unknown", expires=clock + LIFETIME)):
        updates += [unknown, *advance(name, unknown, current, probability, clock)]  # others may now speak
    return updates


def is_news(episode: Episode | None, recent: RecentEvidence) -> bool:
    """Return whether the last minutes would raise an episode, or take it to a worse state or grade."""
    if recent.sustained is None:
        return False
    if episode is None or not episode.active:
        return True
    return bool(recent.sustained.confirmed) and (episode.state != "warning" or recent.severity > episode.severity)


def is_withdrawn(episode: Episode, since_it_began: Iterable[Evidence]) -> bool:
    """Return whether revisions have left nothing of what raised the episode. A faulty value withdraws nothing."""
    if episode.early:  # its hours need not show what its minutes did
        return False
    for evidence in since_it_began:
        unsettled = episode.drivers & evidence.present - evidence.clean
        if episode.warned:
            stands = evidence.above or (unsettled and evidence.hour == episode.began)
        else:
            stands = episode.drivers & evidence.present
        if stands:
            return False
    return True


def end(episode: Episode, reason: Reason, clock: int) -> Episode:
    """Return the update that clears an episode for a reason that says nothing about the air."""
    expires = clock + LIFETIME
    return replace(episode, sequence=episode.sequence + 1, notify=True, state="clear", reason=reason, expires=expires)


def _first_due(episode: Episode | None, current: Sequence[Evidence], clock: int) -> int:
    """Return the first hour that is news: the episode's own, unless that was withdrawn or the clock went back."""
    if episode is None:
        return clock - LIFETIME
    own = episode.evidence.hour
    if (not episode.active or episode.evidence.minutes) and own <= clock:
        return own
    sent = [evidence.hour for evidence in current if episode.drivers & evidence.present]
    return min(own, max(sent, default=clock - LIFETIME if own > clock else own))


def _late_exceedance(episode: Episode | None, evidence: Evidence, later: Sequence[Evidence]) -> bool:
    """Return whether an older hour raises a warning, being the newest of an instrument that reports late."""
    if episode and episode.state == "warning":
        return False
    return bool(evidence.confirmed.difference(*(hour.measured for hour in later)))


def _unless_contradicted(episode: Episode, updated: Episode, recent: RecentEvidence | None) -> Episode | None:
    """Return the update from an hour that is not above the threshold, or the one that the minutes put in its place."""
    if recent and recent.mean.above:
        if episode.state == "unknown":
            return None  # until the minutes are sustained, or clean
        if episode.state == "warning" or updated.state == "clear":
            evidence = recent.mean if episode.state == "warning" else updated.evidence
            return _update(episode, replace(episode, evidence=evidence, expires=evidence.hour + LIFETIME))
    # Smoke at an hour's end hardly moves its mean, so that hour is no all-clear from a sensor that has since stopped.
    own_hour = episode.evidence.minutes and updated.evidence.hour == episode.evidence.hour
    return None if own_hour and not (recent and episode.drivers <= recent.mean.measured) else updated


def _step(name: str, episode: Episode | None, evidence: Evidence, probability: float) -> Episode | None:
    """Return the update that one hour calls for, if any."""
    at_risk = evidence.above
    if evidence.exceedance and evidence.exceedance.chance >= probability:
        at_risk |= {evidence.exceedance.pollutant}
    if episode is None or not episode.active:
        identity = episode_id(name, evidence.hour, episode.id if episode else None)
        episode = Episode(identity, 0, False, "clear", evidence.hour, 0, evidence, frozenset())

    holds, phase, hour = _conditions(episode, evidence, at_risk, probability), episode.phase, evidence.hour
    state = next(state for phases, condition, state in TRANSITIONS if phase in phases and holds[condition])
    if state is None:
        return None
    new = replace(episode, state=state, evidence=evidence, expires=hour + LIFETIME)
    if evidence.minutes or evidence.confirmed:
        new = replace(new, early=evidence.minutes > 0 and (episode.early or not episode.warned))
    drivers = episode.drivers - (frozenset() if evidence.minutes else evidence.clean)
    if evidence.confirmed:
        new = replace(
            new,
            began=min(episode.began, hour) if episode.warned else hour,
            drivers=drivers | evidence.confirmed,
            warned=True,
            severity=max(episode.severity, evidence.severity),
            last_at_risk=None,
        )
    elif state == "watch" and at_risk:
        new = replace(new, drivers=drivers | at_risk, last_at_risk=hour)
    elif state == "clear":
        new = replace(new, reason=_why_clear(episode, hour))
    return _update(episode, new)


def _conditions(episode: Episode, evidence: Evidence, at_risk: Pollutants, probability: float) -> dict[Condition, bool]:
    """Return which conditions of TRANSITIONS an hour meets. `at_risk` are above the threshold, or likely to be."""
    driver_missing = not episode.drivers <= evidence.measured
    recently_at_risk = episode.last_at_risk is not None and evidence.hour - episode.last_at_risk < LEADS * HOUR
    forecast, before = evidence.exceedance, episode.evidence
    # A revised forecast alone never withdraws a watch within its own hour.
    judged_again = evidence.hour == episode.last_at_risk == before.hour and evidence.value == before.value
    still_possible = forecast is None or forecast.provisional or judged_again or forecast.chance >= LINGER * probability
    return {
        "confirmed": bool(evidence.confirmed),
        "other_at_risk": driver_missing and bool(at_risk - episode.drivers),
        "driver_missing": driver_missing,
        "near": bool(evidence.measured - evidence.clean),
        "at_risk": bool(at_risk),
        "lingering": recently_at_risk and still_possible,
        "always": True,
    }


def _why_clear(episode: Episode, hour: int) -> Reason:
    if hour < episode.evidence.hour:
        return "withdrawn"
    if episode.warned:
        return "improved"
    return "not_reached" if hour > episode.began else "withdrawn"


def _update(old: Episode, new: Episode) -> Episode | None:
    """Return `new` as the next message, or None if it is no news. A new state or a higher severity notifies."""
    notify = new.state != old.state or new.severity > old.severity
    before, after = ((one.expires, one.evidence.value, one.drivers, one.last_at_risk) for one in (old, new))
    return replace(new, sequence=old.sequence + 1, notify=notify) if notify or before != after else None
