"""What the faults strike beside the broker's readings: a polled station, a notification route, and a steady load."""

import itertools
import re
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import UTC
from threading import Event, Thread

import psutil

from hazecast.air.hours import HOUR, rfc3339
from support import harness
from support.devices import WebDevice
from support.harness import NOON, Running, hourly, wait_for
from support.services import Webhook, route

MEASURED_SMOG = harness.SMOG_RULE + "probability = 1\n"


def polled(name, url, *lines):
    source = "\n".join(["[[station.source]]", f'url = "{url}"', "every = 10", *lines, ""])
    return harness.ONE_STATION.replace("yard", name) + source


def smog_route(hook, *lines):
    return route(hook.url, 'rules = ["smog"]', "gather = 0", *lines)


class Feed(WebDevice):
    """A made-up logger, which lists the last `window` of its `readings`."""

    def __init__(self, window):
        self.readings = []
        super().__init__({"/": lambda _: self.readings[-window:]})


def stored_times(agent, station="yard"):
    with agent.store() as store:
        hours = (store.readings.of_hour(station, hour) for hour in range(NOON - 100 * HOUR, NOON, HOUR))
        return [reading.time for hour in hours for readings in hour.values() for reading in readings]


def all_told(agent):
    """Waits until no delivery is left to make or to record."""
    with agent.store() as store:
        wait_for(lambda: not store.deliveries.waiting(), "the deliveries", 120)


class Crashes(Running):
    """The load under which an agent is ended `count` times.

    Samples pour into the yard, one every `pause` seconds. Before each end one more station turns smoggy, and the
    polled one takes a sample. Every fifth end strikes just as the service takes a notification.
    """

    def __init__(self, listener, count, pause, chance):
        self.listener, self.count, self.pause, self.chance = listener, count, pause, chance
        self.feed, self.hook, self.sent, self.sampled = Feed(window=12), Webhook(), [], []
        self.smoggy = [*(f"s{number}" for number in range(count)), "polled"]
        self.tables = harness.ONE_STATION + harness.stations(count) + polled("polled", self.feed.url)
        self.tables += harness.SMOG_RULE + smog_route(self.hook)
        self._parts = ExitStack()

    def start(self):
        self._parts.enter_context(self.feed)
        self._parts.enter_context(self.hook)

    def stop(self):
        self._parts.close()

    def rounds(self, agent):
        """Yields each time that the agent is to be ended and started again."""
        done = Event()
        load = Thread(target=self._pour, args=[done])
        load.start()
        try:
            for number in range(self.count):
                self.sampled.append(NOON - 100 * HOUR + 60 * number)
                self.feed.readings.append({"time": rfc3339(self.sampled[-1], UTC), "pm25": 10})
                if number == self.count // 2:
                    self.feed.readings.append(hourly(NOON, pm25=200))
                self.listener.send(hourly(NOON, pm25=200), f"s{number}")
                if number % 5 == 1:
                    wait_for(lambda: any(f"s{number}" in names for names in self._told()), pause=0.001, timeout=120)  # noqa: B023
                time.sleep(self.chance.expovariate(1 / 0.03))
                self._end_with_its_children(agent)
                yield number
        finally:
            done.set()
            load.join()

    def check(self, agent):
        """Checks that nothing was lost or doubled, and returns a line about it."""
        for station, expected in (("yard", self.sent), ("polled", self.sampled)):
            wait_for(lambda: stored_times(agent, station)[-1:] == expected[-1:], station, 280, 0.2)  # noqa: B023
            assert stored_times(agent, station) == expected
        copies = 0
        for station in self.smoggy:
            self.listener.expect(f"{station}/alert/smog")
            alerts = self.listener.messages(f"{station}/alert/smog")
            by_id = {alert["id"]: alert for alert in alerts}
            assert [alert["state"] for alert in by_id.values() if alert["notify"]] == ["warning"]
            assert all(alert == by_id[alert["id"]] for alert in alerts)
            copies += len(alerts) - len(by_id)
        all_told(agent)
        agent.stop()
        told = self._told()
        times = Counter(name for names in told for name in names)
        assert sorted(times) == sorted(self.smoggy)
        # One may be repeated only if the service took it and the agent, which logs the others, never learned that.
        repeated = sum(any(names & later for later in told[at + 1 :]) for at, names in enumerate(told))
        assert repeated <= len(told) - agent.log.count("told of smog") <= self.count
        return (
            f"{len(self.sent)} sent and {len(self.sampled)} polled readings stored once each; {len(times)} warnings "
            f"published ({copies} repeats) and told in {len(told)} notifications ({repeated} repeated)"
        )

    def _told(self):
        return [set(re.findall(r"\b(?:s\d+|polled)\b", body["message"])) for body in list(self.hook.taken)]

    def _pour(self, done):
        for number in itertools.takewhile(lambda _: not done.wait(self.pause), range(100 * HOUR // 3)):
            self.sent.append(NOON - 100 * HOUR + 3 * number)
            self.listener.send({"time": rfc3339(self.sent[-1], UTC), "pm25": 10 + number % 7})

    @staticmethod
    def _end_with_its_children(agent):
        """As systemd does, and a power cut."""
        process = psutil.Process(agent.process.pid)
        process.suspend()
        for child in process.children():
            with suppress(psutil.NoSuchProcess):
                child.kill()
        agent.kill()
