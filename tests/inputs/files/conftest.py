"""All tables in these tests are made up, in the layouts of real publishers."""

from textwrap import dedent

import pytest

from hazecast.errors import InputError
from hazecast.inputs.files import FileOptions, read_hours
from hazecast.inputs.files.write import station_csv
from hazecast.inputs.stamps import clock_zone


class Result:
    def __init__(self, understood):
        self.hours, self.notes = understood.hours, "\n".join(understood.notes)
        self.csv = station_csv(self.hours)
        self.lines = self.csv.splitlines()
        self.times = [line.split(",")[0] for line in self.lines[1:]]

    def __getitem__(self, quantity):
        return [None if value != value else round(value, 3) for value in self.hours[quantity].tolist()]


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads text or bytes as a file. `zone` is spelled as for --timezone."""
    path = tmp_path_factory.mktemp("files") / "export"

    def run(content, zone=None, **options):
        path.write_bytes(dedent(content).lstrip("\n").encode() if isinstance(content, str) else content)
        return Result(read_hours(path, FileOptions(zone=clock_zone(zone) if zone else None, **options)))

    return run


@pytest.fixture(scope="session")
def refusal(read):
    def run(content, zone=None, **options):
        with pytest.raises(InputError) as raised:
            read(content, zone, **options)
        return str(raised.value)

    return run
