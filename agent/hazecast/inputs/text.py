"""Reading a user's file, within a limit of size."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from hazecast.errors import InputError

MEGABYTE = 1_000_000
LARGEST_TOML = 2 * MEGABYTE


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit // MEGABYTE} MB; split or shorten it")
    return data


def read_toml(path: Path) -> dict[str, Any]:
    """TOML is Unicode by definition: UTF-8, or the UTF-16 that PowerShell writes."""
    data = read_bytes(path, LARGEST_TOML)
    text = data.decode(json.detect_encoding(data), errors="replace")
    try:
        table = tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))  # pasted from a web page
        garbled = re.search("\\w{,20}\N{REPLACEMENT CHARACTER}\\w*", str(table))  # in a comment it does no harm
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply; flatten its arrays and tables") from None
    if garbled:
        raise InputError(f"{path} has letters of an old code page, in {garbled[0]!r:.40}; save the file as UTF-8")
    return table
