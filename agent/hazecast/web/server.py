"""The agent's HTTP server. It only reads, on threads and database connections of its own."""

import logging
import re
import socket
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from threading import Thread
from typing import Any
from urllib.parse import parse_qsl, quote
from wsgiref.types import StartResponse, WSGIEnvironment

from waitress import wasyncore
from waitress.server import create_server

from hazecast.air.quality import LOOKBACK, check
from hazecast.config.schema import LOOPBACK, Config, WebConfig
from hazecast.config.stations import Station, StationRegistry
from hazecast.errors import HazecastError
from hazecast.field.status.stored import station_messages, survey
from hazecast.field.status.summary import Messages, Summary
from hazecast.inputs.devices.corrections import changes_values
from hazecast.inputs.station_file import station_csv
from hazecast.messages.envelope import encode
from hazecast.messages.openapi import HISTORY_HOURS, MAX_HISTORY_HOURS, openapi
from hazecast.service.health import AgentHealth
from hazecast.storage.store import Store
from hazecast.web import api, metrics
from hazecast.web.pages import Pages, agent_problems

STATIC = Path(__file__).with_name("static")
STATIC_TYPES = {"/page.css": "text/css", "/page.js": "text/javascript", "/icon.svg": "image/svg+xml"}
STORE_PATHS = ("/", "/station", "/station.csv", "/metrics", api.STATIONS_PATH)
JSON = "application/json"
HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    # Inline style carries the standard's colours. Nothing can be loaded from anywhere else.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'",
}
DOMAIN_NAME = re.compile(r"\.[a-zA-Z]")  # a level of an address never starts with a letter
CSV_HOURS = 31 * 24  # more at once would cost the agent its memory limit; `hazecast export` has all
PROCESSOR_SHARE, BURST_SECONDS = 0.2, 2.0


@dataclass(frozen=True)
class Response:
    """An answer to a request."""

    body: str | bytes
    kind: str = "text/html"
    status: HTTPStatus = HTTPStatus.OK
    headers: dict[str, str] = field(default_factory=dict)


class CpuThrottle:
    """Requests get only a share of the processor, so that an eager client waits and the forecasts do not."""

    def __init__(self) -> None:
        self._repaid_at = 0.0

    @contextmanager
    def request(self) -> Iterator[None]:
        time.sleep(max(self._repaid_at - time.monotonic() - BURST_SECONDS / PROCESSOR_SHARE, 0))
        began, used = time.monotonic(), time.thread_time()
        try:
            yield
        finally:
            self._repaid_at = max(self._repaid_at, began) + (time.thread_time() - used) / PROCESSOR_SHARE


