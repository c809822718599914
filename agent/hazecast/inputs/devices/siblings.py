"""Chooses among the topics of a device that sends one number on each, as the mapper does among a message's fields."""

from functools import lru_cache

from hazecast.inputs.devices.decoder import split_bare_topic
from hazecast.inputs.devices.payload import number
from hazecast.inputs.devices.source import Source
from hazecast.inputs.names import SECOND_BEST, is_doubtful, name_rank, pm1_names, quantity_named

MAX_DEVICES, MAX_NAMES = 20_000, 40
MAX_NUMBER_BYTES = 64


class SiblingTopics:
    """Remembers the names that each device has sent numbers under."""

    def __init__(self) -> None:
        self._names: dict[str, frozenset[str]] = {}

    def passes_over(self, source: Source, topic: str, payload: bytes) -> bool:
        """Return whether the device has a better topic for the same quantity, and the source does not name one."""
        if len(payload) > MAX_NUMBER_BYTES or topic == source.topic or number(payload.decode("latin-1")) is None:
            return False
        device, name = split_bare_topic(topic)
        if not (quantity := quantity_named(name)) or quantity in source.fields:
            return False
        names = self._names.get(device, frozenset())
        if name not in names and len(names) < MAX_NAMES and (names or len(self._names) < MAX_DEVICES):
            self._names[device] = names = names | {name}
        return name in _outranked(names)


@lru_cache(maxsize=256)
def _outranked(names: frozenset[str]) -> set[str]:
    """Return the names to pass over: PM1.0 that looks like PM10, and other forms of what also comes plain."""
    pm1 = pm1_names(names)
    lesser = {name for name in names if is_doubtful(name) or name_rank(name) >= SECOND_BEST}
    plain = {quantity_named(name) for name in names - lesser - pm1}
    return pm1 | {name for name in lesser if quantity_named(name) in plain}
