"""Writes files so that they outlast a power cut."""

import os
from pathlib import Path


def write_synced(path: Path, data: bytes) -> None:
    """Write a file, and return when its content is on disk."""
    path.write_bytes(data)
    sync_file(path)


def sync_folder(folder: Path) -> None:
    """Return when the names in a folder are on disk."""
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sync_file(path: Path) -> None:
    """Return when a file's content is on disk."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def move_into_place(draft: Path, path: Path) -> None:
    """Rename a finished file. A power cut leaves the old one or the whole of the new one."""
    sync_file(draft)
    draft.replace(path)
    sync_folder(path.parent)


def replace_file(path: Path, data: bytes) -> None:
    """Give a file new content. A power cut leaves the old or the whole of the new."""
    draft = path.with_suffix(".new")
    draft.write_bytes(data)
    move_into_place(draft, path)
