"""The pure parts of the field commands, on made-up readings and payloads."""

import json
import tomllib
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hazecast.air.hours import HOUR, rfc3339
from hazecast.air.readings import Reading
from hazecast.cli.options.broker import broker_config, parse_address
from hazecast.cli.views.interview import ask_gas_units
from hazecast.config.schema import BrokerConfig, Config, StationConfig
from hazecast.config.stations import StationRegistry
from hazecast.errors import InputError
from hazecast.field.doctor.sources import Heard, judge, zone_mistake
from hazecast.field.setup.config_text import config_text
from hazecast.field.setup.discovery import Discovery, as_stations
from hazecast.field.status.published import read_message
from hazecast.field.status.summary import Alert, Headline, Summary, worst_first
from hazecast.messages.health import agent_message

NOW = 1_767_225_600
AIR = {"pm25": 12.0, "pm10": 20.0}


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("gateway.local", ("gateway.local", 1883)),
        (" 192.168.1.20:1884 ", ("192.168.1.20", 1884)),
        ("[::1]:1884", ("::1", 1884)),
        ("MQTT://gateway/", ("gateway", 1883)),
        ("mqtts://gateway", ("gateway", 8883)),
    ],
)
def test_addresses_as_people_type_them(text, address):
    assert broker_config(parse_address(text)).address == address


@pytest.mark.parametrize("text", ["gateway:0", "gateway:70000", "gateway:x", "http://gateway", "me:secret@gateway"])
def test_bad_addresses_are_not_quoted(text):
    with pytest.raises(InputError, match="HOST:PORT") as error:
        parse_address(text)
    assert text not in str(error.value)


def test_options_go_over_the_configuration():
    configured = BrokerConfig(username="agent", password="one", tls=True)
    moved = broker_config({"host": "gateway"}, configured)
    assert (moved.address, moved.secret()) == (("gateway", 8883), "one")
    assert broker_config({"username": "guest"}, configured).secret() is None


def samples(every, last_ago, values=AIR, period=0):
    return [Reading(NOW - last_ago - period - every * back, period, values) for back in range(3)]


@pytest.mark.parametrize(
    ("known", "result", "words"),
    [
        ({}, "fail", "nothing came"),
        ({"undated": True}, "fail", "only an old message"),
        ({"unreadable": "not JSON"}, "fail", "not JSON"),
        ({"live": [Reading(None, 0, AIR)]}, "ok", "PM2.5 12"),
        ({"live": [Reading(None, 0, AIR)], "problems": ["no2 has no unit"]}, "warn", "no unit"),
        ({"live": [Reading(None, 0, {"pm25": 0, "pm10": 0})]}, "warn", "dead sensor"),
        ({"live": [Reading(None, 0, {"pm25": 9999}, {"pm25": "sentinel"})]}, "fail", "error code"),
        ({"live": [Reading(None, 0, AIR, {"pm25": "sentinel"})]}, "warn", "error code"),
        ({"live": [Reading(NOW - HOUR, 0, AIR)]}, "fail", "timezone"),
        ({"live": [Reading(NOW + 400, 0, AIR)]}, "fail", "ahead"),
        ({"live": [Reading(NOW - 2 * HOUR, HOUR, AIR)]}, "warn", "timezone"),
        ({"live": [Reading(NOW - HOUR - 1200, HOUR, AIR)]}, "ok", "PM2.5 12"),
        ({"live": [Reading(NOW - 60, HOUR, AIR)]}, "fail", "ends 59 min from now"),
        ({"earlier": samples(300, 290)}, "ok", "4 min ago"),
        ({"earlier": samples(10, 290)}, "warn", "silent"),
        ({"earlier": samples(300, 1500)}, "fail", "silent"),
        ({"earlier": samples(HOUR, 5000, period=HOUR)}, "ok", "83 min ago"),
        ({"earlier": samples(HOUR, 7300, period=HOUR)}, "fail", "silent"),
    ],
)
def test_a_source_is_judged_by_its_own_pace(known, result, words):
    (route,) = StationRegistry(Config(station=[StationConfig(id="yard", timezone="UTC")])).routes(
        "hazecast/yard/reading"
    )
    verdict = judge(Heard(route, **known), 10, NOW)
    assert verdict[0] == result
    assert words in verdict[1]


