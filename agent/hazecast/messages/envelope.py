"""The keys that every message has, how a message is encoded, and whether one is still current."""

from collections.abc import Mapping
from datetime import datetime, tzinfo
from functools import lru_cache
from hashlib import blake2b
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from pydantic_core import to_json
from typing_extensions import TypedDict

from hazecast.air.hours import rfc3339

Message = Mapping[str, Any]


@lru_cache(maxsize=256)  # stations share their hours
def parse_time(text: str) -> float:
    """Return a message's time as seconds since 1970."""
    return datetime.fromisoformat(text).timestamp()


def _readable(text: str) -> str:
    parse_time(text)
    return text


Time = Annotated[str, AfterValidator(_readable), Field(json_schema_extra={"format": "date-time"})]
Date = Annotated[str, AfterValidator(_readable), Field(json_schema_extra={"format": "date"})]


class Envelope(TypedDict):
    """`id` is the same on redelivery and new on revision. Do not rely on a message after `expires`."""

    schema: Literal[1]
    id: str
    station: str
    issued: Time
    expires: Time


def envelope(station: str, body: object, *, issued: float, expires: float, zone: tzinfo) -> Envelope:
    """Return a body's envelope. Its id is a digest of all but `issued`, so the same news keeps its id."""
    expiry = rfc3339(expires, zone)
    digest = blake2b(encode([station, expiry, body]), digest_size=10).hexdigest()
    return {"schema": 1, "id": digest, "station": station, "issued": rfc3339(issued, zone), "expires": expiry}


def encode(message: object) -> bytes:
    """Return a message as strict JSON. NaN, which stands for a missing value in arrays, becomes null."""
    return to_json(message, inf_nan_mode="null")


def if_current(message: Message | None, now: float) -> Message | None:
    """Return the message, or None if it has expired."""
    return message if message and now < parse_time(message["expires"]) else None
