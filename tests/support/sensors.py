"""Plays made-up sensors' messages to an offline agent."""

import json
from itertools import groupby

from hazecast.air.hours import HOUR
from support.harness import NOON, ONE_STATION

NATIVE = "hazecast/yard/reading"


def station_with(*sources, zone="UTC"):
    """Each source is its topic, followed by any more lines of its table."""
    tables = (
        f'[[station.source]]\ntopic = "{topic}"\n{rest}\n' for topic, _, rest in (s.partition("\n") for s in sources)
    )
    return ONE_STATION.replace("UTC", zone) + "".join(tables)


def samples(values, every=60, start=NOON + 5, topic=NATIVE):
    """Return PM2.5 samples with no time of their own, as (arrival, topic, payload)."""
    return [(start + every * n, topic, {"pm25": value}) for n, value in enumerate(values) if value is not None]


def means(values, delay=20, topic=NATIVE, **more):
    """Return hourly means from NOON on. A value is PM2.5, or a table of quantities."""
    return [
        (NOON + (n + 1) * HOUR + delay, topic, {"time": NOON + n * HOUR, "period": HOUR, **more} | given)
        for n, given in enumerate(value if isinstance(value, dict) else {"pm25": value} for value in values)
        if values[n] is not None
    ]


def wobbling(level, count):
    return [level + n % 3 / 10 for n in range(count)]


def play(agent, messages, *, together=1200, until=None):
    """Deliver the messages in order, those of each `together` seconds in one commit, and let the last hour close."""
    messages = sorted(messages, key=lambda message: message[0])
    for _, batch in groupby(messages, lambda message: message[0] // together):
        routed = [agent.routed(topic, json.dumps(payload).encode(), now) for now, topic, payload in batch]
        agent.session.recorder.record(routed)
        agent.run_at(routed[-1].message.arrived)
    agent.run_at(until or max(messages[-1][0] + 2, (messages[-1][0] - 120) // HOUR * HOUR + HOUR + 90))


def told(agent, rule="index"):
    """Return the notifying messages of a rule, each as its reason or else its state."""
    return [alert["reason"] or alert["state"] for alert in agent.posted(f"alert/{rule}") if alert["notify"]]


def pm25_hours(agent):
    """Return the last word of `now` on each hour's PM2.5."""
    return list({now["time"]: now["pollutants"].get("pm25") for now in agent.posted("now")}.values())
