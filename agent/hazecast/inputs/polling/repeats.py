"""Tells a new measurement from one that the last poll has already fetched. Pure."""

from contextlib import suppress

from hazecast.air.readings import Reading
from hazecast.errors import InputError
from hazecast.inputs.devices import Source
from hazecast.inputs.devices.formats import FORMATS
from hazecast.inputs.devices.payload import dig, number, parse_json

AGE_JITTER_SECONDS = 5  # an age is in whole seconds, and the answer takes a while


class RepeatFilter:
    """Remembers one source's last answer.

    A measurement is known by its time or its age. One with neither is a sample of the moment of the poll, even if
    its value is the same as before: steady air is no silence.
    """

    def __init__(self, source: Source) -> None:
        self._age_path = form.age if (form := FORMATS.get(source.format)) else None
        self._seen: set[str] = set()
        self._last_aged: tuple[float, list[dict[str, float]]] | None = None

    def new(self, readings: list[Reading], payload: bytes, arrived: float) -> list[Reading]:
        """Return those of an answer's readings that the answer before it did not have."""
        if (age := self._age(payload)) is not None:
            last, values = self._last_aged, [reading.values for reading in readings]
            if last and last[1] == values and abs(arrived - age - last[0]) <= AGE_JITTER_SECONDS:
                return []
            self._last_aged = (arrived - age, values)
            return readings
        before, self._seen = self._seen, set(map(repr, readings))
        return [reading for reading in readings if reading.time is None or repr(reading) not in before]

    def _age(self, payload: bytes) -> float | None:
        with suppress(InputError):
            return number(dig(parse_json(payload), self._age_path)) if self._age_path else None
        return None
