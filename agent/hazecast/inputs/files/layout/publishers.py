"""What some publishers take for granted, and so leave out of their files."""

import re
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Literal

from hazecast.air.hours import HOUR, fixed_zone
from hazecast.air.quantities import UNITS
from hazecast.air.units import MOLAR_MASSES
from hazecast.inputs.files.layout.table import Table
from hazecast.inputs.files.options import DateOrder
from hazecast.inputs.files.parsing.headings import run_together


@dataclass(frozen=True)
class PublisherProfile:
    """Each word of `header_patterns` is a pattern for some heading or cell of the title, with its words run together.

    Whatever a file does state overrules its publisher's profile. `zone` is that of the publisher's stamps,
    whatever the station's own.
    """

    publisher: str = ""
    header_patterns: str = ""
    stamps: Literal["start", "end"] | None = None
    zone: tzinfo | None = None
    dates: DateOrder | None = None
    units: dict[str, str] = field(default_factory=dict)
    writes_changes_only: bool = False


AS_OURS = {gas: UNITS[gas] for gas in MOLAR_MASSES}

PROFILES = (
    PublisherProfile("OpenAQ", "locationid datetimeutc parameter", stamps="end"),
    PublisherProfile("OpenAQ", "locationid sensorsid datetime parameter", stamps="end"),
    PublisherProfile("OpenAQ", "country utc local parameter", stamps="end"),
    PublisherProfile("Campbell Scientific", "toa5", stamps="end"),
    PublisherProfile("Campbell Scientific", "timestamp record .*(avg|tot|smp)", stamps="end"),
    PublisherProfile("GIOS", "kodstacji wska.nik", stamps="end", units=AS_OURS),
    PublisherProfile("CPCB", "centralpollutioncontrolboard", dates="day-first", units=AS_OURS),
    PublisherProfile("UK-AIR", ".*byukair.*", dates="day-first"),
    PublisherProfile("London Air", "species readingdatetime provisionalorratified", zone=UTC, dates="day-first"),
    PublisherProfile("AirNow", "aqsid gmtoffset validdate validtime", zone=UTC, dates="month-first"),
    PublisherProfile("Sensor.Community", "sensorid sensortype location lat lon timestamp", zone=UTC),
    PublisherProfile("the EEA", "samplingpoint pollutant start end aggtype", zone=fixed_zone(HOUR)),
    PublisherProfile("Madrid", "magnitud estacion ano", units=AS_OURS),
    PublisherProfile("China's network", "date hour type", units=AS_OURS),
    PublisherProfile("China's network", "站点名称|监测点名称|首要污染物", units=AS_OURS),
    PublisherProfile("UCI's Beijing set", "pres dewp wspm", units=dict.fromkeys(MOLAR_MASSES, "ug/m3")),
    PublisherProfile("UCI's Italian set", "cogt no2gt", units=AS_OURS),
    PublisherProfile("PurpleAir", "timestamp|utcdatetime|createdat pm25(atm|cf1|alt).*", units={"temperature": "F"}),
    PublisherProfile("Home Assistant", "entityid state lastchanged", writes_changes_only=True),
)


def find_profile(table: Table) -> PublisherProfile:
    """Return the profile of the table's publisher, or an empty one."""
    texts = {*(cell for row in table.title for cell in row), *(column.name for column in table.columns)}
    shown = {run_together(text) for text in texts}

    def fits(profile: PublisherProfile) -> bool:
        return all(any(re.fullmatch(sign, text) for text in shown) for sign in profile.header_patterns.split())

    return next(filter(fits, PROFILES), PublisherProfile())
