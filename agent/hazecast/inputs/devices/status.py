"""What a device's status words mean."""

import re

GOOD = ("ok", "valid", "good", "normal", "measuring", "sampling", "0", "0.0", "false")
_MEANINGS = {
    "calibrating": re.compile(r"cal|calib.*|(zero|span)([ _-]?(check|gas|air|cal))?"),
    "maintenance": re.compile(r"maint.*|service|servicing"),
    "invalid": re.compile(r"invalid|fault|faulty|error|fail|failed|failure|warm[ _-]?up|warming([ _-]?up)?"),
}


def known_status(word: str) -> str | None:
    """Return the status that a word plainly stands for, whatever device sent it."""
    return next((status for status, words in _MEANINGS.items() if words.fullmatch(word.lower())), None)


def stated_status(word: str, good: tuple[str, ...] | None = None) -> str | None:
    """Return the status for a word from a status field. Whatever is not good withholds the values."""
    return None if word.lower() in (good or GOOD) else known_status(word) or "invalid"
