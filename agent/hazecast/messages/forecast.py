"""The `forecast` message: each pollutant's next six hours, and the index that they would give."""

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from itertools import pairwise
from math import isnan
from typing import Annotated, Literal, NotRequired, cast

from pydantic import Field
from typing_extensions import TypedDict

from hazecast.air.hours import HOUR, LIFETIME, rfc3339
from hazecast.air.quantities import POLLUTANTS, UNITS
from hazecast.aqi.standards import Bands, Standard
from hazecast.forecasting.distribution import LEADS, METHODS
from hazecast.messages.envelope import Envelope, Time, envelope
from hazecast.messages.index import Index, Names, describe_index, names
from hazecast.pipeline.grading import PROBABILITY_DECIMALS, ForecastIndex, GradedForecasts

Lead = Annotated[int, Field(ge=1, le=LEADS)]
Method = Literal["lstm", "persistence"]


class ForecastHour(Names):
    """One hour's mean: its quantiles, the probability of each grade, and the likeliest grade."""

    lead: Lead
    time: Time
    end: NotRequired[Time]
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
    revised_for: NotRequired[float]  # the level of the last minutes, if they have overtaken the forecast


class IndexHour(Index):
    """The index of the observed hours followed by every q50; `low` and `high` follow the q10s and q90s."""

    lead: Lead
    time: Time
    end: NotRequired[Time]
    low: int | None
    high: int | None


class ForecastBody(TypedDict):
    origin: Time
    standard: str
    model: str
    neighbours: list[str]  # the stations whose hours it used, nearest first
    pollutants: dict[str, PollutantForecast]
    index: list[IndexHour] | None
    revised: NotRequired[Time]  # the end of the minutes for which any pollutant was revised


class ForecastMessage(Envelope, ForecastBody):
    """The six hours after `origin`, the last one observed. A pollutant without a forecast is left out."""


def forecast_message(
    station: str,
    forecasts: GradedForecasts,
    index: ForecastIndex,
    standard: Standard,
    zone: tzinfo,
    issued: float,
    neighbours: Sequence[str] = (),
    revised: tuple[float, Mapping[str, float]] | None = None,
) -> ForecastMessage:
    """Return the message of the forecasts' last origin. `revised` has when, and for what levels, it was revised."""
    start = int(forecasts.origins[-1])
    origin, *times = (rfc3339(start + lead * HOUR, zone) for lead in range(LEADS + 2))
    pollutants: dict[str, PollutantForecast] = {}
    for pollutant, ranges, probabilities, grades, method, seen in zip(
        POLLUTANTS,
        forecasts.ranges[-1].tolist(),
        forecasts.probabilities[-1].round(PROBABILITY_DECIMALS).tolist(),
        forecasts.grades[-1].tolist(),
        forecasts.methods[-1].tolist(),
        forecasts.last_observed[-1].tolist(),
        strict=True,
    ):
        if not isnan(ranges[0][0]):
            bands = standard.bands(pollutant)
            pollutants[pollutant] = {
                "unit": UNITS[pollutant],
                "method": cast(Method, METHODS[method]),
                "last_observed": origin if seen == start else rfc3339(seen, zone),
                "window": bands.window if bands else None,
                "hours": _forecast_hours(times, ranges, probabilities, grades, bands),
            }
    body: ForecastBody = {
        "origin": origin,
        "standard": standard.name,
        "model": forecasts.model,
        "neighbours": list(neighbours),
        "pollutants": pollutants,
        "index": _index_hours(times, index[-1], standard) if standard.has_index else None,
    }
    if revised:
        body["revised"] = rfc3339(revised[0], zone)
        for pollutant, level in revised[1].items():
            pollutants[pollutant]["revised_for"] = round(level, 3)
    return {**envelope(station, body, issued=issued, expires=start + LIFETIME, zone=zone), **body}


def _forecast_hours(
    times: list[str],
    ranges: list[list[float]],
    probabilities: list[list[float]],
    grades: list[int],
    bands: Bands | None,
) -> list[ForecastHour]:
    leads = zip(pairwise(times), ranges, grades, probabilities, strict=True)
    return [
        {
            "lead": lead,
            "time": time,
            "end": end,
            "q10": q10,
            "q50": q50,
            "q90": q90,
            "grade": grade if bands else None,
            **names(bands.levels[grade] if bands else None),
            "indicative": bands is not None and bands.windows[grade] != "1h",
            "probabilities": chances[: len(bands.levels)] if bands else None,
        }
        for lead, ((time, end), (q10, q50, q90), grade, chances) in enumerate(leads, 1)
    ]


def _index_hours(times: list[str], index: ForecastIndex, standard: Standard) -> list[IndexHour]:
    leads = zip(
        pairwise(times), index.low.tolist(), index.high.tolist(), describe_index(standard, index.median), strict=True
    )
    return [
        {
            "lead": lead,
            "time": time,
            "end": end,
            "low": None if median["value"] is None else int(low),
            "high": None if median["value"] is None else int(high),
            **median,
        }
        for lead, ((time, end), low, high, median) in enumerate(leads, 1)
    ]
