"""The doctor's check of the notification routes. It sends nothing."""

import sqlite3
import time
from collections.abc import Iterator

from hazecast.config.schema import Config
from hazecast.errors import HazecastError
from hazecast.field.doctor.findings import Finding
from hazecast.service.delivery.apprise_client import send_to_all
from hazecast.storage.store import Store


def check_routes(config: Config) -> Iterator[Finding]:
    """Yield whether Apprise takes each route's URL, and whether alerts wait for it."""
    try:
        routes = config.routes
    except HazecastError as error:
        yield Finding("notify", "fail", str(error))
        return
    waiting = _waiting(config) if routes else {}
    for route, problem in zip(routes, send_to_all([route.url for route in routes], None), strict=True):
        if problem:
            yield Finding("notify", "fail", f"{route.label}: {problem}")
        elif route.key in waiting and route.active.open_since(time.time()) is not None:
            count = waiting[route.key][0]
            yield Finding("notify", "warn", f"{route.label}: {count} alert(s) wait; `hazecast test-alert` tries it")
        else:
            yield Finding("notify", "ok", f"{route.label} has a usable URL; `hazecast test-alert` sends through it")


def _waiting(config: Config) -> dict[str, tuple[int, float]]:
    try:
        with Store(config.state_dir, read_only=True) as store:
            return store.deliveries.waiting()
    except (HazecastError, sqlite3.Error):  # the database's own check says why
        return {}
