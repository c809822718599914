"""`hazecast forecast`."""

import sys
import time
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hazecast.cli.files import load, reads_files
from hazecast.cli.options import DEFAULT_STANDARD, JsonOption, ModelOption, StandardOption
from hazecast.errors import InputError

if TYPE_CHECKING:
    from hazecast.inputs.files import FileOptions

PICTURES = (".png", ".svg", ".pdf")


@reads_files
def forecast(
    file: Annotated[Path, Argument(metavar="FILE", help="A station file, or a portal's or logger's export.")],
    file_options: "FileOptions",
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
    """
    import numpy as np

    from hazecast.air.quality import check
    from hazecast.air.quantities import POLLUTANTS
    from hazecast.air.standards import load_standard
    from hazecast.forecast.bundle import load_bundle
    from hazecast.forecast.forecaster import Forecaster
    from hazecast.messages.envelope import encode
    from hazecast.messages.forecast import forecast_message

    if plot:
        _check_plot(plot)
    chosen, bundle, name, now = load_standard(standard), load_bundle(model), station or file.stem, time.time()
    whole = check(load(file, file_options, celsius=chosen.celsius))
    count = len(whole.hours.until_last_pollutant())
    if not count:
        raise InputError(f"{file} has no usable value to forecast from; it needs one of {', '.join(POLLUTANTS)}")
    if count < len(whole.hours):
        print(f"  no usable pollutant in the last {len(whole.hours) - count:,} hours", file=sys.stderr)
    checked = whole if count == len(whole.hours) else check(whole.raw.rows(0, count))
    hours, expected = checked.hours, checked.raw.expected()
    forecasts = Forecaster(bundle).forecast(hours, np.array([count - 1]))
    message = forecast_message(name, hours, forecasts, chosen, expected, now)
    if plot:
        from hazecast.cli.plot import draw_forecast

        draw_forecast(plot, hours, message, chosen)
    if json:
        sys.stdout.buffer.write(encode(message) + b"\n")
        return

    from rich.console import Console

    from hazecast.cli.display import forecast_view, now_view, outlook_view
    from hazecast.messages.now import now_message
    from hazecast.messages.outlook import outlook_message

    views = [now_view(now_message(name, checked, chosen, expected, {}, now)), "", forecast_view(message)]
    if outlook := outlook_message(name, hours, bundle.outlook, chosen, expected, now):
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
