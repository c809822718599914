"""Real parts for tests and benchmarks: a broker on loopback, an agent process, and a subscriber."""

import getpass
import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from datetime import UTC
from pathlib import Path
from threading import Thread

import psutil

from hazecast.air.hours import HOUR, hour_start, rfc3339
from hazecast.config.schema import BrokerConfig
from hazecast.forecasting.bundle import STARTER
from hazecast.mqtt.client import temporary_client
from hazecast.mqtt.embedded import embedded_broker, free_port
from hazecast.storage.store import Store

MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin:/usr/local/sbin")
DEPLOY = Path(__file__).parents[2] / "deploy"
HAZECAST = ["-m", "hazecast"]
NOON = 1_767_268_800  # 1 January 2026, UTC
SMOG_RULE = '[[alert]]\nid = "smog"\npollutant = "pm25"\nabove = 75\n'
ONE_STATION = '[[station]]\nid = "yard"\ntimezone = "UTC"\n'

# The real agent, on a clock that is moved by the number of seconds in a file.
SHIFTED_AGENT = """
import logging, os, sys, time
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from pathlib import Path
from hazecast.cli.process import start_logging, stop_on_signal
from hazecast.config.loading import load_config
from hazecast.app import serve
start_logging(logging.INFO)
serve(load_config(Path(sys.argv[1])), stop_on_signal(), lambda: time.time() + float(Path(sys.argv[2]).read_text()))
"""


def wait_for(condition, what="a condition", timeout=30, pause=0.01):
    give_up = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(pause)
    return result


def last_full_hour(zone=UTC):
    return hour_start(time.time(), zone) - HOUR


def hourly(hour, **values):
    return {"time": rfc3339(hour, UTC), "period": HOUR, **values}


class Running:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *failure):
        self.stop()


