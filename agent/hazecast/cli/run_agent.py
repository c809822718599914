"""Runs the agent as this process."""

import logging
from pathlib import Path

from hazecast.cli.openssl import leave_out_tls, use_built_in_hashes
from hazecast.cli.process import share_one_heap, start_logging, stop_on_signal


def run_agent(config: Path) -> None:
    """Run the agent until a signal stops it."""
    stop = stop_on_signal()
    share_one_heap()
    use_built_in_hashes()
    from hazecast.config.loading import load_config

    settings = load_config(config)
    if not settings.needs_ssl:
        leave_out_tls()
    from hazecast.app import serve

    start_logging(logging.INFO)
    serve(settings, stop)
