"""The doctor's checks of the gateway, the broker and the agent. None of them changes anything."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from datetime import UTC
from secrets import token_hex

from hazecast.air.hours import rfc3339
from hazecast.errors import HazecastError
from hazecast.field.findings import Finding, Result
from hazecast.field.published import Published, comes_back, fetch
from hazecast.field.sources import check_sources
from hazecast.field.summary import agent_trouble, current, moment, summarise
from hazecast.field.target import Target
from hazecast.field.words import ago, faults_text
from hazecast.forecast.bundle import load_bundle
from hazecast.messages.envelope import ROOT
from hazecast.service.config import LOOPBACK, Config
from hazecast.service.database import FILE_NAME, is_sound
from hazecast.service.models import candidates
from hazecast.service.shelf import EVERY_STATION, Shelf
from hazecast.service.store import Store
from hazecast.service.timing import EARLIEST, SKEW

LEAST_FREE, LITTLE_FREE = 50_000_000, 500_000_000
LONG_OUTBOX = 1000


def examine(target: Target, seconds: float) -> Iterator[Finding]:
    """Listens to the sources for `seconds` at most."""
    config = target.config
    if config:
        yield Finding("config", "ok", f"{len(config.stations)} station(s), graded by {config.standard.name}")
        yield _disk(config)
        yield _database(config)
        yield _model(config)
    else:
        yield Finding("gateway", "skip", "configuration, disk, database and model: run this there, with --config")
    try:
        published = fetch(target, ("health", "now", "alert/+"))
    except HazecastError as error:
        yield _clock(config, Published())
        yield Finding("broker", "fail", str(error))
        yield Finding("sources", "skip", "permissions, the agent and the sources need the broker")
        return
    yield _clock(config, published)
    yield from _connection(target)
    yield _permissions(target)
    yield from _agents(target, published)
    if config:
        yield from check_sources(target, config, seconds)
    else:
        yield Finding("sources", "skip", "only the configuration names them; `hazecast init --print` listens for any")
    yield from _stations(target, published)


def _disk(config: Config) -> Finding:
    folder = next(path for path in (config.state_dir, *config.state_dir.parents) if path.exists())
    if not folder.is_dir():
        return Finding("disk", "fail", f"{folder} is a file; give state_dir a folder")
    free = shutil.disk_usage(folder).free
    room = f"{free / 1e9:.1f} GB" if free >= 1e9 else f"{free / 1e6:.0f} MB"
    if free < LITTLE_FREE:
        result: Result = "fail" if free < LEAST_FREE else "warn"
        return Finding("disk", result, f"only {room} is free at {folder}; make room, or move state_dir")
    if not os.access(folder, os.W_OK):
        return Finding("disk", "fail", f"cannot write in {folder}; run this as the agent's user, or fix the owner")
    return Finding("disk", "ok", f"{room} free for {config.state_dir}")


def _database(config: Config) -> Finding:
    path = config.state_dir / FILE_NAME
    if not path.exists():
        return Finding("database", "ok", "none yet; the agent makes it when it starts")
    try:
        if not is_sound(config.state_dir):
            return Finding(
                "database", "fail", f"{path} is corrupt; restart the agent, which sets it aside and starts anew"
            )
        with Store(config.state_dir, read_only=True) as store:
            waiting = len(store.outbox)
    except (HazecastError, sqlite3.Error) as error:
        return Finding("database", "fail", f"cannot read {path}: {error}")
    if aside := sorted(config.state_dir.glob("corrupt-*")):
        return Finding("database", "warn", f"an earlier one was corrupt; check the disk, then remove {aside[-1]}")
    if waiting > LONG_OUTBOX:
        return Finding("database", "warn", f"{waiting} messages wait for the broker; check the agent's link")
    return Finding("database", "ok", f"sound, {path.stat().st_size / 1e6:.1f} MB")


def _model(config: Config) -> Finding:
    try:
        active = Shelf(config.state_dir).active()
        folders = {candidates(config, active, station)[0] for station in (EVERY_STATION, *active.history)}
        names = sorted(load_bundle(folder).name for folder in folders)
    except (HazecastError, OSError) as error:
        return Finding("model", "fail", f"{error}; `hazecast model rollback` returns to the one before")
    return Finding("model", "ok", f"{', '.join(names)} gives its known outputs")


def _clock(config: Config | None, published: Published) -> Finding:
    now = time.time()
    says = f"it says {rfc3339(now, UTC)}"
    if now < EARLIEST:
        return Finding("clock", "fail", f"{says}; set it, and give it a time server")
    stamps = {f"the agent {name}": moment(message["issued"]) for name, message in published.agents.items()}
    if config and (ran := _last_run(config)):
        stamps["the database"] = ran
    for witness, stamp in stamps.items():
        if stamp > now + SKEW:
            return Finding("clock", "fail", f"{says}, but {witness} has seen {rfc3339(stamp, UTC)}; set both clocks")
    return Finding("clock", "ok", f"{says}; no time server was asked")


def _last_run(config: Config) -> float | None:
    try:
        with Store(config.state_dir, read_only=True) as store:
            return store.fact("caught_up")
    except (HazecastError, sqlite3.Error):  # the database's own check says why
        return None


def _connection(target: Target) -> Iterator[Finding]:
    broker = target.broker
    login = f"as {broker.username}" if broker.username else "without a login"
    yield Finding("broker", "ok", f"connected to {target.where} {login}")
    if broker.secure:
        yield Finding("tls", "ok", f"the certificate is trusted, and made out to {broker.host}")
    elif broker.username and broker.host not in LOOPBACK:
        yield Finding("tls", "warn", "the password crosses the network unencrypted; turn TLS on if the broker has it")


def _permissions(target: Target) -> Finding:
    """A technician's login may well be read-only, but not the agent's."""
    try:
        if comes_back(target, f"{ROOT}/_doctor/{token_hex(8)}", b'{"probe": "hazecast doctor"}'):
            return Finding("permission", "ok", f"may publish and subscribe under {ROOT}/")
        problem = f"a probe under {ROOT}/_doctor/ did not come back; let this login read and write {ROOT}/#"
    except HazecastError as error:
        problem = str(error)
    return Finding("permission", "fail" if target.config else "warn", problem)


def _agents(target: Target, published: Published) -> Iterator[Finding]:
    own, now = target.agent, time.time()
    config = target.config
    if config and not (config.state_dir / FILE_NAME).exists() and own not in published.agents:
        yield Finding("agent", "warn", "it has not run here yet; start `hazecast run`")
        return
    agents = {name: message for name, message in published.agents.items() if own in (None, name)}
    if not agents:
        yield Finding("agent", "fail", f"none is at {target.where}; start `hazecast run`, and read its log")
    for name, message in agents.items():
        if trouble := agent_trouble(message, now):
            cure = "see its log" if message["problems"] else "start `hazecast run`, and read its log"
            yield Finding("agent", "fail", f"{name} {trouble}; {cure}")
        else:
            yield Finding("agent", "ok", f"{name} is online, release {message['version']}")


def _stations(target: Target, published: Published) -> Iterator[Finding]:
    """What the agent has found over hours, such as a stuck sensor, which a short listen cannot."""
    now, config = time.time(), target.config
    ours = {station.id for station in config.stations} if config else set()
    for name, messages in sorted(published.stations.items()):
        if config and name not in ours and not any(station.per_device for station in config.stations):
            continue
        summary, check = summarise(name, messages, now), f"station {name}"
        heard = "never" if summary.last_reading is None else ago(summary.last_reading, now)
        sensors = " ".join(alert.text for alert in summary.alerts if alert.kind == "sensor")
        if summary.condition == "faulty":
            trouble = faults_text(summary.faults) or sensors or "no usable pollutant in the last hour"
            yield Finding(
                check, "fail" if sensors or not summary.headline else "warn", f"{trouble}; inspect the sensor"
            )
        elif summary.condition == "maintenance":
            yield Finding(check, "warn", "under maintenance; `hazecast maintenance --end` ends it")
        elif config:
            continue  # its sources were checked at first hand
        elif summary.troubled:
            yield Finding(check, "fail", f"last reading {heard}; check the sensor's power, network and topic")
        elif not current(messages.get("health"), now):
            yield Finding(check, "fail", "no agent has reported on it for half an hour; start its agent")
        else:
            yield Finding(check, "ok", f"last reading {heard}")
