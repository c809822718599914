"""`hazecast watch` and `hazecast test-alert`."""

# ruff: noqa: PT028  test_alert is a command, not a test

import sys
import time
from math import inf
from typing import Annotated

from typer import Option

from hazecast.cli.connection import BrokerOptions, OptionalConfig, find_target, reaches_broker
from hazecast.errors import HazecastError, InputError


@reaches_broker
def watch(
    options: BrokerOptions,
    config: OptionalConfig = None,
    station: Annotated[str | None, Option(metavar="ID", help="Only this station.")] = None,
    seconds: Annotated[float | None, Option(min=0, metavar="N", help="Stop after this long.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each message.")] = False,
) -> None:
    """Follow grades, forecasts and alerts as they come.

    \b
    Examples:
      hazecast watch --broker 192.168.1.20
      hazecast watch --config hazecast.toml --station yard --json
    """
    from hazecast.cli.run import stop_on_signal
    from hazecast.cli.watch_view import Follower
    from hazecast.field.published import STATION_KINDS, station_level
    from hazecast.field.target import TICK_SECONDS, Letters, letters_for
    from hazecast.messages.envelope import agent_topic, station_topic

    target, stop = find_target(config, options), stop_on_signal()
    topics = [station_topic(station_level(station), kind) for kind in (*STATION_KINDS, "test-alert")]
    letters = Letters()
    with target.visit([agent_topic("+"), *topics], letters.put) as client:
        print(f"Following {target.where}; Ctrl+C stops. This shows only what is published there.", file=sys.stderr)
        follower, ticked = Follower(time.time(), as_json=as_json), 0.0
        for letter in letters_for(letters, inf if seconds is None else seconds):
            if stop.is_set():
                break
            if letter:
                follower.hear(letter.topic, bytes(letter.payload), time.time())
            if time.monotonic() - ticked >= TICK_SECONDS:
                ticked = time.monotonic()
                follower.tick(time.time(), connected=client.is_connected())


@reaches_broker
def test_alert(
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
    from datetime import UTC

    from hazecast.cli.stations import find_station
    from hazecast.field.published import comes_back, station_level
    from hazecast.messages.alert import trial_alert
    from hazecast.messages.envelope import encode

    target = find_target(config, options)
    if target.config:
        known = find_station(target.config, station or target.config.stations[0].id)
        topic, message = trial_alert(known.id, known.zone, time.time())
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
