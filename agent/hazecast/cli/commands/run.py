"""`hazecast run`."""

from hazecast.cli.options.common import ConfigOption
from hazecast.cli.run_agent import run_agent


def run(config: ConfigOption) -> None:
    """Run the agent: readings in, grades, forecasts and alerts out.

    \b
    Example:
      hazecast run --config hazecast.toml
    """
    run_agent(config)
