"""`hazecast status`."""

import time
from typing import Annotated

from rich.console import Console
from rich.text import Text
from typer import Option

from hazecast.cli.options.broker import BrokerOptions, OptionalConfig, find_target, reaches_broker
from hazecast.cli.options.common import JsonOption
from hazecast.cli.outputs import print_json
from hazecast.cli.views.status import status_view
from hazecast.field.status.overview import look


@reaches_broker
def status(
    options: BrokerOptions,
    config: OptionalConfig = None,
    station: Annotated[str | None, Option(metavar="ID", help="Only this station, in full.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show each station's air, forecast, alerts and faults.

    \b
    Examples:
      hazecast status --config hazecast.toml
      hazecast status --broker 192.168.1.20 --station yard
    """
    overview = look(find_target(config, options), station, time.time())
    if as_json:
        print_json(overview.document())
        return

    console = Console()
    for part in status_view(overview, brief=console.is_terminal):
        console.print(part, soft_wrap=isinstance(part, Text))
