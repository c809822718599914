"""`hazecast run`."""

import logging

from hazecast.app import serve
from hazecast.cli.options.common import ConfigOption
from hazecast.cli.process import share_one_heap, start_logging, stop_on_signal
from hazecast.config.loading import load_config


def run(config: ConfigOption) -> None:
    """Run the agent: readings in, grades, forecasts and alerts out.

    \b
    Example:
      hazecast run --config hazecast.toml
    """
    stop = stop_on_signal()
    share_one_heap()

    settings = load_config(config)
    start_logging(logging.INFO)
    serve(settings, stop)
