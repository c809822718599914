"""The real agent process, through a real broker."""

import json
import os
import socket
import sqlite3
import time
from contextlib import closing
from datetime import UTC

import jsonschema
import psutil
import pytest

from hazecast.air.hours import load_zone, rfc3339
from hazecast.air.quantities import POLLUTANTS
from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv
from hazecast.messages.schemas import json_schema
from support import harness
from support.harness import ONE_STATION, hourly, last_full_hour, wait_for


def replay_and_compare(file, zone, tmp_path, start_agent, listener, hazecast):
    agent = start_agent(ONE_STATION.replace("UTC", zone))
    station = ("--config", agent.config, "--station", "yard")
    began = rfc3339(last_full_hour(load_zone(zone)), load_zone(zone))
    assert hazecast("replay", file, *station, "--until-now").returncode == 0
    listener.expect("yard/forecast", lambda message: message["origin"] >= began)
    agent.settle()
    (tmp_path / "export.csv").write_text(hazecast("export", *station).stdout)
    offline = json.loads(hazecast("forecast", tmp_path / "export.csv", "--json", "--standard", "cn-2026").stdout)
    published = listener.messages("yard/forecast")[-1]
    assert published["pollutants"] == offline["pollutants"]
    assert {p: (e["method"], len(e["hours"])) for p, e in published["pollutants"].items()} == dict.fromkeys(
        POLLUTANTS, ("lstm", 6)
    )
    return agent


def test_a_replayed_station_gets_the_forecast_of_its_export(tmp_path, start_agent, listener, hazecast):
    file = tmp_path / "simulated.csv"
    file.write_text(station_csv(simulate(1500, zone=load_zone("Asia/Kolkata"))))
    agent = replay_and_compare(file, "Asia/Kolkata", tmp_path, start_agent, listener, hazecast)
    libraries = " ".join(part.path for part in psutil.Process(agent.process.pid).memory_maps())
    assert "litert" in libraries
    assert "tensorflow" not in libraries
    assert "pandas" not in libraries
    assert "libcrypto" not in libraries


def test_a_real_month_gets_the_forecast_of_its_export(shared, tmp_path, start_agent, listener, hazecast):
    lines = (shared / "data/eval/beijing-dongsi.csv").read_text().splitlines()
    (tmp_path / "month.csv").write_text("\n".join([lines[0], *lines[-672:]]))
    replay_and_compare(tmp_path / "month.csv", "Asia/Shanghai", tmp_path, start_agent, listener, hazecast)


def test_replay_refuses_a_station_with_live_data(tmp_path, start_agent, listener, hazecast):
    agent = start_agent()
    listener.send(hourly(last_full_hour(), pm25=9))
    listener.expect("yard/now")
    (tmp_path / "simulated.csv").write_text(station_csv(simulate(48)))
    result = hazecast("replay", tmp_path / "simulated.csv", "--config", agent.config, "--station", "yard")
    assert (result.returncode, "live data" in result.stderr) == (2, True)


def test_an_import_reaches_a_running_agent_and_comes_back_whole(tmp_path, start_agent, listener, hazecast):
    agent, text = start_agent(), station_csv(simulate(100, until=time.time()))
    (tmp_path / "simulated.csv").write_text(text)
    station = ("--config", agent.config, "--station", "yard")
    assert hazecast("import", tmp_path / "simulated.csv", *station).returncode == 0
    listener.expect("yard/forecast")
    assert hazecast("export", *station).stdout == text


def test_maintenance_is_announced_and_can_be_ended(start_agent, listener, hazecast):
    station = ("--config", start_agent().config, "--station", "yard")
    assert hazecast("maintenance", *station, "--minutes", 5).returncode == 0
    listener.expect("yard/health", lambda message: message["status"] == "maintenance")
    assert "ended" in hazecast("maintenance", *station, "--end").stdout
    wait_for(lambda: listener.messages("yard/health")[-1]["status"] == "no_data")


