"""Paths as settings, and pydantic's errors as lines that name the key, the cause and the fix."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

Place = tuple[int | str, ...]

_PATTERN_ADVICE: dict[int | str, str] = {
    "colour": 'write it as "#RRGGBB"',
    "label": "give one, of lower-case ASCII letters, digits and _",
    "host": "has characters that it cannot take; give the bare name or address, without mqtt://",
}


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", Path()) / path.expanduser())


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist; paths count from the configuration file's folder")
    return path


RelativePath = Annotated[Path, AfterValidator(_beside_file)]
ExistingPath = Annotated[RelativePath, AfterValidator(_existing)]


def describe_problems(error: ValidationError, keys_at: Callable[[Place], Collection[str]] = lambda _: ()) -> list[str]:
    """Return a line for each problem. `keys_at` gives the keys that the table at a place allows.

    The value that was given is never quoted, since it may be a password.
    """
    problems = error.errors(include_url=False)
    return [": ".join(filter(None, [_key(problem["loc"]), _advice(problem, keys_at)])) for problem in problems]


def _key(place: Place) -> str:
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place if part != "[key]")
    return "".join(parts).lstrip(".")


def _advice(problem: ErrorDetails, keys_at: Callable[[Place], Collection[str]]) -> str:
    place = problem["loc"]
    match problem["type"]:
        case "extra_forbidden" if allowed := keys_at(place[:-1]):
            near = get_close_matches(str(place[-1]).lower(), allowed, n=1)
            return "unknown key; " + (f"did you mean {near[0]}?" if near else f"use {', '.join(allowed)}")
        case "extra_forbidden":
            return "unknown key"
        case "list_type" | "tuple_type" if keys_at(place):
            return f"write its heading with two pairs of brackets, as in [[{place[-1]}]]"
        case "string_unicode":
            return "has letters of an old code page; save the file as UTF-8"
        case "missing":
            return "is missing; add it"
        case "string_pattern_mismatch":
            return _PATTERN_ADVICE.get(place[-1], "must not hold control characters")
    return problem["msg"].removeprefix("Value error, ")
