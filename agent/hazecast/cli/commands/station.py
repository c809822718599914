"""`hazecast station rename` and `retire`."""

import time
from typing import Annotated

from typer import Argument, Typer

from hazecast.cli.options.common import ConfigOption
from hazecast.cli.state import opened
from hazecast.config.loading import load_config
from hazecast.field.decommissioning import rename_station, retire_station
from hazecast.storage.locks import agent_stopped

station = Typer(help="Rename or retire a station, with the agent stopped.", no_args_is_help=True, rich_markup_mode=None)


@station.command()
def rename(
    old: Annotated[str, Argument(metavar="OLD", help="The id that it had.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its new id.")],
    config: ConfigOption,
) -> None:
    """Give a station a new id, in the configuration too. Its history and models go along.

    \b
    Example:
      hazecast station rename yard roof --config hazecast.toml
    """
    settings = load_config(config)
    with agent_stopped(settings.state_dir), opened(settings) as store:
        for line in rename_station(store, settings, config, old, new, time.time()):
            print(line)


@station.command()
def retire(name: Annotated[str, Argument(metavar="ID", help="The station's id.")], config: ConfigOption) -> None:
    """End a station's alerts, clear its topics, and take it out of the configuration. Its history is kept.

    \b
    Example:
      hazecast station retire yard --config hazecast.toml
    """
    settings = load_config(config)
    with agent_stopped(settings.state_dir), opened(settings) as store:
        for line in retire_station(store, settings, config, name, time.time()):
            print(line)
