"""Ends what a station has published, once it is renamed, retired or gone from the configuration. Its data stays."""

import logging
from collections.abc import Collection, Mapping

from pydantic_core import from_json

from hazecast.config.schema import BrokerConfig, Config
from hazecast.errors import HazecastError
from hazecast.messages.alert import AlertMessage
from hazecast.messages.closing_alert import closing_alert
from hazecast.messages.envelope import Envelope, Message, if_current
from hazecast.messages.topics import is_alert_topic, station_topic
from hazecast.mqtt.retained import retained_topics
from hazecast.notifications.cap_types import cap_topic
from hazecast.service.announcing import announce_alert
from hazecast.storage.store import Store

log = logging.getLogger(__name__)


def watched_elsewhere(store: Store, station: str, at_broker: Mapping[str, bytes], now: float) -> bool:
    """Return whether another agent has taken the station over: the broker has a current `health` that is not ours."""
    topic = station_topic(station, "health")
    health = if_current(_parse(at_broker.get(topic, b""), station), now)
    return health is not None and not store.retained.has_said(topic, health["id"])


def close_station(
    store: Store, config: Config, station: str, at_broker: Mapping[str, bytes], now: float, successor: str | None = None
) -> list[str]:
    """Queue the end of the station's open episodes and the clearing of its retained topics, and return those.

    `at_broker` adds the topics that are not stored. What another agent has published for the station is left alone.
    """
    payloads = store.retained.payloads(station)
    if watched_elsewhere(store, station, at_broker, now):
        payloads = {topic: payload for topic, payload in payloads.items() if at_broker.get(topic) == payload}
    else:
        payloads = {topic: payload for topic, payload in at_broker.items() if _belongs(payload, station)} | payloads
    health = _parse(payloads.get(station_topic(station, "health"), b""), station) or {}
    for topic, payload in payloads.items():
        alert = _parse(payload, station) if is_alert_topic(topic) else None
        if alert and alert.keys() >= AlertMessage.__required_keys__ and alert["state"] != "clear":
            announce_alert(store, config, closing_alert(alert, health.get("name", station), successor, now), now)
    rules = [topic.rpartition("/")[2] for topic in payloads if is_alert_topic(topic)]
    topics = [*payloads, *(cap_topic(station, rule) for rule in rules if config.cap)]
    for topic in topics:
        store.outbox.clear(topic)
    store.retained.forget(station)
    store.station_rows.forget_alerts(station)
    return topics


def close_vanished(store: Store, config: Config, agent: str, configured: Collection[str], now: float) -> None:
    """Close the stations that have published and are no longer configured. A copy leaves them to its original."""
    gone = [station for station in store.retained.stations() if station not in configured]
    is_copy = store.get_text("agent") not in (None, agent)
    at_broker = {} if is_copy or not gone else _ask(store, config.broker, gone)
    with store.transaction():
        for station in gone:
            if is_copy:
                store.retained.forget(station)
            own = {topic: at_broker[topic] for topic in store.retained.payloads(station).keys() & at_broker}
            prefix = station_topic(station, "")
            own |= {topic: payload for topic, payload in at_broker.items() if topic.startswith(prefix)}
            count = len(close_station(store, config, station, own, now))
            log.warning(
                "%s is no longer configured: %d retained topic(s) are cleared, and its data kept", station, count
            )
        store.set_meta("agent", agent)


def filters_of(store: Store, station: str) -> list[str]:
    """Return the topic filters that cover all that a station has published."""
    prefix = station_topic(station, "")
    return [f"{prefix}#", *(topic for topic in store.retained.payloads(station) if not topic.startswith(prefix))]


def _ask(store: Store, broker: BrokerConfig, stations: list[str]) -> dict[str, bytes]:
    try:
        with retained_topics(broker) as topics:
            return topics.read([one for station in stations for one in filters_of(store, station)])
    except HazecastError as error:  # an agent that has taken a station over puts its topics back
        log.warning("cannot ask the broker what it retains: %s", error)
        return {}


def _belongs(payload: bytes, station: str) -> bool:
    """Return whether a payload is one of the station's messages or its Home Assistant device, and not a reading."""
    return _parse(payload, station) is not None or f'"unique_id":"{station_topic(station, "")}'.encode() in payload


def _parse(payload: bytes, station: str) -> Message | None:
    """Return one of the station's messages, or None for anything else."""
    try:
        message = from_json(payload, cache_strings="keys")
        if_current(message, 0)
        is_ours = message.keys() >= Envelope.__annotations__.keys() and message["station"] == station
    except (ValueError, TypeError, KeyError, AttributeError):
        return None
    return message if is_ours else None
