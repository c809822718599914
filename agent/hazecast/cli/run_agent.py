"""Runs the agent as this process."""

import logging
from pathlib import Path

from hazecast.app import serve
from hazecast.cli.process import share_one_heap, start_logging, stop_on_signal
from hazecast.config.loading import load_config


def run_agent(config: Path) -> None:
    """Run the agent until a signal stops it."""
    stop = stop_on_signal()
    share_one_heap()

    settings = load_config(config)
    start_logging(logging.INFO)
    serve(settings, stop)
