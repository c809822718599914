"""The `forecast` message: each pollutant's next six hours, and the index that they would give."""

from typing import Annotated, Literal, cast

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from hazecast.air.hours import HOUR, Hours, rfc3339
from hazecast.air.index import index_ahead
from hazecast.air.quantities import POLLUTANTS, UNITS, Floats
from hazecast.air.standards import Bands, Standard
from hazecast.forecast.distribution import LEADS, METHODS, Q10, Q50, Q90, Forecasts, grade_probabilities
from hazecast.messages.envelope import LIFETIME, Envelope, Time, envelope
from hazecast.messages.index import Index, Names, describe_index, names

Lead = Annotated[int, Field(ge=1, le=LEADS)]
Method = Literal["lstm", "persistence"]

DECIMALS = 3


class ForecastHour(Names):
    """One hour's mean: its quantiles, the probability of each grade, and the likeliest grade."""

    lead: Lead
    time: Time
    q10: float
    q50: float
    q90: float
    grade: int | None
    indicative: bool
    probabilities: list[Annotated[float, Field(ge=0, le=1)]] | None


class PollutantForecast(TypedDict):
    """`method` is persistence when no model could be used. `window` is what the grade bands were made for."""

    unit: str
    method: Method
    last_observed: Time
    window: str | None
    hours: list[ForecastHour]


class IndexHour(Index):
    """The index of the observed hours followed by every q50; `low` and `high` follow the q10s and q90s."""

    lead: Lead
    time: Time
    low: int | None
    high: int | None


class ForecastBody(TypedDict):
    origin: Time
    standard: str
    model: str
    pollutants: dict[str, PollutantForecast]
    index: list[IndexHour] | None


class ForecastMessage(Envelope, ForecastBody):
    """The six hours after `origin`, the last one observed. A pollutant without a forecast is left out."""


def forecast_message(
    station: str,
    hours: Hours,
    forecasts: Forecasts,
    standard: Standard,
    expected: tuple[str, ...],
    issued: float,
) -> ForecastMessage:
    """From the forecasts of one origin, the last row of `hours`."""
    zone, quantiles = hours.zone, forecasts.quantiles[0, :, :LEADS]
    origin, *times = (rfc3339(hours.last + lead * HOUR, zone) for lead in range(LEADS + 1))
    ranges = quantiles[..., [Q10, Q50, Q90]].round(DECIMALS)
    chances = grade_probabilities(quantiles, standard.all_edges[:, None])
    pollutants: dict[str, PollutantForecast] = {}
    for column in np.flatnonzero(~np.isnan(ranges[:, 0, 0])).tolist():
        pollutant, seen = POLLUTANTS[column], int(forecasts.last_observed[0, column])
        bands = standard.bands(pollutant)
        pollutants[pollutant] = {
            "unit": UNITS[pollutant],
            "method": cast(Method, METHODS[forecasts.methods[0, column]]),
            "last_observed": origin if seen == hours.last else rfc3339(seen, zone),
            "window": bands.window if bands else None,
            "hours": _forecast_hours(times, ranges[column], chances[column], bands),
        }
    body: ForecastBody = {
        "origin": origin,
        "standard": standard.name,
        "model": forecasts.model,
        "pollutants": pollutants,
        "index": _index_hours(times, hours, ranges, standard, expected) if standard.has_index else None,
    }
    return {**envelope(station, body, issued=issued, expires=hours.last + LIFETIME, zone=zone), **body}


def _forecast_hours(times: list[str], ranges: Floats, chances: Floats, bands: Bands | None) -> list[ForecastHour]:
    hours: list[ForecastHour] = []
    leads = zip(times, ranges.tolist(), chances.argmax(-1).tolist(), chances.round(4).tolist(), strict=True)
    for lead, (time, (q10, q50, q90), grade, probabilities) in enumerate(leads, 1):
        level = bands.levels[grade] if bands else None
        hours.append(
            {
                "lead": lead,
                "time": time,
                "q10": q10,
                "q50": q50,
                "q90": q90,
                "grade": grade if level else None,
                **names(level),
                "indicative": bands is not None and bands.windows[grade] != "1h",
                "probabilities": probabilities[: len(bands.levels)] if bands else None,
            }
        )
    return hours


def _index_hours(
    times: list[str], hours: Hours, ranges: Floats, standard: Standard, expected: tuple[str, ...]
) -> list[IndexHour]:
    # The published quantiles are the ones graded, so that a subscriber can arrive at the same index.
    series = index_ahead(standard, hours, np.array([len(hours) - 1]), ranges.T[None], expected)
    lows, highs = np.fmin.reduce(series.worst[0]).tolist(), np.fmax.reduce(series.worst[0]).tolist()
    return [
        {
            "lead": lead + 1,
            "time": times[lead],
            "low": None if index["value"] is None else int(lows[lead]),
            "high": None if index["value"] is None else int(highs[lead]),
            **index,
        }
        for lead, index in enumerate(describe_index(series, (0, 1)))
    ]
