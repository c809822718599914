"""What a source's settings do to a reading: gain, offset, humidity correction and calibration windows."""

from dataclasses import replace
from datetime import tzinfo

from hazecast.air.merging import DISAGREEMENT
from hazecast.air.quality import RANGES, ROUND_NUMBERS
from hazecast.air.quantities import POLLUTANTS
from hazecast.air.readings import COUNTING, Reading, reads
from hazecast.inputs.devices.source import Source

USUAL_HUMIDITY = 50.0


def epa_corrected(pm25: float, humidity: float) -> float:
    """Return the US EPA's correction of PurpleAir's atmospheric PM2.5, in its form extended to heavy smoke."""
    slope = 0.524 + (0.786 - 0.524) * _progress(pm25, 30, 50)
    linear = slope * pm25 - 0.0862 * humidity + 5.75
    smoke = 2.966 + 0.69 * pm25 + 0.000884 * pm25**2
    return max(linear + (smoke - linear) * _progress(pm25, 210, 260), 0)


def _progress(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1)


def twins_disagree(one: float, other: float) -> bool:
    """Return whether a sensor's two channels fail the US EPA's test: apart by over 5 ug/m3 and 70% of their mean."""
    return abs(one - other) > max(5, DISAGREEMENT * (one + other) / 2)


def corrected_value(quantity: str, value: float, humidity: float, source: Source) -> float:
    """Return one value after the source's humidity correction, gain and offset."""
    if source.correction and quantity == "pm25":
        value = epa_corrected(value, humidity)
    value = value * source.gain.get(quantity, 1) + source.offset.get(quantity, 0)
    return value % 360 if quantity == "wind_direction" else value


def corrected_quantities(source: Source) -> set[str]:
    """Return the quantities whose values the source's settings change."""
    return source.gain.keys() | source.offset.keys() | ({"pm25"} if source.correction else set())


def changes_values(source: Source) -> bool:
    """Return whether a source's settings change or withhold any value."""
    return bool(corrected_quantities(source) or source.calibration)


def corrected(reading: Reading, source: Source, clock: tzinfo, arrived: float, problems: list[str]) -> Reading:
    """Return a reading after the source's corrections, with its calibration windows marked."""
    values, status = dict(reading.values), dict(reading.status)
    sound = {q for q in values if q not in status or status[q] in COUNTING}  # the others are kept as sent
    if source.correction and "pm25" in sound and "humidity" not in sound:
        problems.append(f"no humidity came with pm25, so its correction assumes {USUAL_HUMIDITY:.0f}%")
    humidity = values["humidity"] if "humidity" in sound else USUAL_HUMIDITY
    for quantity in sound & corrected_quantities(source):
        sent, (low, high) = values[quantity], RANGES[quantity]
        if not low <= (value := corrected_value(quantity, sent, humidity, source)) <= high:
            status[quantity] = "impossible"
            continue
        values[quantity] = value
        if sent in ROUND_NUMBERS and quantity in POLLUTANTS:
            status.setdefault(quantity, reads(sent))

    start = arrived - reading.period if reading.time is None else reading.time
    for window in source.calibration:
        if window.touches(start, reading.period, clock):
            status |= dict.fromkeys(values.keys() & window.quantities, "calibrating")
    for quantity in source.ignore:
        values.pop(quantity, None)
        status.pop(quantity, None)
    return replace(reading, values=values, status=status)
