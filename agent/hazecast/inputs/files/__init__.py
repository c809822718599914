"""Station files and the exports of portals and loggers."""

from dataclasses import dataclass
from pathlib import Path

from hazecast.air.hours import Hours
from hazecast.errors import InputError
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.wording import merged
from hazecast.inputs.text import read_bytes

__all__ = ["FileOptions", "Understood", "read_hours"]


@dataclass(frozen=True)
class Understood:
    """A file's hours, and sentences that tell the user how it was read."""

    hours: Hours
    notes: list[str]


def read_hours(path: Path, options: FileOptions) -> Understood:
    # The agent writes station files too, and must not pay for pandas.
    from hazecast.inputs.files.read import understand
    from hazecast.inputs.files.sheets import LARGEST_FILE

    data = read_bytes(path, LARGEST_FILE)
    notes: list[str] = []
    try:
        return Understood(understand(data, options, notes), merged(notes))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
