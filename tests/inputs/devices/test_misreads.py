"""Made-up payloads of the kinds that are easily taken for something else."""

import json

import pytest

from hazecast.air.readings import Reading
from hazecast.errors import InputError
from hazecast.inputs.devices import Source, recognise
from hazecast.inputs.devices.recognition import units_assumed
from inputs.devices.test_formats import BERLIN, NOW, at, decoded, encoded, reading

HOUR_AGO = {"fromTime": "2026-06-01T12:00:00+01:00", "toTime": "2026-06-01T13:00:00+01:00"}


def one_a_topic(name, topics, **settings):
    """The values that reach the station, and the questions that are asked."""
    values, questions = {}, []
    for level, value in topics.items():
        try:
            for found in decoded(name, str(value), f"yard/sensor/{level}", topic="yard/#", **settings).readings:
                values |= {q: [*values.get(q, []), v] for q, v in found.values.items()}
        except InputError as error:
            questions.append(str(error))
    return values, questions


@pytest.mark.parametrize(
    "other",
    [
        "high_pm25",
        "low_pm25",
        "pm25_high",
        "pm25_threshold",
        "pm25_relay",
        "pm25_warning",
        "pm25_enable",
        "is_pm25",
        "pm25_ok",
        "pm25batt1",
        "pm25_display",
        "pm25_sensitivity",
        "pm25_last_3_hours",
        "pm25_lat",
        "pm25_counts",
        "pm_100um",
        "pm25_sensor_temperature",
    ],
)
def test_a_setting_or_a_count_on_a_topic_of_its_own_is_no_measurement(other):
    assert one_a_topic("zigbee2mqtt", {"pm25": 5, other: 75}) == ({"pm25": [5]}, [])


def test_an_unknown_ending_is_asked_about_and_a_field_settles_it():
    values, (question,) = one_a_topic("zigbee2mqtt", {"pm25": 5, "pm25_wibble": 75})
    assert (values, "fields.pm25" in question) == ({"pm25": [5]}, True)
    assert one_a_topic("zigbee2mqtt", {"pm25": 5, "pm25_wibble": 75}, fields={"pm25": "pm25"}) == ({"pm25": [5]}, [])
    assert reading("json", {"pm25_wibble": {"value": 7, "unit": "ug/m3"}}).values == {"pm25": 7}


def test_ids_that_have_lost_their_decimal_point():
    sizes = {f"particulate_matter_{size}m_concentration": value for size, value in ((10, 10), (25, 30), (100, 50))}
    assert one_a_topic("esphome", sizes)[0] == {"pm25": [30], "pm10": [50]}
    assert reading("json", sizes).values == {"pm25": 30, "pm10": 50}
    assert reading("json", {"PM_10": 10, "PM_25": 30, "PM_100": 50}).values == {"pm25": 30, "pm10": 50}
    assert one_a_topic("esphome", {"pm_1m_weight_concentration": 1, "pm_10m_weight_concentration": 9})[0] == {
        "pm10": [9]
    }


@pytest.mark.parametrize(
    ("payload", "values"),
    [
        ({"windspeedmph": "10.0", "windgustmph": "14.0"}, {"wind_speed": 4.4704}),
        ({"windspeedkmh": 36}, {"wind_speed": 10}),
        ({"baromrelin": "29.920", "baromabsin": "29.500"}, {"pressure": 998.985}),
        ({"tempinf": 70, "humidityin": 40, "temp_in": 70, "tempf": 50}, {"temperature": 10}),
        ({"dailyrainin": 2, "hourlyrainin": 0.1}, {"rain": 2.54}),
        ({"coppm": 1}, {"co": 1.1456}),
        ({"co2": 600, "pm25_co2": 8, "pm25_24h_co2": 3, "pm10_co2": 9}, {"pm25": 8, "pm10": 9}),
        ({"pm25_humidity_corrected": 8}, {"pm25": 8}),
    ],
)
def test_names_that_carry_a_unit_or_mention_another_quantity(payload, values):
    assert reading("json", payload).values == pytest.approx(values, rel=1e-4)


@pytest.mark.parametrize(
    "time",
    [
        {"timestamp": {"value": NOW}},
        {"time": {"$date": {"$numberLong": str(int(NOW) * 1000)}}},
        {"date": {"utc": "2026-06-01T12:00:00Z", "local": "2026-06-01T14:00:00+02:00"}},
        {"ts": {"seconds": NOW, "nanos": 0}},
        {"dateutc": "2026-06-01 12:00:00"},
        {"UTC": "2026-06-01T12:00"},
        {"time_utc": "2026-06-01T14:00:00+02:00"},
    ],
)
def test_times_that_are_wrapped_or_named_for_their_zone(time):
    assert reading("json", time | {"pm25": 1}, zone=BERLIN).time == NOW
    assert reading("json", {"reply": {"rows": [time | {"pm25": {"value": 1}}]}}, zone=BERLIN).time == NOW


