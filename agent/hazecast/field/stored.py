"""What an agent has published, read back from its store."""

from collections.abc import Iterable, Iterator

from hazecast.alerts.rules import SENSOR_RULE, default_rules
from hazecast.field.summary import Messages, Summary, current, summarise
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


def survey(config: Config, store: Store, stations: Iterable[Station], now: float) -> Iterator[tuple[Summary, Messages]]:
    """One station at a time and without the forecasts, so that thousands take little time and memory."""
    rules = [rule.id for rule in config.alerts or default_rules(config.standard)]
    kinds = ["now", "health", *(f"alert/{rule}" for rule in (*rules, SENSOR_RULE))]
    for station in stations:
        messages = {kind: last for kind in kinds if (last := store.outbox.last(station_topic(station.id, kind)))}
        yield stored_summary(store, station, messages, now), messages
