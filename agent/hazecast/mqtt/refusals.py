"""Finds the messages that a broker will not take, and holds them back so that they cannot hold up the rest.

An MQTT 5 broker states its size limit and gives a reason for each refusal. An MQTT 3.1.1 broker just hangs up.
So after a lost connection the messages that were in flight go one at a time, and one that is alone in flight
when the connection is lost again is taken for the cause.
"""

import time
from collections.abc import Collection
from dataclasses import dataclass

from hazecast.messages.topics import AGENTS, is_alert_topic, split_topic

SUSPECT_SECONDS = 30
# Until a refused message is tried again. It doubles each time, and starts higher if a try costs the connection.
FIRST_PAUSE, FIRST_PAUSE_AFTER_HANG_UP, LONGEST_PAUSE, LONGEST_URGENT_PAUSE = 10, 300, 6 * 3600, 30
FORGET_SECONDS = 60  # after its pause, if nothing of the kind has been sent
HEADER_BYTES = 10  # of a PUBLISH packet, at most, beside its topic
SMALLEST_LIMIT = 1000  # bytes; a smaller message is refused for its topic
TOO_LARGE = "#"  # in place of a topic


@dataclass(frozen=True, slots=True)
class Outbound:
    """A message that the broker has yet to answer. `number` is its place in the outbox, if it has one."""

    topic: str
    size: int
    number: int | None = None


@dataclass(slots=True)
class Refusal:
    """Why a topic, or every message of `size` bytes or more, is held back, and until when."""

    text: str
    size: int
    urgent: bool
    pause: float
    until: float
    held: bool = True


def packet_size(topic: str, payload: bytes) -> int:
    """Return the bytes that a message takes on the wire."""
    return HEADER_BYTES + len(topic.encode()) + len(payload)


class Refusals:
    """What the broker has refused, across connections."""

    def __init__(self) -> None:
        self._refusals: dict[str, Refusal] = {}
        self._suspects: set[str] = set()
        self._suspects_until = 0.0
        self._largest_accepted = 0
        self._stated_limit: int | None = None
        self._has_accepted = False  # on this connection

    @property
    def one_at_a_time(self) -> bool:
        return bool(self._suspects) and time.monotonic() < self._suspects_until

    def problem(self, *, urgent: bool) -> str | None:
        """Return the first refusal of an alert or heartbeat (`urgent`), or of anything else."""
        return next((refusal.text for refusal in self._refusals.values() if refusal.urgent == urgent), None)

    def allow(self, message: Outbound) -> bool:
        """Return whether a message may be sent now."""
        if any(refusal.held for refusal in self._matching(message).values()):
            self._suspects.discard(message.topic)
            return False
        if self._stated_limit and message.size > self._stated_limit:
            self._refuse_size(message, f"the broker takes {self._stated_limit} at most", all_as_large=True)
            return False
        return True

    def take_retry(self) -> bool:
        """Release the refusals whose pause is over, and return whether there were any."""
        now, released = time.monotonic(), False
        for key, refusal in list(self._refusals.items()):
            if refusal.held and now >= refusal.until:
                refusal.held, refusal.until, released = False, now, True
            elif now >= refusal.until + FORGET_SECONDS:
                del self._refusals[key]
        return released

    def on_connect(self, stated_limit: int | None) -> None:
        self._stated_limit, self._has_accepted = stated_limit, False
        self._suspects_until = time.monotonic() + SUSPECT_SECONDS

    def on_accepted(self, message: Outbound) -> None:
        self._has_accepted, self._largest_accepted = True, max(self._largest_accepted, message.size)
        self._suspects.discard(message.topic)
        if mended := self._matching(message):
            self._refusals = {key: refusal for key, refusal in self._refusals.items() if key not in mended}
            self._end_pauses()

    def on_refused(self, message: Outbound, reason: str) -> None:
        text = f"the broker refused {message.topic} ({reason}); let the agent write it in the broker's ACL"
        self._refuse(message.topic, message, text, FIRST_PAUSE)

    def on_lost(self, in_flight: Collection[Outbound]) -> None:
        """Note what was unanswered when an accepted connection ended."""
        if len(in_flight) == 1 and self._has_accepted:
            (message,) = in_flight
            if message.topic in self._suspects or self._matching(message):
                self._blame(message)
                return
        if not in_flight:  # the broker may have been restarted, with other settings
            self._largest_accepted = 0
            self._end_pauses()
        self._suspects = {message.topic for message in in_flight}

    def _blame(self, message: Outbound) -> None:
        """Hold back the message's topic or, once a second topic fails at an untried size, all that are as large."""
        if message.size <= max(self._largest_accepted, SMALLEST_LIMIT):
            text = f"the broker hangs up on {message.topic} ({message.size} bytes); check its ACL and its limits"
            self._refuse(message.topic, message, text, FIRST_PAUSE_AFTER_HANG_UP)
            return
        large = (key for key, refusal in self._refusals.items() if refusal.size > self._largest_accepted)
        self._refuse_size(message, "the broker hangs up on it", all_as_large=any(key != message.topic for key in large))

    def _refuse_size(self, message: Outbound, cause: str, *, all_as_large: bool) -> None:
        text = (
            f"{message.topic} has {message.size} bytes, and {cause}; it is left out until the broker's limit on "
            "size is raised (Mosquitto's max_packet_size), or its ACL allows the topic"
        )
        key = TOO_LARGE if all_as_large and not _is_urgent(message.topic) else message.topic
        self._refuse(key, message, text, FIRST_PAUSE_AFTER_HANG_UP)

    def _refuse(self, key: str, message: Outbound, text: str, pause: float) -> None:
        urgent, before = _is_urgent(message.topic), self._refusals.get(key)
        if before:
            pause = before.pause if before.held else 2 * before.pause
        pause = min(pause, LONGEST_URGENT_PAUSE if urgent else LONGEST_PAUSE)
        self._refusals[key] = Refusal(text, message.size, urgent, pause, time.monotonic() + pause)
        self._suspects.discard(message.topic)

    def _matching(self, message: Outbound) -> dict[str, Refusal]:
        keys = [message.topic] if message.topic in self._refusals else []
        too_large = self._refusals.get(TOO_LARGE)
        if too_large and message.size >= too_large.size and not _is_urgent(message.topic):
            keys.append(TOO_LARGE)
        return {key: self._refusals[key] for key in keys}

    def _end_pauses(self) -> None:
        for refusal in self._refusals.values():
            refusal.until = min(refusal.until, time.monotonic())


def _is_urgent(topic: str) -> bool:
    return is_alert_topic(topic) or split_topic(topic)[0] == AGENTS
