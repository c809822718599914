"""Whether each source is sending something that can be read: by listening or polling, and from the agent's store."""

import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from paho.mqtt.client import MQTTMessage, topic_matches_sub

from hazecast.air.hourly_means import MAX_SAMPLE_MINUTES
from hazecast.air.hours import HOUR, hour_start, utc_offset
from hazecast.air.quantities import POLLUTANTS
from hazecast.air.readings import COUNTING, Reading
from hazecast.config.schema import Config
from hazecast.config.stations import Route, Station, StationRegistry
from hazecast.errors import HazecastError, InputError
from hazecast.field.clocks import clock_offset, offset_text, stamp_lead, whole_hours
from hazecast.field.doctor.findings import Finding, Verdict
from hazecast.field.target import MessageQueue, Target, messages_for
from hazecast.field.words import ago, faults_text, pollutant_names, values_text
from hazecast.inputs.devices import decode
from hazecast.inputs.devices.recognition import units_assumed, units_text
from hazecast.inputs.devices.siblings import SiblingTopics
from hazecast.inputs.polling import fetch
from hazecast.service.timing import MEANS_WAIT, SKEW
from hazecast.storage.store import Store

LATE_SECONDS = 20 * 60  # also for a device that sends its samples in batches
LATE_MEAN_SECONDS = 55 * 60
MAX_SILENCE_SECONDS = 2 * HOUR
POLLS_AT_ONCE = 64
ONE_USUAL_UNIT = ("pm25", "pm10", "humidity", "wind_direction")
SETTLE_SECONDS = 0.5  # a device that sends each value by itself sends them in a burst


@dataclass
class Heard:
    """What is known of one source. `live` readings came while we listened; `earlier` ones have their own times."""

    route: Route
    live: list[Reading] = field(default_factory=list)
    earlier: list[Reading] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unreadable: str | None = None
    undated: bool = False  # the broker had kept a message, of unknown age
    zone_mistake: str | None = None
    failed_poll: str | None = None
    awaited: bool = False  # it may be an hourly logger, which the agent has not had the time to hear
    assumed_units: dict[str, str] = field(default_factory=dict)

    def poll(self) -> None:
        try:
            self.hear(self.route.source.name, fetch(self.route.source), time.time())
        except InputError as error:
            self.failed_poll = str(error)

    def hear(self, topic: str, payload: bytes, now: float, *, retained: bool = False) -> None:
        source, zone = self.route.source, self.route.station.zone
        if not retained and not self.live:
            self.zone_mistake = zone_mistake(self.route, topic, payload, now)
        try:
            decoded = decode(source, topic, payload, zone=zone, arrived=now)
        except InputError as error:
            self.unreadable = str(error)
            return
        self.assumed_units |= units_assumed(source, topic, payload)
        if retained:
            dated = [] if decoded.by_arrival else [one for one in decoded.readings if one.time is not None]
            self.earlier += dated
            self.undated |= len(dated) < len(decoded.readings)
        else:
            self.live += sorted(decoded.readings, key=_end)
            self.problems += decoded.problems

    @property
    def readings(self) -> list[Reading]:
        """The readings that tell how the sensor is now, oldest first: the live ones, and the last earlier minutes."""
        earlier = sorted(self.earlier, key=_end)
        return [one for one in earlier if _end(one) >= _end(earlier[-1]) - SKEW] + self.live

    def latest(self) -> tuple[dict[str, float], dict[str, list[str]]]:
        """Return each quantity's last usable value, or why it has none."""
        values: dict[str, float] = {}
        faults: dict[str, list[str]] = {}
        whole_messages = self.route.source.format != "esphome"  # which sends each value by itself
        for reading in self.live if self.live and whole_messages else self.readings:
            faults = {name: why for name, why in faults.items() if name not in reading.values}
            faults |= {name: [why] for name, why in reading.status.items() if why not in COUNTING}
            values |= reading.values
        return {name: value for name, value in values.items() if name not in faults}, faults


