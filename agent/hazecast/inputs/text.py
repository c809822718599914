"""Text files, however an editor or a spreadsheet saved them."""

import tomllib
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from hazecast.errors import InputError

MEGABYTE = 1_000_000
LARGEST_TOML = 2 * MEGABYTE
# A few short lines fit almost any code page, so only those that can be told apart are offered.
# Under the wider GBK, the Western "µg" would pass for one Chinese character.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb2312"]


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit // MEGABYTE} MB; split or shorten it")
    return data


def to_text(data: bytes) -> str:
    match = from_bytes(data, cp_isolation=ENCODINGS).best()
    if match is None:
        raise InputError("this is not text in a known encoding; save it as UTF-8")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    data = read_bytes(path, LARGEST_TOML)
    try:
        return tomllib.loads(to_text(data).replace("\N{NO-BREAK SPACE}", " "))  # pasted from a web page
    except (InputError, ValueError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply; flatten its arrays and tables") from None
