"""The baselines for the link: `with_paho.py PORT echo` answers each reading, and `PORT COUNT` only counts them."""

import socket
import sys
from itertools import count

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

port, job = int(sys.argv[1]), sys.argv[2]
counter, last = count(1), 0 if job == "echo" else int(job)


def echo(client: Client, _data: object, message: MQTTMessage) -> None:
    client.publish(message.topic.replace("/reading", "/forecast"), message.payload, qos=1)


def tally(*_: object) -> None:
    if next(counter) == last:
        print("done", flush=True)


client = Client(CallbackAPIVersion.VERSION2)
client.on_message = echo if job == "echo" else tally
client.on_subscribe = lambda *_: print("ready", flush=True)
client.connect("127.0.0.1", port)
client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, job == "echo")  # whichever is faster
client.subscribe("hazecast/+/reading", qos=1)
client.loop_forever()