def check_sources(target: Target | None, config: Config, seconds: float, uptime: float = 0) -> Iterator[Finding]:
    """Yield a finding for each source, from what it sends now and what the agent has stored of it.

    Without a `target` to listen at, only the polled sources are checked. `uptime` is the agent's, in seconds.
    """
    registry = StationRegistry(config)
    routes = [route for topic in registry.topics for route in registry.routes(topic) if route.source.topic == topic]
    sources = {id(route): Heard(route) for route in routes if target}
    with suppress(HazecastError, sqlite3.Error), Store(config.state_dir, read_only=True) as store:
        registry.restore_device_stations(store.stations.of_devices())
        for heard in sources.values():
            heard.earlier += _stored(store, registry, heard.route, time.time())
            heard.awaited = uptime < HOUR + MEANS_WAIT and _may_be_hourly(store, heard.route, time.time())
    polled = [Heard(route) for route in registry.polled]
    with ThreadPoolExecutor(POLLS_AT_ONCE) as threads:
        polls = threads.map(Heard.poll, polled)
        try:
            if target and sources:
                _listen(target, registry, sources, seconds)
        except HazecastError as error:
            yield Finding("sources", "fail", str(error))
            sources = {}
        list(polls)
    stations: dict[str, list[Heard]] = {}
    for heard in (*sources.values(), *polled):
        stations.setdefault(heard.route.station.id, []).append(heard)
    for name, own in stations.items():
        verdicts = [judge(heard, seconds, time.time()) for heard in own]
        for heard, (result, text) in zip(own, verdicts, strict=True):
            yield Finding(f"source {name}", result, f"{heard.route.source.name}: {text}")
        awaited = any(heard.awaited and not heard.readings for heard in own)
        all_checked = len(own) == len(own[0].route.station.sources) and not awaited
        if all_checked and all(result != "fail" for result, _ in verdicts) and (lack := _lacking(own)):
            yield Finding(f"source {name}", "fail", lack)


def _listen(target: Target, registry: StationRegistry, sources: dict[int, Heard], seconds: float) -> None:
    """Listen until every source has sent a pollutant or something unreadable, or the time is up."""
    messages, silent, siblings = MessageQueue(), set(sources), SiblingTopics()

    def hear(message: MQTTMessage) -> None:
        for route in registry.routes(message.topic):
            if siblings.passes_over(route.source, message.topic, bytes(message.payload)):
                continue
            heard = sources[id(route)]
            heard.hear(message.topic, bytes(message.payload), time.time(), retained=message.retain)
            if not message.retain and (heard.unreadable or any(map(_has_pollutant, heard.live[-1:]))):
                silent.discard(id(route))

    with target.temporary_client(registry.topics, messages.put):
        for message in filter(None, messages_for(messages, seconds)):
            hear(message)
            if not silent:
                break
        for message in filter(None, messages_for(messages, SETTLE_SECONDS)):
            hear(message)


def _stored(store: Store, registry: StationRegistry, route: Route, now: float) -> Iterator[Reading]:
    """Yield the source's readings of the last three hours."""
    configured = route.station
    fed: list[Station] = [configured]
    if configured.config.per_device:
        fed = [station for station in registry.stations.values() if station.config is configured.config]
    for station in fed:
        for back in (2, 1, 0):
            hour = hour_start(now, station.zone) - back * HOUR
            for sender, readings in store.readings.of_hour(station.id, hour).items():
                if not configured.config.sources or _sent_by(route, sender):
                    yield from readings


def _may_be_hourly(store: Store, route: Route, now: float) -> bool:
    """Return whether a station was never heard, but has imported hours or a source of hourly means."""
    name = route.station.id
    hourly = route.source.period == HOUR or store.hours.last_hour(name, now) is not None
    return hourly and store.readings.last_time(name, now) is None


def _sent_by(route: Route, sender: str) -> bool:
    """Return whether a stored source's name, which is a topic, a space and a device, belongs to a route."""
    return any(
        topic_matches_sub(route.source.topic, sender[:place]) and route.source.device in (None, sender[place + 1 :])
        for place, character in enumerate(sender)
        if character == " "
    )


def zone_mistake(route: Route, topic: str, payload: bytes, now: float) -> str | None:
    """Return why a message that has just come shows a wrong zone, and the cure; None if it does not."""
    source, zone = route.source, route.source.zone or route.station.zone
    clock = clock_offset(source, topic, payload, now)
    if clock is not None and (wrong_by := clock - utc_offset(now, zone)):
        offset = offset_text(clock)
        return (
            f"its times are {_off(wrong_by / HOUR)}: its clock is on UTC{offset}, but is read as {zone}; "
            f'give the source timezone = "{offset}", or set the zone on the device'
        )
    if clock is None and (hours := whole_hours(stamp_lead(source, topic, payload, zone, now) or 0)):
        return f"its times are {_off(hours)}, to the minute, which points to a wrong zone; set it on the device"
    return None


def _off(hours: float) -> str:
    return f"{abs(hours):g} h {'ahead' if hours > 0 else 'behind'}"


