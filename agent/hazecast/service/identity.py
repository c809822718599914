"""The agent's id, by which the broker knows its session."""

import socket
from secrets import token_hex

from hazecast.config.schema import Config

ID_FILE = "agent-id"


def known_agent_id(config: Config) -> str | None:
    """Return the configured id, or else the one that the agent made when it first ran."""
    path = config.state_dir / ID_FILE
    return config.agent_id or (path.read_text("utf-8").strip() if path.exists() else "") or None


def agent_id(config: Config) -> str:
    """Return the agent's id, and make one if it has none. It is partly random, as gateways often share a host name."""
    if not (name := known_agent_id(config)):
        name = f"{socket.gethostname().split('.')[0][:24]}-{token_hex(3)}"
        (config.state_dir / ID_FILE).write_text(f"{name}\n", "utf-8")
    return name
