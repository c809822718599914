import shutil

import pytest

from hazecast.air.hours import HOUR
from hazecast.config.loading import load_config
from hazecast.service import identity
from support import harness
from support.harness import hourly, last_full_hour, wait_for


def unnamed(folder, port):
    agent = harness.Agent(folder, port)
    agent.config.write_text(agent.config.read_text().replace('agent_id = "gateway"\n', ""))
    return agent


def online(listener):
    newest = {topic: message for topic, message, _ in list(listener.heard) if "/_agent/" in topic}
    return {message["agent"] for message in newest.values() if message["status"] == "online"}


@pytest.mark.parametrize(("make", "knows_owner"), [(unnamed, True), (harness.Agent, True), (unnamed, False)])
def test_a_clone_takes_its_own_id_and_both_get_every_reading(tmp_path, broker, listener, make, knows_owner):
    """Without the record of its owner, as in a copy of release 0.1.0, a clone finds out at the broker."""
    with make(tmp_path / "original", broker.port) as original:
        (name,) = wait_for(lambda: online(listener))
        listener.expect("yard/health")
        original.settle()
        clone = make(tmp_path / "clone", broker.port)
        shutil.copytree(original.state_dir, clone.state_dir)
        if not knows_owner:
            (clone.state_dir / identity.OWNER_FILE).unlink()
        with clone:
            wait_for(lambda: len(online(listener)) == 2)
            for age in range(100):
                listener.send(hourly(last_full_hour() - age * HOUR, pm25=age))
            for agent in (original, clone):
                with agent.store() as store:
                    wait_for(lambda: store.hours.hour_before_newest("yard", 99), "100 hours")
    names = [identity.known_agent_id(load_config(agent.config)) for agent in (original, clone)]
    assert names[0] == name != names[1]
    assert f"a copy of the agent {name}" in clone.log
    assert ("was lost" in original.log) != knows_owner


def test_an_old_status_that_the_broker_brings_back_is_no_other_agent(tmp_path, broker, listener):
    with harness.Line(broker.port) as line, harness.Agent(tmp_path, line.port) as agent:
        old = listener.expect("_agent/gateway") | {"started": "2020-01-01T00:00:00.000000+00:00"}
        for connections in (2, 3):
            listener.heard.clear()
            line.stop()
            listener.expect("_agent/gateway", lambda status: status["status"] == "offline")
            listener.publish("hazecast/_agent/gateway", old, retain=True)
            line.start()
            wait_for(lambda: agent.log.count("connected to") == connections)  # noqa: B023
            listener.expect("_agent/gateway", lambda status: status["status"] == "online" and status != old)
        listener.send(hourly(last_full_hour(), pm25=9))
        listener.expect("yard/now")
    assert "a copy" not in agent.log


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sets the made-up serial number and network adapters that the agent finds."""
    monkeypatch.setattr(identity, "SYSFS", sysfs := tmp_path / "sys")

    def become(serial=None, **adapters):
        shutil.rmtree(sysfs, ignore_errors=True)
        files = {"firmware/devicetree/base/serial-number": f"{serial}\0"} if serial else {}
        for name, address in adapters.items():
            files |= {f"class/net/{name}/address": address, f"class/net/{name}/addr_assign_type": "0"}
            files |= {} if name.startswith("veth") else {f"class/net/{name}/device": ""}
        for name, text in files.items():
            (sysfs / name).parent.mkdir(parents=True, exist_ok=True)
            (sysfs / name).write_text(text)

    return become


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ({"serial": "1a"}, {"serial": "2b"}, False),
        ({"eth0": "aa:01"}, {"eth0": "aa:02"}, False),
        ({"serial": "1a", "eth0": "aa:01"}, {"serial": "1a", "eth0": "aa:02"}, True),
        ({"eth0": "aa:01", "usb0": "bb:01"}, {"eth0": "aa:01", "usb0": "bb:02"}, True),
        ({"eth0": "aa:01"}, {}, True),
        ({"veth0": "02:01"}, {"veth0": "02:02"}, True),
    ],
)
def test_a_card_in_other_hardware_gets_another_id(tmp_path, machine, before, after, same):
    config = load_config(unnamed(tmp_path, harness.free_port()).config)
    config.state_dir.mkdir()
    machine(**before)
    first = identity.claim_id(config)
    machine(**after)
    second = identity.claim_id(config)
    assert (first == second) == same
    assert identity.claim_id(config) == second


def test_a_moved_state_folder_keeps_its_id(tmp_path):
    here, there = (load_config(unnamed(tmp_path / name, harness.free_port()).config) for name in ("here", "there"))
    here.state_dir.mkdir()
    name = identity.claim_id(here)
    here.state_dir.rename(there.state_dir)
    assert identity.claim_id(there) == name
