"""`hazecast run`."""

import ctypes
import logging
import os
import platform
import signal
import time
from threading import Event

from hazecast.cli.options import ConfigOption

M_ARENA_MAX = -8  # from malloc.h
SYSLOG_PRIORITIES = {
    logging.DEBUG: 7,
    logging.INFO: 6,
    logging.WARNING: 4,
    logging.ERROR: 3,
    logging.CRITICAL: 2,
}


class JournalFormatter(logging.Formatter):
    """journald adds the time itself, and reads the priority from the start of the line."""

    def format(self, record: logging.LogRecord) -> str:
        return f"<{SYSLOG_PRIORITIES.get(record.levelno, 6)}>{super().format(record)}"


def start_logging(level: int) -> None:
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    plain.converter = time.gmtime
    handler = logging.StreamHandler()
    handler.setFormatter(JournalFormatter() if "JOURNAL_STREAM" in os.environ else plain)
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler])
    logging.getLogger("hazecast").setLevel(level)


def stop_on_signal() -> Event:
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def share_one_heap() -> None:
    """glibc would give the page's threads heaps of their own, a megabyte in all."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def run(config: ConfigOption) -> None:
    """Run the agent: readings in, grades, forecasts and alerts out.

    \b
    Example:
      hazecast run --config hazecast.toml
    """
    stop = stop_on_signal()
    share_one_heap()
    from hazecast.service.config import load_config
    from hazecast.service.serve import serve

    settings = load_config(config)
    start_logging(logging.INFO)
    serve(settings, stop)