class Site:
    """The WSGI application. A page names its station in the query, where an id such as `..` is harmless."""

    def __init__(self, config: Config, agent_health: AgentHealth, clock: Callable[[], float]) -> None:
        self._config, self._agent_health, self._clock = config, agent_health, clock
        self._registry, self._pages, self._throttle = (
            StationRegistry(config),
            Pages(config, agent_health),
            CpuThrottle(),
        )
        self._on_loopback = (config.web or WebConfig()).host in LOOPBACK

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        method = environ["REQUEST_METHOD"]
        host, query = environ.get("HTTP_HOST", ""), dict(parse_qsl(environ["QUERY_STRING"]))
        path = environ["PATH_INFO"].encode("latin-1").decode(errors="replace")  # as WSGI hands over its bytes
        response = self._refusal(method, host) or self._answer(path, query, host)
        body = response.body if isinstance(response.body, bytes) else response.body.encode()
        headers = {"Content-Type": f"{response.kind}; charset=utf-8", "Content-Length": str(len(body))}
        start_response(
            f"{response.status.value} {response.status.phrase}",
            list((HEADERS | headers | response.headers).items()),
        )
        return [] if method == "HEAD" else [body]

    def _refusal(self, method: str, host: str) -> Response | None:
        if method not in ("GET", "HEAD"):
            return Response("read-only\n", "text/plain", HTTPStatus.METHOD_NOT_ALLOWED, {"Allow": "GET, HEAD"})
        # Any web site can point a name of its own at 127.0.0.1, and so read the page through a visitor's browser.
        if self._on_loopback and DOMAIN_NAME.search(host):
            text = "this page is for this machine only; ask for it as 127.0.0.1 or localhost, or set web.host\n"
            return Response(text, "text/plain", HTTPStatus.MISDIRECTED_REQUEST)
        return None

    def _answer(self, path: str, query: dict[str, str], host: str) -> Response:
        if path == "/healthz":
            if self._agent_health.working:
                return Response("ok\n", "text/plain")
            problems = "".join(f"{problem}\n" for problem in agent_problems(self._agent_health))
            return Response(problems, "text/plain", HTTPStatus.SERVICE_UNAVAILABLE)
        if path in STATIC_TYPES:
            return Response((STATIC / path[1:]).read_text("utf-8"), STATIC_TYPES[path])
        if path.startswith(("/api/openapi.json", "/api/schemas/")):
            with self._throttle.request():
                return _description(path)
        is_cap = self._config.cap and path.startswith(("/cap.atom", "/cap/"))
        if not (path in STORE_PATHS or path.startswith(f"{api.STATIONS_PATH}/") or is_cap):
            return Response("not found; the status page is at /\n", "text/plain", HTTPStatus.NOT_FOUND)
        return self._with_store(path, query, host)

    def _with_store(self, path: str, query: dict[str, str], host: str) -> Response:
        try:
            # Opened anew each time, since the agent replaces a database that it finds corrupt.
            with self._throttle.request(), Store(self._config.state_dir, read_only=True) as store:
                self._registry.restore_device_stations(store.stations.of_devices())
                if path.startswith(api.STATIONS_PATH):
                    return self._api(store, path.removeprefix(api.STATIONS_PATH)[1:], query)
                return self._cap(store, path, host) if path.startswith("/cap") else self._from_store(store, path, query)
        except (HazecastError, sqlite3.Error) as error:
            if path == "/metrics":
                return Response(metrics.exposition(self._agent_health, None, (), self._clock()), metrics.KIND)
            if path.startswith(api.STATIONS_PATH):
                return _json({"error": str(error)}, HTTPStatus.SERVICE_UNAVAILABLE)
            page = self._pages.notice("The data cannot be read yet", str(error))
            return Response(page, status=HTTPStatus.SERVICE_UNAVAILABLE)

    def _survey(self, store: Store, now: float) -> Iterator[tuple[Summary, Messages]]:
        return survey(self._config, store, self._registry.stations.values(), now, self._agent_health.live)

    def _from_store(self, store: Store, path: str, query: dict[str, str]) -> Response:
        stations, now = self._registry.stations, self._clock()
        if path == "/metrics":
            surveyed = self._survey(store, now)
            if len(stations) <= metrics.MAX_FORECAST_STATIONS:
                live = self._agent_health.live
                surveyed = (
                    (summary, station_messages(store, stations[summary.station], live)) for summary, _ in surveyed
                )
            return Response(metrics.exposition(self._agent_health, len(store.outbox), surveyed, now), metrics.KIND)
        if path == "/" and len(stations) != 1:
            summaries = [summary for summary, _ in self._survey(store, now)]
            return Response(self._pages.overview(summaries, query, now))
        station = next(iter(stations.values())) if path == "/" else stations.get(query.get("id", ""))
        if station is None:
            page = self._pages.notice("No such station", "This agent has no station with that id.")
            return Response(page, status=HTTPStatus.NOT_FOUND)
        if path == "/station.csv":
            return _download(store, station, now)
        return Response(self._pages.station(store, station, now, alone=len(stations) == 1))

    def _api(self, store: Store, name: str, query: dict[str, str]) -> Response:
        stations, now = self._registry.stations, self._clock()
        if not name:
            surveyed = self._survey(store, now)
            entries = (encode(api.listed(stations[summary.station], summary)) for summary, _ in surveyed)
            return Response(b"[%b]" % b",".join(entries), JSON)
        if (station := stations.get(name)) is None:
            return _json({"error": f"there is no such station; {api.STATIONS_PATH} lists them"}, HTTPStatus.NOT_FOUND)
        hours = query.get("hours", str(HISTORY_HOURS))
        if not re.fullmatch("[0-9]{1,4}", hours) or int(hours) > MAX_HISTORY_HOURS:
            return _json({"error": f"hours takes 0 to {MAX_HISTORY_HOURS}"}, HTTPStatus.BAD_REQUEST)
        return _json(
            api.detailed(store, station, station_messages(store, station, self._agent_health.live), int(hours), now)
        )

    def _cap(self, store: Store, path: str, host: str) -> Response:
        from hazecast.notifications import cap

        sender, now = self._config.cap, self._clock()
        if sender and path == "/cap.atom":
            base = sender.page_url or (f"http://{host}/" if host else page_url(self._config.web or WebConfig()))
            return Response(cap.atom_feed(store.cap_alerts.in_force(now), sender, base, now), cap.ATOM_TYPE)
        if document := store.cap_alerts.document(path.removeprefix("/cap/").removesuffix(".xml")):
            return Response(document, cap.CAP_TYPE)
        return Response("no such alert; /cap.atom lists those in force\n", "text/plain", HTTPStatus.NOT_FOUND)


