"""Reads a network folder: `stations.csv`, and a file for each of its rows."""

import re
import unicodedata
from collections.abc import Callable
from datetime import tzinfo
from pathlib import Path

from hazecast.air import quality
from hazecast.air.hours import DAY, Hours
from hazecast.air.positions import Position
from hazecast.errors import InputError
from hazecast.forecasting.neighbours.selection import SILENT_DAYS, Candidates, Neighbours
from hazecast.inputs.files.layout.sheets import open_sheets
from hazecast.inputs.files.notes import Notes, listed, quoted
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.parsing.headings import words
from hazecast.inputs.files.read import ReadResult, read_hours
from hazecast.text import MEGABYTE, read_bytes

STATIONS_FILE = "stations.csv"
MAX_STATIONS = 20_000

_SUFFIXES = (".csv", ".csv.gz")
_HEADINGS = (
    ("station", "station id", "id", "site"),
    ("latitude", "lat"),
    ("longitude", "lon", "lng", "long"),
)


class NetworkFolder:
    """The stations of a folder. Each one's file is read when it is first needed."""

    def __init__(self, folder: Path, options: FileOptions) -> None:
        self.folder, self._options = folder, options.model_copy(update={"site": None})
        paths = list(folder.iterdir())
        self._files = {path.name.casefold(): path for path in paths} | {path.name: path for path in paths}
        if (listing := self._file(STATIONS_FILE)) is None:
            raise InputError(f"{folder} is a folder without {STATIONS_FILE} (station,latitude,longitude); name a file")
        try:
            self.positions = read_positions(read_bytes(listing, 20 * MEGABYTE), options.encoding)
        except InputError as error:
            raise InputError(f"{listing}: {error}") from None
        self._valid: dict[str, Hours | InputError] = {}

    def station(self, name: str) -> str:
        """Return the id of the station that is meant, in whatever letter case."""
        like = [one for one in self.positions if one.casefold() == name.strip().casefold()]
        if name not in like and len(like) != 1:
            raise InputError(f"{self.folder} has no station {quoted(name)}; `site=` takes {listed(self.positions, 20)}")
        return name if name in like else like[0]

    def path(self, station: str) -> Path:
        """Return a station's file."""
        if (path := next(filter(None, (self._file(station + suffix) for suffix in _SUFFIXES)), None)) is None:
            raise InputError(f"{self.folder} has neither {station}.csv nor {station}.csv.gz")
        return path

    def read(self, station: str, default_zone: tzinfo | None = None) -> ReadResult:
        """Return a station's hours as they were measured. `default_zone` serves a file with no local clock."""
        options = self._options.model_copy(update={"default_zone": default_zone}) if default_zone else self._options
        return read_hours(self.path(station), options)

    def neighbours(self, station: str, hours: Hours, since: float, note: Callable[[str], object]) -> Neighbours | None:
        """Return the best neighbours, of those with a value in the station's `hours` from a week before `since`."""
        candidates, first = dict(self.positions), since - SILENT_DAYS * DAY
        while offsets := Candidates.of(candidates).nearest(station, self.positions[station]):
            absent = {name: why for name in offsets if (why := self._unusable(name, first, hours.last))}
            if not absent:
                note(f"neighbours: {listed(offsets, len(offsets))}")
                return Neighbours.of(hours, offsets, self.valid_hours)
            for name, why in absent.items():
                note(f"not a neighbour: {why}")
                del candidates[name]
        note("neighbours: none")
        return None

    def valid_hours(self, station: str) -> Hours:
        """Return a station's hours after quality control."""
        if station not in self._valid:
            try:
                self._valid[station] = quality.check(self.read(station).hours).hours
            except InputError as error:
                self._valid[station] = error.with_traceback(None)
        if isinstance(found := self._valid[station], InputError):
            raise found
        return found

    def _unusable(self, station: str, first: float, last: float) -> str | None:
        try:
            hours = self.valid_hours(station)
        except InputError as error:
            return str(error)
        seen = hours.has_pollutant[max(hours.row(first), 0) : max(hours.row(last) + 1, 0)].any()
        return None if seen else f"{quoted(station)} has no value at that time"

    def _file(self, name: str) -> Path | None:
        """Return the folder's own file of that name, in any letter case. An id can so never lead out of the folder."""
        return self._files.get(name) or self._files.get(name.casefold())


def read_positions(data: bytes, encoding: str | None = None) -> dict[str, Position]:
    """Return the stations of a table that has the columns station, latitude and longitude."""
    grid = next(iter(open_sheets(data, encoding, Notes()).values()))().grid
    rows = ((line, [str(cell).strip() for cell in cells]) for line, cells in enumerate(grid, 1))
    for _, cells in rows:
        named = [re.sub(r" (?:deg|degrees|dd|n|e|wgs ?84)\b", "", words(cell)) for cell in cells]
        columns = [named.index(found[0]) for names in _HEADINGS if (found := [n for n in names if n in named])]
        if len(columns) == len(_HEADINGS):
            break
    else:
        raise InputError("it needs the columns station, latitude and longitude")
    positions: dict[str, Position] = {}
    for line, cells in rows:
        name, *degrees = (cells[column] for column in columns)
        if words(name) or re.search(r"\d", "".join(degrees)):  # or it is empty, or a row of units
            position = _position(degrees, line)
            if not name or positions.setdefault(name, position) != position:
                raise InputError(
                    f"line {line} {f'gives {quoted(name)} a second position' if name else 'has no station'}"
                )
    if not 0 < len(positions) <= MAX_STATIONS:
        raise InputError(f"it lists {len(positions):,} stations; a network has 1 to {MAX_STATIONS:,}")
    return positions


def _position(degrees: list[str], line: int) -> Position:
    try:
        plain = (unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-") for text in degrees)
        position = Position(*(float(text.replace(",", ".").rstrip("°")) for text in plain))
        if abs(position.latitude) <= 90 and abs(position.longitude) <= 180:
            return position
    except ValueError:
        pass
    raise InputError(
        f"line {line}: {listed(degrees)} is not a latitude and a longitude in degrees, such as 42.73, -73.69"
    )
