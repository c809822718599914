"""A file's hours as native readings, for trials."""

from collections.abc import Iterator
from dataclasses import replace

from hazecast.air.hours import DAY, HOUR, Hours, hour_start, rfc3339
from hazecast.messages.envelope import encode

REPLAY = "replay"  # the `device` of a replayed reading


def until_now(hours: Hours, now: float) -> Hours:
    """Return the hours moved by whole days, which keeps the daily cycle, and cut at the last full hour."""
    last_full = hour_start(now, hours.zone) - HOUR
    days = -((hours.last - last_full) // DAY)
    moved = replace(hours, start=hours.start + days * DAY)
    return moved.rows(0, max(moved.row(last_full) + 1, 0))


def payloads(hours: Hours, device: str = REPLAY) -> Iterator[tuple[int, bytes | None]]:
    """Yield each hour's start and reading; None for an empty hour."""
    for row in range(len(hours)):
        values = hours.at(row)
        stamp = {"time": rfc3339(hours.time(row), hours.zone), "period": HOUR, "device": device}
        yield hours.time(row), encode(stamp | values) if values else None
