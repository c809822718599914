"""What the page shows of a forecast and an outlook: only what is still to come, each with a grade."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from hazecast.air.hours import HOUR
from hazecast.aqi.standards import Standard
from hazecast.field.status.headline import Headline, rate
from hazecast.forecasting.overtaken import MARGIN
from hazecast.messages.envelope import Message, parse_time
from hazecast.messages.index import names


@dataclass(frozen=True)
class Cell:
    """One hour or day. `index` has the range, if the grade is the official index."""

    time: str
    air: Headline | None
    index: Message | None
    pollutants: Message


def still_to_come(forecast: Message | None, silent: Collection[str], now: float) -> Message | None:
    """Return a forecast without its past hours and its silent pollutants; None if nothing is left."""

    def coming(hours: list[Message]) -> list[Message]:
        return [one for one in hours if parse_time(one["time"]) + HOUR > now]

    if forecast is None:
        return None
    pollutants = {
        name: {**ahead, "hours": coming(ahead["hours"])}
        for name, ahead in forecast["pollutants"].items()
        if name not in silent
    }
    return {**forecast, "pollutants": pollutants, "index": coming(forecast["index"] or [])} if pollutants else None


def outrun(forecast: Message | None, live: Message) -> set[str]:
    """Return the pollutants whose `live` values are far above a forecast that has yet to be revised for them."""
    found = set()
    for name, ahead in forecast["pollutants"].items() if forecast else ():
        seen, first = live.get(name, {}), ahead["hours"][0]
        worse = (seen.get("grade") or 0) > (first["grade"] or 0)
        if worse and seen["value"] > MARGIN * max(first["q90"], ahead.get("revised_for", 0)):
            found.add(name)
    return found


def hour_cells(forecast: Message | None, standard: Standard, in_doubt: Collection[str]) -> list[Cell]:
    """Return the coming hours. While any pollutant is `in_doubt` they have no colour."""
    if forecast is None:
        return []
    cells, indices = [], {index["time"]: index for index in forecast["index"]}
    for hours in zip(*(ahead["hours"] for ahead in forecast["pollutants"].values()), strict=True):
        pollutants, time = dict(zip(forecast["pollutants"], hours, strict=True)), hours[0]["time"]
        cells.append(_cell(time, indices.get(time), pollutants, standard, coloured=not in_doubt))
    return cells


def day_cells(outlook: Message | None, standard: Standard, today: str, *, coloured: bool) -> list[Cell]:
    """Return the outlook's days from `today` on. Without an index, a day has the worst grade of its medians."""
    cells = []
    for day in outlook["days"] if outlook else ():
        if day["date"] >= today:
            graded = {name: {**one, **_grade(name, one["q50"], standard)} for name, one in day["pollutants"].items()}
            cells.append(_cell(day["date"], day["index"], graded, standard, coloured=coloured))
    return cells


def _cell(time: str, index: Message | None, pollutants: Message, standard: Standard, *, coloured: bool) -> Cell:
    air = rate(index, pollutants, standard)
    official = index if index and index["value"] is not None else None
    return Cell(time, air if coloured or air is None else replace(air, colour=None), official, pollutants)


def _grade(pollutant: str, value: float, standard: Standard) -> Message:
    if (bands := standard.bands(pollutant)) is None:
        return {"grade": None}
    grade = int(bands.grade(np.array(value)))
    return {"grade": grade, **names(bands.levels[grade]), "indicative": True}
