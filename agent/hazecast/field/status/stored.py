"""What an agent has published, read back from its store."""

from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any

from pydantic_core import from_json

from hazecast.air.hours import hour_start
from hazecast.air.quantities import POLLUTANTS
from hazecast.alerts.rules import SENSOR_RULE
from hazecast.aqi.standards import Standard
from hazecast.config.schema import Config
from hazecast.config.stations import Station
from hazecast.field.status.summary import Messages, Summary, summarise
from hazecast.field.words import values_text
from hazecast.messages.envelope import if_current
from hazecast.messages.topics import station_topic
from hazecast.storage.store import Store


def stored_summary(
    store: Store, station: Station, messages: Messages, now: float, standard: Standard | None = None
) -> Summary:
    """Return a station's summary. Until its first hour closes, only its stored readings show that it is heard."""
    heard = None if if_current(messages.get("now"), now) else store.readings.last_time(station.id, now)
    return summarise(station.id, messages, now, heard, station.name, standard)


def station_messages(store: Store, station: Station, live: Mapping[str, bytes]) -> Messages:
    """Return a station's last message of each kind. `live` is from the running agent, which never stores those."""
    return store.retained.of_station(station.id) | _live_of(station, live)


def _live_of(station: Station, live: Mapping[str, bytes]) -> dict[str, Any]:
    return {"live": from_json(payload, cache_strings="keys")} if (payload := live.get(station.id)) else {}


def newest_values(store: Store, station: Station, now: float) -> str:
    """Return a station's newest values as text, for a technician who waits for its first hour."""
    hour = hour_start((store.readings.last_time(station.id, now) or now) - 1, station.zone)
    readings = [sender[-1] for sender in store.readings.of_hour(station.id, hour).values()]
    usable = {name: value for one in readings for name, value in one.values.items() if name not in one.status}
    lack = "" if usable.keys() & POLLUTANTS else "no usable pollutant, so check the sensor"
    return "; ".join(filter(None, [values_text(usable), lack]))


def survey(
    config: Config,
    store: Store,
    stations: Iterable[Station],
    now: float,
    live: Mapping[str, bytes] = MappingProxyType({}),
) -> Iterator[tuple[Summary, Messages]]:
    """Yield one station at a time and without the forecasts, so that thousands take little time and memory."""
    rules = [rule.id for rule in config.rules]
    kinds = ["now", "health", *(f"alert/{rule}" for rule in (*rules, SENSOR_RULE))]
    for station in stations:
        messages = {kind: last for kind in kinds if (last := store.retained.last(station_topic(station.id, kind)))}
        messages |= _live_of(station, live)
        yield stored_summary(store, station, messages, now, config.standard), messages
