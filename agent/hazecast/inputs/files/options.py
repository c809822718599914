"""What a user can say about a file, to settle what the file itself leaves open."""

from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Literal

DateOrder = Literal["day-first", "month-first", "year-first"]
ROLES = ("time", "site", "parameter", "value")


@dataclass(frozen=True)
class FileOptions:
    """The options of the same names on the command line.

    `zone` is the user's word for this file; `default_zone` serves only a file that knows no local clock.
    `period` is in seconds. `columns` maps a quantity or one of ROLES to its name in the file, `units`
    maps a quantity to its unit there, and `flags` says whether a validity flag leaves its value usable.
    `celsius` is the reference temperature of ppb and ppm.
    """

    zone: tzinfo | None = None
    default_zone: tzinfo | None = None
    dates: DateOrder | None = None
    stamps: Literal["start", "end"] | None = None
    period: float | None = None
    decimal: Literal["point", "comma"] | None = None
    site: str | None = None
    sheet: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    flags: dict[str, bool] = field(default_factory=dict)
    celsius: float = 25
