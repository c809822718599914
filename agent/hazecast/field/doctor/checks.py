"""The doctor's checks of the gateway, the broker and the agent. None of them changes anything."""

import os
import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from datetime import UTC
from secrets import token_hex

from hazecast.air.hours import rfc3339
from hazecast.config.schema import LOOPBACK, Config
from hazecast.config.stations import StationRegistry
from hazecast.errors import HazecastError
from hazecast.field.doctor.findings import Finding, Result, Verdict
from hazecast.field.doctor.routes import check_routes
from hazecast.field.doctor.sources import check_sources
from hazecast.field.status.published import Published, comes_back, fetch
from hazecast.field.status.summary import Summary, agent_trouble, summarise
from hazecast.field.target import Target
from hazecast.field.words import faults_text, last_heard
from hazecast.forecasting.bundle import load_bundle
from hazecast.messages.envelope import Message, if_current, parse_time
from hazecast.messages.topics import ROOT, probe_topic
from hazecast.service.timing import EARLIEST, SKEW
from hazecast.storage.damage import find_damage
from hazecast.storage.database import FILE_NAME
from hazecast.storage.model_registry import EVERY_STATION, ModelRegistry
from hazecast.storage.store import Store

MIN_FREE_BYTES, LOW_FREE_BYTES = 50_000_000, 500_000_000
LONG_OUTBOX = 1000


def examine(target: Target, seconds: float) -> Iterator[Finding]:
    """Yield the result of every check. The sources are listened to for `seconds` at most."""
    config = target.config
    if config:
        yield Finding("config", "ok", f"{len(config.stations)} station(s), graded by {config.standard.name}")
        yield _disk(config)
        yield _database(config)
        yield _model(config)
        yield from check_routes(config)
    else:
        yield Finding("gateway", "skip", "configuration, disk, database and model: run this there, with --config")
    try:
        published = fetch(target, ("health", "now", "alert/+"))
    except HazecastError as error:
        yield _clock(config, Published())
        yield Finding("broker", "fail", str(error))
        yield Finding("sources", "skip", "permissions, the agent and the sources need the broker")
        if config:
            yield from check_sources(None, config, seconds)  # those that are polled
        return
    yield _clock(config, published)
    yield from _connection(target)
    yield _permissions(target)
    yield from _agents(target, published)
    if config:
        starts = [parse_time(message["started"]) for message in target.own_agents(published.agents).values()]
        yield from check_sources(target, config, seconds, time.time() - min(starts) if starts else 0)
    else:
        yield Finding("sources", "skip", "only the configuration names them; `hazecast init --print` listens for any")
    yield from _stations(target, published)


def _size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def _disk(config: Config) -> Finding:
    folder = next(path for path in (config.state_dir, *config.state_dir.parents) if path.exists())
    if not folder.is_dir():
        return Finding("disk", "fail", f"{folder} is a file; give state_dir a folder")
    free = shutil.disk_usage(folder).free
    room = _size(free)
    if free < LOW_FREE_BYTES:
        result: Result = "fail" if free < MIN_FREE_BYTES else "warn"
        return Finding("disk", result, f"only {room} is free at {folder}; make room, or move state_dir")
    if not os.access(folder, os.W_OK):
        return Finding("disk", "fail", f"cannot write in {folder}; run this as the agent's user, or fix the owner")
    return Finding("disk", "ok", f"{room} free for {config.state_dir}")


def _database(config: Config) -> Finding:
    path = config.state_dir / FILE_NAME
    if not path.exists():
        return Finding("database", "ok", "none yet; the agent makes it when it starts")
    try:
        if damage := find_damage(path):
            return Finding(
                "database", "fail", f"{path} is corrupt: {damage}; restart the agent, which soon rebuilds it"
            )
        with Store(config.state_dir, read_only=True) as store:
            waiting = len(store.outbox)
    except (HazecastError, sqlite3.Error) as error:
        return Finding("database", "fail", f"cannot read {path}: {error}")
    if aside := sorted(config.state_dir.glob("corrupt-*")):
        return Finding("database", "warn", f"an earlier one was corrupt; check the disk, then remove {aside[-1]}")
    if waiting > LONG_OUTBOX:
        return Finding("database", "warn", f"{waiting} messages wait for the broker; check the agent's link")
    return Finding("database", "ok", f"sound, {_size(path.stat().st_size)}")


def _model(config: Config) -> Finding:
    try:
        registry = ModelRegistry(config.state_dir, config.model)
        folders = set(map(registry.resolve, [EVERY_STATION, *registry.stations_with_own_model()]))
        names = sorted(load_bundle(folder).name for folder in folders)
    except (HazecastError, OSError) as error:
        return Finding("model", "fail", f"{error}; `hazecast model rollback` returns to the one before")
    return Finding("model", "ok", f"{', '.join(names)} gives its known outputs")


