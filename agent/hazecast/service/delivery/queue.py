"""Keeps each route's deliveries in step with the alerts, inside the caller's transaction."""

from collections.abc import Collection, Iterable

from hazecast.config.notify import NotifyRoute
from hazecast.messages.envelope import Message
from hazecast.messages.topics import station_topic
from hazecast.notifications.gathering import Group
from hazecast.notifications.news import Heard, after_telling, follow, is_news
from hazecast.storage.store import Store


def queue_alert(store: Store, routes: Iterable[NotifyRoute], message: Message, now: float) -> None:
    """Queue an alert for the routes to which it is news, in place of any earlier one that they were not told."""
    for route in routes:
        if route.settings.covers(message):
            heard = follow(store.deliveries.heard(route.key, message["station"], message["rule"]), message)
            news, states = _is_news(route, heard, message, now), route.settings.states
            if news and states and message["state"] not in states:
                # A warning that is passed over still has an end to tell, and one whose end is can begin again.
                news, heard = False, heard if message["state"] == "watch" else after_telling(heard, message, now)
            store.deliveries.save(route.key, message, heard, now if news else None)


def queue_what_holds(
    store: Store, route: NotifyRoute, stations: Iterable[str], rules: Collection[str], now: float
) -> None:
    """Queue the present alerts that a route has not heard, because it is new or has just opened."""
    for station in stations:
        for rule in rules:
            if message := store.retained.last(station_topic(station, "alert", rule)):
                queue_alert(store, [route], message, now)


def take_news(store: Store, route: NotifyRoute, now: float) -> dict[Group, list[Message]]:
    """Return the alerts that a route is to be told, and give up on those that have expired."""
    groups: dict[Group, list[Message]] = {}
    for message in store.deliveries.due(route.key):
        place = (route.key, message["station"], message["rule"])
        if route.settings.covers(message) and _is_news(route, store.deliveries.heard(*place), message, now):
            groups.setdefault((message["rule"], message["state"]), []).append(message)
        else:
            store.deliveries.drop(*place)
    return groups


def record_delivery(store: Store, route: NotifyRoute, messages: Iterable[Message], now: float) -> None:
    """Note that a route has been told, and queue what has become news while that was under way."""
    for message in messages:
        place = (route.key, message["station"], message["rule"])
        latest = store.deliveries.latest(*place) or message
        store.deliveries.save(route.key, latest, after_telling(store.deliveries.heard(*place), message, now), None)
        if latest["id"] != message["id"]:
            queue_alert(store, [route], latest, now)


def _is_news(route: NotifyRoute, heard: Heard, message: Message, now: float) -> bool:
    opened = route.active.open_since(now) or 0
    return is_news(heard, message, now, everything=route.settings.everything, open_since=min(opened, now))
