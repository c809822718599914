"""The agent's own parts without a broker or a clock, so that days pass in moments."""

import json

from hazecast.service.config import load_config
from hazecast.service.intake import Intake
from hazecast.service.link import Letter
from hazecast.service.models import Models
from hazecast.service.roster import Roster
from hazecast.service.store import Store
from hazecast.service.timing import EARLIEST
from hazecast.service.vitals import Vitals
from hazecast.service.worker import Worker
from rig import ONE_STATION, Agent


class OfflineAgent:
    def __init__(self, folder, tables=ONE_STATION, top=""):
        config = load_config(Agent(folder, 1883, tables, top=top).config)
        self.vitals, self.store = Vitals(), Store(config.state_dir)
        self.roster, models = Roster(config, self.store.devices()), Models(config, self.vitals)
        models.refresh()
        self.intake = Intake(self.store, self.roster, self.vitals)
        self.worker = Worker(config, self.store, self.roster, models, self.vitals)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.store.close()
        assert not self.vitals.totals["failures"]

    def deliver(self, topic, payload, now, *, retained=False, queued=False, review=True):
        self.intake.take([Letter(topic, payload, retained, now, 1, 1, 1, queued)])
        self.run_at(now, review=review)

    def send(self, reading, now, station="yard", **options):
        self.deliver(f"hazecast/{station}/reading", json.dumps(reading).encode(), now, **options)

    def run_at(self, now, *, review=True):
        if now < EARLIEST:
            return
        with self.store.transaction():
            if review:
                self.worker.round(now)
            while self.worker.idle_for(now) == 0:
                self.worker.work(now)

    def step_clock(self, step, now):
        with self.store.transaction():
            self.intake.clock_stepped(step, now)
        self.run_at(now + 1)

    def last(self, kind, station="yard"):
        return self.store.outbox.last(f"hazecast/{station}/{kind}")

    def posted(self, kind, station="yard"):
        waiting = self.store.outbox.waiting(0, -1)
        return [json.loads(payload) for _, topic, payload in waiting if topic == f"hazecast/{station}/{kind}"]
