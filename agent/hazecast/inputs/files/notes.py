"""The notes that tell users how their file was read, and the pieces of their sentences."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

MAX_QUOTE_LENGTH = 80

Kind = Literal["remark", "dropped", "left_out", "code_page"]


class Note(NamedTuple):
    """One sentence, and the quantity that it is about, if any."""

    kind: Kind
    quantity: str
    text: str


class Notes(list[Note]):
    """The notes so far, in order."""

    def add(self, text: str, quantity: str = "", kind: Kind = "remark") -> None:
        self.append(Note(kind, quantity, text))

    def dropped(self, what: str, quantity: str = "") -> None:
        self.add(f"dropped {what}", quantity, "dropped")

    def lines(self, kind: Kind | None = None) -> list[str]:
        """Return the notes of one kind, or all. Those that say the same of several quantities become one line."""
        subjects: dict[str, dict[str, None]] = {}
        for note in self:
            if kind in (None, note.kind):
                subjects.setdefault(note.text, {})[note.quantity] = None
        return [f"{', '.join(names)}: {text}" if any(names) else text for text, names in subjects.items()]


def quoted(text: str) -> str:
    """Return a file's own text, short and with no control character that a terminal would obey."""
    return repr(text if len(text) <= MAX_QUOTE_LENGTH else text[:MAX_QUOTE_LENGTH] + "...")


def listed(texts: Iterable[str], most: int = 100) -> str:
    """Return the distinct texts, quoted, with a count of those past `most`."""
    distinct = list(dict.fromkeys(texts))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(map(quoted, distinct[:most])) + more


def counted(count: float, noun: str) -> str:
    """Return a count with its noun, such as "2 rows"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """Return a length of time in its largest unit."""
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    name, size = next((unit for unit in units if seconds >= unit[1]), ("second", 1))
    return counted(round(seconds / size), name)
