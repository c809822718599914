"""A simulated network, which smoke crosses from the west."""

from datetime import UTC

import numpy as np

from hazecast.air.hours import HOUR, rfc3339
from hazecast.air.positions import Position, offsets_km
from hazecast.air.quantities import POLLUTANTS
from hazecast.forecasting.neighbours.selection import Candidates, Neighbours
from hazecast.inputs.simulated import simulate_network
from hazecast.inputs.station_file import station_csv

POSITIONS = {
    "yard": Position(48.0, 11.0),
    "park": Position(48.03, 11.05),
    "school": Position(47.96, 10.96),
    "west": Position(48.0, 10.6),
    "far-west": Position(48.05, 10.2),
    "south-west": Position(47.8, 10.45),
    "east": Position(48.0, 11.6),
}
OTHERS = [name for name in POSITIONS if name != "yard"]


def network(count, *, smoke_in=None, **options):
    """Return each station's hours. The smoke is thickest at the yard `smoke_in` hours after the last, or never."""
    offsets = offsets_km(POSITIONS["yard"], list(POSITIONS.values()))
    plume_hour = 10 * count if smoke_in is None else count - 1 + smoke_in
    return dict(zip(POSITIONS, simulate_network(count, offsets, plume_hour=plume_hour, **options), strict=True))


def neighbours_of_yard(stations):
    offsets = Candidates.of({name: POSITIONS[name] for name in stations}).nearest("yard", POSITIONS["yard"])
    return Neighbours.of(stations["yard"], offsets, stations.__getitem__)


def write_network(folder, count, **options):
    folder.mkdir()
    rows = (f"{name},{latitude},{longitude}\n" for name, (latitude, longitude) in POSITIONS.items())
    (folder / "stations.csv").write_text("station,latitude,longitude\n" + "".join(rows))
    for name, hours in network(count, **options).items():
        (folder / f"{name}.csv").write_text(station_csv(hours))
    return folder


def station_tables(names, more=""):
    return "".join(
        f'[[station]]\nid = "{name}"\ntimezone = "UTC"\n'
        f"latitude = {POSITIONS[name].latitude}\nlongitude = {POSITIONS[name].longitude}\n{more}\n"
        for name in names
    )


def report(name, hours, row):
    """Return what a neighbour needs of the `now` message of one of its hours."""
    values = {name: None if np.isnan(value := hours[name][row]) else float(value) for name in POLLUTANTS}
    start = int(hours.times[row])
    return {
        "time": rfc3339(start, UTC),
        "issued": rfc3339(start + HOUR, UTC),
        "position": POSITIONS[name]._asdict(),
        "pollutants": {pollutant: {"value": value} for pollutant, value in values.items()},
    }
