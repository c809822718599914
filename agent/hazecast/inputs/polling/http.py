"""One HTTP GET, within limits of time and size. It goes through no proxy, and to no other host."""

import re
import socket
import ssl
import time
from contextlib import closing, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection, responses
from pathlib import Path
from threading import Timer
from urllib.parse import SplitResult, urljoin, urlsplit

from hazecast import __version__
from hazecast.errors import InputError
from hazecast.inputs.devices import MAX_PAYLOAD_BYTES
from hazecast.text import MEGABYTE, read_bytes

MAX_REDIRECTS = 3
_REDIRECTS = (301, 302, 303, 307, 308)
_HEADER = re.compile(r"([A-Za-z0-9_-]+) *: *([ -~]+)")
_ADVICE = {401: "check header_file", 403: "check header_file", 404: "check the url's path", 429: "raise `every`"}


class UnreachableError(InputError):
    """The host gave no answer at all."""


def get(url: str, header_file: Path | None, timeout: float) -> bytes:
    """Return the body at a URL. `timeout` is for everything, so that an answer that only trickles ends too."""
    headers = {"Accept": "application/json, */*", "User-Agent": f"hazecast/{__version__}"} | _headers(header_file)
    place, deadline = urlsplit(url), time.monotonic() + timeout
    try:
        for _ in range(MAX_REDIRECTS + 1):
            response, body = _exchange(place, headers, deadline)
            if response.status not in _REDIRECTS:
                return _checked(response, body)
            place = _redirected(place, response.headers.get("Location", ""))
    except TimeoutError:
        raise UnreachableError(f"no whole answer in {timeout:g} s; check the device's power and network") from None
    except ssl.SSLCertVerificationError as error:
        raise UnreachableError(f"its certificate is not accepted ({error.verify_message})") from None
    except OSError as error:
        cause = error.strerror or "the connection was closed"
        raise UnreachableError(f"no answer ({cause}); check the url, and the device's power and network") from None
    except InputError:
        raise
    except (HTTPException, ValueError):  # their texts may quote the URL
        raise InputError("its answer is not valid HTTP; check the url's port") from None
    raise InputError(f"it redirects more than {MAX_REDIRECTS} times; check the url")


def _headers(path: Path | None) -> dict[str, str]:
    """Return the file's headers as they are now, so that a new key needs no restart."""
    lines = read_bytes(path, MEGABYTE).decode("utf-8-sig", "replace").splitlines() if path else []
    found = [_HEADER.fullmatch(line.strip()) for line in lines if line.strip()]
    if not all(found):
        raise InputError(f"each line of {path} must be a header, such as X-API-Key: KEY")
    return {header[1]: header[2] for header in found if header}


def _exchange(place: SplitResult, headers: dict[str, str], deadline: float) -> tuple[HTTPResponse, bytes]:
    host, left = place.hostname or "", max(deadline - time.monotonic(), 0.001)
    if place.scheme == "https":
        connection: HTTPConnection = HTTPSConnection(host, place.port or 443, timeout=left, context=_tls())
    else:
        connection = HTTPConnection(host, place.port or 80, timeout=left)
    with closing(connection):
        connection.connect()
        alarm = Timer(deadline - time.monotonic(), _cut, [connection.sock])
        alarm.start()
        try:
            connection.request("GET", (place.path or "/") + (place.query and f"?{place.query}"), headers=headers)
            with connection.getresponse() as response:
                return response, response.read(MAX_PAYLOAD_BYTES + 1)
        finally:
            alarm.cancel()
            if time.monotonic() >= deadline:
                raise TimeoutError


def _cut(stream: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(stream, socket.SHUT_RDWR)  # beneath any TLS, which another thread is reading


@cache
def _tls() -> "ssl.SSLContext":  # quoted, or it would load OpenSSL
    return ssl.create_default_context()


def _redirected(place: SplitResult, location: str) -> SplitResult:
    """Return where a redirect leads, if that is the same service or its HTTPS. The headers may hold a key."""

    def service(url: SplitResult) -> tuple[str, int]:
        return url.scheme, url.port or (443 if url.scheme == "https" else 80)

    target = urlsplit(urljoin(place.geturl(), location))
    secured = (service(place), service(target)) == (("http", 80), ("https", 443))
    if target.hostname != place.hostname or not (secured or service(target) == service(place)):
        where = f"{target.scheme}://{target.netloc.rpartition('@')[2]}"
        raise InputError(f"it redirects to {where!r:.100}, which is not followed; if that is right, put it in the url")
    return target


def _checked(response: HTTPResponse, body: bytes) -> bytes:
    if response.status != 200:
        advice = _ADVICE.get(response.status, "check the url and the device")
        raise InputError(f"it answers HTTP {response.status} {responses.get(response.status, '')}; {advice}")
    if len(body) > MAX_PAYLOAD_BYTES:
        raise InputError(f"its answer is larger than {MAX_PAYLOAD_BYTES // 1024} KiB; ask for less")
    if response.length or not body.strip():
        raise InputError("its answer is empty or cut short; check the device's network")
    return body
