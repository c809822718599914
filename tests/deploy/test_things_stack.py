"""The shipped inbound bridge, between two real brokers. The far one has the hosted server's login, topics and TLS."""

import subprocess
from datetime import UTC

import pytest
import trustme

from hazecast.air.hours import rfc3339
from hazecast.config.schema import BrokerConfig
from support import harness

pytestmark = pytest.mark.skipif(not harness.MOSQUITTO, reason="needs Mosquitto")
PASSWORD = "CHANGE-ME"
STATION = """
[[station]]
id = "{device}"
timezone = "UTC"
[[station.source]]
topic = "v3/+/devices/+/up"
format = "ttn"
"""


def logins(folder, acl, *users):
    folder.mkdir()
    (folder / "acl").write_text(acl)
    (folder / "passwd").write_text("".join(f"{user}:{PASSWORD}\n" for user in users))
    subprocess.run(["mosquitto_passwd", "-U", folder / "passwd"], check=True, capture_output=True)
    return f"password_file {folder}/passwd\nacl_file {folder}/acl\n"


def test_uplinks_reach_the_agent_and_nothing_is_sent_back(tmp_path):
    authority, ca, pem = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    rights = "user my-app@ttn\ntopic read v3/my-app@ttn/#\nuser network\ntopic write #\n"
    hosted = logins(tmp_path / "far", rights, "my-app@ttn", "network") + f"certfile {pem}\nkeyfile {pem}\nlog_type all"
    far = harness.Broker(tmp_path / "far", hosted)

    shipped = (harness.DEPLOY / "mosquitto/things-stack.conf").read_text()
    bridge = shipped.replace("eu1.cloud.thethings.network:8883", f"127.0.0.1:{far.port}")
    bridge = bridge.replace("/etc/ssl/certs/ca-certificates.crt", str(ca))
    assert "thethings.network" not in bridge
    acl = (harness.DEPLOY / "mosquitto/acl").read_text()
    near = harness.Broker(
        tmp_path / "near", logins(tmp_path / "near", acl, "hazecast", "sensor", "subscriber") + bridge
    )

    agent = harness.Agent(
        tmp_path / "agent", near.port, STATION, broker=f'username = "hazecast"\npassword = "{PASSWORD}"'
    )
    network = harness.Listener(BrokerConfig(port=far.port, username="network", password=PASSWORD, ca_file=ca), ())
    subscriber = harness.Listener(BrokerConfig(port=near.port, username="subscriber", password=PASSWORD))
    far_log = tmp_path / "far" / "mosquitto.log"
    with far, near, network, subscriber, agent:
        agent.online(subscriber)
        harness.wait_for(lambda: "v3/my-app@ttn/devices/+/up (QoS 0)" in far_log.read_text(), "the bridge")
        hour = harness.last_full_hour()
        for minute in range(0, 60, 10):
            uplink = {"end_device_ids": {"device_id": "kerb"}, "received_at": rfc3339(hour + 60 * minute, UTC)}
            network.publish(
                "v3/my-app@ttn/devices/kerb/up", uplink | {"uplink_message": {"decoded_payload": {"pm25": 31}}}
            )
        subscriber.expect("kerb/now", lambda now: now["pollutants"].get("pm25", {}).get("value") == 31)
    published = [line for line in far_log.read_text().splitlines() if "PUBLISH from" in line]
    assert [line for line in published if "kerb/up" not in line] == []
