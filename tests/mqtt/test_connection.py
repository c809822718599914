"""Protocol versions, logins and TLS, against real Mosquitto."""

import os
import subprocess

import pytest
import trustme

from support import harness
from support.harness import hourly, last_full_hour, wait_for

pytestmark = pytest.mark.skipif(not harness.MOSQUITTO, reason="needs Mosquitto")


def second_listener(tmp_path, settings):
    """A broker with an open port for the test's own client, and a guarded one for the agent."""
    port = harness.free_port()
    broker = harness.Broker(tmp_path / "broker", f"allow_anonymous true\nlistener {port} 127.0.0.1\n{settings}")
    return broker, port


def assert_forecasts(broker):
    with harness.Listener(broker.config) as listener:
        listener.expect("_agent/gateway", lambda message: message["status"] == "online")
        listener.send(hourly(last_full_hour(), pm25=9))
        assert "pm25" in listener.expect("yard/forecast")["pollutants"]


@pytest.mark.parametrize("protocol", ["3.1.1", "5"])
def test_readings_sent_while_the_agent_is_down_arrive(start_agent, listener, protocol):
    agent, hour = start_agent(broker=f'protocol = "{protocol}"'), last_full_hour()
    agent.kill()
    for age in range(100):
        listener.send(hourly(hour - 3600 * age, pm25=age))
    agent.start()

    def stored():
        with agent.store() as store:
            return store.hours.span("yard", hour, 100, harness.UTC)["pm25"].tolist() == list(range(99, -1, -1))

    listener.expect("yard/forecast")
    wait_for(stored)


@pytest.fixture
def guarded(tmp_path):
    (tmp_path / "users").write_text("gateway:made-up secret\n")
    subprocess.run(["mosquitto_passwd", "-U", tmp_path / "users"], check=True)
    broker, port = second_listener(tmp_path, f"password_file {tmp_path / 'users'}")
    with broker:
        yield broker, port


@pytest.mark.parametrize("protocol", ["3.1.1", "5"])
def test_a_wrong_password_is_named_and_a_corrected_one_is_picked_up(tmp_path, guarded, protocol):
    (tmp_path / "password").write_text("wrong guess\n")
    login = f'protocol = "{protocol}"\nusername = "gateway"\npassword_file = "password"'
    with harness.Agent(tmp_path, guarded[1], broker=login) as agent:
        wait_for(lambda: "refused the login" in agent.log)
        (tmp_path / "password").write_text("made-up secret\r\n")
        assert_forecasts(guarded[0])
    assert "wrong guess" not in agent.log
    assert "made-up secret" not in agent.log


def test_a_password_from_the_environment(tmp_path, guarded, hazecast):
    agent = harness.Agent(tmp_path, guarded[1], broker='username = "gateway"\npassword_env = "MQTT_PASSWORD"')
    assert "MQTT_PASSWORD is not set" in hazecast("run", "--config", agent.config).stderr
    agent.start(env=os.environ | {"MQTT_PASSWORD": "made-up secret"})
    try:
        assert_forecasts(guarded[0])
    finally:
        agent.stop()


@pytest.fixture
def secured(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "stranger.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    client = authority.issue_cert("gateway.example")
    client.cert_chain_pems[0].write_to_path(tmp_path / "client.pem")
    client.private_key_pem.write_to_path(tmp_path / "client.key")
    files = f"cafile {tmp_path}/ca.pem\ncertfile {tmp_path}/server.pem\nkeyfile {tmp_path}/server.pem"
    broker, port = second_listener(tmp_path, f"{files}\nrequire_certificate true")
    with broker:
        yield broker, port


@pytest.mark.parametrize(
    ("host", "authority", "line"),
    [("localhost", "ca", "connected to"), ("127.0.0.1", "ca", "mismatch"), ("localhost", "stranger", "is not trusted")],
)
def test_certificates_made_as_mosquittos_manual_says_verify(tmp_path, host, authority, line):
    """They have no key usage and no alternative names, which Python refuses by default from 3.13."""
    for command in (
        "req -new -x509 -days 2 -extensions v3_ca -keyout ca.key -out ca.crt -nodes -subj /CN=made-up",
        "req -new -x509 -days 2 -extensions v3_ca -keyout stranger.key -out stranger.crt -nodes -subj /CN=made-up",
        "genrsa -out server.key 2048",
        "req -out server.csr -key server.key -new -subj /CN=localhost",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt -days 2",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    broker, port = second_listener(tmp_path, f"certfile {tmp_path}/server.crt\nkeyfile {tmp_path}/server.key")
    with broker, harness.Agent(tmp_path, port, broker=f'host = "{host}"\nca_file = "{authority}.crt"') as agent:
        wait_for(lambda: line in agent.log)


CLIENT = 'cert_file = "client.pem"\nkey_file = "client.key"\n'


def test_tls_with_a_client_certificate(tmp_path, secured):
    with harness.Agent(tmp_path, secured[1], broker=CLIENT + 'ca_file = "ca.pem"'):
        assert_forecasts(secured[0])


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        (CLIENT + 'ca_file = "stranger.pem"', "is not trusted"),
        (CLIENT + 'ca_file = "ca.pem"\nhost = "localhost"', "Hostname mismatch"),
        ('ca_file = "ca.pem"', "certificate"),
        ("", "whether it needs TLS"),
    ],
)
def test_a_tls_mistake_gives_a_clear_line_and_the_agent_keeps_trying(tmp_path, secured, settings, line):
    with harness.Line(secured[1]) as link, harness.Agent(tmp_path, link.port, broker=settings) as agent:
        wait_for(lambda: line in agent.log and link.connections >= 3)
        assert agent.process.poll() is None
        assert "connected to" not in agent.log
