"""The API, the forecast metrics and the CAP feed, over HTTP. The air is made up."""

import json
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import urlopen

import pytest
from jsonschema import Draft202012Validator
from lxml import etree
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families
from referencing import Registry, Resource

from hazecast.air.hours import HOUR
from hazecast.mqtt.embedded import free_port
from hazecast.notifications.cap import ATOM, CAP
from hazecast.web.server import serve_page
from support.harness import NOON, ONE_STATION, SMOG_RULE, hourly
from support.offline import OfflineAgent

ODD = "东四?%"


@pytest.fixture
def site(tmp_path):
    tables = ONE_STATION + 'latitude = 42.73\nlongitude = -73.69\npollutants = ["pm25", "co"]\n'
    tables += ONE_STATION.replace("yard", ODD) + SMOG_RULE
    tables += f'[web]\nport = {free_port()}\n[cap]\nsender = "air@example.org"\n'
    with ExitStack() as stack:
        agent = stack.enter_context(OfflineAgent(tmp_path, tables, now=NOON))
        for hour, pm25 in enumerate([80, 85, 90]):
            agent.send(hourly(NOON + hour * HOUR, pm25=pm25, co=1 + hour / 10), NOON + (hour + 1) * HOUR)
        site = SimpleNamespace(agent=agent, now=NOON + 3 * HOUR + 60)
        site.url = stack.enter_context(serve_page(agent.config, agent.health, lambda: site.now))
        yield site


def get(url):
    try:
        with urlopen(url, timeout=30) as answer:
            return answer.status, answer.read()
    except HTTPError as error:
        with error:
            return error.code, error.read()


def described(site, path, template):
    """The answer, checked against what the served OpenAPI document says of it."""
    status, body = get(site.url + path)
    answers = json.loads(get(f"{site.url}api/openapi.json")[1])["paths"][template]["get"]["responses"]
    registry = Registry(retrieve=lambda name: Resource.from_contents(json.loads(get(f"{site.url}api/{name}")[1])))
    schema = answers[str(status)]["content"]["application/json"]["schema"]
    Draft202012Validator(schema, registry=registry).validate(answer := json.loads(body))
    return status, answer


def station(site, name):
    return described(site, f"api/stations/{name}", "/api/stations/{id}")


def test_the_stations_are_listed_and_each_has_its_current_messages(site):
    validate(json.loads(get(f"{site.url}api/openapi.json")[1]), base_uri=f"{site.url}api/openapi.json")
    yard, odd = described(site, "api/stations", "/api/stations")[1]
    assert (yard["latitude"], yard["alert"], odd["url"]) == (42.73, "warning", f"/api/stations/{quote(ODD)}")
    assert station(site, quote(ODD))[1]["id"] == ODD

    yard = station(site, "yard?hours=4")[1]
    assert (yard["now"], yard["forecast"]) == (site.agent.last("now"), site.agent.last("forecast"))
    assert yard["alerts"] == [site.agent.last("alert/smog")]
    assert [hour["pm25"] for hour in yard["history"]] == [None, 80, 85, 90]
    last = yard["forecast"]["pollutants"]["pm25"]["hours"][-1]
    assert (last["time"], last["end"]) == ("2026-01-01T20:00:00+00:00", "2026-01-01T21:00:00+00:00")
    assert [station(site, name)[0] for name in ("roof", "yard?hours=745", "yard?hours=-1")] == [404, 400, 400]


def test_old_air_is_not_current_and_an_open_alert_does_not_vanish(site):
    site.now += 5 * HOUR
    yard = station(site, "yard")[1]
    assert (yard["now"], yard["forecast"], yard["history"][-1]["pm25"]) == (None, None, None)
    assert [(alert["state"], alert["value"]) for alert in yard["alerts"]] == [("unknown", None)]
    assert b"hazecast_forecast_index{" not in get(f"{site.url}metrics")[1]
    assert etree.fromstring(get(f"{site.url}cap.atom")[1]).find(f"{{{ATOM}}}entry") is None


def test_the_forecast_is_in_the_metrics(site):
    families = text_string_to_metric_families(get(f"{site.url}metrics")[1].decode())
    found = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    said = site.agent.last("forecast")["pollutants"]["co"]["hours"][2]["q90"]
    name = "hazecast_forecast_concentration_micrograms_per_cubic_metre"
    assert found[name, "yard", "co", "3", "90"] == pytest.approx(1000 * said)


def test_the_feed_links_to_the_cap_alert_in_force(site):
    (entry,) = etree.fromstring(get(f"{site.url}cap.atom")[1]).findall(f"{{{ATOM}}}entry")
    alert = etree.fromstring(get(entry.find(f"{{{ATOM}}}link").get("href"))[1])
    assert alert.findtext(f".//{{{CAP}}}description") == site.agent.last("alert/smog")["text"]
    assert get(f"{site.url}cap/none.xml")[0] == 404
