"""Loads the recent hours of a network's other stations, so that they serve as neighbours from the first day."""

from hazecast.air.hours import DAY, HOUR
from hazecast.config.schema import Config
from hazecast.errors import InputError
from hazecast.forecasting.neighbours.selection import Candidates
from hazecast.inputs.network_folder import NetworkFolder
from hazecast.storage.neighbours import KEPT_DAYS
from hazecast.storage.store import Store


def import_neighbours(store: Store, config: Config, network: NetworkFolder, own: set[str], now: float) -> list[str]:
    """Store the stations of a folder that the configured ones would choose, and return their ids.

    `own` are those of the folder that are the agent's own, under whatever id. What a station has itself reported wins.
    """
    users = {one.id: one.position for one in config.stations if one.uses_neighbours and one.position}
    taken = own | {one.id for one in config.stations}
    candidates = Candidates.of({name: place for name, place in network.positions.items() if name not in taken})
    stored = []
    for name in sorted({name for user, place in users.items() for name in candidates.nearest(user, place)}):
        try:
            hours = network.valid_hours(name)
        except InputError:  # a neighbour without history serves all the same, once it reports
            continue
        rows = [
            row
            for row in hours.has_pollutant.nonzero()[0].tolist()
            if now - KEPT_DAYS * DAY <= hours.time(row) <= now - HOUR
        ]
        if rows:
            with store.transaction():
                store.neighbours.put(name, network.positions[name].rounded(), hours.time(rows[-1]))
                for row in rows:
                    store.neighbours.put_hour(name, hours.time(row), hours.pollutant_values[row], issued=0)
            stored.append(name)
    with store.transaction():
        for user in users if stored else ():
            store.stations.request_republish(user)
    return stored
