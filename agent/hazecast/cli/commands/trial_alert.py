"""`hazecast test-alert`."""

import time
from datetime import UTC
from typing import Annotated

from typer import Option

from hazecast.cli.options.broker import BrokerOptions, OptionalConfig, find_target, reaches_broker
from hazecast.cli.state import find_station
from hazecast.errors import HazecastError, InputError
from hazecast.field.status.published import comes_back, station_level
from hazecast.messages.alert import trial_alert
from hazecast.messages.envelope import encode


@reaches_broker
def send_test_alert(
    options: BrokerOptions,
    config: OptionalConfig = None,
    station: Annotated[
        str | None, Option(metavar="ID", help="Whose name it goes under; by default the configuration's first.")
    ] = None,
) -> None:
    """Send subscribers an alert that is marked as a test.

    It is unretained, and has a topic of its own.

    \b
    Example:
      hazecast test-alert --broker 192.168.1.20 --station yard
    """
    target = find_target(config, options)
    if target.config:
        known = find_station(target.config, station or target.config.stations[0].id)
        topic, message = trial_alert(known.id, known.zone, time.time(), known.name)
    elif station:
        topic, message = trial_alert(station_level(station), UTC, time.time())
    else:
        raise InputError("say whose test alert it is, with --station ID; `hazecast status` lists the stations")
    if not comes_back(target, topic, encode(message)):
        raise HazecastError(
            f"the test alert did not come back from {target.where}; use a login that may write and read {topic}, "
            "such as the agent's"
        )
    print(f"The broker delivered a test alert on {topic}")
