"""A made-up sensor that sends samples to the agent's own session, minute by minute, without a broker."""

import json
from datetime import UTC

from hazecast.air.hours import rfc3339
from hazecast.messages.envelope import parse_time
from support.harness import NOON, ONE_STATION, SMOG_RULE
from support.offline import OfflineAgent


def sample(time, **values):
    return {"time": rfc3339(time, UTC), **values}


def clean(minute):
    """PM2.5 of clean air, which varies a little as real air does."""
    return 6 + minute * 7 % 11 / 10


class SampledAgent(OfflineAgent):
    """Minutes count from noon. `live` holds the live messages that were sent."""

    def __init__(self, folder, tables=ONE_STATION + SMOG_RULE, standard="us-epa"):
        super().__init__(folder, tables, f'standard = "{standard}"', NOON)
        self.live = []

    def history(self, hours, **more):
        """Stores so many hours of clean air, up to noon."""
        minutes = range(-60 * hours, 0, 5)
        self.hear([sample(NOON + 60 * minute, pm25=clean(minute), **more) for minute in minutes], NOON - 299)
        self.at(-2)

    def play(self, minutes, pm25=clean, **more):
        for minute in minutes:
            value = pm25(minute) if callable(pm25) else pm25
            self.hear([sample(NOON + 60 * minute, pm25=value, **more)], NOON + 60 * minute)
            self.at(minute)

    def hear(self, readings, now, topic="hazecast/yard/reading"):
        messages = [self.routed(topic, json.dumps(reading).encode(), now) for reading in readings]
        self.session.live.hear(self.session.recorder.record(messages), now)

    def at(self, minute):
        """Lets the agent do what is due a moment into that minute."""
        now = NOON + 60 * minute + 2
        self.run_at(now)
        self.session.live.work(now)
        self.live += [json.loads(payload) for _, payload in self.session.live.take_messages(10)]
        self.run_at(now, periodic=False)

    def told(self, rule="smog"):
        """The minute and the state of each message that notified."""
        alerts = [alert for alert in self.posted(f"alert/{rule}") if alert["notify"]]
        return [(int(parse_time(alert["issued"]) - NOON) // 60, alert["state"]) for alert in alerts]
