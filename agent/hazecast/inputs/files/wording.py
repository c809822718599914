"""Pieces of the sentences that tell users about their file."""

from collections.abc import Iterable

from hazecast.air.quantities import QUANTITIES

LONGEST_QUOTE = 80


def quoted(text: str) -> str:
    """A file's own text, short and with no control character that a terminal would obey."""
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "...")


def listed(texts: Iterable[str], most: int = 100) -> str:
    distinct = list(dict.fromkeys(texts))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(map(quoted, distinct[:most])) + more


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    units = (("day", 86400), ("hour", 3600), ("minute", 60))
    name, size = next((unit for unit in units if seconds >= unit[1]), ("second", 1))
    return counted(round(seconds / size), name)


def merged(notes: list[str]) -> list[str]:
    """Notes that say the same of several quantities, as one."""
    subjects: dict[str, list[str]] = {}
    for note in dict.fromkeys(notes):
        subject, _, rest = note.partition(": ")
        if subject in QUANTITIES:
            subjects.setdefault(rest, []).append(subject)
        else:
            subjects[note] = []
    return [f"{', '.join(names)}: {text}" if names else text for text, names in subjects.items()]
