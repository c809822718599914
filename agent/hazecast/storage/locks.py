"""A lock between processes, which ends with the process that holds it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hazecast.errors import HazecastError


@contextmanager
def exclusive(path: Path, taken: str) -> Iterator[None]:
    """Hold the lock at `path` for the block. `taken` is the error's message if another process has it."""
    lock = FileLock(path)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise HazecastError(taken) from None
    except OSError as error:
        raise HazecastError(f"cannot write in {path.parent} ({error}); check state_dir and its owner") from None
    try:
        yield
    finally:
        lock.release()
