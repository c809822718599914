"""All tables in these tests are made up, in the layouts of real publishers."""

from textwrap import dedent

import pytest

from hazecast.cli.options.spelling import with_options
from hazecast.errors import InputError
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import read_hours
from hazecast.inputs.station_file import station_csv


class Result:
    def __init__(self, result):
        self.hours, self.notes = result.hours, with_options("\n".join(result.notes))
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
        return Result(read_hours(path, FileOptions(timezone=zone, **options)))

    return run


@pytest.fixture(scope="session")
def refusal(read):
    def run(content, zone=None, **options):
        with pytest.raises(InputError) as raised:
            read(content, zone, **options)
        return with_options(str(raised.value))

    return run
