"""What some publishers take for granted, and so leave out of their files."""

import re
from dataclasses import dataclass, field
from typing import Literal

from hazecast.inputs.files.headings import words
from hazecast.inputs.files.options import DateOrder
from hazecast.inputs.files.table import Table


@dataclass(frozen=True)
class Habits:
    """`signs` is a pattern for the title and headings. Whatever a file does state overrules the rest."""

    publisher: str = ""
    signs: str = ""
    stamps: Literal["start", "end"] | None = None
    dates: DateOrder | None = None
    units: dict[str, str] = field(default_factory=dict)
    writes_changes_only: bool = False


HABITS = (
    Habits("OpenAQ", r"\|datetime utc\|datetime local\||\|sensors id\|location\|datetime\|", stamps="end"),
    Habits("OpenAQ", r"\|country\|utc\|local\|parameter\|", stamps="end"),
    Habits("Campbell Scientific", r"^\|toa5\|", stamps="end"),
    Habits("GIOS", r"\|kod stacji\|", stamps="end"),
    Habits("CPCB", r"central pollution control board", dates="day-first"),
    Habits("UK-AIR", r"\buk air\b", dates="day-first"),
    Habits("PurpleAir", r"\|(?:time stamp|utcdate time)\|.*pm2 5 (?:atm|cf 1|alt)", units={"temperature": "F"}),
    Habits("Home Assistant", r"\|entity id\|state\|last changed\|", writes_changes_only=True),
)


def habits_of(table: Table) -> Habits:
    texts = [*(cell for row in table.title for cell in row), *(column.name for column in table.columns)]
    signs = "|" + "|".join(words(text) for text in texts if text) + "|"
    return next((habits for habits in HABITS if re.search(habits.signs, signs)), Habits())
