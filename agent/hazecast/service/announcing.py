"""Sends an alert on all its ways: to the broker, into the record, to the routes, and as CAP."""

from hazecast.config.schema import Config
from hazecast.config.stations import Station
from hazecast.messages.envelope import Message, parse_time
from hazecast.messages.topics import station_topic
from hazecast.notifications.cap_types import CapConfig
from hazecast.service.delivery.queue import queue_alert
from hazecast.storage.store import Store


def announce_alert(store: Store, config: Config, message: Message, now: float, station: Station | None = None) -> None:
    """Queue an alert everywhere, in the caller's transaction. `station` is None for one that is no longer served."""
    store.outbox.add(message["station"], station_topic(message["station"], "alert", message["rule"]), message)
    if message["notify"]:
        store.record.add_alert(message)
    queue_alert(store, config.routes, message, now)
    if config.cap:
        _queue_cap(store, config, config.cap, message, station)


def _queue_cap(store: Store, config: Config, sender: CapConfig, message: Message, station: Station | None) -> None:
    from hazecast.notifications.cap import cap_alert

    name, rule, issued = message["station"], message["rule"], parse_time(message["issued"])
    earlier = store.cap_alerts.of_episode(name, rule, message["episode"])
    if not earlier and message["state"] == "clear":  # it began before [cap] was set, so there is nothing to cancel
        return
    # A renewal is sent too, or the alert would expire while the air is still bad.
    if earlier and not message["notify"] and parse_time(message["expires"]) <= earlier[-1].expires:
        return
    standing = [alert for alert in earlier[:-1] if alert.expires > issued] + earlier[-1:]
    place, position = (station.name, station.config.position) if station else (name, None)
    store.cap_alerts.add(name, rule, cap_alert(message, standing, sender, config.standard, place, position))
