"""The demo's simulated network, which smoke crosses from the west. All of it is made up."""

from datetime import tzinfo

from hazecast.air.hours import HOUR, Hours
from hazecast.air.positions import Position, offsets_km
from hazecast.config.schema import StationConfig
from hazecast.inputs.simulated import simulate_network

POSITIONS = {
    "far-west": Position(48.05, 10.2),
    "south-west": Position(47.8, 10.45),
    "west": Position(48.0, 10.6),
    "town": Position(48.0, 11.0),
    "north": Position(48.2, 11.1),
    "east": Position(47.95, 11.6),
}
PLUME_HOUR = 10  # of those that are played: when it is thickest in town
HOURS_PLAYED = 48


def simulated_network(history_hours: int, now: float, zone: tzinfo) -> list[tuple[StationConfig, Hours]]:
    """Return each station with its hours, of which `history_hours` are over by `now`."""
    hours = simulate_network(
        history_hours + HOURS_PLAYED,
        offsets_km(POSITIONS["town"], list(POSITIONS.values())),
        plume_hour=history_hours + PLUME_HOUR,
        until=now + HOURS_PLAYED * HOUR,
        zone=zone,
    )
    stations = (
        StationConfig(id=name, name=f"Simulated {name}", timezone=zone, wait=0, latitude=latitude, longitude=longitude)
        for name, (latitude, longitude) in POSITIONS.items()
    )
    return list(zip(stations, hours, strict=True))
