import subprocess
from datetime import UTC, datetime

import pytest

from faults.parts import MEASURED_SMOG, Feed, all_told, polled, smog_route
from hazecast.air.hours import DAY, HOUR, rfc3339
from hazecast.config.schema import BrokerConfig
from support import harness
from support.harness import NOON, hourly, wait_for
from support.services import Webhook


def expiry(message):
    return datetime.fromisoformat(message["expires"]).timestamp()


def retained(broker, topic):
    with harness.Listener(broker.config) as newcomer:
        return newcomer.expect(topic)


def test_a_restarted_broker_gets_the_retained_state_back(broker, listener, start_agent):
    start_agent(harness.ONE_STATION + harness.SMOG_RULE)
    listener.send(hourly(harness.last_full_hour(), pm25=200))
    before = {kind: listener.expect(f"yard/{kind}") for kind in ("now", "forecast", "alert/smog")}
    broker.stop()
    broker.start()
    assert {kind: retained(broker, f"yard/{kind}") for kind in before} == before


def test_three_days_without_the_broker_are_caught_up(tmp_path, broker, listener):
    with harness.Line(broker.port) as line, harness.Agent(tmp_path, line.port, clock=NOON + HOUR) as agent:
        agent.online(listener)
        listener.send(hourly(NOON, pm25=10))
        listener.expect("yard/forecast")
        line.stop()
        listener.expect("_agent/gateway", lambda message: message["status"] == "offline")
        agent.kill()  # so that the clock is not seen to jump, which is another fault
        for age in range(1, 73):
            listener.send(hourly(NOON + age * HOUR, pm25=10 + age % 5))
            listener.send({"pm25": 900})  # has no time, so must not be taken for the present
        now = NOON + 73 * HOUR + 100
        agent.set_clock(now)
        agent.start()
        assert expiry(retained(broker, "yard/forecast")) < now
        line.start()
        listener.expect("yard/forecast", lambda message: message["origin"] == rfc3339(NOON + 72 * HOUR, UTC))
        origins = [message["origin"] for message in listener.messages("yard/forecast")]
        assert origins == sorted(origins)
        assert listener.expect("yard/health", lambda m: m["rejected"])["rejected"] == {"backlog": 72}
        agent.settle()
        with agent.store() as store:
            assert store.hours.everything("yard", UTC)["pm25"].tolist() == [10 + age % 5 for age in range(73)]
        assert listener.messages("yard/alert/sensor") == []


def test_a_warning_outlives_three_days_without_the_broker(tmp_path, broker, listener):
    """The agent runs on, so what it has to say meanwhile waits in its outbox."""
    with (
        harness.Line(broker.port) as line,
        harness.Agent(tmp_path, line.port, harness.ONE_STATION + harness.SMOG_RULE, clock=NOON + HOUR) as agent,
    ):
        agent.online(listener)
        listener.send(hourly(NOON, pm25=200))
        listener.expect("yard/alert/smog")
        line.stop()
        for day in (1, 2, 3):
            agent.set_clock(NOON + day * DAY + 100)
            with agent.store() as store:
                wait_for(lambda: expiry(store.retained.last("hazecast/yard/alert/smog")) > NOON + day * DAY)  # noqa: B023
        for age in range(1, 72):
            listener.send(hourly(NOON + age * HOUR, pm25=5 + age % 5))
        assert expiry(retained(broker, "yard/alert/smog")) < NOON + DAY
        line.start()
        assert listener.expect("yard/alert/smog", lambda message: message["state"] == "clear")["reason"] == "improved"
    alerts = list({message["id"]: message for message in listener.messages("yard/alert/smog")}.values())
    assert [alert["sequence"] for alert in alerts] == list(range(1, len(alerts) + 1))
    assert [alert["state"] for alert in alerts if alert["notify"]] == ["warning", "unknown", "clear"]


