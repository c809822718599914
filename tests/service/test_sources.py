"""What holds for every kind of source, with a real agent and broker. The sensors are simulated."""

import json
import time
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from hazecast.air.hours import HOUR, hour_start, rfc3339
from hazecast.config.loading import load_config
from hazecast.mqtt.embedded import free_port
from support import harness
from support.devices import HTTP_DEVICES, Analyser, WebDevice, words

POLLED = [*HTTP_DEVICES, "modbus"]
KINDS = [*POLLED, "mqtt"]


def station(name, **source):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in source.items())
    return f'[[station]]\nid = "{name}"\ntimezone = "UTC"\n[[station.source]]\n{"".join(lines)}'


def sensor(kind):
    """A device that measured PM2.5 of 31 as it was made, and its station."""
    if kind == "modbus":
        device = Analyser(words("f", 31))
        return device, station(kind, url=device.url, every=10, **{"registers.pm25.address": 0})
    (path, answer), made = HTTP_DEVICES[kind], int(time.time())
    device = WebDevice({path: lambda request: answer(31, datetime.fromtimestamp(made, UTC), time.time() - made)})
    return device, station(kind, url=device.url + path, format=kind, every=10)


class Site:
    """One agent with a station for each kind of source, one that hangs, and an agency's hourly means."""

    def __init__(self, folder, parts, hazecast):
        self.broker = parts.enter_context(harness.Broker(folder / "broker"))
        self.listener = parts.enter_context(harness.Listener(self.broker.config))
        sensors = {kind: sensor(kind) for kind in POLLED}
        self.devices = {kind: parts.enter_context(device) for kind, (device, _) in sensors.items()}
        hour = harness.last_full_hour()
        row = {"component": "PM2.5", "fromTime": rfc3339(hour, UTC), "toTime": rfc3339(hour + HOUR, UTC), "value": 31}
        self.web = parts.enter_context(WebDevice({"/hours": [row]}))
        self.web.pages["/hang"] = self.web.hang
        tables = station("hung", url=f"{self.web.url}/hang", every=10) + station("agency", url=f"{self.web.url}/hours")
        tables += station("mqtt", topic="yard/air", format="json") + "".join(text for _, text in sensors.values())
        self.agent = parts.enter_context(harness.Agent(folder / "agent", self.broker.port, tables)).online(
            self.listener
        )
        self.listener.publish("yard/air", {"pm25": 31})
        harness.wait_for(lambda: all(len(self.devices[kind].requests) > 1 for kind in HTTP_DEVICES), "a second poll")
        self.healthy = self.doctor(hazecast)
        for device in (*self.devices.values(), self.web):
            device.stop()
        self.agent.stop()  # which saves what it holds
        self.vanished = self.doctor(hazecast)

    def doctor(self, hazecast):
        done = hazecast("doctor", "--config", self.agent.config, "--json", "--seconds", 0.1)
        return {check["check"]: (check["result"], check["text"]) for check in json.loads(done.stdout)["checks"]}


def stored(agent, name):
    with agent.store() as store:
        hours = (store.readings.of_hour(name, hour_start(time.time(), UTC) - back * HOUR) for back in (2, 1, 0))
        return [reading for hour in hours for readings in hour.values() for reading in readings]


@pytest.fixture(scope="module")
def site(tmp_path_factory, hazecast):
    with ExitStack() as parts:
        yield Site(tmp_path_factory.mktemp("site"), parts, hazecast)


@pytest.mark.parametrize("kind", KINDS)
def test_its_values_are_stored_although_another_source_hangs(site, kind):
    assert {reading.values["pm25"] for reading in stored(site.agent, kind)} == {31}


@pytest.mark.parametrize("kind", KINDS)
def test_a_measurement_counts_once_and_each_untimed_poll_is_a_sample(site, kind):
    assert (len(stored(site.agent, kind)) > 1) == (kind in ("airgradient", "modbus"))


@pytest.mark.parametrize("kind", POLLED)
def test_the_doctor_shows_its_values_or_the_cause(site, kind):
    (result, text), (later, cause) = site.healthy[f"source {kind}"], site.vanished[f"source {kind}"]
    assert (result, "PM2.5 31" in text) == ("ok", True)
    assert (later, "power and network" in cause) == ("fail", True)


