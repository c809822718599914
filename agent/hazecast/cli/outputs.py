"""Checks and writes the files and the JSON that a command is asked for."""

import sys
from collections.abc import Iterable
from pathlib import Path

from pydantic_core import to_json

from hazecast.errors import InputError


def check_outputs(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    """Refuse, before the work is done, an output that cannot be written or that would overwrite an input."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path} is already an input or another output; choose another name")
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"cannot write {path}; name a file in a folder that exists")
        taken.add(path.resolve())


def print_json(document: object) -> None:
    """Print a document as UTF-8, whatever the terminal's encoding, with null for NaN."""
    sys.stdout.buffer.write(to_json(document, indent=2, inf_nan_mode="null") + b"\n")


def write_text(path: Path, parts: Iterable[str]) -> None:
    """Write text as UTF-8, with its line ends as they are."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(parts)
