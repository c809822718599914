"""Validity flags: which values the publisher itself disowns."""

import re
from collections.abc import Mapping

import numpy as np

from hazecast.arrays import Bools
from hazecast.inputs.files.notes import Notes, listed, quoted
from hazecast.inputs.files.parsing.cells import Cells
from hazecast.inputs.files.parsing.headings import says, words

_INVALID = (
    r"invalid\w*|not valid|no valid\w*|non valid\w*|ungultig|missing|no ?data|suspect\w*|bad|rejected|fail\w*"
    r"|fault\w*|err|error|cal|calib(?!rated)\w*|maint\w*|service|zero|span|purge|audit|down|off ?(?:line|scan)?"
    r"|warm\w*|insufficient|<?samp|无效|校准|维护|故障"
)
_VALID = r"valid\w*|gultig|ok|good|normal|pass\w*|verified|ratified|calibrated|provisional\w*|raw|online|有效|正常"
_YES, _NO = ("true", "yes", "y", "t"), ("false", "no", "n", "f")
_AIR_QUALITY = "moderate|unhealthy|poor|satisfactory|fair|hazardous|severe"
# V, R and P are verified, ratified and provisional, and S suspect, at UK-AIR; I is invalid elsewhere.
_LETTERS = {"v": True, "r": True, "p": True, "s": False, "i": False}
AIRNOW_USABLE = 3  # its QC codes up to here are good, adjusted, averaged and interpolated


def usable(heading: str, flags: Cells, present: Bools, given: Mapping[str, str], notes: Notes) -> Bools:
    """Return whether each row's flag lets its value stand. One that is not understood does, with a note.

    The flags of the rows that have a value, the `present` ones, show what is usual.
    """
    if any(says(flag, _AIR_QUALITY) for flag in flags.texts):
        return np.ones(len(flags.codes), bool)  # a verdict on the air, not on the measurement
    told = {flag.casefold(): verdict == "valid" for flag, verdict in given.items()}
    beside = flags.take(present)
    commonest = beside.texts[int(np.bincount(beside.codes).argmax())] if beside.texts else ""
    verdicts = {
        flag: told.get(flag.casefold(), told.get(words(flag).partition(" ")[0], _verdict(flag, heading, commonest)))
        for flag in flags.texts
    }
    unknown = [flag for flag in beside.texts if verdicts[flag] is None]
    if unknown and len(beside.texts) > 1:
        notes.add(
            f"kept values that {quoted(heading)} flags as {listed(unknown, 10)}; "
            'if that means invalid, pass `flags={"FLAG": "invalid"}`'
        )
    return flags.each(lambda flag: verdicts[flag] is not False, bool)


def _verdict(flag: str, heading: str, commonest: str) -> bool | None:
    affirms = says(heading, r"valid\w*|gultig\w*")  # the column says yes to good values, not to bad ones
    if (code := _code(flag)) is not None:
        if affirms:
            return code > 0
        if says(heading, "qc code"):
            return 0 <= code <= AIRNOW_USABLE
        return code == 0 if _code(commonest) in (0, None) or says(heading, "invalid|flagged") else None
    text = words(flag)
    if text in _YES + _NO and (affirms or len(text) > 1):
        return (text in _YES) == (affirms or says(heading, "status|quality"))
    if says(flag, _INVALID):
        return False
    if not text or says(flag, _VALID) or re.fullmatch("n [um]gm.*", text):  # UK-AIR's N is "not verified"
        return True
    return _LETTERS.get(text.partition(" ")[0])


def _code(flag: str) -> float | None:
    return float(flag.replace(",", ".")) if re.fullmatch(r"-?\d+(?:[.,]\d+)?", flag) else None
