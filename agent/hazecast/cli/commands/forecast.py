"""`hazecast forecast`."""

import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

from hazecast.air.hours import HOUR
from hazecast.api.arguments import ReadOptions, to_options
from hazecast.api.networks import each_station
from hazecast.api.runs import run_latest
from hazecast.aqi import DEFAULT_STANDARD
from hazecast.aqi.standards import load_standard
from hazecast.cli.options.common import JsonOption, ModelOption, StandardOption
from hazecast.cli.options.files import reads_files
from hazecast.cli.reading import file_name, print_notes, reading_site
from hazecast.cli.views.messages import forecast_view, now_view, outlook_view
from hazecast.errors import InputError
from hazecast.forecasting.bundle import load_bundle
from hazecast.messages.envelope import encode
from hazecast.messages.forecast import forecast_message
from hazecast.messages.now import now_message
from hazecast.messages.outlook import outlook_message
from hazecast.pipeline.run import Pipeline, StationResult

PICTURES = (".png", ".svg", ".pdf")


@reads_files
def forecast(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A station file, an export, a network folder, or - for standard input.")
    ],
    file_options: ReadOptions,
    standard: StandardOption = DEFAULT_STANDARD,
    model: ModelOption = None,
    json: JsonOption = False,
    plot: Annotated[
        Path | None, Option(metavar="PICTURE", help="Also draw it, as .png, .svg or .pdf (needs matplotlib).")
    ] = None,
    station: Annotated[
        str | None, Option(metavar="ID", help="The station's name in the output; by default the file's.")
    ] = None,
) -> None:
    """Forecast the six hours after a file's last one.

    It also gives the index, and the three-day outlook.

    \b
    Examples:
      hazecast forecast station.csv --standard cn-2026 --plot next.png
      hazecast forecast station.csv --json     the `forecast` message, as the agent would publish it
      hazecast forecast network/ --site roof   with its neighbours; without --site, every station
    """
    if plot:
        _check_plot(plot)
    chosen, now = load_standard(standard), time.time()
    pipeline, options = Pipeline(chosen, load_bundle(model)), to_options(file_options, chosen.celsius)
    if file.is_dir() and not options.site:
        if plot or station:
            raise InputError("--plot and --station are for one station; pick it with --site")
        notes: list[str] = []
        for name, result in each_station(file, options, partial(run_latest, pipeline), notes):
            _show(name, result, now, json=json)
        print_notes([f"{file}:", *notes])
        return
    with reading_site(file, options) as site:
        result = run_latest(pipeline, site)
    if unused := (site.read.hours.last - result.checked.hours.last) // HOUR:
        print(f"  no usable pollutant in the last {unused:,} hours", file=sys.stderr)
    _show(station or (site.id if site.network else file_name(file, file.stem)), result, now, json=json, plot=plot)


def _show(name: str, result: StationResult, now: float, *, json: bool, plot: Path | None = None) -> None:
    hours, chosen = result.checked.hours, result.standard
    message = forecast_message(
        name, result.forecasts, result.forecast_index, chosen, hours.zone, now, result.neighbours_used
    )
    if plot:
        from hazecast.cli.views.plot import draw_forecast  # matplotlib is optional

        draw_forecast(plot, hours, message, chosen)
    if json:
        sys.stdout.buffer.write(encode(message) + b"\n")
        return
    views = [now_view(now_message(name, result.checked, result.grades, chosen, {}, now)), "", forecast_view(message)]
    if outlook := outlook_message(name, result.outlooks, chosen, hours.zone, now):
        views += ["", outlook_view(outlook)]
    console = Console()
    for view in views:
        console.print(view)


def _check_plot(plot: Path) -> None:
    if plot.suffix.lower() not in PICTURES:
        raise InputError(f"--plot {plot}: end the name in one of {', '.join(PICTURES)}")
    if not plot.parent.is_dir():
        raise InputError(f"--plot {plot}: the folder {plot.parent} does not exist; make it first")
    if not find_spec("matplotlib"):
        raise InputError("--plot needs matplotlib; install it with: pip install matplotlib")