@pytest.mark.parametrize(
    ("stamp", "timezone", "words"),
    [
        ("2026-01-01T01:00:03", None, None),
        ("2026-01-01T00:00:03", "+00:00", None),
        ("2026-01-01T09:00:00+09:00", None, None),
        ("2026-01-01T00:00:03", None, "1 h behind: its clock is on UTC+00:00, but is read as Europe/Berlin"),
        ("2026-01-01T05:30:00", None, "4.5 h ahead: its clock is on UTC+05:30"),
        ("2026-01-01T02:00:00", "+01:00", 'give the source timezone = "+02:00"'),
        ("2026-01-01T01:00:00Z", None, "1 h ahead, to the minute"),
    ],
)
def test_stamps_that_are_whole_hours_off_are_a_zone_mistake(stamp, timezone, words):
    source = {"topic": "tele/yard/SENSOR", "format": "tasmota", "timezone": timezone}
    registry = StationRegistry(Config(station=[{"id": "yard", "timezone": "Europe/Berlin", "source": [source]}]))
    payload = json.dumps({"Time": stamp, "SDS0X1": {"PM2.5": 5}}).encode()
    mistake = zone_mistake(*registry.routes(source["topic"]), source["topic"], payload, NOW)
    assert words in mistake if words else mistake is None


def drafted(messages, zone=UTC):
    found = Discovery(zone)
    for topic, payload in messages:
        found.hear(topic, (payload if isinstance(payload, str) else json.dumps(payload)).encode(), NOW, retained=False)
    text = config_text(BrokerConfig(), "us-epa", zone, as_stations(found.air_sensors()) or {"station": None}, NOW)
    return Config.model_validate(tomllib.loads(text)), text


def test_a_slow_poll_makes_thin_hours_which_is_no_failure():
    station = StationConfig(id="yard", timezone="UTC", source=[{"url": "http://127.0.0.1/json", "every": 1800}])
    (route,) = StationRegistry(Config(station=[station])).polled
    result, text = judge(Heard(route, [Reading(None, 0, AIR)]), 10, NOW)
    assert (result, "only thin hours" in text) == ("warn", True)


def test_topics_that_look_like_one_pollutant_are_told_apart():
    found = Discovery(UTC)
    for size, value in ((10, b"10"), (25, b"30"), (100, b"50")):
        found.hear(f"shed/sensor/pm_{size}/state", value, NOW, retained=False)
    (device,) = found.air_sensors()
    assert device.values == {"pm25": 30, "pm10": 50}
    assert 'fields.pm10 = "pm_100"' in config_text(BrokerConfig(), "us-epa", UTC, {"shed": device}, NOW)


def test_devices_become_stations():
    india = ZoneInfo("Asia/Kolkata")
    config, _ = drafted(
        [
            ("zigbee2mqtt/yard", {"pm25": 8, "linkquality": 90}),
            ("zigbee2mqtt/Living room", {"temperature": 21, "linkquality": 90}),
            ("zigbee2mqtt/lamp", {"state": "ON", "linkquality": 90}),
            ("hazecast/yard/reading", {"time": rfc3339(NOW - 1.5 * HOUR, india), "period": HOUR, "no2": 30}),
            ("tasmota/discovery/A4CF12B3C4D5/sensors", {"sn": {"PMS5003": {"PM2.5": 5}}, "ver": 1}),
            ("roof/sensor/pm_2_5/state", "12"),
            ("roof/sensor/pm_10/state", "20"),
        ],
        india,
    )
    assert {station.id: [(one.topic, one.format) for one in station.sources] for station in config.stations} == {
        "yard": [],
        "roof": [("roof/sensor/+/state", "esphome")],
        "yard-2": [("zigbee2mqtt/yard", "zigbee2mqtt")],
    }


