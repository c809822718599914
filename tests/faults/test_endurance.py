import json
import random
from contextlib import closing
from datetime import UTC

import psutil

from faults.parts import MEASURED_SMOG, Feed, all_told, polled, smog_route
from hazecast.air.hours import HOUR, rfc3339
from hazecast.inputs.simulated import simulate
from hazecast.mqtt.embedded import free_port
from hazecast.storage.database import read_database
from support import harness
from support.devices import Analyser, words
from support.harness import NOON, hourly, wait_for
from support.services import Webhook


def rubbish(chance, good):
    """A malformed, oversized or endlessly repeated message."""
    text = json.dumps(good).encode()
    if chance.random() < 0.002:
        return b" " * 900_000 + text
    return chance.choice(
        [
            text,
            text[: chance.randrange(1, len(text))],
            chance.randbytes(chance.randrange(1, 200)),
            b"[" * 3000,
            b'{"pm25": 1e999, "time": "%d"}' % chance.getrandbits(80),
            b'{"time": "9999-12-31T23:00:00Z", "pm25": 1}',
            b'{"pm25": {"a": "\\n\\u001b[2J"}}',
        ]
    )


def test_rubbish_among_good_readings_changes_nothing(start_agent, listener, long):
    count, chance, hours = 100_000 if long else 5000, random.Random(4), simulate(100, until=NOON)
    agent = start_agent(harness.stations(2), clock=NOON + 100)
    readings = [hourly(hours.time(row), **hours.at(row)) for row in range(len(hours))]
    for reading in readings:
        listener.send(reading, "s0")
    calm = listener.expect("s0/forecast", lambda message: message["origin"] == readings[-1]["time"])
    agent.settle()
    before = peak = agent.memory()
    for reading in readings:
        listener.send(reading, "s1")
        for _ in range(count // len(readings)):
            listener.client.publish("hazecast/s1/reading", rubbish(chance, reading), qos=chance.randrange(2))
        peak = max(peak, agent.memory())
    flooded = listener.expect("s1/forecast", lambda message: message["origin"] == calm["origin"], timeout=120)
    agent.settle()
    assert flooded["pollutants"] == listener.messages("s0/forecast")[-1]["pollutants"]
    assert max(peak, agent.memory()) < before + 15
    assert len(agent.log.splitlines()) < 20
    print(
        f"\n{count} bad messages: {before:.0f} MB before, {peak:.0f} at most, {len(agent.log.splitlines())} log lines"
    )


def test_years_of_running_keep_memory_and_database_bounded(start_agent, listener, long):
    """Two hours arrive at each step of the clock, and both are current, so each one is forecast."""
    days, kept, first = (5 * 365, 365, 0) if long else (66, 60, 62)
    hours = simulate(24 * days, until=NOON + 24 * days * HOUR)
    agent = start_agent(top=f"keep_days = {kept}", clock=NOON + 24 * first * HOUR)
    for row in range(24 * first):  # the short run starts from a full store
        listener.send(hourly(hours.time(row), **hours.at(row)))
    agent.settle()
    memory, resident, size = {}, {}, {}
    for row in range(24 * first, len(hours), 2):
        listener.heard.clear()
        agent.set_clock(hours.time(row + 2) + 60)
        for each in (row, row + 1):
            listener.send(hourly(hours.time(each), **hours.at(each)))
        origin = rfc3339(hours.time(row + 1), hours.zone)
        wait_for(lambda: any(m["origin"] == origin for m in listener.messages("yard/forecast")), pause=0.001)  # noqa: B023
        if row % 24 == 0:
            memory[row // 24] = agent.memory()
            resident[row // 24] = psutil.Process(agent.process.pid).memory_info().rss / 1e6
            with closing(read_database(agent.state_dir)) as db:
                size[row // 24] = db.execute("PRAGMA page_count").fetchone()[0] * 4096 / 1e6
    early, full = max(30, first + 1), kept + 3
    print("\nMB of its own by day:", {day: round(memory[day], 1) for day in (early, *range(full, days, 180), days - 1)})
    print(f"resident: {resident[early]:.1f} MB after {early} days, {resident[days - 1]:.1f} after {days}")
    assert resident[days - 1] < 1.05 * resident[early]
    assert memory[days - 1] < 1.05 * memory[early]
    assert memory[days - 1] < (1.015 if long else 1.05) * memory[full]  # once the store is full, nothing may grow
    assert size[days - 1] < 1.1 * size[full]
    with agent.store() as store:
        assert len(store.hours.everything("yard", hours.zone)) <= 24 * (kept + 1)
    print(f"database {size[full]:.2f} MB after {full} days, {size[days - 1]:.2f} at the end")


# It looks once a minute whether a backup is due, which here would be weeks.
DAILY_BACKUPS = "from hazecast.service import safekeeping; safekeeping.LOOK_SECONDS = 1\n"


def test_weeks_of_polls_and_notifications_leave_nothing_behind(start_agent, listener, long, quick_polls, monkeypatch):
    """Each day has two hours of smog. Beside its logger, an analyser is polled, and an address that is dead."""
    days = 40 if long else 3
    monkeypatch.setattr(harness, "SHIFTED_AGENT", harness.SHIFTED_AGENT.replace("serve(l", DAILY_BACKUPS + "serve(l"))
    air = [80 + row % 2 if row % 24 in (8, 9) else 10 + row % 5 for row in range(24 * days)]
    with Feed(window=3) as feed, Analyser(words("f", 31)) as analyser, Webhook() as hook:
        tables = polled("yard", feed.url) + polled("analyser", analyser.url, "registers.pm25.address = 0")
        tables += (
            polled("dead", f"http://127.0.0.1:{free_port()}") + MEASURED_SMOG + smog_route(hook, 'stations = ["yard"]')
        )
        agent = start_agent(tables, clock=NOON + HOUR)
        process, memory, handles = psutil.Process(agent.process.pid), [], []
        for row, value in enumerate(air):
            listener.heard.clear()
            agent.set_clock(NOON + (row + 1) * HOUR + 30)
            feed.readings.append(hourly(NOON + row * HOUR, pm25=value))
            listener.expect("yard/now", lambda message: message["time"] == feed.readings[-1]["time"])
            all_told(agent)
            memory.append(agent.memory())
            handles.append(process.num_threads() + process.num_fds())
        wait_for(lambda: not process.children(), "Apprise's process to end")
        agent.stop()
    assert hook.titles(2 * days) == ["Air-quality warning: yard", "Air-quality alert ended: yard"] * days
    with agent.store() as store:
        assert store.hours.everything("yard", UTC)["pm25"].tolist() == air
        assert store.readings.last_time("analyser", NOON + 25 * days * HOUR) > NOON + (24 * days - 3) * HOUR
    early = slice(24 * (days // 3), 24 * (days // 3 + 1))
    assert min(memory[-24:]) < 1.05 * (min if long else max)(memory[early])  # the heap grows for its first week
    assert min(handles[-24:]) <= max(handles[early])
    print(
        f"\n{days} days, {len(feed.requests)} polls of the logger, {len(hook.taken)} notifications: "
        f"{min(memory[early]):.1f} MB after {days // 3} days, {min(memory[-24:]):.1f} at the end"
    )
