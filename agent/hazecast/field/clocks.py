"""What a fresh sample's stamp tells of its device's clock. Pure.

The stamp should be the present, so a difference of whole hours is a zone, and not drift.
"""

from datetime import UTC, timedelta, timezone, tzinfo

from hazecast.air.hours import DAY, HOUR
from hazecast.errors import InputError
from hazecast.inputs.devices import Decoded, Source, decode

DRIFT = 120  # seconds
# The world's zones lie on half hours, but for Nepal, Eucla and the Chatham Islands.
OFFSETS = [round(HOUR * hours) for hours in (*(half / 2 for half in range(-24, 29)), 5.75, 8.75, 12.75, 13.75)]


def decode_as_stamped(source: Source, topic: str, payload: bytes, zone: tzinfo, now: float) -> Decoded:
    """Decode a message as if it had come two days later, so that no stamp is too new, whatever its zone."""
    return decode(source, topic, payload, zone=zone, arrived=now + 2 * DAY)


def stamp_lead(source: Source, topic: str, payload: bytes, zone: tzinfo, now: float) -> float | None:
    """Return how far the newest stamp is ahead of `now`. None without one, and for a mean, which may be sent late."""
    try:
        decoded = decode_as_stamped(source, topic, payload, zone, now)
    except InputError:
        return None
    newest = decoded.readings[-1] if decoded.readings and not decoded.by_arrival else None
    return None if newest is None or newest.time is None or newest.period > DRIFT else newest.time - now


def clock_offset(source: Source, topic: str, payload: bytes, now: float) -> int | None:
    """Return the offset from UTC of a clock whose stamps name no zone, if it can be told."""
    bare = Source.model_validate(source.model_dump(exclude={"timezone"}))
    lead, lead_elsewhere = (stamp_lead(bare, topic, payload, zone, now) for zone in (UTC, timezone(timedelta(hours=1))))
    if lead is None or lead == lead_elsewhere:
        return None
    return next((offset for offset in OFFSETS if abs(lead - offset) <= DRIFT), None)


def whole_hours(lead: float) -> int:
    """Return a lead in hours if it is a whole number of them, or else 0."""
    hours = round(lead / HOUR)
    return hours if abs(lead - hours * HOUR) <= DRIFT else 0


def offset_text(offset: int) -> str:
    """Return an offset in seconds as text, such as +05:30."""
    hours, minutes = divmod(abs(offset) // 60, 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"
