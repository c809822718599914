"""Made-up payloads, in the layouts that devices use."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from hazecast.air.quantities import QUANTITIES
from hazecast.air.readings import Reading
from hazecast.errors import InputError
from hazecast.inputs.devices import Source, decode, recognise
from hazecast.inputs.devices.corrections import epa_corrected

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    return datetime.fromisoformat(text).timestamp()


NOW = at("2026-06-01T12:00:00Z")


def encoded(payload):
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode()


def decoded(name, payload, sent_on=None, zone=UTC, arrived=NOW, **settings):
    source = Source(**{"topic": sent_on or "yard", "format": name} | settings)
    return decode(source, sent_on or "yard", encoded(payload), zone=zone, arrived=arrived)


def reading(*arguments, **settings):
    (only,) = decoded(*arguments, **settings).readings
    return only


def uplink(fields):
    return {"end_device_ids": {"device_id": "kerb"}, "uplink_message": {"decoded_payload": fields}}


def logger(table, *times, unit="ppb"):
    fields = [{"name": "NO2", "units": unit, "process": process} for process in ("Avg", "Max")]
    head = {"environment": {"station_name": "Quay", "table_name": table}, "fields": fields}
    return {"head": head, "data": [{"time": time, "vals": [10, 99]} for time in times]}


LAYOUTS = [
    ("tasmota", {"Time": NOW, "SPS30": {"PM1_0": 1, "PM2_5": 4, "NCPM2_5": 90}}, {"pm25": 4}),
    (
        "tasmota",
        {"Time": NOW, "ESP32": {"Temperature": 120}, "DHT22": {"Temperature": 41}, "TempUnit": "F"},
        {"temperature": 5},
    ),
    ("tasmota", {"Time": NOW, "HPMA": {"PM10": None}, "SDS0X1": {"PM10": 7}}, {"pm10": 7}),
    ("airgradient", {"pm02": 8, "satellites": {"a": {"atmp": 30}}}, {"pm25": 8}),
    ("zigbee2mqtt", {"pm25": 0, "device_temperature": 40, "linkquality": 3}, {"pm25": 0}),
    ("enviroplus", {"pressure": 99990, "oxidised": 12}, {"pressure": 999.9}),
    ("airrohr", {"sensordatavalues": [{"value_type": "PMS_P2", "value": "6.5"}]}, {"pm25": 6.5}),
    ("purpleair", {"pm2_5_atm": 10, "pm2_5_atm_b": 12, "pm2_5_cf_1": 30}, {"pm25": 11}),
    ("purpleair", {"pm2_5_atm": "nan", "pm2_5_atm_b": 12}, {"pm25": 12}),
    ("ttn", uplink({"pm2_5_mass_concentration": {"value": 5, "unit": "µg⋅m⁻³"}}), {"pm25": 5}),
    ("ttn", uplink({"messages": [{"type": "Air Humidity", "measurementValue": 55}]}), {"humidity": 55}),
    ("ttn", uplink({"soil": {"temperature": 3}, "wind": {"speed": 2}}), {"wind_speed": 2}),
    ("ttn", uplink({"pm10_env": 1, "pm25_env": 2, "pm100_env": 3}), {"pm25": 2, "pm10": 3}),
    ("chirpstack", {"deviceInfo": {"devEui": "0a"}, "object": {"CO_ppm": 1, "co2": 500}}, {"co": 1.1456}),
    ("telegraf", 'my\\ air,site=a\\,b note="x, y=1",pm25=3u,o3=1e1', {"pm25": 3, "o3": 10}),
    ("telegraf", {"name": "o3", "tags": {"unit": "ppb"}, "fields": {"value": 10}}, {"o3": 19.631}),
    (
        "senml",
        [{"bn": "a/", "n": "rh", "u": "%", "v": 0.5}, {"n": "pm10", "v": 2}],
        {"humidity": 50, "pm10": 2},
    ),
    ("campbell", logger("Hourly", "2026-06-01T11:00:00"), {"no2": 18.816}),
    ("json", {"data": {"PM2.5": "7"}, "aqi": {"pm10": 60}}, {"pm25": 7}),
    ("json", {"no2": 10, "pm25": 4, "unit": "ppb"}, {"no2": 18.816, "pm25": 4}),
    ("json", {"no2": 10, "units": {"no2": "ppb"}}, {"no2": 18.816}),
    ("json", {"pm25": {"value": None, "accuracy": 5}, "pm10": {"mean": 3, "max": 9}}, {"pm10": 3}),
    ("native", {"pm25": 81, "no2": None}, {"pm25": 81}),
]


@pytest.mark.parametrize(("name", "payload", "values"), LAYOUTS)
def test_finds_the_values_and_nothing_else(name, payload, values):
    found = reading(name, payload)
    assert (found.values, found.status) == (pytest.approx(values, rel=1e-4), {})


@pytest.mark.parametrize(("name", "payload", "values"), LAYOUTS)
def test_recognises_a_source_that_reads_the_message(name, payload, values):
    source = recognise("yard", encoded(payload))
    assert reading(source.format, payload).values == pytest.approx(values, rel=1e-4)


def test_recognises_all_of_an_esphome_node_at_once():
    assert recognise("shed/sensor/no2/state", b"4") == Source(topic="shed/sensor/+/state", format="esphome")


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("hazecast/a/now", {"pm25": 1}),
        ("zigbee2mqtt/lamp", {"state": "ON"}),
        ("tele/a/LWT", "Online"),
        ("tasmota/discovery/A1/sensors", {"sn": {"PMS5003": {"PM2.5": 4}}}),
    ],
)
def test_recognises_no_sensor_in_other_traffic(topic, payload):
    assert recognise(topic, encoded(payload)) is None


def test_a_native_reading_is_taken_as_sent_even_from_the_future():
    sent = {"time": "2031-01-02T08:00:00+08:00", "period": 3600, "pm25": 81, "device": "replay"}
    assert reading("native", sent) == Reading(at(sent["time"]), 3600, {"pm25": 81}, {}, "replay")


@pytest.mark.parametrize(
    ("name", "payload", "settings", "status"),
    [
        ("native", {"status": "maintenance"}, {}, dict.fromkeys(QUANTITIES, "maintenance")),
        ("native", {"o3": 400, "status": "calibrating"}, {}, {"o3": "calibrating"}),
        ("native", {"o3": 4, "status": {"no2": "invalid"}}, {}, {"no2": "invalid"}),
        ("native", {"o3": 4, "status": "ok"}, {}, {}),
        ("native", {"o3": 4, "status": "E17"}, {}, {"o3": "invalid"}),
        ("native", {"pm25": -999, "pm10": 3000}, {"gain": {"pm25": 0.01}}, {"pm25": "sentinel"}),
        ("json", {"no2_ppb": 9999}, {}, {"no2": "sentinel"}),
        ("json", {"o3": 400, "mode": "Span"}, {}, {"o3": "calibrating"}),
        (
            "json",
            {"o3": 4, "no2": 5, "no2_status": "fault", "wifi": {"status": "error"}},
            {},
            {"no2": "invalid"},
        ),
        ("json", {"o3": 4, "flag": 2}, {"status_field": "flag"}, {"o3": "invalid"}),
        ("json", {"o3": 4, "good": True}, {"status_field": {"o3": "good"}, "status_good": [True]}, {}),
        ("zigbee2mqtt", {"pm25": -1}, {}, {"pm25": "sentinel"}),
        ("json", {"a": 40, "b": 0}, {"fields": {"pm10": ["a", "b"]}}, {"pm10": "twins_disagree"}),
        (
            "airgradient",
            {"pm02": 21, "pm10": 25, "channels": {"1": {"pm02": 42}, "2": {"pm02": 0}}},
            {},
            {"pm25": "twins_disagree", "pm10": "twins_disagree"},
        ),
    ],
)
def test_says_why_a_value_must_not_count(name, payload, settings, status):
    assert reading(name, payload, **settings).status == status


@pytest.mark.parametrize(
    ("name", "payload", "reason"),
    [
        ("native", {"period": 86400, "pm25": 1}, "not 0 to 3600 seconds"),
        ("native", {"time": "2026-06-01T10:00:00+05:30", "period": 3600, "pm25": 1}, "station's hour"),
        ("native", {"time": "yesterday", "pm25": 1}, "cannot read the time"),
        ("native", {"pm2.5": 1}, "'pm2.5' is not a quantity"),
        ("native", {"pm25": True}, "not a finite number"),
        ("native", {}, "no values"),
        ("campbell", logger("Daily", "2026-06-01T00:00:00"), "more than an hour"),
        ("campbell", logger("Hourly", "2026-06-01T00:00:00", unit="mV"), "'mV' is not a unit of no2"),
        ("campbell", logger("Hourly", "1990-01-01T00:00:00", "1990-01-01T01:00:00"), "clock is not set"),
        ("ttn", uplink({"o3": 0.03}), "has no unit"),
        ("ttn", uplink(None), "payload formatter"),
        ("json", {"dust": 4}, r"found \['dust'\]"),
        ("json", "[" * 100_000, "not JSON"),
        ("json", '{"a":' * 20 + "1" + "}" * 20, "nested more than 16"),
        ("json", " " * 300_000, "larger than 256 KiB"),
        ("json", [{"pm25": 1}] * 2001, "more than 2000 readings"),
        ("json", dict.fromkeys(range(2001), 1), "more than 2000 different fields"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refuses_with_a_reason(name, payload, reason):
    with pytest.raises(InputError, match=reason):
        decoded(name, payload)


def test_a_bad_field_does_not_lose_its_neighbours():
    result = decoded("json", '{"pm25": NaN, "pm10": 20, "o3": 1e999}')
    assert [r.values for r in result.readings] == [{"pm10": 20}]
    assert len(result.problems) == 2


@pytest.mark.parametrize(
    ("name", "topic", "payload"),
    [("tasmota", "tele/a/STATE", {"Heap": 1}), ("esphome", "a/sensor/co2/state", "600"), ("native", "a", "")],
)
def test_passes_over_what_is_not_meant_as_a_reading(name, topic, payload):
    assert decoded(name, payload, topic, topic="#")[:2] == ([], [])


@pytest.mark.parametrize(
    "stamp",
    [int(NOW) * scale for scale in (1, 10**3, 10**6, 10**9)]
    + [str(int(NOW)), "2026-06-01 14:00", "2026/06/01T12:00:00z", "2026-06-01T17:30:00.000000001+05:30"],
)
def test_reads_a_time_however_it_is_written(stamp):
    assert reading("json", {"data": {"ts": stamp, "pm25": 1}}, zone=BERLIN).time == NOW


def test_joins_a_date_and_a_time_of_day():
    assert reading("json", {"date": "2026-06-01", "time": "12:00:00", "pm25": 1}).time == NOW


@pytest.mark.parametrize(
    ("shown", "moment"),
    [
        ("2026-10-25T02:30:00", "2026-10-25T00:30:00Z"),
        ("2026-10-25T02:30:00", "2026-10-25T01:30:00Z"),
        ("2026-03-29T02:30:00", "2026-03-29T01:30:00Z"),
        ("2026-03-29T03:30:00", "2026-03-29T01:30:00Z"),
    ],
)
def test_a_zoneless_time_is_right_through_both_clock_changes(shown, moment):
    payload = {"Time": shown, "HPMA": {"PM10": 1}}
    assert reading("tasmota", payload, zone=BERLIN, arrived=at(moment) + 2).time == at(moment)


def test_the_order_of_a_backlog_settles_the_repeated_hour():
    rows = logger("Hourly", *(f"2025-10-26T0{hour}:00:00" for hour in (1, 2, 2, 3)))
    times = [r.time for r in decoded("campbell", rows, zone=BERLIN).readings]
    assert times == [at("2025-10-25T22:00:00Z") + 3600 * hour for hour in range(4)]


@pytest.mark.parametrize(("stamp", "problem"), [("1970-01-01T00:05:00", "not set"), (NOW + 3600, "ahead")])
def test_a_wrong_clock_is_reported_and_not_believed(stamp, problem):
    result = decoded("tasmota", {"Time": stamp, "HPMA": {"PM10": 1}}, zone=BERLIN)
    assert result.readings[0].time is None
    assert problem in result.problems[0]


@pytest.mark.parametrize(
    ("table", "settings", "start", "period"),
    [
        ("Hourly", {}, "08:00", 3600),
        ("Hourly", {"timezone": "+01:00"}, "09:00", 3600),
        ("Hourly", {"stamp": "start"}, "09:00", 3600),
        ("PM10_Site2_Hourly", {}, "08:00", 3600),
        ("HalfHourly", {}, "08:30", 1800),
        ("Min15", {}, "08:45", 900),
        ("FiveMin", {}, "08:55", 300),
        ("Table1", {"period": 600}, "08:50", 600),
    ],
)
def test_a_loggers_mean_is_named_by_its_start(table, settings, start, period):
    found = reading("campbell", logger(table, "2026-06-01T11:00:00"), zone=BERLIN, **settings)
    assert (found.time, found.period) == (at(f"2026-06-01T{start}Z"), period)


def test_a_table_of_unknown_interval_asks_for_one():
    assert "period = 3600" in decoded("campbell", logger("Table1", "2026-06-01T11:00:00")).problems[0]


def test_relative_times_count_back_from_the_arrival():
    result = decoded("senml", [{"n": "pm25", "t": -600, "v": 1}, {"n": "pm25", "v": 2}])
    assert ([r.time for r in result.readings], result.by_arrival) == ([NOW - 600, NOW], True)


def test_own_paths_units_gain_and_offset():
    payload = {"m": {"PM2.5": 10, "gas": [7, 10], "pm10": 5}, "when": NOW - 60, "who": "n7"}
    found = reading(
        "json",
        payload,
        fields={"pm25": "m.PM2.5", "no2": "/m/gas/1"},
        time_field="when",
        device_field="who",
        units={"no2": "ppb"},
        gas_celsius=20,
        gain={"pm25": 2},
        offset={"pm25": -1},
    )
    assert found == Reading(NOW - 60, 0, {"pm25": 19, "no2": pytest.approx(19.137, abs=0.001)}, {}, "n7")


@pytest.mark.parametrize(("raw", "expected"), [(20, 11.92), (40, 27.64), (100, 80.04), (300, 289.53)])
def test_the_epa_correction(raw, expected):
    found = reading("purpleair", {"pm2_5_atm": raw, "current_humidity": 50}, correction="epa")
    assert found.values["pm25"] == pytest.approx(expected, abs=0.005)


def test_the_epa_correction_is_never_negative():
    assert epa_corrected(1, 95) == 0


@pytest.mark.parametrize(
    ("sent", "arrived", "held"),
    [
        ({}, "2026-06-01T23:49:00+02:00", False),
        ({}, "2026-06-01T23:50:00+02:00", True),
        ({}, "2026-06-02T00:09:00+02:00", True),
        ({}, "2026-06-02T00:10:00+02:00", False),
        ({}, "2026-06-02T23:55:00+02:00", False),
        ({"time": "2026-06-01T23:00:00+02:00", "period": 3600}, "2026-06-03T00:00:00Z", True),
    ],
)
def test_a_calibration_window_holds_back_its_gases(sent, arrived, held):
    window = {"start": "23:50", "minutes": 20, "days": ["Mon"], "quantities": ["o3"]}
    found = reading("native", {"o3": 400, "pm25": 9} | sent, zone=BERLIN, arrived=at(arrived), calibration=[window])
    assert found.status == ({"o3": "calibrating"} if held else {})


@pytest.mark.parametrize(
    ("name", "pattern", "topic", "payload", "device"),
    [
        ("tasmota", "tele/+/SENSOR", "tele/shed/SENSOR", {"HPMA": {"PM10": 1}}, "shed"),
        ("tasmota", "tele/#", "tele/shed/SENSOR", {"HPMA": {"PM10": 1}}, "shed"),
        ("esphome", "+/sensor/+/state", "shed/sensor/pm25/state", "1", "shed"),
        ("zigbee2mqtt", "zigbee2mqtt/#", "zigbee2mqtt/hall/air", {"pm25": 1}, "hall-air"),
        ("enviroplus", "enviroplus", "enviroplus", {"pm25": 1, "serial": "00a1"}, "00a1"),
        ("ttn", "v3/+/devices/+/up", "v3/app/devices/kerb/up", uplink({"pm25": 1}), "kerb"),
        ("native", "hazecast/+/reading", "hazecast/shed/reading", {"pm25": 1}, "shed"),
    ],
)
def test_says_which_device_sent_it(name, pattern, topic, payload, device):
    assert reading(name, payload, topic, topic=pattern).device == device
    assert decoded(name, payload, topic, topic=pattern, device="another").readings == []


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"format": "json", "units": {"pm25": "ppb"}}, "not a unit of pm25"),
        ({"gain": {"dust": 1}}, "not one of pm25"),
        ({"timezone": "Mars"}, "not a time zone"),
        ({"topic": "a/#/b"}, "not an MQTT topic"),
        ({"fields": {"pm25": "dust"}}, 'set format = "json"'),
        ({"fromat": "json"}, "Extra inputs"),
    ],
)
def test_a_wrong_setting_is_refused(settings, reason):
    with pytest.raises(ValidationError, match=reason):
        Source(**{"topic": "a"} | settings)
