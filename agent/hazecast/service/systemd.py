"""Tells systemd that the agent is ready, alive or stopping. Does nothing anywhere else."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    """Send systemd a state, such as READY=1."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address or not hasattr(socket, "AF_UNIX"):
        return
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
        link.setblocking(False)
        link.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
