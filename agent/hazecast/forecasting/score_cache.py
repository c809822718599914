"""Caches the scores of each day's forecasts, until something that they depend on changes.

Days are those of UTC, counted from 1970.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np

from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Floats, Ints
from hazecast.forecasting.distribution import LEADS
from hazecast.forecasting.hourly.calibration import CALIBRATION_DAYS, ERROR, SCORE_SHAPE, SKILL_DAYS, score_day
from hazecast.forecasting.hourly.hour_end import hour_ends
from hazecast.forecasting.hourly.outputs import last_values, observed_after
from hazecast.forecasting.neighbours import relations
from hazecast.forecasting.neighbours.selection import Neighbours

SCORED_DAYS = SKILL_DAYS + CALIBRATION_DAYS + 1

_SHAPE = (len(POLLUTANTS), *SCORE_SHAPE)
# All scores but the error count a day's 144 cases, which takes one byte.
_RECORD = np.dtype([("day", "<i4"), ("digest", "<u4"), ("errors", "<f4", _SHAPE[:-1]), ("counts", "u1", _SHAPE)])
_SLOTS = SCORED_DAYS + 2  # the cache is a ring, in which a day has the slot `day % _SLOTS`


@dataclass
class ScoreCache:
    """One station's daily scores, as bytes that can be stored. It only ever saves time."""

    data: bytes = b""
    changed: bool = False

    def daily_scores(
        self,
        hours: Hours,
        neighbours: Neighbours | None,
        days: range,
        forecast: Callable[[Ints], Floats],
        model: str,
        history_days: int,
    ) -> Floats:
        """Return the scores [day, pollutant, *SCORE_SHAPE] of `forecast`, which gives the stages at a day's rows.

        `model` names what makes those forecasts, and `history_days` says how far back it reads.
        """
        size = _SLOTS * _RECORD.itemsize
        ring = np.frombuffer(self.data if len(self.data) == size else bytes(size), _RECORD)
        numbers = np.arange(days.start, days.stop)
        records, digests = ring[numbers % _SLOTS], _digests(hours, days, model, history_days)
        if hours.details is not None:
            ends = replace(hours, values=np.nan_to_num(hour_ends(hours, np.arange(len(hours)))), details=None)
            blank = replace(
                ends, values=ends.values * 0
            )  # so that a day without ends has the digest that it always had
            digests ^= _digests(ends, days, "", 0) ^ _digests(blank, days, "", 0)
        if neighbours:
            layout = f"{neighbours.offsets.tolist()} {neighbours.late}"
            digests ^= _digests(neighbours.hours, days, layout, relations.HISTORY_HOURS // 24 + 1)
        stale = np.flatnonzero((records["day"] != numbers) | (records["digest"] != digests))
        for place in stale:
            rows = _first_row(hours, days[place]) + np.arange(24)
            scores = score_day(forecast(rows), last_values(hours, rows)[0], observed_after(hours, rows))
            records[place] = (days[place], digests[place], scores[..., ERROR], scores.clip(0, 255))
        if len(stale):
            ring = ring.copy()
            ring[numbers[-_SLOTS:] % _SLOTS] = records[-_SLOTS:]
            self.data, self.changed = ring.tobytes(), True
        scores = records["counts"].astype(np.float64)
        scores[..., ERROR] = records["errors"]
        return np.asarray(scores)


def _digests(hours: Hours, days: range, model: str, history_days: int) -> Ints:
    """Return for each day a digest of its history, its own hours and those that its last forecast reaches."""
    first = _first_row(hours, days.start - history_days - 1) + LEADS
    blocks, reach = len(days) + history_days + 1, history_days + 2
    values = np.ascontiguousarray(hours.rows(first, first + 24 * blocks).values.swapaxes(0, -2))
    sums = np.array([crc32(block.data) for block in values.reshape(blocks, -1)], "<u4")
    seed = crc32(f"{model} {hours.zone}".encode())
    return np.array([crc32(sums[place : place + reach].data, seed) for place in range(len(days))])


def _first_row(hours: Hours, day: int) -> int:
    """Return the row of the first hour that starts on this day."""
    return -((hours.start - day * DAY) // HOUR)
