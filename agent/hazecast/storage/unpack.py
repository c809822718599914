"""The files of a bundle, out of its folder or an archive of it."""

import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from hazecast.errors import InputError

MAX_FILES, MAX_BYTES = 200, 200_000_000


def unpack(source: Path) -> Iterator[tuple[str, bytes]]:
    """Yield each file's bare name, which can point nowhere else, with its content."""
    room = MAX_BYTES
    try:
        for count, (name, file) in enumerate(_files(source), 1):
            path = PurePosixPath(name.replace("\\", "/"))
            if path.is_absolute() or ".." in path.parts or ":" in path.name:
                raise InputError(f"its entry {name!r} points outside the bundle")
            content = file.read(room + 1)
            room -= len(content)
            if room < 0 or count > MAX_FILES:
                raise InputError(f"it is over the limit of {MAX_FILES} files or {MAX_BYTES // 10**6} MB")
            yield path.name, content
    except (InputError, OSError):
        raise
    except Exception as error:  # each kind of archive and of compression has errors of its own
        raise InputError(f"the archive is damaged or encrypted ({error})") from None


def _files(source: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if source.is_dir():
        for path in sorted(path for path in source.iterdir() if path.is_file()):
            with path.open("rb") as file:
                yield path.name, file
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as zipped:
            yield from ((entry.filename, zipped.open(entry)) for entry in zipped.infolist() if not entry.is_dir())
    elif tarfile.is_tarfile(source):
        with tarfile.open(source) as tarred:
            for member in tarred:
                if member.isfile() and (content := tarred.extractfile(member)):
                    yield member.name, content
    else:
        raise InputError("it is neither a bundle's folder nor a zip or tar archive of one")
