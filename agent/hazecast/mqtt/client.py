"""An MQTT client set up from the configuration, and plain words for why it cannot connect."""

import socket
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from queue import Empty, SimpleQueue
from secrets import token_hex

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from hazecast.config.schema import BrokerConfig
from hazecast.errors import HazecastError
from hazecast.messages.topics import ROOT
from hazecast.mqtt.limits import FILTERS_A_PACKET

KEEPALIVE_SECONDS = 60
ANSWER_SECONDS = 10
NEVER_EXPIRES = 0xFFFFFFFF
UNACKNOWLEDGED = 1000
MAX_PACKET_BYTES = 1_000_000
UNUSED_FILTER = f"{ROOT}/_none"  # unsubscribing from it gets an answer from the broker, and does nothing else


def new_client(broker: BrokerConfig, client_id: str, *, persistent: bool) -> Client:
    """Return a client. The broker keeps a `persistent` one's messages while it is away, and it acknowledges by hand."""
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id,
        clean_session=None if broker.protocol == "5" else not persistent,
        protocol=MQTTv5 if broker.protocol == "5" else MQTTv311,
        manual_ack=persistent,
    )
    if broker.username:
        client.username_pw_set(broker.username, broker.secret())
    if broker.secure:
        context = ssl.create_default_context(cafile=broker.ca_file)
        # From Python 3.13 the default asks for extensions that Mosquitto's own recipe for certificates leaves out.
        # The chain, the dates and the host name are checked all the same.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if broker.cert_file:
            # With no password given, OpenSSL would stop and ask for that of an encrypted key.
            context.load_cert_chain(broker.cert_file, broker.key_file, password="")
        client.tls_set_context(context)
    # Otherwise a small packet waits up to 40 ms for the one before it to be acknowledged.
    client.on_socket_open = lambda _client, _data, stream: stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[attr-defined]
    return client


def connect(client: Client, broker: BrokerConfig, *, persistent: bool) -> None:
    """Connect a client to the broker."""
    if broker.protocol == "5" and persistent:
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = NEVER_EXPIRES
        properties.ReceiveMaximum = UNACKNOWLEDGED
        properties.MaximumPacketSize = MAX_PACKET_BYTES
        client.connect(*broker.address, KEEPALIVE_SECONDS, clean_start=False, properties=properties)
    else:
        client.connect(*broker.address, KEEPALIVE_SECONDS)


def explain(broker: BrokerConfig, failure: Exception | ReasonCode | None) -> str:
    """Return the cause and what to do. None stands for a broker that hung up, or never answered."""
    where = "{}:{}".format(*broker.address)
    match failure:
        case ssl.SSLCertVerificationError():
            return (
                f"the certificate of {where} is not trusted ({failure.verify_message}); check broker.ca_file, that "
                f"broker.host is the name on the certificate, and the clock, which says {datetime.now(UTC):%Y-%m-%d}"
            )
        case ssl.SSLError():
            return f"TLS with {where} failed ({failure.reason}); check the port and the certificate files"
        case socket.gaierror():
            return f"the name {broker.host} is not known here; check broker.host"
        case OSError(filename=str()):
            return f"cannot read {failure.filename} ({failure.strerror}); check its path and permissions"
        case OSError():
            return f"cannot reach {where} ({failure.strerror or failure}); check that the broker runs, and its port"
        case ReasonCode() if failure in ("Bad user name or password", "Not authorized"):
            return f"{where} refused the login ({failure}); check broker.username and the password"
        case ReasonCode():
            return f"{where} refused the connection ({failure}); check broker.protocol and the broker's log"
        case None:
            needs = "a client certificate (broker.cert_file)" if broker.secure else "TLS (broker.tls)"
            return f"{where} did not accept the connection; check that it is an MQTT port, and whether it needs {needs}"
        case _:
            return str(failure)


@contextmanager
def temporary_client(
    broker: BrokerConfig,
    topics: Sequence[str] = (),
    hear: Callable[[MQTTMessage], None] = lambda message: None,
    client_id: str | None = None,
) -> Iterator[Client]:
    """Return a tool's own short connection. `hear` runs on another thread. A `client_id` loses its kept session."""
    answers: SimpleQueue[str | None] = SimpleQueue()
    asked: dict[int | None, Sequence[str]] = {}

    def on_connect(client: Client, _data: object, _flags: object, reason: ReasonCode, _properties: object) -> None:
        if reason.is_failure or not topics:
            answers.put(explain(broker, reason) if reason.is_failure else None)
            return
        for first in range(0, len(topics), FILTERS_A_PACKET):
            some = topics[first : first + FILTERS_A_PACKET]
            asked[client.subscribe([(topic, 1) for topic in some])[1]] = some

    def on_subscribe(_client: Client, _data: object, mid: int, reasons: list[ReasonCode], _properties: object) -> None:
        problem = refusal(asked.pop(mid, ()), reasons)
        if problem or not asked:
            answers.put(problem)

    try:
        client = new_client(broker, client_id or f"hazecast-{token_hex(6)}", persistent=False)
        client.on_connect, client.on_subscribe = on_connect, on_subscribe
        client.on_disconnect = lambda *_: answers.put(explain(broker, None))
        client.on_message = lambda _client, _data, message: hear(message)
        connect(client, broker, persistent=False)
    except (OSError, UnicodeError) as error:
        raise HazecastError(explain(broker, error)) from None
    client.loop_start()
    try:
        try:
            problem = answers.get(timeout=ANSWER_SECONDS)
        except Empty:
            problem = explain(broker, None)
        if problem:
            raise HazecastError(problem)
        yield client
    finally:
        client.disconnect()
        client.loop_stop()


def refusal(topics: Sequence[str], reasons: list[ReasonCode]) -> str | None:
    """Return advice if the broker refused any of these subscriptions."""
    refused = [topic for topic, reason in zip(topics, reasons, strict=False) if reason.is_failure]
    return f"the broker refused a subscription to {refused[0]}; allow it in the broker's ACL" if refused else None
