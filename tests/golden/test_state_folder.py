"""A state folder as release 0.1.0 left it: in a warning, with a model installed."""

import json
import shutil
from datetime import UTC
from pathlib import Path

from hazecast.air.hours import HOUR, rfc3339
from support.harness import NOON, ONE_STATION, SMOG_RULE, hourly

STORED = Path(__file__).with_name("stored")
LAST_HOUR = NOON + 29 * HOUR


def test_the_agent_carries_on_its_open_episodes(tmp_path, start_agent, listener, hazecast):
    shutil.copytree(STORED / "state-0.1.0", tmp_path / "gateway/state")
    last_said = json.loads((STORED / "state-0.1.0.json").read_text())
    agent = start_agent(ONE_STATION + SMOG_RULE, clock=LAST_HOUR + 2 * HOUR + 30)
    listener.send(hourly(LAST_HOUR + HOUR, pm25=170, no2=-999))
    forecast = listener.expect("yard/forecast", lambda m: m["origin"] == rfc3339(LAST_HOUR + HOUR, UTC))
    assert forecast["model"] == last_said["forecast"]["model"]
    assert not forecast["model"].startswith("starter")

    for rule in ("smog", "sensor"):
        before = last_said[f"alert/{rule}"]
        listener.expect(f"yard/alert/{rule}", lambda m, before=before: m["sequence"] > before["sequence"])
        news = [message for message in listener.messages(f"yard/alert/{rule}") if message != before]
        assert {(m["episode"], m["state"], m["notify"]) for m in news} == {(before["episode"], "warning", False)}
        assert news[0]["sequence"] == before["sequence"] + 1

    exported = hazecast("export", "--config", agent.config, "--station", "yard").stdout
    assert exported == last_said["export"] + f"{rfc3339(LAST_HOUR + HOUR, UTC)},170,\n"
