"""Reads a command's FILE through the Python API, and tells standard error how it was read."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path

from hazecast.api.arguments import ReadOptions, to_options
from hazecast.api.sites import Site, to_site
from hazecast.cli.options.spelling import with_options
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import ReadResult

STANDARD_INPUT = Path("-")


def read_file(path: Path, options: ReadOptions, celsius: float = 25, default_zone: tzinfo | None = None) -> ReadResult:
    """Return a file's hours. `celsius` converts ppb and ppm, and `default_zone` serves a file with no local clock."""
    with reading_site(path, to_options(options, celsius, default_zone)) as site:
        return site.read


@contextmanager
def reading_site(path: Path, options: FileOptions) -> Iterator[Site]:
    """Give the station of a file or folder, and print its notes afterwards, when its neighbours have been chosen."""
    site = to_site(sys.stdin.buffer if path == STANDARD_INPUT else path, options)
    try:
        yield site
    finally:
        print_notes([f"{file_name(path, path)}:", *site.read.notes])


def print_notes(notes: Iterable[str]) -> None:
    """Print a heading and the notes under it."""
    print(*map(with_options, notes), sep="\n  ", file=sys.stderr)


def file_name(path: Path, name: object) -> str:
    """Return what to call a file: `name`, unless it is standard input."""
    return "stdin" if path == STANDARD_INPUT else str(name)
