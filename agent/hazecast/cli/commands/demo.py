"""`hazecast demo`."""

import logging
import time
from datetime import UTC
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

from hazecast.air.hours import HOUR, Hours
from hazecast.api.arguments import ReadOptions, to_options
from hazecast.aqi import DEFAULT_STANDARD
from hazecast.aqi.standards import load_standard
from hazecast.cli.options.common import ModelOption, StandardOption
from hazecast.cli.options.files import reads_files
from hazecast.cli.process import start_logging, stop_on_signal
from hazecast.cli.reading import read_file
from hazecast.cli.views.demo import hour_view, minute_view, network_view
from hazecast.cli.views.messages import plain
from hazecast.config.schema import StationConfig
from hazecast.demo.network import simulated_network
from hazecast.demo.samples import clean_around
from hazecast.demo.session import STATION, demo_session
from hazecast.errors import InputError
from hazecast.forecasting.bundle import load_bundle
from hazecast.inputs.replay import until_now
from hazecast.inputs.simulated import simulate
from hazecast.service.timing import EARLIEST

HISTORY_HOURS = 14 * 24
SIMULATED_HOURS = 365 * 24


@reads_files
def demo(
    file_options: ReadOptions,
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="Hours to play; by default a simulated sensor, with smoke.")
    ] = None,
    hours: Annotated[int | None, Option(min=1, metavar="N", help="Stop after this many hours.")] = None,
    pace: Annotated[
        float | None,
        Option(min=0, metavar="SECONDS", help="How long an hour takes: 2, or no time with --hours in a pipe."),
    ] = None,
    network: Annotated[bool, Option("--network", help="Six simulated stations, as smoke crosses them.")] = False,
    standard: StandardOption = DEFAULT_STANDARD,
    model: ModelOption = None,
) -> None:
    """See it work: a broker, a station and the real agent on this machine, in fast time.

    \b
    Examples:
      hazecast demo
      hazecast demo --network
      hazecast demo station.csv --standard cn-2026 --hours 48
    """
    stop = stop_on_signal()

    grading = load_standard(standard)
    if model:
        load_bundle(model)  # the agent would carry on with the starter, which is not what was asked for
    if network and file:
        raise InputError("--network plays simulated stations; leave out FILE")
    if network:
        title = "Simulated network (made-up values)"
        stations = simulated_network(HISTORY_HOURS, time.time(), to_options(file_options).timezone or UTC)
        parts = [(station, own.rows(0, HISTORY_HOURS), own.rows(HISTORY_HOURS, len(own))) for station, own in stations]
    else:
        title = f"Replay of {file.name}" if file else "Simulated station (made-up values)"
        own = read_file(file, file_options, grading.celsius).hours if file else _simulated(file_options)
        parts = [(StationConfig(id=STATION, name=title, timezone=own.zone, wait=0), *_split(own))]
    coming = {station.id: rest.rows(0, min(hours or len(rest), len(rest))) for station, _, rest in parts}
    start_logging(logging.ERROR)
    console, zone = Console(), parts[0][1].zone
    pause = pace if pace is not None else 0 if hours and not console.is_terminal else 2
    with demo_session([(station, history) for station, history, _ in parts], grading, model) as running:
        address = f"Page: {running.page}   Broker: 127.0.0.1:{running.broker_port}   Ctrl+C stops."
        console.print(plain(f"{title}, in fast time.", "bold"))
        console.print(plain(address))
        for step in running.play_means(coming) if file or network else running.play_samples(coming[STATION]):
            if not step.is_hour:
                console.print(minute_view(step.time, zone, step.messages))
            elif network:
                console.print(network_view(step.time, zone, list(coming), step.messages, running.page))
            else:
                console.print(hour_view(step.time, zone, step.messages, running.page))
            if stop.wait(pause if step.is_hour else pause / 2):
                break


def _simulated(file_options: ReadOptions) -> Hours:
    until = time.time() + (SIMULATED_HOURS - HISTORY_HOURS) * HOUR
    hours = simulate(SIMULATED_HOURS, until=until, zone=to_options(file_options).timezone or UTC)
    return clean_around(hours, HISTORY_HOURS)


def _split(hours: Hours) -> tuple[Hours, Hours]:
    """Return the first days, which are stored beforehand so that the page has something to show, and the rest."""
    if hours.start < EARLIEST + 3600:  # the agent would take such a clock for an unset one
        hours = until_now(hours, time.time())
    known = min(HISTORY_HOURS, len(hours) // 2)
    return hours.rows(0, known), hours.rows(known, len(hours))
