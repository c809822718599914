"""A lock between processes, which ends with the process that holds it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hazecast.errors import HazecastError

AGENT_LOCK = "agent.lock"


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


def agent_stopped(state_dir: Path) -> AbstractContextManager[None]:
    """Hold the agent's own lock for the block, so that it neither runs nor starts."""
    advice = "stop it first (`sudo systemctl stop hazecast` on a gateway); readings wait at the broker meanwhile"
    return exclusive(state_dir / AGENT_LOCK, f"the agent is running on {state_dir}; {advice}")
