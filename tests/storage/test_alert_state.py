import json
from dataclasses import fields

import pytest

from hazecast.air.hours import HOUR
from hazecast.storage.alert_state import SCHEMA, dump_alert_state, load_alert_state
from support.harness import NOON, ONE_STATION, SMOG_RULE, hourly
from support.offline import OfflineAgent


@pytest.mark.parametrize("kind", SCHEMA)
def test_every_field_has_a_stored_key(kind):
    assert sorted(SCHEMA[kind].values()) == sorted(field.name for field in fields(kind))


@pytest.mark.parametrize("damage", ["{", '{"version": 99}', '{"version": 1, "episode": {"id": 3}}', 7])
def test_state_that_cannot_be_read_is_reported_and_costs_only_its_own_rule(tmp_path, damage):
    with OfflineAgent(tmp_path, ONE_STATION + SMOG_RULE + SMOG_RULE.replace("smog", "other")) as agent:
        agent.send(hourly(NOON, pm25=200), NOON + HOUR)
        state, _ = agent.store.stations.alert_state("yard")
        assert load_alert_state(dump_alert_state(state).encode()) == (state, [])
        assert "alerts" not in agent.health.problems

        damaged = json.loads(dump_alert_state(state)) | {"smog": damage}
        agent.store._db.execute("UPDATE stations SET alerts = ?", (json.dumps(damaged),))
        agent.send(hourly(NOON + 2 * HOUR, pm25=210), NOON + 3 * HOUR)
        assert "smog at yard could not be read" in agent.health.problems["alerts"]
        assert agent.last("alert/smog")["state"] == "warning"
        assert [sum(m["notify"] for m in agent.posted(f"alert/{rule}")) for rule in ("smog", "other")] == [2, 1]
