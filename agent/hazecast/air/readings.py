"""A reading: what one message, or one row of a logger's file, says about the air."""

from dataclasses import dataclass, field

STATUSES = ("calibrating", "maintenance", "invalid")
TWINS_DISAGREE = "twins_disagree"


def reads(number: float) -> str:
    """Return the status of a value that the sensor sent as this round number, before a correction disguised it."""
    return f"reads_{number:.0f}"


# Statuses that leave a value in, to be judged with the rest of its hour. Twice: both of a sensor's channels are.
COUNTING = frozenset({"saturated", "saturated_twice", reads(985), reads(999), reads(1000)})


@dataclass(frozen=True, slots=True)
class Reading:
    """Finite values in our own units, as means over `period` seconds from `time`.

    A period of 0 is one sample. A time of None is stamped on arrival. `status` says why a quantity must
    not count (one of STATUSES, or a failed check), unless it is in COUNTING. It may name a quantity that
    has no value, and so withdraw an earlier one. `device` is the sender's own name, where the payload gives one.
    """

    time: float | None
    period: float
    values: dict[str, float]
    status: dict[str, str] = field(default_factory=dict)
    device: str | None = None
