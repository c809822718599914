"""`hazecast demo`."""

import logging
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hazecast.cli.files import load, reads_files
from hazecast.cli.options import DEFAULT_STANDARD, ModelOption, StandardOption
from hazecast.cli.run import start_logging, stop_on_signal

if TYPE_CHECKING:
    from hazecast.air.hours import Hours
    from hazecast.inputs.files import FileOptions

HISTORY_HOURS = 14 * 24
SIMULATED_HOURS = 365 * 24


@reads_files
def demo(
    file_options: "FileOptions",
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="Hours to play; by default a simulated station.")
    ] = None,
    hours: Annotated[int | None, Option(min=1, metavar="N", help="Stop after this many hours.")] = None,
    pace: Annotated[
        float | None,
        Option(min=0, metavar="SECONDS", help="How long an hour takes: 2, or no time with --hours in a pipe."),
    ] = None,
    standard: StandardOption = DEFAULT_STANDARD,
    model: ModelOption = None,
) -> None:
    """See it work: a broker, a station and the real agent on this machine, in fast time.

    \b
    Examples:
      hazecast demo
      hazecast demo station.csv --standard cn-2026 --hours 48
    """
    stop = stop_on_signal()
    from rich.console import Console

    from hazecast.air.standards import load_standard
    from hazecast.cli.demo_view import hour_view
    from hazecast.cli.display import plain
    from hazecast.forecast.bundle import load_bundle
    from hazecast.service.fast_time import stage

    grading = load_standard(standard)
    if model:
        load_bundle(model)  # the agent would carry on with the starter, which is not what was asked for
    history, coming = _split(load(file, file_options, celsius=grading.celsius) if file else _simulated(file_options))
    name = f"Replay of {file.name}" if file else "Simulated station (made-up values)"
    start_logging(logging.ERROR)
    console = Console()
    pause = pace if pace is not None else 0 if hours and not console.is_terminal else 2
    with stage(history, name, grading, model) as running:
        address = f"Page: {running.page}   Broker: 127.0.0.1:{running.broker_port}   Ctrl+C stops."
        console.print(plain(f"{name}, in fast time.", "bold"))
        console.print(plain(address))
        for hour, messages in running.play(coming.rows(0, min(hours or len(coming), len(coming)))):
            console.print(hour_view(hour, coming.zone, messages, running.page))
            if stop.wait(pause):
                break


def _simulated(file_options: "FileOptions") -> "Hours":
    from datetime import UTC

    from hazecast.air.hours import HOUR
    from hazecast.inputs.simulated import simulate

    until = time.time() + (SIMULATED_HOURS - HISTORY_HOURS) * HOUR
    return simulate(SIMULATED_HOURS, until=until, zone=file_options.zone or UTC)


def _split(hours: "Hours") -> tuple["Hours", "Hours"]:
    """The first days are stored beforehand, so that the page has something to show."""
    from hazecast.service.replay import until_now
    from hazecast.service.timing import EARLIEST

    if hours.start < EARLIEST + 3600:  # the agent would take such a clock for an unset one
        hours = until_now(hours, time.time())
    known = min(HISTORY_HOURS, len(hours) // 2)
    return hours.rows(0, known), hours.rows(known, len(hours))
