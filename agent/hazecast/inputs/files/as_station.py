"""Does to a file's rows what a station's settings do to its messages, before they are averaged into hours."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from math import isnan
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hazecast.air.closing import Maintenance, Rejection
from hazecast.air.details import no_details
from hazecast.air.flags import SENTINEL
from hazecast.air.hourly_means import DECIMALS
from hazecast.air.hours import Hours
from hazecast.air.quality import faulty, raw_flags
from hazecast.air.readings import TWINS_DISAGREE
from hazecast.arrays import Bools, Floats
from hazecast.errors import InputError
from hazecast.inputs.devices import Source
from hazecast.inputs.devices.corrections import USUAL_HUMIDITY, corrected_quantities, corrected_value
from hazecast.inputs.files.hourly import fill, fill_extras, grouped
from hazecast.inputs.files.notes import Notes, counted
from hazecast.inputs.files.read import ReadResult
from hazecast.inputs.files.series import Series


class StationHours(NamedTuple):
    """A file's hours for a station, what the file or the settings keep out of them, and notes on what was done."""

    hours: Hours
    withheld: dict[int, dict[str, Rejection]]  # by hour, then by quantity
    notes: list[str]


def as_station(
    read: ReadResult, sources: Sequence[Source], maintenance: Sequence[Maintenance], zone: tzinfo
) -> StationHours:
    """Return a file's hours after the sources' corrections, without calibration windows and maintenance."""
    first = min(0, *(read.hours.row(each.middles.min()) for each in read.series))  # the reader trims empty hours
    span = read.hours.rows(first, max(read.hours.row(each.middles.max()) for each in read.series) + 1)
    hours = replace(span, values=np.full_like(span.values, np.nan), details=no_details(len(span)))
    result = StationHours(hours, {}, [])
    for series in read.series:
        quantity, sent = series.quantity, series.values
        if not (own := [source for source in sources if quantity not in source.ignore]) and sources:
            result.notes.append(f"{quantity}: left out, as the station's sources ignore it")
            continue
        values, corrector = sent, _corrector(quantity, own)
        if corrector:
            values = _corrected(series, _humidities(series, read.series), corrector)
            result.notes.append(f"{quantity}: corrected as for {corrector.name}; `--corrected` takes it as it is")
        reasons = {"invalid": np.zeros(len(sent), bool) if series.invalid is None else series.invalid}
        reasons |= _not_air(series, own, maintenance, zone)
        for reason, rows in reasons.items():
            if reason != "invalid" and rows.any():
                result.notes.append(f"{quantity}: {counted(rows.sum(), 'value')} kept out ({reason})")
        counting = np.where(np.any(list(reasons.values()), axis=0), np.nan, values)
        fill(hours, replace(series, values=counting), Notes(), sent if corrector else None)
        for reason, rows in reasons.items():
            _withhold(result, replace(series, values=values).take(rows), reason)
        if series.twins:
            parted = series.twins.parted
            _withhold(result, replace(series, values=parted).take(~np.isnan(parted)), TWINS_DISAGREE)
    fill_extras(hours, read.extras)
    return result


def _corrector(quantity: str, sources: Sequence[Source]) -> Source | None:
    """Return the source whose corrections apply to a quantity, if any has some."""
    ways = {
        (one.gain.get(quantity, 1), one.offset.get(quantity, 0), quantity == "pm25" and one.correction): one
        for one in sources
        if quantity in corrected_quantities(one)
    }
    if len(ways) > 1:
        names = ", ".join(source.name for source in ways.values())
        raise InputError(
            f"the station's sources correct {quantity} differently ({names}); name the file's with --source"
        )
    return next(iter(ways.values()), None)


def _corrected(series: Series, humidities: Floats, source: Source) -> Floats:
    """Return a series' values after a source's corrections. Error codes stay as they are, to be recognised."""
    pairs = zip(series.values.tolist(), humidities.tolist(), strict=True)
    values = np.array([corrected_value(series.quantity, value, humidity, source) for value, humidity in pairs])
    return np.where(raw_flags(series.quantity, series.values) == SENTINEL, series.values, values.round(DECIMALS))


def _humidities(series: Series, others: Sequence[Series]) -> Floats:
    """Return the humidity that came with each of a series' rows."""
    known = {}
    for humidity in (other for other in others if other.quantity == "humidity"):
        sound = humidity.take(~np.isnan(humidity.values) & ~faulty("humidity", humidity.values))
        known = dict(zip(sound.starts.tolist(), sound.values.tolist(), strict=True))
    return np.array([known.get(start, USUAL_HUMIDITY) for start in series.starts.tolist()])


def _not_air(
    series: Series, sources: Sequence[Source], maintenance: Sequence[Maintenance], zone: tzinfo
) -> dict[str, Bools]:
    """Return which rows were measured in a calibration window, and which during maintenance."""
    windows = [(one, source.zone or zone) for source in sources for one in source.calibration]
    windows = [(window, clock) for window, clock in windows if series.quantity in window.quantities]
    spans = [span for span in maintenance if series.quantity in span.quantities]
    rows = list(zip(series.starts.tolist(), series.periods.tolist(), strict=True)) if windows or spans else []
    calibrating, serviced = np.zeros((2, len(series.values)), bool)
    for window, clock in windows:
        calibrating |= [window.touches(start, period, clock) for start, period in rows]
    for span in spans:
        near = np.flatnonzero((series.starts < span.stop) & (series.starts + series.periods >= span.start))
        serviced[near] |= np.array([span.touches(*rows[row]) for row in near.tolist()], bool)
    present = ~np.isnan(series.values)
    return {"calibrating": calibrating & present, "maintenance": serviced & present}


def _withhold(result: StationHours, rows: Series, reason: str) -> None:
    """Record the reason for each hour that these rows of a series leave without a value, and their mean."""
    hours, places = result.hours, rows.rows_in(result.hours)
    empty = np.isnan(hours[rows.quantity][places])
    for place, values in grouped(places[empty], rows.values[empty]).items():
        mean = round(fmean(values), DECIMALS)
        result.withheld.setdefault(hours.time(place), {})[rows.quantity] = None if isnan(mean) else mean, reason