def test_unreadable_messages_are_counted_and_logged_once(start_agent, listener):
    agent = start_agent()
    for payload in (b"\xff\xfe", b"{", b"[]", b'{"pm25": "high"}', b"x" * 300_000) * 10:
        listener.send(payload)
    listener.send(hourly(last_full_hour(), pm25=9))
    listener.expect("yard/health", lambda message: message["rejected"].get("unreadable") == 50)
    assert agent.log.count("rejected") == 1


def test_the_broker_may_come_late(tmp_path):
    broker = harness.Broker(tmp_path / "broker")
    with harness.Agent(tmp_path, broker.port) as agent:
        wait_for(lambda: "cannot reach" in agent.log)
        with broker, harness.Listener(broker.config) as listener:
            listener.expect("_agent/gateway", lambda message: message["status"] == "online")


def test_the_embedded_broker_serves_a_trial(tmp_path):
    broker = harness.Broker(tmp_path)
    login = 'embedded = true\nusername = "trial"\npassword = "made-up"'
    with harness.Agent(tmp_path, broker.port, broker=login) as agent:
        wait_for(lambda: "connected to" in agent.log)
        with pytest.raises(Exception, match=r"refused the login|did not accept"):
            harness.Listener(broker.config).start()
        with harness.Listener(harness.BrokerConfig(port=broker.port, username="trial", password="made-up")) as listener:
            listener.expect("yard/health")
            listener.send(hourly(last_full_hour(), pm25=9))
            assert listener.expect("yard/forecast")["origin"] == rfc3339(last_full_hour(), UTC)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_stopped_agent_is_offline_for_good(start_agent, listener, end):
    getattr(start_agent(), end)()
    assert listener.expect("_agent/gateway", lambda message: message["status"] == "offline")["expires"] is None


@pytest.mark.skipif(not harness.MOSQUITTO, reason="needs Mosquitto")
def test_a_restart_repeats_no_alert_and_catches_up(start_agent, listener):
    hour = last_full_hour()
    agent = start_agent(ONE_STATION + '[[alert]]\nid = "smog"\npollutant = "pm25"\nabove = 75')
    listener.send(hourly(hour - 3600, pm25=200))
    listener.expect("yard/alert/smog", lambda message: message["state"] == "warning")
    agent.stop()
    listener.send(hourly(hour, pm25=200))
    agent.start()
    listener.expect("yard/forecast", lambda message: message["origin"] == rfc3339(hour, UTC))
    agent.stop()
    assert sum(message["notify"] for message in listener.messages("yard/alert/smog")) == 1


def test_a_second_agent_on_one_folder_refuses(start_agent, hazecast):
    result = hazecast("run", "--config", start_agent().config)
    assert (result.returncode, "already running" in result.stderr) == (1, True)


def test_two_agents_split_the_stations_of_one_broker_and_hand_one_over(tmp_path, start_agent, listener, hazecast):
    def tables(*names):
        return "".join(ONE_STATION.replace("yard", name) for name in names)

    hours = simulate(30, until=time.time())
    readings = [hourly(hours.time(row), **hours.at(row)) for row in range(len(hours))]
    north, south = start_agent(tables("a", "b"), name="north"), start_agent(tables("c"), name="south")
    for station in "abc":
        for reading in readings[:-1]:
            listener.send(reading, station)
        listener.expect(f"{station}/forecast")
    for agent, other in ((north, "c"), (south, "a"), (south, "b")):
        agent.settle()
        with agent.store() as store:
            assert store.hours.everything(other, UTC) is None

    (tmp_path / "b.csv").write_text(hazecast("export", "--config", north.config, "--station", "b").stdout)
    for agent, names in ((north, "a"), (south, "bc")):
        agent.stop()
        listener.expect(f"_agent/{agent.name}", lambda message: message["status"] == "offline")
        start_agent(tables(*names), name=agent.name)
    assert hazecast("import", tmp_path / "b.csv", "--config", south.config, "--station", "b").returncode == 0
    for station in "abc":
        listener.send(readings[-1], station)
    a, b, c = (listener.expect(f"{s}/forecast", lambda m: m["origin"] == readings[-1]["time"]) for s in "abc")
    assert a["pollutants"] == b["pollutants"] == c["pollutants"]
    with north.store() as store:
        assert len(store.hours.everything("b", UTC)) == len(hours) - 1


