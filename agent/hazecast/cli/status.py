"""`hazecast status`."""

import json
import time
from typing import Annotated

from typer import Option

from hazecast.cli.connection import BrokerOptions, OptionalConfig, find_target, reaches_broker
from hazecast.cli.options import JsonOption


@reaches_broker
def status(
    options: BrokerOptions,
    config: OptionalConfig = None,
    station: Annotated[str | None, Option(metavar="ID", help="Only this station, in full.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show each station's last hour, forecast, alerts and faults.

    \b
    Examples:
      hazecast status --config hazecast.toml
      hazecast status --broker 192.168.1.20 --station yard
    """
    from hazecast.field.overview import look

    overview = look(find_target(config, options), station, time.time())
    if as_json:
        print(json.dumps(overview.document(), indent=2))
        return
    from rich.console import Console

    from hazecast.cli.status_view import status_view

    Console().print(status_view(overview))
