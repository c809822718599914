"""init, doctor, status, watch and test-alert, with a real broker and agent. The sensors are simulated."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event, Thread

import pytest

from hazecast.air.closing import ClosedHour
from hazecast.air.hours import DAY, HOUR
from hazecast.config.loading import load_config
from hazecast.config.schema import BrokerConfig
from hazecast.field.doctor.sources import check_sources
from hazecast.field.target import Target
from hazecast.messages.envelope import encode
from hazecast.messages.health import agent_message, health_message
from hazecast.mqtt.embedded import embedded_broker, free_port
from support import harness
from support.factories import made_up_hours, now_of
from support.networks import POSITIONS, write_network
from support.offline import OfflineAgent

TOPIC = "tele/yard/SENSOR"
TASMOTA = f'{harness.ONE_STATION}[[station.source]]\ntopic = "{TOPIC}"\nformat = "tasmota"\n'
needs_mosquitto = pytest.mark.skipif(not harness.MOSQUITTO, reason="needs Mosquitto")


@contextmanager
def tasmota(broker_config, *, hours_east=0, dead=False):
    """It sends five times a second. A board whose particle sensor is dead leaves that block out."""
    stop = Event()

    def send():
        while not stop.wait(0.2):
            stamp = f"{datetime.now(UTC) + timedelta(hours=hours_east):%Y-%m-%dT%H:%M:%S}"
            particles = {} if dead else {"PMS5003": {"PM2.5": 51, "PM10": 66}}
            link.publish(TOPIC, {"Time": stamp, **particles, "BME280": {"Temperature": 8.4}, "TempUnit": "C"})

    with harness.Listener(broker_config, ()) as link:
        thread = Thread(target=send)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def at(broker):
    return "--broker", f"127.0.0.1:{broker.port}"


def checks(hazecast, *arguments):
    done = hazecast("doctor", "--json", *arguments)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    return report["ok"], {check["check"]: f"{check['result']}: {check['text']}" for check in report["checks"]}


def test_init_writes_what_doctor_then_passes(hazecast, tmp_path):
    login = BrokerConfig(port=free_port(), username="tech", password='se"cret', embedded=True)
    arguments = ("init", *at(login), "--username", "tech", "--seconds", 1, "--timezone", "Asia/Tokyo")
    with embedded_broker(login), tasmota(login, hours_east=1):
        wrong = hazecast(*arguments, cwd=tmp_path, env=os.environ | {"HAZECAST_PASSWORD": "guess"})
        assert (wrong.returncode, list(tmp_path.iterdir())) == (1, [])
        assert "guess" not in wrong.stderr
        assert "--username" in wrong.stderr

        done = hazecast(*arguments, cwd=tmp_path, env=os.environ | {"HAZECAST_PASSWORD": 'se"cret'})
        assert "tasmota on tele/yard/SENSOR: PM2.5 51 ug/m3, PM10 66 ug/m3" in done.stderr
        file = tmp_path / "hazecast.toml"
        ok, found = checks(hazecast, "--config", file)
    config = load_config(file)
    (station,) = config.stations
    assert (station.id, str(station.timezone), station.sources[0].timezone) == ("yard", "Asia/Tokyo", "+01:00")
    assert config.broker.secret() == 'se"cret'
    assert "cret" not in file.read_text()
    assert os.name == "nt" or config.broker.password_file.stat().st_mode & 0o077 == 0
    assert ok
    assert found["agent"].startswith("warn: it has not run here yet")
    assert found["source yard"].startswith("ok: tele/yard/SENSOR: PM2.5 51")
    assert not (tmp_path / "state").exists()


def test_init_without_a_broker_and_never_over_a_file(hazecast, tmp_path):
    assert hazecast("init", "--embedded", "--standard", "EU-EEA", cwd=tmp_path).returncode == 0
    again = hazecast("init", "--embedded", cwd=tmp_path)
    config = load_config(tmp_path / "hazecast.toml")
    assert (again.returncode, config.broker.embedded, config.standard.name) == (2, True, "eu-eea")
    assert "--force" in again.stderr


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_init_asks_again_after_a_bad_answer(hazecast, tmp_path):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"mars\nin-naqi\nIndia\nAsia/Kolkata\n95, 77\n28.61 N, 77.21 E\n")
    done = hazecast("init", "--embedded", cwd=tmp_path, stdin=terminal)
    os.close(keyboard)
    os.close(terminal)
    config = load_config(tmp_path / "hazecast.toml")
    assert (config.standard.name, str(config.stations[0].timezone)) == ("in-naqi", "Asia/Kolkata")
    assert config.stations[0].position == (28.61, 77.21)
    assert "'India' is not a time zone" in done.stderr


def test_a_network_folder_becomes_a_configuration_that_the_other_commands_find(hazecast, broker, tmp_path):
    write_network(tmp_path / "network", 48, until=time.time() - 3 * DAY)
    with (tmp_path / "network/park.csv").open("a") as file:
        file.write("2026-13-45T00:00Z,1\n")
    assert "no hazecast.toml here" in hazecast("import", "network", cwd=tmp_path).stderr
    assert hazecast("init", "--network", "network", "--timezone", "UTC", *at(broker), cwd=tmp_path).returncode == 0
    assert {one.id: one.position for one in load_config(tmp_path / "hazecast.toml").stations} == POSITIONS

    done = hazecast("import", "network", cwd=tmp_path)
    assert done.stdout.splitlines() == [f"{name}: 48 hours imported" for name in POSITIONS]
    headings = [line for line in done.stderr.splitlines() if line.endswith(":")]
    assert headings == [f"{Path('network', name)}.csv:" for name in ("yard", "park")]
    assert done.stderr.splitlines()[-1].startswith("  dropped 1 row")

    arguments = ("--config", tmp_path / "hazecast.toml", "--seconds", 0.1)
    assert "nothing has come yet" in checks(hazecast, *arguments)[1]["source yard"]


@pytest.mark.parametrize(("uptime", "result"), [(HOUR, "warn"), (2 * HOUR, "fail")])
def test_an_hourly_logger_has_an_hour_to_be_heard(broker, tmp_path, uptime, result):
    with OfflineAgent(tmp_path) as agent:
        agent.store.hours.put("yard", harness.last_full_hour() - DAY, ClosedHour({"pm25": 7}), sealed=True)
        found = check_sources(Target(broker.config, agent.config), agent.config, 0.1, uptime)
        assert [finding.result for finding in found] == [result]


def test_doctor_leaves_a_running_agent_alone_and_fails_a_dead_one(hazecast, broker, listener, start_agent):
    agent = start_agent(TASMOTA)
    with tasmota(broker.config):
        ok, found = checks(hazecast, "--config", agent.config)
    assert ok, found
    assert {message["status"] for message in listener.messages("_agent/gateway")} == {"online"}
    assert agent.log.count("connected to") == 1
    others = {topic for topic, _, _ in listener.heard if not topic.startswith(("hazecast/yard/", "hazecast/_agent/"))}
    assert [topic.rsplit("/", 1)[0] for topic in others] == ["hazecast/_doctor"]

    agent.kill()
    listener.expect("_agent/gateway", lambda message: message["status"] == "offline")
    ok, found = checks(hazecast, "--config", agent.config, "--seconds", 0.1)
    assert not ok
    assert found["agent"].startswith("fail: gateway is offline")
    assert "PM2.5 51" in found["source yard"]  # from the store, since nothing was sent meanwhile


def test_doctor_finds_a_dead_sensor_a_corrupt_database_and_a_bad_model(hazecast, broker, tmp_path):
    agent = harness.Agent(tmp_path / "gateway", broker.port, TASMOTA, top='model = "."')
    agent.state_dir.mkdir()
    (agent.state_dir / "hazecast.db").write_bytes(b"not a database" * 100)
    with tasmota(broker.config, dead=True):
        _, found = checks(hazecast, "--config", agent.config, "--seconds", 1)
    assert found["source yard"].startswith("fail: it sends no pollutant")
    assert "corrupt" in found["database"]
    assert [found[check][:4] for check in ("database", "model", "agent")] == ["fail"] * 3


@needs_mosquitto
def test_an_acl_that_drops_messages_is_noticed(hazecast, tmp_path):
    (tmp_path / "acl").write_text("topic read #\n")
    with harness.Broker(tmp_path, f"allow_anonymous true\nacl_file {tmp_path / 'acl'}") as broker:
        agent = harness.Agent(tmp_path / "gateway", broker.port)
        _, found = checks(hazecast, "--config", agent.config, "--seconds", 0.1)
    assert found["permission"].startswith("fail: a probe")
    assert found["source yard"].startswith("fail: hazecast/yard/reading: nothing came")


@needs_mosquitto
def test_the_shipped_acl_admits_the_tools_and_keeps_a_subscriber_from_publishing(hazecast, tmp_path):
    passwords, acl = tmp_path / "passwd", shutil.copy(harness.DEPLOY / "mosquitto/acl", tmp_path)
    passwords.write_text("hazecast:pw\nsensor:pw\nsubscriber:pw\n")
    subprocess.run(["mosquitto_passwd", "-U", passwords], check=True, capture_output=True)
    with harness.Broker(tmp_path, f"password_file {passwords}\nacl_file {acl}") as broker:
        sensor, subscriber = (
            BrokerConfig(port=broker.port, username=name, password="pw") for name in ("sensor", "subscriber")
        )
        agent = harness.Agent(
            tmp_path / "gateway", broker.port, TASMOTA, broker='username = "hazecast"\npassword = "pw"'
        )
        with harness.Listener(subscriber) as listener, agent, tasmota(sensor):
            listener.expect("yard/health")
            ok, found = checks(hazecast, "--config", agent.config)
            assert ok, found
            assert hazecast("test-alert", "--config", agent.config).returncode == 0
            listener.expect("yard/test-alert")
            guest = {"env": os.environ | {"HAZECAST_PASSWORD": "pw"}}
            login = (*at(broker), "--username", "subscriber")
            assert "The agent gateway is online" in hazecast("status", *login, **guest).stdout
            assert "such as the agent's" in hazecast("test-alert", *login, "--station", "yard", **guest).stderr


def test_doctor_names_a_wrong_zone_and_what_the_agent_rejected(hazecast, broker, listener, tmp_path):
    agent = harness.Agent(tmp_path / "gateway", broker.port, TASMOTA)
    health = health_message(
        "yard",
        name="yard",
        zone=UTC,
        last_reading=None,
        last_hour=None,
        faults={},
        maintenance_until=None,
        rejected={"unreadable": 7, "retained": 1},
        last_rejection="not JSON",
        clock_offsets={},
        model=None,
        skill={},
        issued=time.time(),
    )
    listener.publish("hazecast/yard/health", encode(health), retain=True)
    with tasmota(broker.config, hours_east=-1):
        _, found = checks(hazecast, "--config", agent.config)
    assert found["source yard"].startswith("fail: tele/yard/SENSOR: its times are 1 h behind")
    assert found["station yard"] == "warn: the agent has rejected 7 since it started, last: not JSON"


@needs_mosquitto
def test_tls_needs_the_authority(hazecast, tmp_path):
    import trustme

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "broker.pem")
    with harness.Broker(tmp_path, f"allow_anonymous true\ncertfile {pem}\nkeyfile {pem}") as broker:
        _, untrusted = checks(hazecast, *at(broker), "--tls")
        _, trusted = checks(hazecast, *at(broker), "--ca-file", tmp_path / "ca.pem")
    assert "is not trusted" in untrusted["broker"]
    assert "--ca-file" in untrusted["broker"]
    assert [trusted[check][:4] for check in ("tls", "gateway", "agent")] == ["ok: ", "skip", "fail"]


def test_status_from_the_store_and_from_afar(hazecast, broker, listener, start_agent):
    agent = start_agent(harness.ONE_STATION + 'name = "[bold]=1+1[/]站"\n')
    listener.send(harness.hourly(harness.last_full_hour(), pm25=200, pm10=230))
    listener.expect("yard/health", lambda health: health["last_hour"])
    for place in (("--config", agent.config), at(broker)):
        report = json.loads(hazecast("status", "--json", *place).stdout)
        (station,) = report["stations"]
        assert report["ok"]
        assert bool(report["not_checked"]) == (place[0] == "--broker")
        assert station["forecast"] == listener.expect("yard/forecast")
        assert [alert["state"] for alert in station["alerts"]] == ["warning"]

    agent.kill()
    listener.expect("_agent/gateway", lambda message: message["status"] == "offline")
    text = hazecast("status", *at(broker), env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout  # a Windows pipe
    assert "PROBLEM: the agent gateway is offline" in text
    assert r"[bold]=1+1[/]\u7ad9 (yard): Not watched" in text
    assert "200 ug/m3" in text
    assert "\x1b" not in text

    broker.stop()
    report = json.loads(hazecast("status", "--json", "--config", agent.config).stdout)
    assert (report["ok"], report["stations"][0]["now"]["pollutants"]["pm25"]["value"]) == (False, 200)


def test_expired_messages_never_read_as_fine(hazecast, broker, listener, start_agent):
    long_ago = harness.last_full_hour() - 24 * HOUR
    start_agent(clock=long_ago + HOUR + 60)
    listener.send(harness.hourly(long_ago, pm25=200, pm10=230))
    listener.expect("yard/health", lambda health: health["last_hour"])
    listener.publish("hazecast/junk/now", {"expires": "soon"}, retain=True)

    report = json.loads(hazecast("status", "--json", *at(broker)).stdout)
    (station,) = report["stations"]
    assert (report["ok"], station["condition"], station["now"], station["forecast"]) == (False, "stale", None, None)
    assert [alert["state"] for alert in station["alerts"]] == ["unknown"]
    _, found = checks(hazecast, *at(broker))
    assert (found["agent"][:23], found["station yard"][:4]) == ("fail: gateway is silent", "fail")
    lines = hazecast("watch", *at(broker), "--seconds", 1).stdout
    for news in ("yard now: EXPIRED", "alert/index: UNKNOWN", "gateway: is silent", "junk now: not a message of ours"):
        assert news in lines


def test_watch_follows_news_silence_and_a_test_alert(hazecast, broker, listener, start_agent):
    agent = start_agent()
    command = [sys.executable, "-m", "hazecast", "watch", *at(broker)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as watch:

        def line_with(text):
            return next(line for line in watch.stdout if text in line)

        try:
            line_with("agent gateway: is online")
            listener.send(harness.hourly(harness.last_full_hour(), pm25=200, pm10=230))
            assert "WARNING" in line_with("yard alert/index")  # alerts go first
            assert "PM2.5  200 ug/m3" in line_with("yard now")
            assert hazecast("test-alert", "--config", agent.config).returncode == 0
            assert "TEST" in line_with("yard test-alert")
            fading = agent_message("other", online=True, problems={}, totals={}, issued=time.time() - 179)
            listener.publish("hazecast/_agent/other", encode(fading))
            line_with("agent other: is silent")
            with harness.Listener(broker.config) as late:
                late.expect("yard/health")
            assert late.messages("yard/test-alert") == []
            broker.stop()
            line_with("broker: LOST")
        finally:
            watch.terminate()


@needs_mosquitto
def test_status_sees_more_stations_than_the_broker_would_queue(hazecast, broker):
    from hazecast.aqi.standards import load_standard

    hour = encode(now_of(made_up_hours(pm25=[12]), load_standard("us-epa"), station="any"))
    with harness.Listener(broker.config, ()) as link:
        sent = [link.client.publish(f"hazecast/s{n}/now", hour, qos=1, retain=True) for n in range(1500)]
        sent[-1].wait_for_publish(30)
    lines = hazecast("status", *at(broker)).stdout.splitlines()
    assert sum(line.startswith("s") for line in lines) == 1500
    assert "1500 stations: 1500 stale." in lines
