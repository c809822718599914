import tomllib

import pytest

from hazecast.config.editing import with_station_renamed, without_station
from hazecast.errors import InputError

TEXT = """
[[station]]
id = 'yard'  # by the gate
timezone = "UTC"
[[station.source]]
topic = "tele/yard/SENSOR"

[[alert]]
id = "both"
stations = ["yard", "roof"]

# The new one.
[[station]]
id = "roof"
timezone = "UTC"

[[alert]]
id = "own"
stations = [
    "yard",
]
"""


@pytest.mark.parametrize("text", [TEXT, TEXT.replace("\n", "\r\n"), TEXT.rstrip()])
def test_a_retired_station_and_its_own_rule_become_comments(text):
    edited = without_station(text, "yard")
    assert tomllib.loads(edited) == {
        "station": [{"id": "roof", "timezone": "UTC"}],
        "alert": [{"id": "both", "stations": ["roof"]}],
    }
    assert all(line in edited for line in text.splitlines())


def test_a_rename_changes_the_id_and_nothing_else():
    edited = with_station_renamed(TEXT, "yard", "gate")
    assert tomllib.loads(edited) == tomllib.loads(TEXT.replace("'yard'", "'gate'").replace('"yard"', '"gate"'))
    assert "# by the gate" in edited


def test_the_last_rule_is_not_removed_unasked():
    with pytest.raises(InputError, match="standard's own rule"):
        without_station('[[station]]\nid = "yard"\n[[alert]]\nstations = ["yard"]\n', "yard")
