"""The addresses of polled sources."""

import re
import zlib
from urllib.parse import urlsplit

MODBUS_PORT = 502


def checked_url(url: str) -> str:
    """Return the URL, or raise a ValueError that says what is wrong without quoting it: it may hold a key."""
    parts = urlsplit(url := url.strip())
    if parts.scheme not in ("http", "https", "modbus") or not parts.hostname or parts.port == 0:
        raise ValueError("write it as http://HOST/PATH, https://HOST/PATH or modbus://HOST:PORT/UNIT")
    if not re.fullmatch(r"[!-~]+", url):
        raise ValueError("write spaces and letters beyond ASCII with %, as in %20")
    if "@" in parts.netloc:
        raise ValueError("a login does not belong in it; put an Authorization header in header_file")
    if parts.scheme == "modbus":
        modbus_address(url)
    return url


def is_modbus(url: object) -> bool:
    """Return whether a URL is the address of a Modbus device."""
    return str(url).strip().lower().startswith("modbus:")


def modbus_address(url: str) -> tuple[str, int, int]:
    """Return the host, the port and the unit."""
    parts = urlsplit(url)
    unit = parts.path.strip("/") or "1"
    if not re.fullmatch("[0-9]{1,3}", unit) or int(unit) > 255 or parts.query:
        raise ValueError("write it as modbus://HOST:PORT/UNIT, where UNIT is 0 to 255")
    return parts.hostname or "", parts.port or MODBUS_PORT, int(unit)


def shown_url(url: str) -> str:
    """Return the URL for logs and the database: a short checksum stands for its query, which may hold a key."""
    parts = urlsplit(url)
    query = f"?[{zlib.crc32(parts.query.encode()) & 0xFFFF:04x}]" if parts.query else ""
    return f"{parts.scheme}://{parts.netloc}{parts.path}{query}"
