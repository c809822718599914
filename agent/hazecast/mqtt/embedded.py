"""A broker inside this process, for the demo and for trials. It keeps nothing across a restart."""

import asyncio
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hmac import compare_digest
from threading import Thread
from typing import Any

from amqtt.broker import Broker
from amqtt.plugins.base import BaseAuthPlugin

from hazecast.config.schema import BrokerConfig
from hazecast.errors import HazecastError


class OneLogin(BaseAuthPlugin):  # type: ignore[misc]
    """Lets in the configured user, or everybody if there is no password."""

    @dataclass
    class Config:
        username: str = ""
        password: str = ""

    async def authenticate(self, *, session: Any) -> bool:
        given = f"{session.username}\0{session.password}".encode()
        wanted = f"{self.config.username}\0{self.config.password}".encode()
        return not self.config.password or compare_digest(given, wanted)


class PatchedBroker(Broker):  # type: ignore[misc]
    """amqtt's broker, without its fault of sending a new client the retained messages of others' subscriptions."""

    async def _publish_retained_messages_for_subscription(self, subscription: tuple[str, int], session: Any) -> None:
        if any(subscriber is session for subscriber, _ in self.subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)


def free_port() -> int:
    """Return a port on loopback that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def embedded_broker(config: BrokerConfig) -> Iterator[None]:
    """Run a broker on a thread of its own, for the block."""
    host, port = config.address
    login = {"username": config.username or "", "password": config.secret() or ""}
    if config.username and not login["password"]:
        raise HazecastError("the embedded broker's password is empty; set one, or remove broker.username")
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"[{host}]:{port}" if ":" in host else f"{host}:{port}"}},
        "plugins": {f"{__name__}.{OneLogin.__name__}": login},
    }
    for chatty in ("amqtt", "transitions"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)

    async def start() -> Any:
        broker = PatchedBroker(settings)
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    try:
        broker = loop.run_until_complete(start())
    except Exception as error:
        cause = error.__cause__ or error
        raise HazecastError(
            f"the embedded broker cannot listen on {host}:{port} ({cause}); choose another port"
        ) from None
    thread = Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    try:
        yield
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(timeout=10)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
