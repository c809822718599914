"""What a user can say about a file, to settle what the file itself leaves open."""

from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Literal

DateOrder = Literal["day-first", "month-first", "year-first"]
Stamps = Literal["start", "end"]
DecimalMark = Literal["point", "comma"]


@dataclass(frozen=True)
class FileOptions:
    """`zone` is the user's word for this file. `default_zone` serves a file that states no zone itself."""

    zone: tzinfo | None = None
    default_zone: tzinfo | None = None
    dates: DateOrder | None = None
    stamps: Stamps | None = None
    decimal: DecimalMark | None = None
    site: str | None = None
    sheet: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    daily: bool = False
