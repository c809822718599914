"""Replaces parts of a state folder. What they replace is kept, and a swap that is cut short can be finished."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex

from hazecast.storage.database import FILE_NAME
from hazecast.storage.files import sync_folder

DRAFT, READY = "incoming.part", "incoming-"


@contextmanager
def drafted(state_dir: Path) -> Iterator[Path]:
    """Yield an empty folder to fill and hand to `swap_in`. What is left of it after the block is removed."""
    draft = state_dir / DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def swap_in(draft: Path, why: str) -> Path | None:
    """Move a draft's entries into the state folder, and return the folder of those that they replace, if any."""
    state_dir, name = draft.parent, f"{why}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{token_hex(2)}"
    for folder in (*(path for path in draft.rglob("*") if path.is_dir()), draft):
        sync_folder(folder)
    draft.rename(state_dir / f"{READY}{name}")
    sync_folder(state_dir)
    finish_swap(state_dir)
    return state_dir / name if (state_dir / name).exists() else None


def finish_swap(state_dir: Path) -> None:
    """Finish a swap, if one was under way."""
    for ready in sorted(state_dir.glob(f"{READY}*")):
        aside = state_dir / ready.name.removeprefix(READY)
        for entry in sorted(ready.iterdir()):
            # The log goes too: left behind, it would be replayed into the new database.
            for old in sorted(state_dir.glob(f"{FILE_NAME}*" if entry.name == FILE_NAME else entry.name)):
                aside.mkdir(exist_ok=True)
                old.rename(aside / old.name)
            entry.rename(state_dir / entry.name)
        ready.rmdir()
        sync_folder(state_dir)