def test_a_source_that_hangs_is_reported(site):
    assert "hung: rejected (poll)" in site.agent.log
    assert "no whole answer in 8 s" in site.healthy["source hung"][1]


def test_an_agency_s_hourly_mean_is_published(site):
    assert site.listener.expect("agency/now")["pollutants"]["pm25"]["value"] == 31


def test_a_key_in_the_url_is_neither_shown_nor_stored(site):
    database = b"".join(path.read_bytes() for path in site.agent.state_dir.glob("hazecast.db*"))
    assert b"/api?[" in database
    assert "made-up-secret" not in f"{database}{site.agent.log}{site.healthy}{site.vanished}{site.listener.heard}"


def test_a_sensor_that_vanishes_becomes_a_sensor_alert(listener, start_agent):
    hour = harness.last_full_hour()
    with WebDevice({"/": harness.hourly(hour, pm25=31)}) as device:
        agent = start_agent(station("yard", url=device.url, every=10), clock=hour + HOUR + 120)
        listener.expect("yard/now")
    agent.set_clock(hour + 6 * HOUR)
    listener.expect("yard/alert/sensor", lambda alert: alert["state"] == "warning")


def test_of_a_device_s_topics_for_one_pollutant_only_the_right_one_counts(listener, start_agent):
    agent = start_agent(station("yard", topic="yard/sensor/+/state", format="esphome"))
    for name, value in (("pm_100", 50), ("pm_10", 10), ("pm_25", 30), ("pm_25_cf_1", 45), ("pm_25_wibble", 75)):
        listener.publish(f"yard/sensor/{name}/state", str(value))
    listener.publish("yard/sensor/humidity/state", "x")  # which is refused at once, after the others are saved
    harness.wait_for(lambda: "rejected" in agent.log, "the last message")
    assert [reading.values for reading in stored(agent, "yard")] == [{"pm10": 50}, {"pm25": 30}]
    assert "wibble" not in agent.log


@pytest.mark.parametrize("kind", HTTP_DEVICES)
def test_init_recognises_the_device_and_writes_its_source(hazecast, tmp_path, kind):
    with sensor(kind)[0] as device:
        url = device.url + HTTP_DEVICES[kind][0]
        given = url if kind == "json" else f"127.0.0.1:{device.port}"
        done = hazecast(
            "init", "--url", given, "--broker", f"127.0.0.1:{free_port()}", "--timezone", "UTC", cwd=tmp_path
        )
    assert "PM2.5 31" in done.stderr
    config = load_config(tmp_path / "hazecast.toml")
    ((source,),) = (station.sources for station in config.stations)
    assert (source.url, source.format, config.broker.embedded) == (url, "native" if kind == "json" else kind, True)
    assert config.stations[0].position == ((42.73, -73.69) if kind == "purpleair" else None)


def test_init_says_what_it_found_at_a_url_that_is_no_sensor(hazecast, tmp_path):
    with WebDevice({"/": {"lamp": 1}}) as device:
        done = hazecast("init", "--embedded", "--url", device.url, "--timezone", "UTC", cwd=tmp_path)
    assert (done.returncode, "found ['lamp']" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_stopping_does_not_wait_for_a_poll_that_hangs(start_agent):
    patient = (
        "from hazecast.inputs import polling; polling.TIMEOUT_SECONDS = 600; from hazecast.cli.main import main; main()"
    )
    with WebDevice({}) as device:
        device.pages["/"] = device.hang
        agent = start_agent(station("yard", url=device.url), program=["-c", patient])
        harness.wait_for(lambda: device.requests, "the poll")
        agent.stop()
    assert agent.process.returncode == 0


@pytest.mark.parametrize("kind", ["purpleair", "modbus"])
def test_the_doctor_polls_although_the_broker_is_down(hazecast, tmp_path, kind):
    device, tables = sensor(kind)
    with device:
        done = hazecast("doctor", "--config", harness.Agent(tmp_path, free_port(), tables).config, "--json")
    checks = {check["check"]: check for check in json.loads(done.stdout)["checks"]}
    assert (checks["broker"]["result"], checks[f"source {kind}"]["result"]) == ("fail", "ok")
    assert "PM2.5 31" in checks[f"source {kind}"]["text"]
