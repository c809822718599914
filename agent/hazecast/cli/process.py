"""Sets up a long-running process: its log, its signals and its heap."""

import ctypes
import logging
import os
import platform
import signal
import time
from threading import Event

M_ARENA_MAX = -8  # from malloc.h
SYSLOG_PRIORITIES = {
    logging.DEBUG: 7,
    logging.INFO: 6,
    logging.WARNING: 4,
    logging.ERROR: 3,
    logging.CRITICAL: 2,
}


class JournalFormatter(logging.Formatter):
    """A log format for journald, which adds the time itself and reads the priority from the line's start."""

    def format(self, record: logging.LogRecord) -> str:
        return f"<{SYSLOG_PRIORITIES.get(record.levelno, 6)}>{super().format(record)}"


def start_logging(level: int) -> None:
    """Send the log to standard error."""
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    plain.converter = time.gmtime
    handler = logging.StreamHandler()
    handler.setFormatter(JournalFormatter() if "JOURNAL_STREAM" in os.environ else plain)
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler])
    logging.getLogger("hazecast").setLevel(level)


def stop_on_signal() -> Event:
    """Return an event that SIGINT and SIGTERM set."""
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def share_one_heap() -> None:
    """Stop glibc from giving the page's threads heaps of their own, which would cost a megabyte."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
