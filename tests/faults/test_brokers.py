"""Brokers that refuse some of what the agent sends, or throw it away."""

import json
import signal
import time

import pytest

from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv
from support import harness
from support.harness import SMOG_RULE, hourly, last_full_hour, wait_for

LOGIN = 'username = "agent"'


def problems(listener):
    return listener.messages("_agent/gateway")[-1]["problems"]


@pytest.mark.parametrize("protocol", ["3.1.1", "5"])
def test_a_message_that_is_too_large_is_named_and_holds_up_no_other(tmp_path, hazecast, protocol):
    broker = harness.Broker(tmp_path / "broker", "allow_anonymous true\nmax_packet_size 8192")
    agent = harness.Agent(tmp_path, broker.port, harness.stations(2) + SMOG_RULE, broker=f'protocol = "{protocol}"')
    (tmp_path / "simulated.csv").write_text(station_csv(simulate(200, until=time.time())))
    hazecast("import", tmp_path / "simulated.csv", "--config", agent.config, "--station", "s0")
    with broker, agent:
        with harness.Listener(broker.config) as listener:
            listener.expect("_agent/gateway", lambda status: "messages" in status["problems"])
            assert "hazecast/s0/forecast has" in agent.log
            assert "max_packet_size" in problems(listener)["messages"]
            connections = agent.log.count("connected to")
            assert connections <= (1 if protocol == "5" else 4)
            listener.send(hourly(last_full_hour(), pm25=200), "s1")
            for topic in ("s1/alert/smog", "s1/forecast", "s0/now", "s0/health"):
                listener.expect(topic)
            agent.settle()
            assert agent.log.count("connected to") == connections
        broker.stop()
        broker.settings = "allow_anonymous true"
        broker.start()
        with harness.Listener(broker.config) as listener:
            listener.expect("s0/forecast")
            wait_for(lambda: listener.messages("_agent/gateway") and not problems(listener))


def test_alerts_overtake_the_rest_of_the_outbox(tmp_path, broker, listener):
    line = harness.Line(broker.port)
    with line, harness.Agent(tmp_path, line.port, harness.ONE_STATION + SMOG_RULE) as agent:
        agent.online(listener).settle()
        agent.stop()
        with harness.Store(agent.state_dir) as store, store.transaction():
            for number in range(300):
                store.outbox.add_payload("hazecast/yard/filler", json.dumps({"number": number}).encode())
        listener.send(hourly(last_full_hour(), pm25=200))
        listener.heard.clear()
        agent.start()
        listener.expect("yard/filler", lambda message: message["number"] == 299)
        listener.expect("yard/alert/smog")
    topics = [topic for topic, *_ in listener.heard if "/yard/" in topic]
    assert topics[0] == "hazecast/yard/alert/smog"
    assert [message["number"] for message in listener.messages("yard/filler")] == list(range(300))


@pytest.fixture
def guarded(tmp_path):
    """A broker, and a function that sets what the user `agent` may do. Anonymous clients may do anything."""
    acl = tmp_path / "acl"
    acl.write_text("")
    with harness.Broker(tmp_path / "broker", f"allow_anonymous true\nacl_file {acl}") as broker:

        def allow(*lines):
            acl.write_text("topic readwrite #\nuser agent\n" + "".join(f"topic {line}\n" for line in lines))
            reloads = (broker.folder / "mosquitto.log").read_text().count("Reloading")
            broker.process.send_signal(signal.SIGHUP)
            wait_for(lambda: (broker.folder / "mosquitto.log").read_text().count("Reloading") > reloads)

        yield broker, allow


@pytest.mark.parametrize(
    ("protocol", "writable"),
    [("3.1.1", ()), ("5", ()), ("3.1.1", ("write hazecast/_agent/+", "write hazecast/+/now"))],
)
def test_alerts_are_kept_while_the_acl_throws_them_away(tmp_path, guarded, protocol, writable, long):
    if (writable or protocol == "5") and not long:
        pytest.skip("waits for a second try; run with --long")
    broker, allow = guarded
    allow("read #", *writable)
    login = f'{LOGIN}\nprotocol = "{protocol}"'
    agent = harness.Agent(tmp_path, broker.port, harness.ONE_STATION + SMOG_RULE, broker=login)
    with harness.Listener(broker.config) as listener, agent:
        listener.send(hourly(last_full_hour(), pm25=200), retain=True)
        if writable:  # the ACL is mended before the alert's second try, which the report comes with
            listener.expect("yard/now")
        else:
            wait_for(lambda: "ERROR delivery" in agent.log)
        with agent.store() as store:
            assert wait_for(lambda: store.outbox.alerts(0, 9))
        assert not listener.messages("yard/alert/smog")
        allow("readwrite #")
        assert listener.expect("yard/alert/smog")["notify"]
        if not writable:
            listener.expect("yard/forecast")
        wait_for(lambda: "delivery: working again" in agent.log)
        agent.settle()
    assert "ACL" in agent.log


@pytest.mark.parametrize("readable", [("read hazecast/_doctor/+",), ()])
def test_samples_count_when_the_heartbeat_cannot_be_read(tmp_path, guarded, readable):
    """They come without a pause, and the agent has been away for ten minutes, so only it can tell that they are new."""
    broker, allow = guarded
    allow("write #", "read hazecast/yard/#", *readable)
    began = harness.NOON + 60
    agent = harness.Agent(tmp_path, broker.port, broker=LOGIN, clock=began)
    with harness.Listener(broker.config) as listener, agent:
        listener.expect("yard/health")
        agent.stop()
        agent.set_clock(began + 600)
        agent.start()

        def counted():
            listener.send({"pm25": 9})
            with agent.store() as store:
                return store.readings.count("yard", harness.NOON) >= 5

        wait_for(counted, "samples to count", pause=0.1)
        if readable:
            wait_for(lambda: "should let the agent write and read hazecast/_agent/gateway" in agent.log)
            assert not problems(listener)


def test_subscriptions_go_eight_to_a_packet(tmp_path):
    broker = harness.Broker(tmp_path / "broker", "allow_anonymous true\nlog_type all")
    listener = harness.Listener(broker.config, [f"hazecast/s{number}/health" for number in range(20)])
    with broker, listener, harness.Agent(tmp_path, broker.port, harness.stations(20)):
        listener.expect("s19/health")
    packets = (broker.folder / "mosquitto.log").read_text().split("Received SUBSCRIBE")[1:]
    assert max(packet.partition("Sending SUBACK")[0].count("(QoS") for packet in packets) == 8