@pytest.mark.parametrize("offset", [0, 8192])
def test_a_corrupt_database_is_set_aside(start_agent, listener, offset):
    agent = start_agent()
    listener.expect("yard/health")
    agent.stop()
    with (agent.state_dir / "hazecast.db").open("r+b") as file:
        file.seek(offset)
        file.write(b"\xa5" * 9000)
    damaged = (agent.state_dir / "hazecast.db").read_bytes()
    agent.start()
    listener.expect("_agent/gateway", lambda message: "database" in message["problems"])
    listener.send(hourly(last_full_hour(), pm25=9))
    listener.expect("yard/forecast")
    assert [path.read_bytes() for path in agent.state_dir.glob("corrupt-*/hazecast.db")] == [damaged]


def test_a_database_from_a_newer_release_is_left_alone(tmp_path, hazecast):
    agent = harness.Agent(tmp_path, harness.free_port())
    agent.state_dir.mkdir()
    with closing(sqlite3.connect(agent.state_dir / "hazecast.db")) as db:
        db.execute("PRAGMA user_version = 99")
    result = hazecast("run", "--config", agent.config)
    assert (result.returncode, "newer Hazecast" in result.stderr) == (2, True)


@pytest.mark.skipif(os.name != "posix", reason="systemd's socket")
def test_systemd_hears_ready_alive_and_stopping(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sd")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(folder / "s"))
        systemd.settimeout(30)
        agent = harness.Agent(folder, harness.free_port())
        agent.start(env=os.environ | {"NOTIFY_SOCKET": str(folder / "s")})
        try:
            assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
        finally:
            agent.stop()
        wait_for(lambda: systemd.recv(99) == b"STOPPING=1")


def test_all_that_is_published_fits_its_schema(tmp_path, broker, start_agent, listener, hazecast):
    with harness.Listener(broker.config, ["homeassistant/#"]) as home:
        agent = start_agent(top='standard = "us-epa"\nhome_assistant = true')
        (tmp_path / "simulated.csv").write_text(station_csv(simulate(300, until=last_full_hour())))
        hazecast("import", tmp_path / "simulated.csv", "--config", agent.config, "--station", "yard")
        listener.send(hourly(last_full_hour(), **dict.fromkeys(POLLUTANTS, 300) | {"co": 4}))
        for topic in ("now", "forecast", "outlook", "alert/index", "health"):
            listener.expect(f"yard/{topic}")
        wait_for(lambda: {topic.split("/")[-1] for topic, _, _ in home.heard} == {"config", "state"})
        agent.stop()
    listener.expect("_agent/gateway", lambda message: message["status"] == "offline")
    for topic, message, _ in listener.heard:
        jsonschema.validate(message, json_schema("agent" if "/_agent/" in topic else topic.split("/")[2]))


def test_notifications_and_plain_polls_run_without_openssl(start_agent, listener):
    tables = f"""{ONE_STATION}{harness.stations(1)}[[station.source]]
url = "http://127.0.0.1:{harness.free_port()}/json"
format = "purpleair"
[[notify]]
url = "json://127.0.0.1:{harness.free_port()}"
"""
    agent = start_agent(tables)
    listener.send(hourly(last_full_hour(), pm25=300))
    listener.expect("yard/forecast")
    wait_for(lambda: "notify[1]" in agent.log, "a failed delivery")
    assert "libcrypto" not in " ".join(part.path for part in psutil.Process(agent.process.pid).memory_maps())
