"""Decides when a route's next notification goes, so that stations with the same alert share one."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf

from hazecast.messages.envelope import Message

Group = tuple[str, str]  # a rule and a state

SETTLE_SECONDS = 0.6  # stations that report at the same moment follow each other within this
MAX_SETTLE_SECONDS = 10


class Gathering:
    """A group's first alert waits `wait` seconds for company. Stations that follow it within `gather` go together.

    With `several` stations, a group also waits for as long as they keep joining it in one burst.
    """

    def __init__(self, wait: float, gather: float, *, several: bool) -> None:
        self._wait, self._gather, self._settle = wait, gather, SETTLE_SECONDS * several
        self._grown: dict[Group, tuple[int, float]] = {}  # each group's size, and since when
        self._since: dict[Group, float] = {}  # when each group began to wait
        self._sent: dict[Group, tuple[float, frozenset[str]]] = {}
        self._failed: list[Group] = []

    def next_due(self, groups: Mapping[Group, Sequence[Message]], now: float) -> tuple[float, Group | None]:
        """Return when the next of the waiting groups is due, and which. Of those that are, a warning goes first."""
        self._since = {group: min(self._since.get(group, now), now) for group in groups}
        before, self._grown = self._grown, {}
        for group, messages in groups.items():
            size, since = before.get(group, (0, now))
            self._grown[group] = (len(messages), now if len(messages) > size else min(since, now))
        self._failed = [group for group in self._failed if group in groups]
        if not groups:
            return inf, None
        due = {group: max(self._due(group, messages, now), now) for group, messages in groups.items()}
        # One that the service refuses must not block the others.
        turns = {group: turn for turn, group in enumerate(self._failed, 1)}
        first = min(groups, key=lambda group: (due[group], turns.get(group, 0), group[1] != "warning"))
        return due[first], first

    def on_sent(self, group: Group, stations: Iterable[str], now: float) -> None:
        self._sent[group] = (now, frozenset(stations))
        self._since.pop(group, None)
        self._grown.pop(group, None)

    def on_failed(self, group: Group) -> None:
        self._failed = [*(other for other in self._failed if other != group), group]

    def _due(self, group: Group, messages: Sequence[Message], now: float) -> float:
        sent, stations = self._sent.get(group, (inf, frozenset()))
        following = sent <= now and not any(message["station"] in stations for message in messages)
        settled = min(self._grown[group][1] + self._settle, self._since[group] + MAX_SETTLE_SECONDS)
        return max(settled, self._since[group] + self._wait, sent + self._gather if following else 0)
