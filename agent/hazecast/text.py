"""Reads users' files as bytes, text or TOML, and makes text from outside safe to show."""

import json
import tomllib
from pathlib import Path
from typing import IO, Any

from hazecast.errors import InputError

MEGABYTE = 1_000_000
MAX_TOML_BYTES = 2 * MEGABYTE
MAX_DETAIL_LENGTH = 300
# A table's few letters fit almost any code page, so only those that can be told apart are offered.
DETECTED = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")


def read_bytes(source: Path | IO[bytes], limit: int) -> bytes:
    """Return all that a file or stream holds, and refuse it if that is over `limit` bytes."""
    name = source if isinstance(source, Path) else "the input"
    try:
        if isinstance(source, Path):
            with source.open("rb") as file:
                data = file.read(limit + 1)
        else:
            data = source.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}; check the path") from None
    if len(data) > limit:
        raise InputError(f"{name} is over the limit of {limit // MEGABYTE} MB; split or shorten it")
    return data


def decode_text(data: bytes, encoding: str | None = None, errors: str = "strict") -> tuple[str, str]:
    """Return the text and the name of its encoding, which is detected unless it is given."""
    if encoding is None:
        import chardet  # it takes 30 MB, which the agent never needs

        encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=DETECTED)["encoding"] or "utf-8"
    try:
        return data.decode(encoding, errors).removeprefix("\ufeff"), encoding.lower()
    except (LookupError, UnicodeError) as error:
        raise InputError(f"it is not text in {encoding!r} ({error}); name its encoding with `encoding=`") from None


def read_toml(path: Path) -> dict[str, Any]:
    """Return the table that a TOML file holds.

    TOML is Unicode by definition. Other bytes do no harm in a comment, and in a value they fail validation.
    """
    data = read_bytes(path, MAX_TOML_BYTES)
    try:
        text, _ = decode_text(data, json.detect_encoding(data), errors="surrogateescape")
        return tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))  # pasted from a web page
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply; flatten its arrays and tables") from None


def one_line(text: str) -> str:
    """Return text from outside as one short line, which is safe in a log or a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text[:MAX_DETAIL_LENGTH])