def test_polls_and_notifications_outlive_the_broker_and_each_other(tmp_path, broker, listener, quick_polls):
    """The broker is away for three days. In them the service is away as a warning ends, and then the sensor."""
    air = [80 if age in (5, 6, 20, 21, 60, 61) else 10 + age % 5 for age in range(73)]
    with harness.Line(broker.port) as line, Feed(window=6) as feed, Webhook() as hook:
        tables = polled("yard", feed.url) + MEASURED_SMOG + smog_route(hook)
        with (
            harness.Agent(tmp_path, line.port, tables, clock=NOON + HOUR) as agent,
            agent.online(listener).store() as store,
        ):
            line.stop()
            for age, value in enumerate(air):
                agent.set_clock(NOON + (age + 1) * HOUR + 30)
                feed.readings.append(hourly(NOON + age * HOUR, pm25=value))
                if 40 <= age < 45:
                    continue
                if age == 45:
                    wait_for(lambda: "rejected (poll)" in agent.log and "no answer" in agent.log)
                    feed.start()
                wait_for(
                    lambda: (store.retained.last("hazecast/yard/now") or {}).get("time") == feed.readings[-1]["time"]
                )
                if age == 30:
                    wait_for(lambda: "could not be reached" in agent.log)
                    hook.start()
                if age == 21:
                    hook.stop()
                elif not 21 < age < 30:
                    all_told(agent)
                if age == 39:
                    feed.stop()
            assert hook.titles(6) == ["Air-quality warning: yard", "Air-quality alert ended: yard"] * 3
            assert store.hours.everything("yard", UTC)["pm25"].tolist() == air
            line.start()
            listener.expect("yard/now", lambda message: message["time"] == feed.readings[-1]["time"])
            agent.settle()
        assert len(hook.taken) == 6
    alerts = {message["id"]: message for message in listener.messages("yard/alert/smog")}.values()
    assert [alert["state"] for alert in alerts if alert["notify"]] == ["warning", "clear"] * 3


@pytest.fixture
def shipped_gateway(tmp_path):
    """A gateway's broker on the files in deploy/mosquitto, bridged over a line to a central one."""
    users = ("hazecast", "sensor", "subscriber", "bridge")
    (tmp_path / "passwd").write_text("".join(f"{user}:CHANGE-ME\n" for user in users))
    subprocess.run(["mosquitto_passwd", "-U", tmp_path / "passwd"], check=True)
    with (
        harness.Broker(tmp_path / "central", harness.shipped_settings()) as central,
        harness.Line(central.port) as line,
    ):
        settings = "".join(
            (harness.DEPLOY / "mosquitto" / name).read_text() for name in ("hazecast.conf", "bridge.conf")
        )
        for shipped, here in {
            "listener 1883": f"persistence_location {tmp_path}/",
            "/etc/mosquitto/passwd": tmp_path / "passwd",
            "/etc/mosquitto/acl": harness.DEPLOY / "mosquitto/acl",
            "central.example.org:8883": f"127.0.0.1:{line.port}",
            "bridge_cafile": "#",
            "restart_timeout 5 60": "restart_timeout 1",
        }.items():
            settings = settings.replace(shipped, str(here))
        with harness.Broker(tmp_path / "gateway", settings) as gateway:
            yield gateway, line, central


def test_a_bridge_cut_for_three_days_delivers_everything_in_order(tmp_path, shipped_gateway):
    gateway, line, central = shipped_gateway
    with pytest.raises(Exception, match="refused the login"):
        harness.Listener(gateway.config).start()

    def user(name):
        return harness.Listener(BrokerConfig(port=gateway.port, username=name, password="CHANGE-ME"))

    login = 'username = "hazecast"\npassword = "CHANGE-ME"'
    agent = harness.Agent(tmp_path, gateway.port, broker=login, clock=NOON + HOUR)
    with user("subscriber") as near, user("sensor") as sensor, harness.Listener(central.config) as far, agent:
        agent.online(far)
        sensor.publish("hazecast/yard/alert/forged", {"state": "clear"})
        origins = [rfc3339(NOON + age * HOUR, UTC) for age in range(73)]
        for age, origin in enumerate(origins):
            agent.set_clock(NOON + (age + 1) * HOUR)
            sensor.send(hourly(NOON + age * HOUR, pm25=10 + age % 5))
            (near if age else far).expect("yard/forecast", lambda message: message["origin"] == origin)  # noqa: B023
            if age == 0:
                line.stop()
            if age == 36:
                agent.settle()
                gateway.stop()
                heard = len(near.heard)
                gateway.start()
                wait_for(lambda: agent.log.count("connected to") == 2 and sensor.client.is_connected())
                wait_for(lambda: len(near.heard) > heard)  # noqa: B023
        now = NOON + 73 * HOUR
        assert expiry(retained(central, "yard/forecast")) < now
        assert expiry(retained(central, "_agent/gateway")) < now
        line.start()
        far.expect("yard/forecast", lambda message: message["origin"] == origins[-1], timeout=90)
        assert list(dict.fromkeys(message["origin"] for message in far.messages("yard/forecast"))) == origins
        assert expiry(retained(central, "yard/forecast")) > now
        assert near.messages("yard/alert/forged") == []
        with user("hazecast") as own:
            far.publish("hazecast/neighbour/now", {"station": "neighbour"})
            own.expect("neighbour/now")
