"""The record of what an agent issued: the compact form of a forecast, and its scores for `health`.

The layout of FORECAST is stored, and never changes.
"""

import zlib
from collections.abc import Iterable
from math import isnan
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hazecast.air.hours import Hours
from hazecast.air.quantities import COLUMN, POLLUTANTS
from hazecast.arrays import Floats, Ints
from hazecast.forecasting.distribution import LEADS
from hazecast.forecasting.hourly.calibration import SKILL_DAYS, Skill
from hazecast.messages.envelope import Message, parse_time
from hazecast.pipeline.grading import DECIMALS
from hazecast.verification.scores import ForecastCases, outcomes

# One pollutant's forecast. `ranges` is [lead, q10 q50 q90].
FORECAST = np.dtype([("origin", "<u4"), ("pollutant", "u1"), ("persistence", "?"), ("ranges", "<f4", (6, 3))])
CHANCE_STEPS = 250  # a grade's probability is kept in one byte
SKILL_HOURS = 24 * SKILL_DAYS
MIN_ORIGINS = 24  # scored ones, before the record speaks for the forecasts

ForecastRows = NDArray[np.void]


class IssuedForecast(NamedTuple):
    """The forecasts from one origin, as they are stored."""

    origin: int
    standard: str
    model: str
    ranges: bytes
    chances: bytes


def pack_forecast(message: Message) -> tuple[bytes, bytes]:
    """Return a `forecast` message as FORECAST rows, and as each row's chances.

    A row's chances are their number of grades, and then a byte for each lead and grade. Most are 0, so they
    are compressed.
    """
    rows, chances, origin = [], bytearray(), int(parse_time(message["origin"]))
    for name, forecast in message["pollutants"].items():
        hours = forecast["hours"]
        ranges = [(hour["q10"], hour["q50"], hour["q90"]) for hour in hours]
        rows.append((origin, COLUMN[name], forecast["method"] == "persistence", ranges))
        chances.append(len(hours[0]["probabilities"] or ()))
        chances.extend([round(CHANCE_STEPS * chance) for hour in hours for chance in hour["probabilities"] or ()])
    return np.array(rows, FORECAST).tobytes(), zlib.compress(chances, wbits=9)


class StoredChances:
    """The probabilities of many forecasts' rows, in order. `grades` has the number of grades of each."""

    def __init__(self, packed: Iterable[bytes]) -> None:
        data, starts, start = b"".join(map(zlib.decompress, packed)), [], 0
        while start < len(data):
            starts.append(start)
            start += 1 + LEADS * data[start]
        self._data, self._starts = np.frombuffer(data, np.uint8), np.array(starts, np.int64)
        self.grades = self._data[self._starts]

    def of(self, rows: Ints, grades: int) -> Floats:
        """Return those of some rows that have so many grades, as [row, lead, grade]."""
        steps = sliding_window_view(self._data, LEADS * grades)[self._starts[rows] + 1].reshape(-1, LEADS, grades)
        chances = steps / CHANCE_STEPS
        return np.asarray(chances / chances.sum(axis=-1, keepdims=True))


def issued_skill(rows: ForecastRows, hours: Hours) -> dict[str, Skill]:
    """Return how issued forecasts did against the valid `hours`; nothing until a day's worth can be scored."""
    skills, origins = {}, 0
    for name in POLLUTANTS:
        own = rows[
            (rows["pollutant"] == COLUMN[name]) & (rows["origin"] >= hours.start) & (rows["origin"] <= hours.last)
        ]
        observed, last = outcomes(hours, name, own["origin"].astype(np.int64))
        cases = ForecastCases(name, None, stored_ranges(own), np.empty(0), observed, last)
        if cases.scored.any():
            score, origins = cases.score(cases.scored), max(origins, int(cases.scored.any(axis=1).sum()))
            skills[name] = Skill(None if isnan(score.skill) else score.skill, score.coverage, score.cases)
    return skills if origins >= MIN_ORIGINS else {}


def stored_ranges(rows: ForecastRows) -> Floats:
    """Return the quantiles [row, lead, q10 q50 q90] with the decimals that they were published with."""
    return np.asarray(rows["ranges"].astype(float).round(DECIMALS))
