"""What some publishers take for granted, and so leave out of their files."""

import re
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Literal

from hazecast.inputs.files.headings import run_together
from hazecast.inputs.files.options import DateOrder
from hazecast.inputs.files.table import Table


@dataclass(frozen=True)
class Habits:
    """Each word of `signs` is a pattern for some heading or cell of the title, with its words run together.

    Whatever a file does state overrules its publisher's habits. `zone` is that of the publisher's stamps,
    whatever the station's own.
    """

    publisher: str = ""
    signs: str = ""
    stamps: Literal["start", "end"] | None = None
    zone: tzinfo | None = None
    dates: DateOrder | None = None
    units: dict[str, str] = field(default_factory=dict)
    writes_changes_only: bool = False


HABITS = (
    Habits("OpenAQ", "locationid datetimeutc parameter", stamps="end"),
    Habits("OpenAQ", "locationid sensorsid datetime parameter", stamps="end"),
    Habits("OpenAQ", "country utc local parameter", stamps="end"),
    Habits("Campbell Scientific", "toa5", stamps="end"),
    Habits("Campbell Scientific", "timestamp record .*(avg|tot|smp)", stamps="end"),
    Habits("GIOS", "kodstacji wska.nik", stamps="end"),
    Habits("CPCB", "centralpollutioncontrolboard", dates="day-first"),
    Habits("UK-AIR", ".*byukair.*", dates="day-first"),
    Habits("London Air", "species readingdatetime provisionalorratified", zone=UTC, dates="day-first"),
    Habits("AirNow", "aqsid gmtoffset validdate validtime", zone=UTC, dates="month-first"),
    Habits("Sensor.Community", "sensorid sensortype location lat lon timestamp", zone=UTC),
    Habits("Clarity", "(no2|o3)conc(individual|1hourmean).*", units={"no2": "ppb", "o3": "ppb"}),
    Habits("QuantAQ", "timestamp timestamplocal sn", units={"no2": "ppb", "o3": "ppb", "co": "ppb"}),
    Habits("PurpleAir", "timestamp|utcdatetime|createdat pm25(atm|cf1|alt).*", units={"temperature": "F"}),
    Habits("Home Assistant", "entityid state lastchanged", writes_changes_only=True),
)


def habits_of(table: Table) -> Habits:
    texts = {*(cell for row in table.title for cell in row), *(column.name for column in table.columns)}
    shown = {run_together(text) for text in texts}

    def fits(habits: Habits) -> bool:
        return all(any(re.fullmatch(sign, text) for text in shown) for sign in habits.signs.split())

    return next(filter(fits, HABITS), Habits())
