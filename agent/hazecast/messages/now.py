"""The `now` message: the last hour's values, their quality and grades, and the index."""

from collections.abc import Mapping
from math import isnan
from typing import Literal, cast

from typing_extensions import TypedDict

from hazecast.air.closing import Rejection
from hazecast.air.flags import SUSPECT, flag_bits
from hazecast.air.hours import LIFETIME, rfc3339
from hazecast.air.positions import Position
from hazecast.air.quality import Checked
from hazecast.air.quantities import COLUMN, POLLUTANTS, QUANTITIES, UNITS, pollutant_names_in
from hazecast.aqi.standards import Bands, Standard
from hazecast.messages.envelope import Envelope, Time, envelope
from hazecast.messages.index import Index, Names, describe_index, names
from hazecast.pipeline.grading import Grades


class Measurement(TypedDict):
    """An hourly mean. `value` is null unless `quality` is ok or suspect; `raw` is what the sensor said."""

    value: float | None
    unit: str
    quality: Literal["ok", "suspect", "invalid", "missing"]
    flags: list[str]
    raw: float | None


class GradedMeasurement(Measurement, Names):
    """`grade` counts from 0, the cleanest. It is `indicative` if its band is not one for a single hour."""

    grade: int | None
    window: str | None
    indicative: bool


class Coordinates(TypedDict):
    """Rounded to 0.01 degrees, which is about a kilometre."""

    latitude: float
    longitude: float


class NowBody(TypedDict):
    time: Time
    position: Coordinates | None
    standard: str
    pollutants: dict[str, GradedMeasurement]
    weather: dict[str, Measurement]
    index: Index | None


class NowMessage(Envelope, NowBody):
    """The station's last hour, named by its start. `index` is null if the standard has only grades."""


def now_message(
    station: str,
    checked: Checked,
    grades: Grades,
    standard: Standard,
    rejected: Mapping[str, Rejection],
    issued: float,
    position: Position | None = None,
) -> NowMessage:
    """Return the message of the last hour. `rejected` has the values that were kept out of it, each with its reason."""
    hours, row = checked.hours, len(checked.hours) - 1
    reasons, expected = checked.reasons(row), pollutant_names_in(grades.expected[-1])
    body: NowBody = {
        "time": rfc3339(hours.last, hours.zone),
        "position": cast(Coordinates, position.rounded()._asdict()) if position else None,
        "standard": standard.name,
        "pollutants": {},
        "weather": {},
        "index": None,
    }
    for quantity, value, raw in zip(
        QUANTITIES, hours.values[row].tolist(), checked.raw.values[row].tolist(), strict=True
    ):
        flags = reasons.get(quantity, [])
        if isnan(raw) and quantity in rejected:
            raw, reason = rejected[quantity]
            flags = [*flags, reason]
        elif isnan(raw) and quantity not in expected:
            continue
        measurement = _measurement(quantity, value, raw, flags)
        if quantity in POLLUTANTS:
            body["pollutants"][quantity] = _graded(
                measurement, standard.bands(quantity), int(grades.grades[-1, COLUMN[quantity]])
            )
        else:
            body["weather"][quantity] = measurement
    if standard.has_index:
        body["index"] = describe_index(standard, grades.index[-1:])[0]
    return {**envelope(station, body, issued=issued, expires=hours.last + LIFETIME, zone=hours.zone), **body}


def _measurement(quantity: str, value: float, raw: float | None, flags: list[str]) -> Measurement:
    usable = not isnan(value)
    return {
        "value": value if usable else None,
        "unit": UNITS[quantity],
        "quality": ("suspect" if flag_bits(flags) & SUSPECT else "ok")
        if usable
        else ("invalid" if flags else "missing"),
        "flags": flags,
        "raw": None if raw is None or isnan(raw) else raw,
    }


def _graded(measurement: Measurement, bands: Bands | None, grade: int) -> GradedMeasurement:
    if bands is None or grade < 0:
        return {**measurement, "grade": None, **names(None), "window": None, "indicative": False}
    level, window = bands.levels[grade], bands.windows[grade]
    return {**measurement, "grade": grade, **names(level), "window": window, "indicative": window != "1h"}
