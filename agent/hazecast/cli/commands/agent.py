"""`hazecast agent forget`."""

import time
from typing import Annotated

from typer import Argument, Typer

from hazecast.cli.options.broker import BrokerOptions, OptionalConfig, find_target, reaches_broker
from hazecast.field.decommissioning import forget_agent

agent = Typer(help="Make the broker forget an agent that was replaced.", no_args_is_help=True, rich_markup_mode=None)


@agent.command()
@reaches_broker
def forget(
    options: BrokerOptions,
    name: Annotated[str, Argument(metavar="ID", help="The agent's id, as `hazecast status` shows it.")],
    config: OptionalConfig = None,
) -> None:
    """Clear the status of an agent that is gone for good, and the readings that the broker has queued for it.

    \b
    Example:
      hazecast agent forget roof-3fa9c1 --broker 192.168.1.20
    """
    forget_agent(find_target(config, options).broker, name, time.time())
    print(f"the broker has forgotten the agent {name}")
