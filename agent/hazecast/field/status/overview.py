"""What `hazecast status` knows: from the agent's store where that is at hand, or else from the broker."""

import sqlite3
from dataclasses import dataclass, field
from typing import Any

from hazecast.config.schema import Config
from hazecast.config.stations import StationRegistry
from hazecast.errors import HazecastError, InputError
from hazecast.field.status.published import STATION_KINDS, Published, fetch
from hazecast.field.status.stored import newest_values, stored_summary
from hazecast.field.status.summary import Messages, Summary, agent_trouble, summarise, worst_first
from hazecast.field.target import Target
from hazecast.messages.envelope import Message, if_current
from hazecast.storage.database import FILE_NAME
from hazecast.storage.store import Store


@dataclass
class Overview:
    """All that `status` shows. `troubles` are reasons why the stations may not be watched at all."""

    source: str
    now: float
    agents: dict[str, Message] = field(default_factory=dict)
    stations: list[tuple[Summary, Messages]] = field(default_factory=list)
    newest: dict[str, str] = field(default_factory=dict)  # the values of stations that have no hour yet
    troubles: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)

    def watched(self, messages: Messages) -> bool:
        """Return whether an agent watches a station. Its messages name none, but a running one renews `health`."""
        alive = any(m["status"] == "online" and m["expires"] and if_current(m, self.now) for m in self.agents.values())
        return alive and ("health" not in messages or if_current(messages["health"], self.now) is not None)

    def document(self) -> dict[str, Any]:
        stations = [self._station_document(summary, messages) for summary, messages in self.stations]
        sound = all(station["watched"] and station["condition"] == "ok" for station in stations)
        return {
            "schema": 1,
            "ok": bool(stations) and sound and not self.troubles,
            "source": self.source,
            "troubles": self.troubles,
            "not_checked": self.not_checked,
            "agents": [{**m, "trouble": agent_trouble(m, self.now)} for m in self.agents.values()],
            "stations": stations,
        }

    def _station_document(self, summary: Summary, messages: Messages) -> dict[str, Any]:
        """Return a station for --json, with null for a message that has expired."""
        return {
            "station": summary.station,
            "name": summary.name,
            "condition": summary.condition,
            "watched": self.watched(messages),
            "data_age": None if summary.last_reading is None else round(self.now - summary.last_reading),
            "model": messages.get("health", {}).get("model"),
            "faults": summary.faults,
            "silent": summary.silent,
            "alerts": [
                {"rule": alert.rule, "kind": alert.kind, "state": alert.state, "text": alert.text}
                for alert in summary.alerts
            ],
            **{
                kind: if_current(messages.get(kind), self.now)
                for kind in ("live", "now", "forecast", "outlook", "health")
            },
        }


def look(target: Target, station: str | None, now: float) -> Overview:
    """Return the overview of one station or all, the worst first."""
    config = target.config
    if config and (config.state_dir / FILE_NAME).exists():
        overview = _from_store(target, config, station, now)
    else:
        overview = _from_broker(target, station, now)
    overview.troubles += [
        f"the agent {name} {trouble}"
        for name, message in overview.agents.items()
        if (trouble := agent_trouble(message, now))
    ]
    overview.stations.sort(key=lambda pair: worst_first(pair[0]))
    return overview


def _from_store(target: Target, config: Config, only: str | None, now: float) -> Overview:
    overview, published = Overview(str(config.state_dir / FILE_NAME), now), Published()
    try:
        published = fetch(target, ("live",), only)  # which is never stored
        _add_agents(overview, target, published)
    except HazecastError as error:
        overview.troubles.append(str(error))
        overview.not_checked.append("whether the agent runs, which only the broker can tell")
    try:
        with Store(config.state_dir, read_only=True) as store:
            registry = StationRegistry(config, store.stations.of_devices())
            for station in [registry.station(only)] if only else registry.stations.values():
                messages: Messages = {**store.retained.of_station(station.id), **published.stations.get(station.id, {})}
                summary = stored_summary(store, station, messages, now, config.standard)
                overview.stations.append((summary, messages))
                if summary.condition == "collecting":
                    overview.newest[station.id] = newest_values(store, station, now)
    except sqlite3.Error as error:
        raise HazecastError(f"cannot use {overview.source} ({error}); `hazecast doctor` checks it") from None
    return overview


def _from_broker(target: Target, only: str | None, now: float) -> Overview:
    overview, published = Overview(target.where, now), fetch(target, STATION_KINDS, only)
    if only and not published.stations:
        raise InputError(f"{target.where} has no message of a station {only!r}; leave out --station to see all")
    configured = list(StationRegistry(target.config).stations) if target.config and not only else []
    stations: dict[str, Messages] = {**{name: {} for name in configured}, **published.stations}
    overview.stations = [(summarise(name, messages, now), messages) for name, messages in stations.items()]
    _add_agents(overview, target, published)
    overview.not_checked.append("the agent's store; this is what it last published, up to 10 minutes ago")
    overview.not_checked += [f"{topic}, which holds no message of ours" for topic in published.unreadable[:5]]
    return overview


def _add_agents(overview: Overview, target: Target, published: Published) -> None:
    overview.agents = target.own_agents(published.agents)
    if not overview.agents:
        overview.troubles.append(target.no_agent)
