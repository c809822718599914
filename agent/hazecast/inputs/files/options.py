"""What a user can say about a file, to settle what the file itself leaves open."""

from collections.abc import Mapping
from datetime import tzinfo
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from hazecast.air.hours import parse_zone
from hazecast.air.quantities import QUANTITIES, parse_quantity
from hazecast.errors import InputError

DateOrder = Literal["day-first", "month-first", "year-first"]
ROLES = ("time", "site", "parameter", "value")

Zone = Annotated[tzinfo | None, BeforeValidator(lambda zone: parse_zone(zone) if isinstance(zone, str) else zone)]


class QuestionError(InputError):
    """Something that only the user can settle. With `guess` for an answer, reading goes on to the next question."""

    def __init__(self, *questions: str, **guess: object) -> None:
        super().__init__("; ".join(questions))
        self.questions, self.guess = questions, guess


class FileOptions(BaseModel):
    """The arguments of `hazecast.read`, checked."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True, coerce_numbers_to_str=True)

    timezone: Zone = None
    encoding: str | None = None
    dates: DateOrder | None = None
    stamps: Literal["start", "end"] | None = None
    period: float | None = Field(default=None, ge=1, le=60)  # minutes
    decimal: Literal["point", "comma"] | None = None
    site: str | None = None
    sheet: str | None = None
    columns: Mapping[Annotated[str, BeforeValidator(lambda key: parse_quantity(key, QUANTITIES + ROLES))], str] = {}
    units: Mapping[Annotated[str, BeforeValidator(lambda key: parse_quantity(key))], str] = {}
    flags: Mapping[str, Literal["valid", "invalid"]] = {}

    default_zone: Zone = None  # serves only a file that knows no local clock
    celsius: float = 25  # the reference temperature of ppb and ppm
