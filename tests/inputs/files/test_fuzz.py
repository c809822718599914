"""Whatever is done to a file, the reader gives hours or an InputError."""

from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hazecast.errors import InputError

SEEDS = [
    "time,pm25,co\n" + "".join(f"2024-03-31T0{hour}:00:00+01:00,1{hour}.5,0.4\n" for hour in range(5)),
    "All Data GMT hour ending\nSite Name,,A,,B,\nDate,Time,Ozone,Status,Ozone,Status\n"
    "13/01/2024,23:00,5,V ugm-3,6,S ugm-3\n13/01/2024,24:00,No data,,7,V ugm-3\nEnd\n",
    "station;POC;parameter;start;end;value;unit;validity;timezone\n"
    + "".join(f"A;1;NO2;27.10.2024 0{h}:00;27.10.2024 0{h + 1}:00;1,{h};ppb;1;Europe/Berlin\n" for h in range(4)),
    "year,month,day,hour,minute,PM10,wd,rain\n" + "".join(f"2024,3,1,0,{m},9,NW,0.1\n" for m in range(0, 60, 10)),
    "entity_id,state,last_changed\nsensor.pm25,4,1710511200\nsensor.pm25,unknown,1710519999\n",
]
PIECES = [
    *'\n,;\t" -+.:/\0',
    *[
        "0",
        "9999",
        "1e999",
        "nan",
        "24:00",
        "2024-02-30",
        "+99:99",
        "9" * 19,
        "0001-01-01",
        "2200-12-31",
        "é",
        "²",
    ],
    *[
        "time",
        "date",
        "pm25",
        "unit",
        "status",
        "site",
        "value",
        "offset",
        "duration",
        "1 day",
        "Europe/",
        "٣",
    ],
]
EDITS = st.lists(st.tuples(st.integers(0, 400), st.integers(0, 30), st.sampled_from(["", *PIECES])), max_size=4)


def survives(read, content, **options):
    with suppress(InputError):
        hours = read(content, **options).hours
        assert 0 < len(hours) < 600_000
        assert not np.isinf(hours.values).any()


@settings(max_examples=300)
@given(st.sampled_from(SEEDS), EDITS, st.sampled_from([None, "Europe/Berlin"]), st.sampled_from([None, "A"]))
def test_edited_tables(read, text, edits, zone, site):
    for at, length, piece in edits:
        at %= len(text) + 1
        text = text[:at] + piece + text[at + length :]
    survives(read, text.encode(), zone=zone, site=site)


@given(
    st.sampled_from([b"", b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"\xff\xfe"]),
    st.binary(max_size=200),
)
def test_any_bytes(read, magic, rest):
    survives(read, magic + rest)