def _json(value: object, status: HTTPStatus = HTTPStatus.OK) -> Response:
    return Response(encode(value), JSON, status)


def _description(path: str) -> Response:
    """Return the OpenAPI document, or one of the schemas that it refers to."""
    from hazecast.messages.schemas import MESSAGES, json_schema

    if path == "/api/openapi.json":
        return _json(openapi(MESSAGES))
    if (kind := path.removeprefix("/api/schemas/").removesuffix(".json")) in MESSAGES:
        return _json(json_schema(kind))
    return _json({"error": "there is no such schema"}, HTTPStatus.NOT_FOUND)


def _download(store: Store, station: Station, now: float) -> Response:
    last, text = store.hours.last_hour(station.id, now), "time\n"
    if last is not None:
        hours = check(store.hours.span(station.id, last, CSV_HOURS + LOOKBACK, station.zone)).hours
        first = next((row for row in range(LOOKBACK, len(hours)) if hours.at(row)), len(hours) - 1)
        text = station_csv(hours.rows(first, len(hours)), corrected=any(map(changes_values, station.sources)))
    disposition = f"attachment; filename*=UTF-8''hazecast-{quote(station.id)}.csv"
    return Response(text, "text/csv", headers={"Content-Disposition": disposition})


def page_url(web: WebConfig) -> str:
    """Return the page's address. A server that listens everywhere is reached on loopback too."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(web.host, web.host)  # noqa: S104
    return f"http://[{host}]:{web.port}/" if ":" in host else f"http://{host}:{web.port}/"


@contextmanager
def serve_page(config: Config, agent_health: AgentHealth, clock: Callable[[], float]) -> Iterator[str]:
    """Serve until the block ends, and yield the page's address."""
    web, site = config.web or WebConfig(), Site(config, agent_health, clock)
    try:
        family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
        listener = socket.create_server((web.host, web.port), family=family)
    except OSError as error:
        raise HazecastError(
            f"the page cannot listen on {web.host}:{web.port} ({error.strerror}); "
            "stop the program that has the port, or change web.port or web.host"
        ) from None
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    channels: dict[int, Any] = {}
    server: Any = create_server(
        site,
        channels,
        sockets=[listener],
        threads=1,  # Site is not made for more, and each would hold memory of its own
        ident="hazecast",
        channel_timeout=20,
        cleanup_interval=5,
        max_request_header_size=16_384,
        max_request_body_size=1024,
        outbuf_overflow=65_536,  # the rest of what a slow client has not taken waits in a file,
        outbuf_high_watermark=2**30,  # and does not stop the thread
    )
    thread = Thread(target=server.run, name="page", daemon=True)
    thread.start()
    try:
        yield page_url(web)
    finally:
        server.task_dispatcher.shutdown()
        # The server's loop ends when it has no channel left, and only its own thread may close them.
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join()
