"""Episodes: how one rule's alert moves between watch, warning, unknown and clear.

`advance` is given every hour that is still current, whether or not it has seen it before, and giving it the
same hours again changes nothing. That is what makes restarts, redelivery and revisions safe.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Literal

from hazecast.air.hours import HOUR
from hazecast.forecast.distribution import LEADS
from hazecast.messages.envelope import LIFETIME

State = Literal["watch", "warning", "unknown", "clear"]
Reason = Literal["improved", "not_reached", "withdrawn", "rule_removed", "rule_changed"]
Pollutants = frozenset[str]

LINGER = 0.5  # a watch stays while its chance is at least this share of the one that raises it


@dataclass(frozen=True, slots=True)
class Threat:
    """The chance of going above the level within six hours, and what to expect if that happens."""

    chance: float
    pollutant: str
    onset: int | None
    peak: float


@dataclass(frozen=True, slots=True)
class Evidence:
    """What one hour says about one rule. A rule on the index judges each pollutant's sub-index."""

    hour: int
    value: float | None
    worst: str | None  # the pollutant that gives `value`
    severity: int  # the grade of what can be trusted, or -1
    present: Pollutants  # sent a value, even an invalid one
    measured: Pollutants  # gave enough to raise a warning or to end one
    above: Pollutants  # above the level, perhaps only by a suspect value
    confirmed: Pollutants  # above it beyond doubt
    clean: Pollutants  # below the level by the rule's margin
    threat: Threat | None = None


@dataclass(frozen=True, slots=True)
class Episode:
    """One spell of pollution, as last announced. It is kept after `clear`, so that it cannot be replayed."""

    id: str
    sequence: int
    notify: bool
    state: State
    began: int  # the hour that raised the first warning or, until there is one, the first watch
    expires: int
    evidence: Evidence  # the latest hour that bore on the episode
    drivers: Pollutants  # each must be seen clean before the episode can end
    warned: bool = False
    severity: int = -1  # the highest announced, so that swinging between two grades notifies once
    likely: int | None = None  # the last hour with grounds for a watch; None in a warning
    reason: Reason | None = None

    @property
    def active(self) -> bool:
        return self.state != "clear"


def episode_id(name: str, hour: int, previous: str | None) -> str:
    """The same on a replay, and new even if a revision reopens the very hour that ended the last one."""
    return blake2b(f"{name} {hour} {previous}".encode(), digest_size=8).hexdigest()


def advance(
    name: str, episode: Episode | None, current: Sequence[Evidence], probability: float, clock: int
) -> list[Episode]:
    """The announcements that the `current` hours call for, in order; the last one is the new state.

    `clock` is the start of the hour that is now under way.
    """
    changes: list[Episode] = []
    first = _first_due(episode, current, clock)
    for place, evidence in enumerate(current):
        if evidence.hour < first and not _late_exceedance(episode, evidence, current[place + 1 :]):
            continue
        if changed := _step(name, episode, evidence, probability):
            changes.append(episode := changed)
    if episode and episode.active and not clock - LIFETIME < episode.evidence.hour <= clock:
        for unknown in _announce(episode, replace(episode, state="unknown", expires=clock + LIFETIME)):
            changes += [unknown, *advance(name, unknown, current, probability, clock)]  # others may now speak
    return changes


def withdrawn(episode: Episode, since_it_began: Iterable[Evidence]) -> bool:
    """Whether revisions have left nothing of what raised the episode. A faulty value withdraws nothing."""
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
    """Clears an episode for a reason that says nothing about the air."""
    return _announce(episode, replace(episode, state="clear", reason=reason, expires=clock + LIFETIME))[0]


def _first_due(episode: Episode | None, current: Sequence[Evidence], clock: int) -> int:
    """Hours before the episode's own are history, unless its own was withdrawn or the clock went back."""
    if episode is None:
        return clock - LIFETIME
    own = episode.evidence.hour
    if not episode.active and own <= clock:
        return own
    sent = [evidence.hour for evidence in current if episode.drivers & evidence.present]
    return min(own, max(sent, default=clock - LIFETIME if own > clock else own))


def _late_exceedance(episode: Episode | None, evidence: Evidence, later: Sequence[Evidence]) -> bool:
    """An instrument that reports later than the others still raises a warning from its newest hour."""
    if episode and episode.state == "warning":
        return False
    return bool(evidence.confirmed.difference(*(hour.measured for hour in later)))


def _step(name: str, episode: Episode | None, evidence: Evidence, probability: float) -> Episode | None:
    """The next announcement, or None if the hour changes nothing or cannot speak for the episode."""
    threat = evidence.threat
    feared = evidence.above
    if threat and threat.chance >= probability:
        feared |= {threat.pollutant}
    if episode is None or not episode.active:
        if not feared:
            return None
        identity = episode_id(name, evidence.hour, episode.id if episode else None)
        episode = Episode(identity, 0, False, "clear", evidence.hour, 0, evidence, frozenset())
    judged = _judge(episode, evidence, feared, probability)
    return next(iter(_announce(episode, judged)), None) if judged else None


def _judge(episode: Episode, evidence: Evidence, feared: Pollutants, probability: float) -> Episode | None:
    hour = evidence.hour
    updated = replace(episode, evidence=evidence, expires=hour + LIFETIME)
    drivers = episode.drivers - evidence.clean
    if evidence.confirmed:
        return replace(
            updated,
            state="warning",
            began=min(episode.began, hour) if episode.warned else hour,
            drivers=drivers | evidence.confirmed,
            warned=True,
            severity=max(episode.severity, evidence.severity),
            likely=None,
        )
    blind = not episode.drivers <= evidence.measured
    unclean = evidence.measured - evidence.clean
    if episode.likely is None and episode.active:
        if unclean and not blind:
            return replace(updated, state="warning")
        # Losing sight of a pollutant never lowers its warning, but others may still call for a watch.
        if blind and not (episode.state == "unknown" and feared - episode.drivers):
            return None
    if feared:
        return replace(updated, state="watch", drivers=drivers | feared, likely=hour)
    if blind:
        return None
    if unclean or _lingers(episode, evidence, probability):
        return replace(updated, state="watch")
    return replace(updated, state="clear", reason=_why_clear(episode, hour))


def _lingers(episode: Episode, evidence: Evidence, probability: float) -> bool:
    if episode.likely is None or evidence.hour - episode.likely >= LEADS * HOUR:
        return False
    return evidence.threat is None or evidence.threat.chance >= LINGER * probability


def _why_clear(episode: Episode, hour: int) -> Reason:
    if hour < episode.evidence.hour:
        return "withdrawn"
    if episode.warned:
        return "improved"
    return "not_reached" if hour > episode.began else "withdrawn"


def _announce(old: Episode, new: Episode) -> list[Episode]:
    """A change of state or a rise in severity notifies; another hour or value only renews."""
    notify = new.state != old.state or new.severity > old.severity
    same_news = (new.expires, new.evidence.value, new.drivers, new.likely) == (
        old.expires, old.evidence.value, old.drivers, old.likely
    )  # fmt: skip
    return [replace(new, sequence=old.sequence + 1, notify=notify)] if notify or not same_news else []
