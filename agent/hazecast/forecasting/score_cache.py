"""Caches the scores of each day's forecasts, until something that they depend on changes.

Days are those of UTC, counted from 1970.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple
from zlib import crc32

import numpy as np

from hazecast.air.hours import DAY, HOUR, Hours
from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Floats, Ints
from hazecast.forecasting.distribution import LEADS
from hazecast.forecasting.hourly.calibration import CALIBRATION_DAYS, ERROR, SCORE_SHAPE, SKILL_DAYS, score_days
from hazecast.forecasting.hourly.hour_end import hour_ends
from hazecast.forecasting.hourly.outputs import last_values, observed_after
from hazecast.forecasting.neighbours import relations
from hazecast.forecasting.neighbours.selection import Neighbours

SCORED_DAYS = SKILL_DAYS + CALIBRATION_DAYS + 1

_SHAPE = (len(POLLUTANTS), *SCORE_SHAPE)
# All scores but the error count a day's 144 cases, which takes one byte.
_RECORD = np.dtype([("day", "<i4"), ("digest", "<u4"), ("errors", "<f4", _SHAPE[:-1]), ("counts", "u1", _SHAPE)])
_SLOTS = SCORED_DAYS + 2  # the cache is a ring, in which a day has the slot `day % _SLOTS`
_FIELDS = ("day", "digest", "errors", "counts")
_DAYS_AT_ONCE = 8


class Scored(NamedTuple):
    """What makes the forecasts that are scored."""

    name: str
    history_days: int  # how far back it reads
    every: int  # hours between the scored origins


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
        model: Scored,
    ) -> Floats:
        """Return the scores [day, pollutant, *SCORE_SHAPE] of `forecast`, which gives the stages at some rows."""
        size = _SLOTS * _RECORD.itemsize
        ring = np.frombuffer(self.data if len(self.data) == size else bytes(size), _RECORD)
        numbers = np.arange(days.start, days.stop)
        records, digests = ring[numbers % _SLOTS], _input_digests(hours, neighbours, days, model)
        stale = np.flatnonzero((records["day"] != numbers) | (records["digest"] != digests))
        for first in range(0, len(stale), _DAYS_AT_ONCE):
            some = stale[first : first + _DAYS_AT_ONCE]
            scores = _score(hours, numbers[some], forecast, model.every)
            for name, column in zip(
                _FIELDS, (numbers[some], digests[some], scores[..., ERROR], scores.clip(0, 255)), strict=True
            ):
                records[name][some] = column
        if len(stale):
            ring = ring.copy()
            ring[numbers[-_SLOTS:] % _SLOTS] = records[-_SLOTS:]
            self.data, self.changed = ring.tobytes(), True
        scores = records["counts"].astype(np.float64)
        scores[..., ERROR] = records["errors"]
        return np.asarray(scores)


def _score(hours: Hours, days: Ints, forecast: Callable[[Ints], Floats], every: int) -> Floats:
    """Return the days' scores. The scored hours move on by one each day, so that all times of day have a turn."""
    firsts = np.array([_first_row(hours, day) + day % every for day in days.tolist()])
    by_day = firsts[:, None] + np.arange(0, 24, every)
    # Each day is forecast apart, so that no rounding depends on which days were stale.
    stages, rows = np.concatenate([forecast(rows) for rows in by_day], axis=1), by_day.ravel()
    return score_days(stages, last_values(hours, rows)[0], observed_after(hours, rows), 24 // every)


def _input_digests(hours: Hours, neighbours: Neighbours | None, days: range, model: Scored) -> Ints:
    """Return for each day a digest of all that its scores depend on."""
    digests = _digests(hours, days, model.name, model.history_days)
    if hours.details is not None:
        ends = replace(hours, values=np.nan_to_num(hour_ends(hours, np.arange(len(hours)))), details=None)
        blank = replace(
            ends, values=ends.values * 0
        )  # so that a day without ends keeps its digest when others gain them
        digests ^= _digests(ends, days, "", 0) ^ _digests(blank, days, "", 0)
    if neighbours:
        layout = f"{neighbours.offsets.tolist()} {neighbours.late}"
        digests ^= _digests(_mixed(neighbours.hours), days, layout, relations.HISTORY_HOURS // 24 + 1)
    return digests


def _digests(hours: Hours, days: range, model: str, history_days: int) -> Ints:
    """Return for each day a digest of its history, its own hours and those that its last forecast reaches."""
    first = _first_row(hours, days.start - history_days - 1) + LEADS
    blocks, reach = len(days) + history_days + 1, history_days + 2
    values = np.ascontiguousarray(hours.rows(first, first + 24 * blocks).values)
    sums = np.array([crc32(block.data) for block in values.reshape(blocks, -1)], "<u4")
    seed = crc32(f"{model} {hours.zone}".encode())
    return np.array([crc32(sums[place : place + reach].data, seed) for place in range(len(days))])


def _mixed(batch: Hours) -> Hours:
    """Return one table whose bits change with any station's, which is far less to digest."""
    bits = np.asarray(batch.values, np.float32).view(np.uint32)
    factors = 2 * np.arange(1, len(bits) + 1, dtype=np.uint32) ** 2 + 1  # odd, so that none loses a bit
    return Hours(batch.start, np.asarray(np.einsum("s,shp->hp", factors, bits).view(np.float32)), batch.zone)


def _first_row(hours: Hours, day: int) -> int:
    """Return the row of the first hour that starts on this day."""
    return -((hours.start - day * DAY) // HOUR)
