"""What an agent has published, read back from its store."""

from collections.abc import Iterable, Iterator

from hazecast.air.hours import hour_start
from hazecast.air.quantities import POLLUTANTS
from hazecast.alerts.rules import SENSOR_RULE, default_rules
from hazecast.field.summary import Messages, Summary, current, summarise
from hazecast.field.words import values_text
from hazecast.messages.envelope import station_topic
from hazecast.service.config import Config
from hazecast.service.roster import Station
from hazecast.service.store import Store


def stored_messages(store: Store, station: Station) -> Messages:
    return {topic.split("/", 2)[2]: message for topic, message in store.outbox.latest(station.id).items()}


def stored_summary(store: Store, station: Station, messages: Messages, now: float) -> Summary:
    """Until the first hour closes, only the stored readings show that a new sensor is heard."""
    heard = None if current(messages.get("now"), now) else store.inbox.last_time(station.id, now)
    return summarise(station.id, messages, now, heard, station.name)


def newest_values(store: Store, station: Station, now: float) -> str:
    """So that a technician sees the sensor's numbers before its first hour closes."""
    hour = hour_start((store.inbox.last_time(station.id, now) or now) - 1, station.zone)
    readings = [sender[-1] for sender in store.inbox.readings(station.id, hour).values()]
    usable = {name: value for one in readings for name, value in one.values.items() if name not in one.status}
    lack = "" if usable.keys() & POLLUTANTS else "no usable pollutant, so check the sensor"
    return "; ".join(filter(None, [values_text(usable), lack]))


def survey(config: Config, store: Store, stations: Iterable[Station], now: float) -> Iterator[tuple[Summary, Messages]]:
    """One station at a time and without the forecasts, so that thousands take little time and memory."""
    rules = [rule.id for rule in config.alerts or default_rules(config.standard)]
    kinds = ["now", "health", *(f"alert/{rule}" for rule in (*rules, SENSOR_RULE))]
    for station in stations:
        messages = {kind: last for kind in kinds if (last := store.outbox.last(station_topic(station.id, kind)))}
        yield stored_summary(store, station, messages, now), messages