class Broker(Running):
    """Mosquitto where it is installed, with `settings` after its listener; otherwise the embedded broker."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.folder, self.settings, self.port = Path(folder), settings, free_port()
        self.config = BrokerConfig(port=self.port)
        self.process, self._parts = None, ExitStack()

    def start(self):
        if not MOSQUITTO:
            self._parts.enter_context(embedded_broker(self.config))
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self.folder / "mosquitto.conf"
        file.write_text(f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{self.settings}\n")
        log = self._parts.enter_context((self.folder / "mosquitto.log").open("a"))
        self.process = subprocess.Popen([MOSQUITTO, "-c", file], stdout=log, stderr=log)
        self._parts.callback(self.process.wait)
        self._parts.callback(self.process.terminate)
        wait_for(self._listening, "Mosquitto")

    def stop(self):
        self._parts.close()

    def _listening(self):
        assert self.process.poll() is None, (self.folder / "mosquitto.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Line(Running):
    """A network line to a port on loopback, which `stop` cuts and `start` mends."""

    def __init__(self, far_port):
        self.far_port, self.port, self._sockets = far_port, free_port(), []
        self.connections = 0

    def start(self):
        self._sockets = [socket.create_server(("127.0.0.1", self.port))]
        Thread(target=self._accept, args=(self._sockets,), daemon=True).start()

    def stop(self):
        for each in list(self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self, sockets):
        with suppress(OSError):
            while True:
                ends = (sockets[0].accept()[0], socket.create_connection(("127.0.0.1", self.far_port)))
                sockets += ends
                self.connections += 1
                for pair in (ends, ends[::-1]):
                    Thread(target=self._carry, args=pair, daemon=True).start()

    @staticmethod
    def _carry(source, target):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


class Listener(Running):
    """Hears `topics`, and publishes. `heard` holds (topic, message, time of arrival)."""

    def __init__(self, broker_config, topics=("hazecast/#",)):
        self.broker_config, self.topics = broker_config, list(topics)
        self.heard, self._parts = [], ExitStack()

    def start(self):
        self.client = self._parts.enter_context(temporary_client(self.broker_config, self.topics, self._hear))

    def stop(self):
        self._parts.close()

    def publish(self, topic, payload, **options):
        payload = json.dumps(payload) if isinstance(payload, dict | list) else payload
        self.client.publish(topic, payload, **{"qos": 1} | options).wait_for_publish(30)

    def send(self, reading, station="yard", **options):
        self.publish(f"hazecast/{station}/reading", reading, **options)

    def messages(self, topic):
        return [message for heard, message, _ in list(self.heard) if heard == f"hazecast/{topic}"]

    def expect(self, topic, condition=lambda message: True, timeout=30):
        """The newest message on hazecast/`topic` that meets the condition."""
        found = wait_for(lambda: [m for m in self.messages(topic) if condition(m)], f"a message on {topic}", timeout)
        return found[-1]

    def _hear(self, message):
        arrived = time.perf_counter()
        if message.payload and not message.topic.endswith("/reading"):
            self.heard.append((message.topic, json.loads(message.payload), arrived))


class Agent(Running):
    """`hazecast run` as a process of its own, with the agent id `gateway` unless `name` says otherwise.

    `top` holds top-level keys, `broker` more keys of [broker], and `tables` the stations and anything after.
    With a `clock` (seconds since 1970) the agent runs on that time, and `set_clock` steps it.
    """

    def __init__(
        self, folder, port, tables=ONE_STATION, *, top="", broker="", name="gateway", clock=None, program=HAZECAST
    ):
        self.folder, self.name, self.process, self.shifted = Path(folder), name, None, clock is not None
        self.program = program
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config, self.state_dir = self.folder / "hazecast.toml", self.folder / "state"
        top = top if "standard" in top else f'standard = "cn-2026"\n{top}'
        text = f'state_dir = "state"\nagent_id = "{name}"\n{top}\n[broker]\nport = {port}\n{broker}\n{tables}'
        self.config.write_text(text, "utf-8")
        if self.shifted:
            self.set_clock(clock)

    def start(self, **options):
        command = [*self.program, "run", "--config", self.config]
        if self.shifted:
            command = ["-c", SHIFTED_AGENT, self.config, self.folder / "clock"]
        with (self.folder / "agent.log").open("a") as log:
            self.process = subprocess.Popen([sys.executable, *command], stderr=log, **options)

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
        self.process.wait(30)
        assert "Traceback" not in self.log, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def set_clock(self, moment):
        (self.folder / "clock.new").write_text(str(moment - time.time()))
        (self.folder / "clock.new").replace(self.folder / "clock")

    def online(self, listener):
        """Waits until the newest status that the listener has heard from the agent says so."""
        statuses = lambda: listener.messages(f"_agent/{self.name}")[-1:]  # noqa: E731
        wait_for(lambda: any(message["status"] == "online" for message in statuses()), "the agent")
        return self

    def settle(self):
        """Waits until every hour is closed and every message is with the broker."""
        with self.store() as store:

            def settled():
                return not (store.open_hours.next_due() or store.stations.republish_requested() or len(store.outbox))

            wait_for(settled, "the agent to settle", 120)

    def memory(self):
        """Resident megabytes, less the libraries' pages, which the system may take back and so hide a leak."""
        memory = psutil.Process(self.process.pid).memory_info()
        return (memory.rss - getattr(memory, "shared", 0)) / 1e6

    def peak_memory(self):
        """The most megabytes that were ever resident. Linux only."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def store(self):
        return Store(self.state_dir, read_only=True)

    @property
    def log(self):
        return (self.folder / "agent.log").read_text()


def shipped_settings():
    """The queue settings of deploy/mosquitto, with no logins and no saving to disk."""
    lines = (DEPLOY / "mosquitto/hazecast.conf").read_text().splitlines()
    return "\n".join(["allow_anonymous true", *(line for line in lines if line.startswith(("max_", "queue_", "set_")))])


def stations(count):
    return "".join(ONE_STATION.replace("yard", f"s{number}") for number in range(count))


def renamed_starter(folder, name):
    shutil.copytree(STARTER, folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"name": name}))
    return folder
