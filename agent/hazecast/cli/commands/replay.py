"""`hazecast replay`."""

import sys
import time
from pathlib import Path
from threading import Event
from typing import Annotated

from typer import Argument, Option

from hazecast.api.arguments import ReadOptions
from hazecast.cli.options.common import ConfigOption, StationOption
from hazecast.cli.options.files import reads_files
from hazecast.cli.reading import read_file
from hazecast.cli.state import find_station, has_state, opened
from hazecast.config.loading import load_config
from hazecast.config.schema import Config
from hazecast.errors import HazecastError, InputError
from hazecast.inputs import replay as replaying
from hazecast.messages.topics import agent_topic, station_topic
from hazecast.mqtt.client import temporary_client
from hazecast.service.history import check_grid

BATCH = 400  # by default Mosquitto queues 1000 messages for the agent, and drops the rest
WAIT_SECONDS = 10


@reads_files
def replay(
    file: Annotated[Path, Argument(metavar="FILE", help="A station file or an export, or - for standard input.")],
    config: ConfigOption,
    station: StationOption,
    file_options: ReadOptions,
    until_now: Annotated[
        bool, Option("--until-now", help="Move the file by whole days, and stop at the last full hour.")
    ] = False,
) -> None:
    """Publish a file as readings, to try out an agent. A station with live data is refused.

    \b
    Example:
      hazecast replay month.csv --config trial.toml --station trial --until-now
    """

    settings = load_config(config)
    target = find_station(settings, station)
    live = bool(target.config.sources)
    if not live and has_state(settings):
        with opened(settings, read_only=True) as store:
            live = store.stations.is_live(station)
    if live:
        raise InputError(
            f"{station} holds live data or has a source of it, which a replay would mix with; "
            "add a [[station]] for the trial, or use `hazecast import` for real history"
        )
    hours = read_file(file, file_options, settings.standard.celsius, target.zone).hours
    check_grid(target, hours)
    if until_now:
        hours = replaying.until_now(hours, time.time())
    readings = [(hour, payload) for hour, payload in replaying.payloads(hours) if payload]
    if not readings:
        raise InputError(f"no hour of {file} is left once it is moved by whole days; give a day of data or more")
    _publish(settings, station, readings)
    print(f"{station}: {len(readings)} hours published")


def _publish(config: Config, station: str, readings: list[tuple[int, bytes]]) -> None:

    online = Event()
    with temporary_client(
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


def _let_agent_catch_up(config: Config, station: str, hour: int, *, online: bool) -> None:
    """Wait until the agent has stored an hour or, if its store is not on this machine, for a second."""

    if not (online and has_state(config)):
        time.sleep(1)
        return
    give_up = time.monotonic() + WAIT_SECONDS
    with opened(config, read_only=True) as store:
        while not (store.readings.count(station, hour) or store.hours.get(station, hour)[0]):
            if time.monotonic() > give_up:
                raise HazecastError(f"the agent is not storing the readings of {station}; see its log")
            time.sleep(0.02)
