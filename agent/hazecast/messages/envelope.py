"""What every message holds, and how it is named and written."""

from datetime import tzinfo
from hashlib import blake2b
from typing import Annotated, Literal

from pydantic import Field
from pydantic_core import to_json
from typing_extensions import TypedDict

from hazecast.air.hours import HOUR, rfc3339

ROOT = "hazecast"
LIFETIME = 3 * HOUR  # from an hour's start: it is current until two hours after its end

Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]


class Envelope(TypedDict):
    """`id` is the same on redelivery and new on revision. Do not rely on a message after `expires`."""

    schema: Literal[1]
    id: str
    station: str
    issued: Time
    expires: Time


def envelope(station: str, body: object, *, issued: float, expires: float, zone: tzinfo) -> Envelope:
    """The id is a digest of all but `issued`, so the same news gets the same id after a restart."""
    expiry = rfc3339(expires, zone)
    digest = blake2b(encode([station, expiry, body]), digest_size=10).hexdigest()
    return {"schema": 1, "id": digest, "station": station, "issued": rfc3339(issued, zone), "expires": expiry}


def encode(message: object) -> bytes:
    """Strict JSON: NaN, which stands for a missing value in arrays, becomes null."""
    return to_json(message, inf_nan_mode="null")


def station_topic(station: str, *levels: str) -> str:
    return "/".join((ROOT, station, *levels))


def agent_topic(agent: str) -> str:
    return f"{ROOT}/_agent/{agent}"
