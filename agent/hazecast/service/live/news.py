"""Tells whether a station's last minutes contradict what was last published about it."""

from hazecast.air.hours import rfc3339
from hazecast.alerts.episodes import is_news
from hazecast.alerts.rules import threshold_of
from hazecast.config.schema import Config
from hazecast.config.stations import Station
from hazecast.forecasting.overtaken import has_moved_on, is_overtaken
from hazecast.messages.envelope import Message, if_current
from hazecast.messages.live import silent_since
from hazecast.messages.topics import station_topic
from hazecast.pipeline.live import LiveStages
from hazecast.storage.store import Store


def raises_alert(store: Store, station: Station, config: Config, live: LiveStages) -> bool:
    """Return whether the minutes would raise a rule's episode, or make it worse."""
    for rule in config.rules:
        if rule.applies_to(station.id) and (recent := live.evidence(threshold_of(rule, live.standard))).sustained:
            last = store.stations.alert_state(station.id)[0].rules.get(rule.id)
            if is_news(last.episode if last else None, recent):
                return True
    return False


def overtakes_forecast(store: Store, station: Station, live: LiveStages) -> bool:
    """Return whether the published forecast of the hour under way needs revising, or revising again."""
    forecast = if_current(store.retained.last(station_topic(station.id, "forecast")), live.air.now)
    if forecast is None:
        return False
    start = rfc3339(live.hour, station.zone)
    for pollutant, running in live.running_hours():
        ahead, bands = forecast["pollutants"].get(pollutant, {}), live.standard.bands(pollutant)
        hour = next((one for one in ahead.get("hours", ()) if one["time"] == start), None)
        if "revised_for" in ahead:
            if has_moved_on(running, ahead["revised_for"], bands):
                return True
        elif hour and is_overtaken(running, hour["q10"], hour["q50"], hour["q90"], bands):
            return True
    return False


def changes_health(store: Store, station: Station, live: Message, now: float) -> bool:
    """Return whether a sensor has fallen silent, or has been heard again or for the first time."""
    health = store.retained.last(station_topic(station.id, "health"))
    if health is None:
        return True
    said = health.get("silent", {}).keys() & live["pollutants"].keys()
    woken = health["status"] in ("no_data", "stale") and if_current(live, now)
    return bool(woken) or said != silent_since(live, now).keys()
