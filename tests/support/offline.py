"""The agent's own store session without a broker or a clock, so that days pass in moments."""

import json

from hazecast.config.loading import load_config
from hazecast.config.stations import StationRegistry
from hazecast.mqtt.connection import InboundMessage
from hazecast.service.health import AgentHealth
from hazecast.service.hourly.models import LoadedModels
from hazecast.service.ingest.routing import RoutedMessage
from hazecast.service.neighbours.intake import ReportIntake
from hazecast.service.session import StoreSession
from hazecast.storage.damage import find_damage
from hazecast.storage.database import FILE_NAME
from support.harness import ONE_STATION, Agent


class OfflineAgent:
    def __init__(self, folder, tables=ONE_STATION, top="", now=0):
        self.config = config = load_config(Agent(folder, 1883, tables, top=top).config)
        self.health, self.registry = AgentHealth(), StationRegistry(config)
        models = LoadedModels(config, self.health)
        models.refresh()
        self.session = StoreSession(config, self.registry, models, self.health, now)
        self.store, self._reports = self.session.store, ReportIntake(config, self.registry.stations, self.health)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.store.close()
        assert not self.health.totals["failures"]
        assert find_damage(self.config.state_dir / FILE_NAME) is None  # or the agent would drop rows that it wrote

    def routed(self, topic, payload, now, *, retained=False, queued=False):
        message = InboundMessage(topic, payload, retained, now, 1, 1, 1)
        return RoutedMessage(message, self.registry.routes(topic), queued)

    def deliver(self, topic, payload, now, *, periodic=True, **options):
        self.session.recorder.record([self.routed(topic, payload, now, **options)])
        self.run_at(now, periodic=periodic)

    def hear(self, station, message, now):
        """Receive the `now` message of another agent's station."""
        payload = message if isinstance(message, bytes) else json.dumps(message).encode()
        self._reports.add(self.routed(f"hazecast/{station}/now", payload, now).message)
        self._reports.save(self.store, self.session.worker.neighbours)
        self.run_at(now, periodic=False)

    def send(self, reading, now, station="yard", **options):
        self.deliver(f"hazecast/{station}/reading", json.dumps(reading).encode(), now, **options)

    def run_at(self, now, *, periodic=True, clock_step=0):
        with self.store.transaction():
            self.session.work(now, clock_step=clock_step, periodic=periodic)
            while self.session.worker.idle_for(now) == 0:
                self.session.work(now, clock_step=0, periodic=False)

    def step_clock(self, step, now):
        self.run_at(now, clock_step=step)
        self.run_at(now + 1)

    def last(self, kind, station="yard"):
        return self.store.retained.last(f"hazecast/{station}/{kind}")

    def posted(self, kind, station="yard"):
        waiting = self.store.outbox.waiting(0, -1)
        return [json.loads(payload) for _, topic, payload in waiting if topic == f"hazecast/{station}/{kind}"]
