"""A made-up station that keeps its hours and alert states as the agent does. Hours are numbered from 0."""

from datetime import UTC

import numpy as np

from hazecast.air.hours import HOUR, Hours
from hazecast.air.quality import check
from hazecast.air.quantities import QUANTITIES
from hazecast.alerts.rules import Rule
from hazecast.aqi.standards import load_standard
from hazecast.messages.alert import alert_message
from hazecast.storage.alert_state import dump_alert_state, load_alert_state
from support.factories import NEW_YEAR, run_pipeline

SMOG = Rule(id="smog", pollutant="pm25", above=75, clear_below=67.5)
INDEX = Rule(id="index", pollutant="index", above=100)
STANDARDS = {name: load_standard(name) for name in ("cn-2026", "cn-2012", "us-epa", "in-naqi", "eu-eea")}


class AlertScenario:
    def __init__(self, *rules, standard="cn-2012"):
        self.rules, self.standard = rules or (SMOG,), STANDARDS[standard]
        self.stored, self.state, self.messages = {}, "{}", []
        self.medians = {}  # of the forecast from the last hour
        self.clock = 0  # the hour under way

    def hour(self, ahead=None, **values):
        """An hour passes and is reported. `ahead` is its PM2.5 forecast."""
        self.stored[self.clock] = values
        self.medians = {"pm25": ahead} if ahead else {}
        return self.wait(1)

    def hours(self, **columns):
        rows = zip(*columns.values(), strict=True)
        return [told for row in rows for told in self.hour(**dict(zip(columns, row, strict=True)))]

    def revise(self, ago=1, **values):
        self.stored.setdefault(self.clock - ago, {}).update(values)
        return self.evaluate()

    def wait(self, hours):
        self.clock += hours
        return self.evaluate()

    def checked(self):
        filled = [hour for hour, values in self.stored.items() if any(values.values())]
        first, last = min(filled, default=0) - 2, max(filled, default=0)
        hours = Hours(NEW_YEAR + first * HOUR, np.full((last - first + 1, len(QUANTITIES)), np.nan), UTC)
        for hour in filled:
            for pollutant, value in self.stored[hour].items():
                hours[pollutant][hour - first] = value or np.nan
        return check(hours)

    def evaluate(self, forecast=True):
        """The pollution alerts that notify, each as its reason or else its state."""
        raw, now = self.checked().raw, NEW_YEAR + self.clock * HOUR + 60
        result = run_pipeline(raw, self.standard, medians=self.medians if forecast else {})
        state, events = result.alerts(self.rules, load_alert_state(self.state)[0], now)
        self.state = dump_alert_state(state)
        new = [alert_message("yard", event, self.standard, UTC, now, rules=self.rules) for event in events]
        self.messages += new
        return told([message for message in new if message["kind"] == "pollution"])

    def sent(self, kind="pollution"):
        return [message for message in self.messages if message["kind"] == kind]

    @property
    def last(self):
        return self.sent()[-1]


def told(messages):
    return [message["reason"] or message["state"] for message in messages if message["notify"]]