def _clock(config: Config | None, published: Published) -> Finding:
    now = time.time()
    says = f"it says {rfc3339(now, UTC)}"
    if now < EARLIEST:
        return Finding("clock", "fail", f"{says}; set it, and give it a time server")
    stamps = {f"the agent {name}": parse_time(message["issued"]) for name, message in published.agents.items()}
    if config and (ran := _last_run(config)):
        stamps["the database"] = ran
    for witness, stamp in stamps.items():
        if stamp > now + SKEW:
            return Finding("clock", "fail", f"{says}, but {witness} has seen {rfc3339(stamp, UTC)}; set both clocks")
    return Finding("clock", "ok", f"{says}; no time server was asked")


def _last_run(config: Config) -> float | None:
    try:
        with Store(config.state_dir, read_only=True) as store:
            return store.get_meta("caught_up")
    except (HazecastError, sqlite3.Error):  # the database's own check says why
        return None


def _connection(target: Target) -> Iterator[Finding]:
    broker = target.broker
    login = f"as {broker.username}" if broker.username else "without a login"
    yield Finding("broker", "ok", f"connected to {target.where} {login}")
    if broker.secure:
        yield Finding("tls", "ok", f"the certificate is trusted, and made out to {broker.host}")
    elif broker.username and broker.host not in LOOPBACK and not re.fullmatch(r"127[.\d]+", broker.host):
        yield Finding("tls", "warn", "the password crosses the network unencrypted; turn TLS on if the broker has it")


def _permissions(target: Target) -> Finding:
    """Check that a message comes back. A technician's login may well be read-only, but not the agent's."""
    probe = probe_topic("")
    try:
        if comes_back(target, probe + token_hex(8), b'{"probe": "hazecast doctor"}'):
            return Finding("permission", "ok", f"may publish and subscribe: a probe under {probe} came back")
        problem = f"a probe under {probe} did not come back"
    except HazecastError as error:
        problem = str(error)
    if target.config:
        return Finding("permission", "fail", f"{problem}; the broker's ACL must let the agent read and write {ROOT}/#")
    return Finding("permission", "warn", f"{problem}; that is right for a read-only login, but not for the agent's")


def _agents(target: Target, published: Published) -> Iterator[Finding]:
    config, now = target.config, time.time()
    if config and not (config.state_dir / FILE_NAME).exists() and target.agent not in published.agents:
        yield Finding("agent", "warn", "it has not run here yet; start `hazecast run`")
        return
    agents = target.own_agents(published.agents)
    if not agents:
        yield Finding("agent", "fail", target.no_agent)
    for name, message in agents.items():
        if trouble := agent_trouble(message, now):
            cure = "see its log" if message["problems"] else "start `hazecast run`, and read its log"
            if not (config or message["problems"]):
                cure += f"; if it was replaced, `hazecast agent forget {name}`"
            yield Finding("agent", "fail", f"{name} {trouble}; {cure}")
            continue
        yield Finding("agent", "ok", f"{name} is online, release {message['version']}")
        if config and (unheard := [one for one in StationRegistry(config).stations if one not in published.stations]):
            yield Finding(
                "agent",
                "warn",
                f"the broker has no message of {len(unheard)} station(s), such as {unheard[0]}; restart the agent "
                f"if they are new, or check that the broker's ACL lets it write {ROOT}/{unheard[0]}/#",
            )


def _stations(target: Target, published: Published) -> Iterator[Finding]:
    """Yield what the agent has found over hours, such as a stuck sensor, which a short listen cannot."""
    now, config = time.time(), target.config
    names = set(published.stations)
    if config and not any(station.per_device for station in config.stations):
        names &= {station.id for station in config.stations}
    for name in sorted(names):
        messages = published.stations[name]
        summary, health = summarise(name, messages, now), messages.get("health")
        # With a configuration, whether readings come was checked at first hand.
        verdicts = [_sensors(summary) or (None if config else _data_age(summary, health, now)), _rejections(health)]
        yield from (Finding(f"station {name}", *verdict) for verdict in verdicts if verdict)


def _sensors(summary: Summary) -> Verdict | None:
    if summary.condition == "maintenance":
        return "warn", "under maintenance; `hazecast maintenance --end` ends it"
    if summary.condition != "faulty":
        return None
    alerts = " ".join(alert.text for alert in summary.alerts if alert.kind == "sensor")
    trouble = faults_text(summary.faults) or alerts or "no usable pollutant in the last hour"
    return "fail" if alerts or not summary.headline else "warn", f"{trouble}; inspect the sensor"


def _data_age(summary: Summary, health: Message | None, now: float) -> Verdict:
    heard = last_heard(summary.last_reading, now)
    if summary.troubled:
        return "fail", f"{heard}; check the sensor's power, network and topic"
    if not if_current(health, now):
        return "fail", "no agent has reported on it for half an hour; start its agent"
    return "ok", heard


def _rejections(health: Message | None) -> Verdict | None:
    """Warn of rejected messages, but not of retained ones with no time, which come at every start."""
    count = sum(count for reason, count in health["rejected"].items() if reason != "retained") if health else 0
    if health and count:
        return "warn", f"the agent has rejected {count} since it started, last: {health['last_rejection']}"
    return None
