"""`hazecast watch`."""

import sys
import time
from math import inf
from typing import Annotated

from typer import Option

from hazecast.cli.options.broker import BrokerOptions, OptionalConfig, find_target, reaches_broker
from hazecast.cli.process import stop_on_signal
from hazecast.cli.views.watch import Follower
from hazecast.field.status.published import STATION_KINDS, station_level
from hazecast.field.target import TICK_SECONDS, MessageQueue, messages_for
from hazecast.messages.topics import agent_topic, station_topic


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

    target, stop = find_target(config, options), stop_on_signal()
    topics = [station_topic(station_level(station), kind) for kind in (*STATION_KINDS, "test-alert")]
    messages = MessageQueue()
    with target.temporary_client([agent_topic("+"), *topics], messages.put) as client:
        print(f"Following {target.where}; Ctrl+C stops. This shows only what is published there.", file=sys.stderr)
        follower, ticked = Follower(time.time(), as_json=as_json), 0.0
        for message in messages_for(messages, inf if seconds is None else seconds):
            if stop.is_set():
                break
            if message:
                follower.hear(message.topic, bytes(message.payload), time.time())
            if time.monotonic() - ticked >= TICK_SECONDS:
                ticked = time.monotonic()
                follower.tick(time.time(), connected=client.is_connected())
