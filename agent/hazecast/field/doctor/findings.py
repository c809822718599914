"""The result of one of the doctor's checks."""

from dataclasses import dataclass
from typing import Literal

Result = Literal["ok", "warn", "fail", "skip"]
Verdict = tuple[Result, str]


@dataclass(frozen=True, slots=True)
class Finding:
    """Unless it is ok, `text` gives the cause and then what to do. A skipped check says why."""

    check: str
    result: Result
    text: str
