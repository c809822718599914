"""`hazecast replay`."""

import sys
import time
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hazecast.cli.files import load, reads_files
from hazecast.cli.options import ConfigOption, StationOption
from hazecast.errors import HazecastError, InputError

if TYPE_CHECKING:
    from hazecast.inputs.files import FileOptions
    from hazecast.service.config import Config

BATCH = 400  # by default Mosquitto queues 1000 messages for the agent, and drops the rest
WAIT_SECONDS = 10


@reads_files
def replay(
    file: Annotated[Path, Argument(metavar="FILE", help="A station file, or a portal's or logger's export.")],
    config: ConfigOption,
    station: StationOption,
    file_options: "FileOptions",
    until_now: Annotated[
        bool, Option("--until-now", help="Move the file by whole days, and stop at the last full hour.")
    ] = False,
) -> None:
    """Publish a file as readings, to try out an agent. A station with live data is refused.

    \b
    Example:
      hazecast replay month.csv --config trial.toml --station trial --until-now
    """
    from hazecast.cli.stations import find_station, has_state, opened
    from hazecast.service import replay as replaying
    from hazecast.service.config import load_config
    from hazecast.service.history import check_grid

    settings = load_config(config)
    target = find_station(settings, station)
    live = bool(target.config.sources)
    if not live and has_state(settings):
        with opened(settings, read_only=True) as store:
            live = store.is_live(station)
    if live:
        raise InputError(
            f"{station} holds live data or has a source of it, which a replay would mix with; "
            "add a [[station]] for the trial, or use `hazecast import` for real history"
        )
    hours = load(file, file_options, target.zone, celsius=settings.standard.celsius)
    check_grid(target, hours)
    if until_now:
        hours = replaying.until_now(hours, time.time())
    readings = [(hour, payload) for hour, payload in replaying.payloads(hours) if payload]
    if not readings:
        raise InputError(f"no hour of {file} is left once it is moved by whole days; give a day of data or more")
    _publish(settings, station, readings)
    print(f"{station}: {len(readings)} hours published")


def _publish(config: "Config", station: str, readings: list[tuple[int, bytes]]) -> None:
    from hazecast.messages.envelope import agent_topic, station_topic
    from hazecast.service.client import visit

    online = Event()
    with visit(
        config.broker, [agent_topic("+")], lambda m: online.set() if b'"online"' in m.payload else None
    ) as client:
        if not online.wait(WAIT_SECONDS / 2):
            print(
                "no agent is online at the broker; only one that has connected before will get these",
                file=sys.stderr,
            )
        for first in range(0, len(readings), BATCH):
            if first:
                _let_agent_catch_up(config, station, readings[first - 1][0], online=online.is_set())
            sent = [
                client.publish(station_topic(station, "reading"), p, qos=1) for _, p in readings[first : first + BATCH]
            ]
            if sent[-1].rc == 0:
                sent[-1].wait_for_publish(WAIT_SECONDS)
            if sent[-1].rc != 0 or not sent[-1].is_published():
                raise HazecastError(f"the broker stopped taking readings after about {first}; run the replay again")


def _let_agent_catch_up(config: "Config", station: str, hour: int, *, online: bool) -> None:
    """Watches the store where it is on this machine, and otherwise leaves the agent a second."""
    from hazecast.cli.stations import has_state, opened

    if not (online and has_state(config)):
        time.sleep(1)
        return
    give_up = time.monotonic() + WAIT_SECONDS
    with opened(config, read_only=True) as store:
        while not (store.inbox.count(station, hour) or store.archive.get(station, hour)[0]):
            if time.monotonic() > give_up:
                raise HazecastError(f"the agent is not storing the readings of {station}; see its log")
            time.sleep(0.02)