def judge(heard: Heard, seconds: float, now: float) -> Verdict:
    """Return the verdict on one source."""
    if cause := heard.failed_poll or heard.zone_mistake:
        return "fail", cause
    if heard.unreadable and not heard.live:
        return "fail", f"cannot be read as {heard.route.source.format}: {heard.unreadable}"
    if not heard.live and not heard.earlier:
        kept = ", only an old message with no time" if heard.undated else ""
        if heard.awaited:
            return "warn", f"nothing has come yet{kept}; if it sends once an hour, run this again after it has"
        return "fail", (
            f"nothing came in {seconds:g} s{kept}; check the sensor's power and network, the topic and the "
            "broker's ACL. If it sends less often, listen longer, as with --seconds 330"
        )
    values, faults = heard.latest()
    timing = _live_timing(heard.live, now) if heard.live else _silence(heard.earlier, now)
    if timing:
        return timing
    if faults:
        broken = any(why[0] not in ("calibrating", "maintenance") for why in faults.values())
        dead = broken and not set(POLLUTANTS).intersection(values)
        return "fail" if dead else "warn", f"{faults_text(faults)}; inspect the sensor"
    if at_limit := [name for name, why in heard.readings[-1].status.items() if why.startswith("saturated")]:
        return (
            "warn",
            f"{values_text(values)}; {pollutant_names(at_limit)} is saturated: if the air is clean, inspect the sensor",
        )
    if heard.problems or heard.unreadable:
        return "warn", f"{values_text(values)}; but {heard.unreadable or heard.problems[-1]}"
    if values.get("pm25") == values.get("pm10") == 0:
        return "warn", "PM2.5 and PM10 are both 0, as from a dead sensor; check its fan and wiring"
    if heard.route.source.every > 60 * MAX_SAMPLE_MINUTES and not heard.live[-1].period:
        cure = f"lower `every` to {60 * MAX_SAMPLE_MINUTES}, or give a period"
        return "warn", f"{values_text(values)}; samples so far apart make only thin hours, so {cure}"
    unclear = {name: unit for name, unit in heard.assumed_units.items() if name not in ONE_USUAL_UNIT}
    when = "" if heard.live else f" ({ago(max(map(_end, heard.earlier)), now)})"
    return "ok", values_text(values) + when + (f"; assumed: {units_text(unclear)}" if unclear else "")


def _live_timing(readings: list[Reading], now: float) -> Verdict | None:
    newest = max(readings, key=_end)
    if newest.time is None:
        return None
    cure = "set the device's clock, or give its zone as the source's timezone"
    if newest.time > now + SKEW:
        return "fail", f"its time is {(newest.time - now) / 60:.0f} min ahead of this clock; {cure}"
    late = now - _end(newest)
    if late < -2 * SKEW:
        return (
            "fail",
            f"it has sent a mean that ends {-late / 60:.0f} min from now; check the source's stamp, or {cure}",
        )
    if late > (MAX_SILENCE_SECONDS if newest.period >= HOUR else LATE_SECONDS):
        return "fail", f"it has just sent a reading stamped {ago(_end(newest), now)}; {cure}"
    if late > LATE_MEAN_SECONDS:
        return "warn", f"it has just sent an hour that ended {ago(_end(newest), now)}; unless it is that slow, {cure}"
    return None


def _silence(readings: list[Reading], now: float) -> Verdict | None:
    """Judge a source late after three of its usual intervals, and dead when that is also too long for a batch."""
    ends = sorted(set(map(_end, readings)))
    gaps = [later - earlier for earlier, later in pairwise(ends) if later - earlier >= 1]
    usual = max(readings[-1].period, median(gaps) if gaps else LATE_SECONDS / 3, 20)
    quiet = now - ends[-1]
    if quiet <= min(3 * usual, MAX_SILENCE_SECONDS):
        return None
    text = (
        f"silent: its last reading is stamped {ago(ends[-1], now)}; check the sensor's power and network. "
        "If it does send, listen longer with --seconds 330 to check its clock"
    )
    return "fail" if quiet > LATE_SECONDS else "warn", text


def _lacking(sources: list[Heard]) -> str | None:
    """Return which pollutants a station fails to send. A board whose particle sensor has died still sends weather."""
    sent = {name for heard in sources for part in heard.latest() for name in part}
    if not sent.intersection(POLLUTANTS):
        return "it sends no pollutant, as when the sensor has died or come loose; check its wiring"
    missing = [name for name in sources[0].route.station.config.pollutants if name not in sent]
    return f"{pollutant_names(missing)} did not come; check the instrument, or `pollutants`" if missing else None


def _has_pollutant(reading: Reading) -> bool:
    return any(name in reading.values for name in POLLUTANTS)


def _end(reading: Reading) -> float:
    return (reading.time or 0) + reading.period
