"""The names of the agent's MQTT topics, and how to take one apart."""

ROOT = "hazecast"
AGENTS = "_agent"  # in place of a station's id, which cannot start with _
RESULTS = ("now", "live", "forecast", "outlook", "health", "alert", "test-alert")


def station_topic(station: str, *levels: str) -> str:
    """Return the topic of one kind of a station's messages."""
    return "/".join((ROOT, station, *levels))


def agent_topic(agent: str) -> str:
    """Return the topic of an agent's status."""
    return f"{ROOT}/{AGENTS}/{agent}"


def probe_topic(name: str) -> str:
    """Return a topic on which a message is sent only to see whether it comes back."""
    return f"{ROOT}/_doctor/{name}"


def split_topic(topic: str) -> tuple[str, str]:
    """Return the station and the kind of message, such as alert/smog; or AGENTS and an agent's id."""
    owner, _, kind = topic.removeprefix(f"{ROOT}/").partition("/")
    return owner, kind


def is_alert_topic(topic: str) -> bool:
    """Return whether a topic holds the state of some station's alert rule."""
    return topic.startswith(f"{ROOT}/") and topic.split("/")[2:-1] == ["alert"]


def is_own_topic(topic: str) -> bool:
    """Return whether agents publish on a topic: a station's results, a status, or what Home Assistant is sent."""
    if not topic.startswith(f"{ROOT}/"):
        return topic.startswith(f"homeassistant/device/{ROOT}")
    owner, kind = split_topic(topic)
    return owner == AGENTS or kind.partition("/")[0] in RESULTS
