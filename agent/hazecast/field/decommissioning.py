"""Renames and retires stations, and forgets agents: in the store, in the configuration and at the broker."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hazecast.config.editing import with_station_renamed, without_station
from hazecast.config.schema import BrokerConfig, Config
from hazecast.config.stations import StationRegistry
from hazecast.errors import HazecastError, InputError
from hazecast.field.ids import check_ids
from hazecast.field.status.published import read_message
from hazecast.messages.envelope import if_current
from hazecast.messages.topics import agent_topic, station_topic
from hazecast.mqtt.client import temporary_client
from hazecast.mqtt.retained import retained_topics
from hazecast.service.identity import client_id
from hazecast.service.retirement import close_station, filters_of, watched_elsewhere
from hazecast.storage.files import write_synced
from hazecast.storage.model_registry import ModelRegistry
from hazecast.storage.store import Store
from hazecast.text import decode_text

DISCOVERY_TOPICS = "homeassistant/device/+/config"
MAX_SHARED_HOURS = 2  # the agent may have closed the hours around the change under both ids


def rename_station(store: Store, config: Config, path: Path, old: str, new: str, now: float) -> Iterator[str]:
    """Move a station's history and models to a new id and close the old one. Yield what was done."""
    check_ids(old, new)
    configured = {station.id: station for station in config.stations}
    if old == new or (old in configured and new in configured):
        raise InputError(f"there already is a station {new}; choose another id, or remove {old} from {path} first")
    if old not in configured and not store.station_rows.exist(old):
        raise InputError(f"there is no station {old!r}, in {path} or in the stored data")
    if old not in configured and new not in configured:
        raise InputError(f"neither {old} nor {new} is a [[station]] of {path}; add one with the id {new} first")
    if (count := len(store.station_rows.shared_hours(old, new))) > MAX_SHARED_HOURS:
        raise InputError(f"{old} and {new} both have data for {count} hours, so they cannot be one station")
    text = _edited(path, with_station_renamed(_read(path), old, new))

    at_broker = _retained(store, config.broker, old)
    with store.transaction():
        topics = close_station(store, config, old, at_broker or {}, now, successor=new)
        hours = store.station_rows.move(old, new)
        store.station_rows.detach_from_pattern(new)
    ModelRegistry(config.state_dir).rename_station(old, new)
    yield f"{old} is now {new}, with {hours} hours of history"
    yield from _save(path, text)
    yield _send(store, config.broker, topics, reachable=at_broker is not None)
    if not (configured.get(old) or configured[new]).sources:
        yield f"its sensor must now publish to {station_topic(new, 'reading')}"


def retire_station(store: Store, config: Config, path: Path, name: str, now: float) -> Iterator[str]:
    """Close a station and take it out of the configuration. Yield what was done."""
    check_ids(name)
    is_only = [station.id for station in config.stations] == [name]
    text = None if is_only else _edited(path, without_station(_read(path), name))
    is_own = name in StationRegistry(config).stations or store.station_rows.exist(name)
    at_broker = _retained(store, config.broker, name)
    if not is_own and watched_elsewhere(store, name, at_broker or {}, now):
        raise InputError(f"another agent has reported on {name} in the last half hour; retire it there, or wait")

    with store.transaction():
        topics = close_station(store, config, name, at_broker or {}, now)
        store.station_rows.detach_from_pattern(name)
    if not (is_own or topics):
        raise InputError(f"there is no station {name!r}, in {path}, in the stored data or at the broker")
    yield f"{name} is retired" + ("; its history is kept, and is back if it is configured again" if is_own else "")
    yield from _save(path, text)
    yield _send(store, config.broker, topics, reachable=at_broker is not None)
    if is_only:
        yield f"it stays in {path}, which needs a station; put another in its place before the agent is started"


def forget_agent(broker: BrokerConfig, name: str, now: float) -> None:
    """Clear an agent's retained status, and end the session for which the broker would queue readings for ever."""
    check_ids(name)
    topic = agent_topic(name)
    with retained_topics(broker) as topics:
        if not (payload := topics.read([topic]).get(topic)):
            raise InputError(f"the broker knows no agent {name!r}; `hazecast status` lists those that it does")
        status = read_message(topic, payload)
        if status and status["expires"] and if_current(status, now):
            raise InputError(f"the agent {name} is online; stop it first")
        with temporary_client(broker, client_id=client_id(name)):
            topics.write(topic, b"")
        if topics.read([topic]):
            raise HazecastError(f"the broker keeps {topic}; use a login that may write it, such as an agent's")


def _read(path: Path) -> str:
    data = path.read_bytes()
    text, _ = decode_text(data, json.detect_encoding(data), errors="surrogateescape")
    return text.replace("\N{NO-BREAK SPACE}", " ")


def _edited(path: Path, text: str) -> str | None:
    """Return the configuration's new text, or None if it stays as it is."""
    if text == _read(path):
        return None
    if not os.access(path, os.W_OK):
        raise InputError(f"cannot write {path}; use sudo, or make the change there by hand and run this again")
    return text


def _save(path: Path, text: str | None) -> Iterator[str]:
    if text is not None:
        write_synced(path, text.encode(errors="surrogateescape"))  # in place, which keeps its owner and who may read it
        yield f"{path} was changed to match"


def _retained(store: Store, broker: BrokerConfig, station: str) -> dict[str, bytes] | None:
    """Return what the broker retains of a station, or None if it cannot be asked."""
    try:
        with retained_topics(broker) as topics:
            found = topics.read(filters_of(store, station))
            return found if store.retained.payloads(station) else found | topics.read([DISCOVERY_TOPICS])
    except HazecastError:
        return None


def _send(store: Store, broker: BrokerConfig, topics: list[str], *, reachable: bool) -> str:
    """Send what the outbox holds for the topics, and say how that went. What is not cleared waits for the agent."""
    waiting = store.outbox.of_topics(topics)
    left: set[str] = set(topics)
    if reachable and topics:
        with suppress(HazecastError), retained_topics(broker) as retained:
            for _, topic, payload in waiting:
                retained.write(topic, payload)
            left = set(retained.read(topics))
    with store.transaction():
        store.outbox.delete([number for number, topic, _ in waiting if topic not in left])
    if left:
        return f"the broker has yet to clear {len(left)} retained topic(s); the agent sees to that when it starts"
    return f"its open episodes are ended, and {len(topics)} retained topic(s) cleared"