@pytest.mark.parametrize(
    "row",
    [
        HOUR_AGO | {"name": "Harbour", "component": "NO2", "value": 10, "unit": "ppb", "index": 1},
        HOUR_AGO | {"Parameter": "NO2", "Unit": "PPB", "Value": 99, "RawConcentration": 10},
        {
            "value": 10,
            "parameter": {"name": "no2", "units": "ppb"},
            "period": {"datetimeFrom": {"utc": "2026-06-01T11:00:00Z"}, "datetimeTo": {"utc": "2026-06-01T11:59:59Z"}},
        },
    ],
)
@pytest.mark.parametrize("wrap", [lambda row: row, lambda row: [row], lambda row: {"meta": {}, "results": [row]}])
def test_an_object_for_each_pollutant(row, wrap):
    assert reading("json", wrap(row)) == Reading(
        at("2026-06-01T11:00Z"), 3600, {"no2": pytest.approx(18.816, abs=1e-3)}
    )


@pytest.mark.parametrize(
    "table",
    [
        [["time", "parameter", "value"], [NOW, "pm25", 3]],
        {"fields": ["time_stamp", "pm2.5_atm"], "data": [[NOW, 3]]},
        {"time": NOW, "pm25": 3, "forecast": [{"time": NOW + 60, "pm25": 80}], "events": [{"time": NOW}]},
        {"time": NOW, "settings": {"pm25": 75}, "config": {"pm10": 75}, "air": {"pm25": 3}},
    ],
)
def test_tables_are_read_and_forecasts_and_settings_are_not(table):
    assert reading(recognise("yard", encoded(table)).format, table) == Reading(NOW, 0, {"pm25": 3})


def test_rows_may_be_timed_by_a_field_of_any_name():
    rows = {"rows": [{"when": NOW - 600, "pm25": 3}, {"when": NOW, "pm25": 4}]}
    assert [found.time for found in decoded("json", rows, time_field="when").readings] == [NOW - 600, NOW]


def test_a_row_that_says_that_it_is_not_valid_is_withheld():
    rows = [HOUR_AGO | {"component": name, "value": 9, "isValid": name == "PM10"} for name in ("PM10", "PM2.5")]
    assert [found.status for found in decoded("json", rows).readings] == [{}, {"pm25": "invalid"}]


@pytest.mark.parametrize(
    ("payload", "value", "status"),
    [
        ({"co_ppb": 999.9}, 1.1455, "saturated"),
        ({"co_ppb": 1000}, 1.1456, "reads_1000"),
        ({"pm25_a": 999.9, "pm25_b": 900.1}, 950, "saturated_twice"),
        ({"pm25_a": 999.9, "pm25_b": 0.1}, 500, "twins_disagree"),
    ],
)
def test_a_full_scale_value_is_converted_and_compared_like_any_other(payload, value, status):
    found = reading("json", payload)
    assert (*found.values.values(), *found.status.values()) == (pytest.approx(value, abs=1e-4), status)


def test_addresses_called_from_and_to_are_no_times():
    assert reading("json", {"from": 1700000000, "to": 1700000060, "pm25": 1}) == Reading(None, 0, {"pm25": 1})


def test_a_display_s_unit_changes_no_value():
    assert reading("zigbee2mqtt", {"temperature": 21.5, "temperature_unit": "fahrenheit"}).values == {
        "temperature": 21.5
    }
    assert reading("json", {"temperature": 50, "temperature_unit": "fahrenheit"}).values == {"temperature": 10}


def test_an_airlink_is_in_fahrenheit_and_timed_by_its_particle_sensor():
    sent = {"data_structure_type": 6, "temp": 50, "pm_2p5_last": 13, "pm_2p5": 12.4, "last_report_time": NOW - 900}
    payload = {"data": {"did": "1D", "ts": NOW, "conditions": [sent]}}
    source = recognise("yard", encoded(payload))
    assert reading(source.format, payload) == Reading(NOW - 900, 0, {"pm25": 12.4, "temperature": 10}, {}, "1D")


def test_only_a_unit_that_nothing_states_counts_as_assumed():
    source = Source(topic="a", format="json", units={"pm10": "ug/m3"})
    payload = encoded({"pm10": 1, "no2": 9, "o3_ppb": 9, "temp": 50})
    assert units_assumed(source, "a", payload) == {"no2": "ug/m3", "temperature": "C"}


def test_the_command_joins_rows_of_one_time_and_says_what_it_assumed(hazecast):
    rows = [HOUR_AGO | {"component": name, "value": 9} for name in ("PM10", "NO2")]
    done = hazecast("decode", input=json.dumps(rows))
    assert json.loads(done.stdout) == {"time": HOUR_AGO["fromTime"], "period": 3600, "pm10": 9, "no2": 9}
    assert "assumed: pm10 in ug/m3, no2 in ug/m3" in done.stderr
