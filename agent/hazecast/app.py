"""Puts the running program together: the lock, the embedded broker and the page if asked for, and the agent."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from threading import Event

from hazecast.config.schema import Config
from hazecast.service.agent import Agent
from hazecast.storage.locks import AGENT_LOCK, exclusive

log = logging.getLogger(__name__)


def serve(config: Config, stop: Event, clock: Callable[[], float] = time.time) -> None:
    """Run until `stop` is set. The optional parts are imported only when used, to keep the agent small."""
    taken = f"another agent is already running on {config.state_dir}; stop it, or give this one its own state_dir"
    with ExitStack() as parts:
        parts.enter_context(exclusive(config.state_dir / AGENT_LOCK, taken))
        config.broker.secret()  # a missing password is a fault of the configuration, not of the link
        if config.broker.embedded:
            from hazecast.mqtt.embedded import embedded_broker

            parts.enter_context(embedded_broker(config.broker))
        agent = Agent(config, clock)
        if config.web:
            from hazecast.web.server import serve_page

            log.info("the status page is at %s", parts.enter_context(serve_page(config, agent.health, clock)))
        agent.run(stop)
