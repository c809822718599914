"""The `outlook` message: the daily index and each pollutant's daily value on the next three days."""

from datetime import date, datetime, time, timedelta, tzinfo
from math import isnan
from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from hazecast.air.hours import HOUR
from hazecast.air.quantities import POLLUTANTS, UNITS, pollutant_names_in
from hazecast.aqi.daily import Series, daily_series
from hazecast.aqi.standards import Standard
from hazecast.forecasting.daily.outlook import DAYS_AHEAD, Outlooks
from hazecast.messages.envelope import Date, Envelope, envelope
from hazecast.messages.index import Rating, names

GRACE = 2 * HOUR  # after the next day closes, when its own outlook is due


class DailyValue(TypedDict):
    """Quantiles of the standard's daily `statistic`: 24h (the mean), max 8h or max 1h."""

    unit: str
    statistic: str
    q10: float
    q50: float
    q90: float


class DailyIndex(Rating):
    """The median of the day's index, and the range from `low` to `high` that should hold 8 days in 10.

    `primary` has the likeliest primary pollutant, unless the median is too low for the standard to name one.
    `missing` lists the station's pollutants that have no forecast. The value is null where the standard's
    rules want more pollutants.
    """

    low: int | None
    high: int | None


class OutlookDay(TypedDict):
    """`index` is null if the standard has only grades. A pollutant without a forecast is left out."""

    lead: Annotated[int, Field(ge=1, le=DAYS_AHEAD)]
    date: Date
    index: DailyIndex | None
    pollutants: dict[str, DailyValue]


class OutlookBody(TypedDict):
    origin: Date
    standard: str
    method: Literal["rnn", "persistence"]
    days: list[OutlookDay]


class OutlookMessage(Envelope, OutlookBody):
    """The three local days after `origin`, the last closed one. `method` is persistence with no model."""


def outlook_message(
    station: str, outlooks: Outlooks, standard: Standard, zone: tzinfo, issued: float
) -> OutlookMessage | None:
    """Return the message of the outlooks' last origin, or None if no pollutant could be forecast."""
    made, series = outlooks[-1], daily_series(standard)
    values = [_daily_values(series, day) for day in made.values.round(3).swapaxes(1, 2).tolist()]
    if not values[0]:
        return None
    origin = date(1970, 1, 1) + timedelta(int(made.origins))
    body: OutlookBody = {
        "origin": origin.isoformat(),
        "standard": standard.name,
        "method": made.method,
        "days": [
            {
                "lead": lead + 1,
                "date": (origin + timedelta(lead + 1)).isoformat(),
                "index": _daily_index(made, lead, standard) if standard.has_index else None,
                "pollutants": values[lead],
            }
            for lead in range(DAYS_AHEAD)
        ],
    }
    expires = datetime.combine(origin + timedelta(2), time(), zone).timestamp() + GRACE
    return {**envelope(station, body, issued=issued, expires=expires, zone=zone), **body}


def _daily_values(series: tuple[Series, ...], quantiles: list[list[float]]) -> dict[str, DailyValue]:
    """Return each pollutant's quantiles. Of two statistics of one pollutant, the usual one is shown."""
    values: dict[str, DailyValue] = {}
    for one, (q10, q50, q90) in zip(series, quantiles, strict=True):
        if not isnan(q50) and one.pollutant not in values:
            unit = UNITS[one.pollutant]
            values[one.pollutant] = {"unit": unit, "statistic": one.name, "q10": q10, "q50": q50, "q90": q90}
    return values


def _daily_index(made: Outlooks, lead: int, standard: Standard) -> DailyIndex:
    low, value, high = (None if isnan(number) else int(number) for number in made.index[lead].tolist())
    place, primary = int(made.category[lead]), int(made.primary[lead])
    return {
        "value": value,
        "low": low,
        "high": high,
        "level": place if place >= 0 else None,
        **names(standard.levels[place] if place >= 0 else None),
        "primary": [POLLUTANTS[primary]] if primary >= 0 else [],
        "missing": list(pollutant_names_in(made.missing)),
        "indicative": bool(made.indicative[lead]),
    }
