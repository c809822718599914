"""`hazecast maintenance`."""

import time
from typing import Annotated

from typer import Option

from hazecast.air.closing import Maintenance
from hazecast.air.hours import rfc3339
from hazecast.air.quantities import QUANTITIES, parse_quantity
from hazecast.cli.options.common import ConfigOption, StationOption
from hazecast.cli.state import find_station, opened
from hazecast.config.loading import load_config
from hazecast.service.history import begin_maintenance, end_maintenance


def maintenance(
    config: ConfigOption,
    station: StationOption,
    minutes: Annotated[int, Option(min=1, max=7 * 24 * 60, help="How long from now; it then ends by itself.")] = 60,
    since: Annotated[int, Option(min=0, max=24 * 60, help="It began this many minutes ago.")] = 0,
    only: Annotated[
        list[str] | None, Option(metavar="QUANTITY", help="Only this quantity, not all. Repeatable.")
    ] = None,
    end: Annotated[bool, Option("--end", help="End it now.")] = False,
) -> None:
    """Keep a station's values out of grades, alerts and learning while you work on it.

    \b
    Examples:
      hazecast maintenance --config hazecast.toml --station yard --minutes 90
      hazecast maintenance --config hazecast.toml --station yard --only no2 --since 20
      hazecast maintenance --config hazecast.toml --station yard --end
    """

    quantities = tuple(parse_quantity(name) for name in only or QUANTITIES)
    settings, now = load_config(config), time.time()
    target = find_station(settings, station)
    with opened(settings) as store:
        if end:
            ended = end_maintenance(store, target, now)
            print(f"{station}: maintenance ended" if ended else f"{station} is not under maintenance")
            return
        span = Maintenance(now - 60 * since, now + 60 * minutes, quantities)
        begin_maintenance(store, target, span, now)
    what = ", ".join(quantities) if only else "all values"
    print(f"{station}: {what} kept out from {rfc3339(span.start, target.zone)} until {rfc3339(span.stop, target.zone)}")
