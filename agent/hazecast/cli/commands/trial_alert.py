"""`hazecast test-alert`."""

import time
from collections.abc import Sequence
from datetime import UTC
from typing import Annotated

from typer import Option

from hazecast.cli.options.broker import BrokerOptions, OptionalConfig, find_target, reaches_broker
from hazecast.cli.state import find_station
from hazecast.config.notify import NotifyRoute
from hazecast.errors import HazecastError, InputError
from hazecast.field.status.published import comes_back, station_level
from hazecast.field.target import Target
from hazecast.messages.alert import trial_alert
from hazecast.messages.envelope import encode
from hazecast.notifications.cap import cap_alert
from hazecast.notifications.cap_types import cap_topic
from hazecast.notifications.wording import Notification, notification
from hazecast.service.delivery.apprise_client import send_to_all


@reaches_broker
def send_test_alert(
    options: BrokerOptions,
    config: OptionalConfig = None,
    station: Annotated[
        str | None, Option(metavar="ID", help="Whose name it goes under; by default the configuration's first.")
    ] = None,
) -> None:
    """Send an alert that is marked as a test: to subscribers, and through every [[notify]] route.

    On the broker it is unretained, and has a topic of its own. Exits 1 if any way fails.

    \b
    Examples:
      hazecast test-alert --config hazecast.toml
      hazecast test-alert --broker 192.168.1.20 --station yard
    """
    target, now = find_target(config, options), time.time()
    failures = []
    if settings := target.config:
        known = find_station(settings, station or settings.stations[0].id)
        topic, message = trial_alert(known.id, known.zone, now, known.name)
        payloads = {topic: encode(message)}
        if settings.cap:
            alert = cap_alert(message, [], settings.cap, settings.standard, known.name, known.config.position)
            payloads[cap_topic(known.id, "test")] = alert.xml
        failures += _try_routes(settings.routes, notification([message], {known.id: known.name}, now))
    elif station:
        topic, message = trial_alert(station_level(station), UTC, now)
        payloads = {topic: encode(message)}
    else:
        raise InputError("say whose test alert it is, with --station ID; `hazecast status` lists the stations")
    try:
        for topic, payload in payloads.items():
            _try_broker(target, topic, payload)
    except HazecastError as error:
        if not failures:
            raise
        failures.append(str(error))
    if failures:
        raise HazecastError("\n       ".join(failures))


def _try_routes(routes: Sequence[NotifyRoute], words: Notification) -> list[str]:
    """Send through every route, whatever its filters and hours, and return a line for each that failed."""
    results = list(zip(routes, send_to_all([route.url for route in routes], words), strict=True))
    for route in (route for route, problem in results if not problem):
        print(f"{route.label} took the test alert")
    return [f"{route.label} failed: {problem}" for route, problem in results if problem]


def _try_broker(target: Target, topic: str, payload: bytes) -> None:
    if not comes_back(target, topic, payload):
        raise HazecastError(
            f"the test alert did not come back from {target.where}; use a login that may write and read {topic}, "
            "such as the agent's"
        )
    print(f"The broker delivered a test alert on {topic}")