@pytest.mark.parametrize(
    ("stamp", "timezone"),
    [
        ("2026-01-01T01:00:03", None),
        ("2026-01-01T00:00:03", "+00:00"),
        ("2025-12-31T20:30:00", "-03:30"),
        ("2026-01-01T09:00:00+09:00", None),
        ("1970-01-01T00:05:00", None),
        ("2026-01-01T05:45:10", "+05:45"),
        ("2026-01-01T00:47:00", None),  # a slow clock, and no zone
    ],
)
def test_the_zone_of_a_device_clock_is_worked_out(stamp, timezone):
    config, _ = drafted([("tele/yard/SENSOR", {"Time": stamp, "SDS0X1": {"PM2.5": 5}})], ZoneInfo("Europe/Berlin"))
    assert config.stations[0].sources[0].timezone == timezone


def test_gas_units_are_asked_for_unless_the_device_names_another(monkeypatch):
    found, asked, answers = Discovery(UTC), [], iter(["litres", "ppb", "unknown"])
    for topic, payload in [
        ("hazecast/native/reading", {"no2": 30}),
        ("stated", {"no2_ppb": 10}),
        ("tele/yard/SENSOR", {"Time": "2026-01-01T00:00:00", "GAS": {"NO2": 10, "O3": 20}}),
    ]:
        found.hear(topic, json.dumps(payload).encode(), NOW, retained=False)
    monkeypatch.setattr("typer.prompt", lambda question, *_, **__: asked.append(question) or next(answers))
    text = config_text(BrokerConfig(), "us-epa", UTC, ask_gas_units(as_stations(found.air_sensors()), UTC), NOW)
    assert [question.split(" (")[0] for question in asked] == [
        f"Unit of {gas} from tele/yard/SENSOR" for gas in ("NO2 10", "NO2 10", "O3 20")
    ]
    assert Config.model_validate(tomllib.loads(text)).stations[-1].sources[0].units == {"no2": "ppb"}
    assert "# Heard: NO2 18.8 ug/m3\n# To fix: o3" in text


def test_alerts_come_first_and_then_stations_that_cannot_be_relied_on():
    def station(name, index, condition="ok", alert=None):
        alerts = (Alert("index", "pollution", alert, ""),) if alert else ()
        headline = Headline(index, index // 50, "", "", (), indicative=False)
        return Summary(name, name, condition, NOW, headline, alerts, {}, (), {}, None, None)

    order = [
        station("e", 164, alert="warning"),
        station("d", 152, "faulty", "warning"),
        station("c", 90, alert="watch"),
        station("b", 10, "faulty"),
        station("a", 95),
    ]
    assert sorted(order[3:] + order[2::-1], key=worst_first) == order


def test_two_devices_on_one_topic_are_pointed_out():
    assert "several devices" in drafted([("air", {"device_id": name, "PM2.5": 5}) for name in "ab"])[1]


@settings(max_examples=50)
@given(st.text("aZ0 _-.$/\\'\"{}[]=\n\t\x7f\x85\u2028é站😷", min_size=1, max_size=90))
def test_any_topic_gives_a_configuration_that_loads(level):
    config, _ = drafted([(f"site/{level}", {"PM2.5": 5})])
    assert [source.topic for source in config.stations[0].sources] in ([f"site/{level}"], [])


@pytest.mark.parametrize("change", [{"expires": "soon"}, {"issued": None}, {"status": "fine"}, {"problems": []}])
def test_a_message_that_is_not_ours_is_passed_over(change):
    message = agent_message("gateway", online=True, problems={}, totals={}, issued=NOW)
    assert read_message("hazecast/_agent/gateway", json.dumps(message).encode()) == message
    assert read_message("hazecast/_agent/gateway", json.dumps(message | change).encode()) is None
