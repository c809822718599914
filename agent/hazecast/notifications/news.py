"""Decides whether an alert is news to a route's people, from what they last heard.

Only the present message is ever judged, so after an outage or a night there is no backlog to work through.
"""

from dataclasses import dataclass, replace

from hazecast.air.hours import DAY, HOUR
from hazecast.messages.envelope import Message, parse_time

QUIET = 6 * HOUR  # at or below the level, before an hour above it is an onset
WATCH_PAUSE = 12 * HOUR  # after a notification, before a watch is worth another
NEAR = 1.15  # a value up to this many times the level is near it
ALL_CLEAR_KEPT = 7 * DAY


@dataclass(frozen=True, slots=True)
class Heard:
    """What a route knows of one rule at one station. The field names are stored, and never change."""

    # The last message that it was told.
    state: str = "clear"
    episode: str = ""
    sequence: int = 0
    hour: float = 0
    at: float = 0
    # What it was told since the last all-clear.
    warned: bool = False
    grade: int = -1
    unknown: bool = False
    # What has happened, told or not.
    notifying: int = 0  # the sequence of the present episode's last message with `notify`
    last_above: float = 0
    onset: float = 0
    lasting: bool = False  # the last two hours were both above the level


def follow(heard: Heard, message: Message) -> Heard:
    """Return what a route knows after a message was issued, whether or not it is told."""
    if message["notify"]:
        heard = replace(heard, notifying=message["sequence"])
    if not _is_above(message) or (hour := _hour(message)) == heard.last_above:
        return heard
    onset = hour if abs(hour - heard.last_above) > QUIET else heard.onset
    return replace(heard, last_above=hour, onset=onset, lasting=hour - heard.last_above == HOUR)


def after_telling(heard: Heard, message: Message, now: float) -> Heard:
    """Return what a route knows once it has been told a message."""
    state = message["state"]
    heard = replace(
        heard, state=state, episode=message["episode"], sequence=message["sequence"], hour=_hour(message), at=now
    )
    if state == "clear":
        return replace(heard, warned=False, grade=-1, unknown=False)
    if state == "warning":
        return replace(heard, warned=True, grade=max(heard.grade, message["grade"] or 0))
    return replace(heard, unknown=heard.unknown or state == "unknown")


def is_news(heard: Heard, message: Message, now: float, *, everything: bool = False, open_since: float = 0) -> bool:
    """Return whether to tell a rule's present message. `open_since` is when the route's active hours began."""
    state, expires = message["state"], parse_time(message["expires"])
    if state == "clear":
        if heard.warned:  # people must not be left under a warning, even if it ended while they could not be told
            return now < expires + ALL_CLEAR_KEPT
        return everything and heard.state != "clear" and now < expires
    if now >= expires:
        return False
    if heard.at < open_since and state != "unknown" and message["kind"] == "pollution":
        return True
    if everything or message["kind"] != "pollution":
        return message["episode"] != heard.episode or heard.notifying > heard.sequence
    if state == "warning":
        return _warning_is_news(heard, message)
    if state == "unknown":
        return heard.warned and not heard.unknown
    if message["episode"] == heard.episode:
        return False
    return heard.warned or message["suspect"] or abs(now - heard.at) >= WATCH_PAUSE


def _warning_is_news(heard: Heard, message: Message) -> bool:
    if heard.warned:
        sudden = bool(message.get("minutes"))  # the last minutes raise a warning only well above the level
        onset = (sudden or heard.onset > heard.hour) and heard.notifying > heard.sequence
        return onset or message["episode"] != heard.episode or (message["grade"] or 0) > heard.grade
    just_cleared = heard.state == "clear" and 0 <= _hour(message) - heard.hour <= QUIET and heard.onset <= heard.hour
    near = message["value"] is not None and message["value"] <= NEAR * message["above"]
    return not (just_cleared and near) or heard.lasting or bool(message.get("minutes"))


def _is_above(message: Message) -> bool:
    value = message["value"]
    return message["state"] == "warning" and value is not None and bool(value > message["above"])


def _hour(message: Message) -> float:
    return parse_time(message["hour"] or message["began"])
