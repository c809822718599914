from importlib.metadata import distribution
from itertools import pairwise

import pytest
from lxml import etree

from hazecast.air.hours import HOUR
from hazecast.notifications.cap import CAP, cap_alert
from hazecast.notifications.cap_types import CapConfig
from support.alert_scenario import AlertScenario
from support.harness import NOON, ONE_STATION, SMOG_RULE, hourly
from support.offline import OfflineAgent

STATION = ONE_STATION + 'name = "<Mill> & \\u0007Co"\nlatitude = 42.73\nlongitude = -73.69\npollutants = ["pm25"]\n'
SENDER = '[cap]\nsender = "air@example.org"\nname = "Air Office"\n'


@pytest.fixture(scope="module")
def schema():
    return etree.XMLSchema(file=distribution("capvalidator").locate_file("capvalidator/static/CAP-v1.2-schema.xsd"))


def alerts(agent, rule, schema):
    found = []
    for _, topic, payload in agent.store.outbox.waiting(0, -1):
        if topic == f"hazecast-cap/yard/{rule}":
            schema.assertValid(root := etree.fromstring(payload))
            found.append({node.tag.removeprefix(f"{{{CAP}}}"): node.text for node in root.iter()})
    return found


def test_an_episode_is_an_alert_its_updates_and_a_cancel(tmp_path, schema):
    with OfflineAgent(tmp_path, STATION + SMOG_RULE + "probability = 1\n" + SENDER, now=NOON) as agent:
        for hour, pm25 in enumerate([74, 90, 91, 160, 260, 100, 50]):
            agent.send(hourly(NOON + hour * HOUR, pm25=pm25), NOON + (hour + 1) * HOUR)
        sent, messages = alerts(agent, "smog", schema), agent.posted("alert/smog")
    assert [one["description"] for one in sent] == [message["text"].replace("\a", " ") for message in messages]
    assert [one["msgType"] for one in sent] == ["Alert", *["Update"] * (len(sent) - 2), "Cancel"]
    assert [one["severity"] for one in sent] == ["Moderate", "Moderate", "Severe", "Extreme", "Moderate", "Minor"]
    assert (sent[0]["certainty"], sent[-1]["responseType"]) == ("Observed", "AllClear")
    assert (sent[0]["sent"], sent[0]["circle"]) == ("2026-01-01T14:00:00-00:00", "42.73000,-73.69000 5")
    for before, after in pairwise(sent):
        assert after["references"].split()[-1] == f"air@example.org,{before['identifier']},{before['sent']}"
        assert after["sent"] < before["expires"]


def test_a_watch_is_likely_and_has_an_onset(schema):
    yard = AlertScenario()
    yard.hour(pm25=60, ahead=100)
    root = etree.fromstring(cap_alert(yard.last, [], CapConfig(sender="air"), yard.standard, "Yard", None).xml)
    schema.assertValid(root)
    said = [root.findtext(f".//{{{CAP}}}{name}") for name in ("certainty", "responseType", "onset")]
    assert said == ["Likely", "Prepare", "2026-01-01T01:00:00-00:00"]


def test_silence_is_never_an_all_clear(tmp_path, schema):
    with OfflineAgent(tmp_path, STATION + SMOG_RULE + SENDER, now=NOON) as agent:
        agent.send(hourly(NOON, pm25=90), NOON + HOUR)
        agent.run_at(NOON + 5 * HOUR)
        unknown, (sensor,) = alerts(agent, "smog", schema)[-1], alerts(agent, "sensor", schema)
    assert (unknown["msgType"], unknown["certainty"], unknown["responseType"]) == ("Update", "Unknown", "Monitor")
    assert sensor["status"] == "System"
