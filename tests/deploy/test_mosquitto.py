"""The shipped Mosquitto settings and ACL, on a real broker."""

import subprocess

import pytest

from hazecast.config.schema import BrokerConfig
from hazecast.errors import HazecastError
from hazecast.mqtt.retained import retained_topics
from support import harness

pytestmark = pytest.mark.skipif(not harness.MOSQUITTO, reason="needs Mosquitto")
PASSWORD = "made-up"


@pytest.fixture
def broker(tmp_path):
    passwords = tmp_path / "passwd"
    passwords.write_text(
        "".join(f"{user}:{PASSWORD}\n" for user in ("hazecast", "sensor", "subscriber", "homeassistant"))
    )
    subprocess.run(["mosquitto_passwd", "-U", passwords], check=True, capture_output=True)
    settings = (
        (harness.DEPLOY / "mosquitto/hazecast.conf")
        .read_text()
        .replace("listener 1883", f"persistence_location {tmp_path}/")  # the rig listens on loopback alone
        .replace("/etc/mosquitto/passwd", str(passwords))
        .replace("/etc/mosquitto/acl", str(harness.DEPLOY / "mosquitto/acl"))
    )
    with harness.Broker(tmp_path / "broker", settings) as running:
        yield running


def user(broker, name, password=PASSWORD):
    return harness.Listener(BrokerConfig(port=broker.port, username=name, password=password), ["#"])


def test_everyone_must_log_in(broker):
    for stranger in (harness.Listener(broker.config), user(broker, "sensor", "wrong")):
        with pytest.raises(HazecastError, match="refused the login"):
            stranger.start()


def test_a_reading_becomes_messages_for_subscribers_and_home_assistant(broker, tmp_path):
    login = f'username = "hazecast"\npassword = "{PASSWORD}"'
    agent = harness.Agent(
        tmp_path / "gateway",
        broker.port,
        harness.ONE_STATION + harness.SMOG_RULE,
        top="home_assistant = true",
        broker=login,
    )
    with user(broker, "subscriber") as subscriber, user(broker, "sensor") as sensor, agent:
        agent.online(subscriber)
        sensor.publish("hazecast/yard/alert/smog", {"state": "forged"}, retain=True)
        sensor.send(harness.hourly(harness.last_full_hour(), pm25=200))
        for topic in ("now", "forecast", "health"):
            subscriber.expect(f"yard/{topic}")
        subscriber.expect("yard/alert/smog", lambda alert: alert["state"] == "warning")

        def home_assistant():
            return {topic.rpartition("/")[2] for topic, *_ in list(subscriber.heard) if topic.startswith("homeass")}

        harness.wait_for(lambda: home_assistant() == {"config", "state"}, "Home Assistant's discovery")
        assert {"state": "forged"} not in subscriber.messages("yard/alert/smog")
        assert not sensor.heard


def test_a_device_that_home_assistant_removes_stays_removed(broker):
    topic = "homeassistant/device/hazecast_yard/config"
    for name, payload, left in (("hazecast", b"{}", True), ("subscriber", b"", True), ("homeassistant", b"", False)):
        with retained_topics(user(broker, name).broker_config) as topics:
            topics.write(topic, payload)
            assert (topic in topics.read([topic])) == left
