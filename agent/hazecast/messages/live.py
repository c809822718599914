"""The `live` message: the mean of a station's last ten minutes. Also what such a message says of its sensors."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import tzinfo
from itertools import compress

import numpy as np
from typing_extensions import TypedDict

from hazecast.air.closing import INCOMPLETE
from hazecast.air.hours import rfc3339
from hazecast.air.live import LiveAir, LiveValue
from hazecast.air.quantities import POLLUTANTS, QUANTITIES, UNITS
from hazecast.air.samples import LIVE_SECONDS
from hazecast.alerts.early import steady_sub_indices
from hazecast.aqi.standards import Standard
from hazecast.messages.envelope import Envelope, Message, Time, envelope, parse_time
from hazecast.messages.index import Names, Rating, names
from hazecast.messages.now import Measurement

SILENT = "silent"


class LiveMeasurement(Measurement):
    """The mean up to `last_sample`. Without another sample by `silent_at`, it says nothing about the present."""

    latest: float | None  # the last sample
    last_sample: Time
    silent_at: Time


class GradedLiveMeasurement(LiveMeasurement, Names):
    """The grade is always `indicative`, since no band was made for ten minutes."""

    grade: int | None
    indicative: bool


class LiveBody(TypedDict):
    time: Time
    period: int
    standard: str
    pollutants: dict[str, GradedLiveMeasurement]
    weather: dict[str, LiveMeasurement]
    index: Rating | None


class LiveMessage(Envelope, LiveBody):
    """The `period` seconds from `time`. `index` is the highest sub-index that such air would have if it lasted."""


def live_message(station: str, air: LiveAir, standard: Standard, zone: tzinfo) -> LiveMessage:
    """Return the message of a station's last minutes. It expires when the last of its sensors would be silent."""
    body: LiveBody = {
        "time": rfc3339(air.last_sample - LIVE_SECONDS, zone),
        "period": LIVE_SECONDS,
        "standard": standard.name,
        "pollutants": {},
        "weather": {},
        "index": _index(air, standard) if standard.has_index else None,
    }
    for quantity in filter(air.values.__contains__, QUANTITIES):
        measurement = _measurement(quantity, air.values[quantity], zone)
        if quantity in POLLUTANTS:
            body["pollutants"][quantity] = _graded(quantity, measurement, standard)
        else:
            body["weather"][quantity] = measurement
    expires = max(one.silent_at for one in air.values.values())
    return {**envelope(station, body, issued=air.now, expires=expires, zone=zone), **body}


@dataclass(frozen=True)
class SampleHealth:
    """What a station's samples add to its `health`."""

    faults: dict[str, list[str]]
    silent: dict[str, str]
    stopped: bool  # every sensor is silent
    first_hour_due: int | None


def sample_health(
    live: Message, air: LiveAir, hour: int, faults: Mapping[str, list[str]], before: Mapping[str, str]
) -> SampleHealth:
    """Return what the samples say in `hour`. `before` is the last `silent`, which goes further back than they do."""
    silent = {name: since for name, since in before.items() if name in faults and name not in live["pollutants"]}
    silent |= silent_since(live, air.now)
    measured = measured_now(live, air.now)
    waiting = any(name in measured for name in POLLUTANTS) and not any(
        name in air.last_hour.values for name in POLLUTANTS
    )
    faults = present_faults(faults, live, air.now) | {name: [SILENT] for name in silent}
    return SampleHealth(faults, silent, not measured, air.next_full_hour(hour) if waiting else None)


def silent_since(live: Message | None, now: float) -> dict[str, str]:
    """Return the pollutants that are silent at `now`, each with the time of its last sample."""
    pollutants = live["pollutants"] if live else {}
    return {name: one["last_sample"] for name, one in pollutants.items() if now >= parse_time(one["silent_at"])}


def measured_now(live: Message | None, now: float) -> dict[str, Message]:
    """Return the pollutants and the weather that are not silent at `now`."""
    quantities = live["pollutants"] | live["weather"] if live else {}
    return {name: one for name, one in quantities.items() if now < parse_time(one["silent_at"])}


def present_faults(of_hour: Mapping[str, list[str]], live: Message | None, now: float) -> dict[str, list[str]]:
    """Return the last hour's faults, brought up to date. A sensor that sends again is no longer missing."""
    faults = dict(of_hour)
    for name, one in measured_now(live, now).items():
        if one["value"] is None:
            faults[name] = one["flags"]
        elif {"missing", INCOMPLETE, SILENT}.issuperset(faults.get(name, ())):
            faults.pop(name, None)
    return faults


def _measurement(quantity: str, live: LiveValue, zone: tzinfo) -> LiveMeasurement:
    absent = live.flags == (SILENT,)
    return {
        "value": live.value,
        "unit": UNITS[quantity],
        "quality": "missing" if absent else "invalid" if live.value is None else "suspect" if live.flags else "ok",
        "flags": list(live.flags),
        "raw": live.raw,
        "latest": live.latest,
        "last_sample": rfc3339(live.last_sample, zone),
        "silent_at": rfc3339(live.silent_at, zone),
    }


def _graded(pollutant: str, measurement: LiveMeasurement, standard: Standard) -> GradedLiveMeasurement:
    if measurement["value"] is None or (bands := standard.bands(pollutant)) is None:
        return {**measurement, "grade": None, **names(None), "indicative": False}
    grade = int(bands.grade(np.array(measurement["value"])))
    return {**measurement, "grade": grade, **names(bands.levels[grade]), "indicative": True}


def _index(air: LiveAir, standard: Standard) -> Rating:
    own = {name: one.value for name, one in air.values.items() if name in POLLUTANTS}
    values = steady_sub_indices(standard, np.array([own.get(name) for name in POLLUTANTS], float))
    worst = np.fmax.reduce(values)
    level = None if np.isnan(worst) else int(standard.category_of(worst))
    return {
        "value": None if level is None else int(worst),
        "level": level,
        **names(None if level is None else standard.levels[level]),
        "primary": list(compress(POLLUTANTS, (values == worst).tolist())),
        "missing": [name for name in POLLUTANTS if name in own and own[name] is None],
        "indicative": level is not None,
    }
