import pytest


def column(heading, *cells, separator=";"):
    rows = [f"2024-03-15T{hour:02}:00Z{separator}{cell}" for hour, cell in enumerate(cells)]
    return "\n".join([f"date{separator}{heading}", *rows]) + "\n"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "1,234", "1.234", "1.234,5"], [1.5, 1.234, 1234, 1234.5]),
        (["1.5", "1.234", "1,234", "1,234.5"], [1.5, 1.234, 1234, 1234.5]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1 234,5", "1\u00a0234", "1'234", ",5"], [1234.5, 1234, 1234, 0.5]),
        (["−1.5", "1.5-", "(1.5)", "+2", "1e2", "１２"], [-1.5, -1.5, -1.5, 2, 100, 12]),
        (["12 µg/m³", "0.5 mg/m3", "7"], [12, 500, 7]),
        (["1", "NA", "#N/A", "-", "inf", "12*", "<2", "1_0", "1.2.3", "3-4", "2"], [1, *[None] * 9, 2]),
        (["0", "-999", "-9999.0", "9999", "-2", "3000"], [0, None, None, None, -2, 3000]),
    ],
)
def test_numbers(read, cells, values):
    assert read(column("PM 10", *cells))["pm10"] == values


@pytest.mark.parametrize("mark", ".,")
def test_a_thousand_or_one_is_asked(read, refusal, mark):
    text = column("pm10", "987", f"1{mark}234")
    assert "--decimal" in refusal(text)
    both = [read(text, decimal=name)["pm10"][1] for name in ("point", "comma")]
    assert both == ([1.234, 1234] if mark == "." else [1234, 1.234])


def test_codes_are_dropped_before_conversion_and_averaging(read):
    rows = [f"2024-03-15T00:{minute:02}Z,{value}" for minute, value in enumerate([10] * 57 + [-999, 65535, -50])]
    assert read("\n".join(["time,NO2 (ppb)", *rows]))["no2"] == [18.816]


@pytest.mark.parametrize(
    ("heading", "cell", "quantity", "value"),
    [
        ("O3 [ppm]", "0.05", "o3", 98.153),
        ("CO (Âµg/mÂ³)", "900", "co", 0.9),
        ("CO (?g/m?)", "900", "co", 0.9),
        ("no2_ppb", "10", "no2", 18.816),
        ("Temp (°F)", "50", "temperature", 10),
        ("Temp", "283.15", "temperature", 10),
        ("Pressure", "101300", "pressure", 1013),
        ("Wind speed km/h", "36", "wind_speed", 10),
        ("Wind direction", "NNW", "wind_direction", 337.5),
    ],
)
def test_units(read, heading, cell, quantity, value):
    assert read(column(heading, cell))[quantity] == [value]


def test_units_in_the_title_and_by_row(read):
    text = "Gases: NO2 in ppb, CO in ppm\n" + column("NO2;CO", "10;1")
    assert [read(text)[gas] for gas in ("no2", "co")] == [[18.816], [1.146]]
    assert read(column("NO2;unit", "10;ppb", "10;ug/m3"))["no2"] == [18.816, 10]
    assert read(column("NO2 (ppb)", "10"), celsius=20)["no2"] == [19.137]


@pytest.mark.parametrize(
    ("text", "quantity", "unit", "value"),
    [
        (column("co", "900", "800").replace("date", "time"), "co", "ug/m3", 0.9),
        (column("CO", "50", "60"), "co", "ppb", 0.057),
        (column("CO (mg/m3)", "900", "800"), "co", "ug/m3", 0.9),
        (column("O3", "0.031", "0.04"), "o3", "ppm", 60.855),
        (column("NO2 (grains/gallon)", "3"), "no2", "ug/m3", 3),
        (column("PM2.5;Unit", "3;AQI"), "pm25", "ug/m3", 3),
    ],
)
def test_an_unclear_unit_is_asked(read, refusal, text, quantity, unit, value):
    assert f"--unit {quantity}=UNIT" in refusal(text)
    assert read(text, units={quantity: unit})[quantity][0] == value


def test_weather_in_an_unclear_unit_does_not_cost_the_pollutants(read):
    result = read(column("pm25;temp", "5;78", "6;80"))
    assert result.lines[0] == "time,pm25"
    assert "--unit temperature=UNIT" in result.notes


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [
        ("Status", "OK", "Calibration"),
        ("Validity", "1", "-99"),
        ("valid", "TRUE", "false"),
        ("hasFlags", "false", "true"),
        ("QC Code", "2", "9"),
        ("flag", "0", "4"),
        ("flag", "", "1"),
        ("PM2.5 flag", "Valid", "Not valid"),
    ],
)
def test_flags(read, heading, good, bad):
    text = column(f"pm25;{heading}", f"1;{good}", f"2;{bad}", f"3;{good}")
    assert read(text)["pm25"] == [1, None, 3]
    assert read(text, flags={bad: "valid"})["pm25"] == [1, 2, 3]


def test_a_flag_reaches_only_its_own_column(read):
    result = read(column("pm25;pm10;pm25_status;NO;NO_status", "1;5;invalid;1;ok", "2;6;ok;1;invalid"))
    assert (result["pm25"], result["pm10"]) == ([None, 2], [5, 6])


def test_an_unknown_flag_is_reported(read):
    text = column("pm25;flag", "1;", "2;K7", "3;")
    assert "'K7'" in read(text).notes
    assert read(text, flags={"k7": "invalid"})["pm25"] == [1, None, 3]


def test_a_verdict_on_the_air_is_no_flag(read):
    assert read(column("pm25;Status", "5;Good", "30;Moderate", "300;Bad"))["pm25"] == [5, 30, 300]


def test_any_order_and_the_last_of_a_repeat(read):
    result = read("time,pm25\n2024-03-15T02:00Z,3\n2024-03-15T00:00Z,1\n2024-03-15T02:00Z,4\n2024-03-15T00:00Z,\n")
    assert result["pm25"] == [1, None, 4]
    assert "1 differed" in result.notes


def test_stations_in_a_column_of_any_name_are_not_mixed(read, refusal):
    rows = [f"2024-03-15T{hour:02}:00Z,{where},{value}\n" for hour in range(6) for where, value in (("a", 1), ("b", 2))]
    text = "time,where,pm25\n" + "".join(rows)
    assert "--column site=NAME" in refusal(text)
    assert read(text, columns={"site": "where"}, site="b")["pm25"] == [2] * 6


def test_stations_in_headings(read, refusal):
    text = column("Old Town PM2.5;Harbour PM2.5;Harbour NO2 ug/m3;Temp", "1;2;30;9")
    assert "--site NAME or --column pm25=NAME" in refusal(text)
    assert read(text, site="old town").lines == ["time,pm25,temperature", "2024-03-15T00:00:00+00:00,1,9"]
    assert read(text, columns={"pm25": "harbour pm2.5"})["pm25"] == [2]
    assert "no station 'Hill'" in refusal(text, site="Hill")


def test_columns_can_be_named_or_left_out(read, refusal):
    text = column("fine;CO", "4;50")
    assert "--column pm25=NAME" in refusal(column("fine;AQI", "4;50"))
    assert read(text, columns={"pm25": "fine", "co": ""}).lines[1].endswith("+00:00,4")
    assert "'fine', 'CO'" in refusal(text, columns={"pm25": "coarse"})
    long = column("what;how much", "soot;4", "soot;5")
    assert read(long, columns={"parameter": "what", "value": "how much", "pm10": "soot"})["pm10"] == [4, 5]


def test_a_title_s_unit_is_not_taken_too_far(read, refusal):
    assert "no2 has no unit" in refusal("Limit: 9 ppm\n" + column("NO2", "10"))
    assert "--unit co=UNIT" in refusal("All values in ug/m3 except CO\n" + column("CO", "0.4", "1.2"))


def test_twin_channels_are_one_station_but_two_sensors_are_not(read, refusal):
    assert read(column("pm2.5_cf_1_a;pm2.5_atm_a;pm2.5_atm_b;sensor_index", "9;5;7;123"))["pm25"] == [6]
    assert "--site" in refusal("time,sensor,pm25\n2024-03-15T00:00Z,a,1\n2024-03-15T00:00Z,b,2\n")
    assert "'pm25 #2', 'pm25 #3'" in refusal(column("pm25;pm25", "1;2"))


@pytest.mark.parametrize(
    "more", ["no2,time,pm25\n30,2024-03-15T01:00Z,2", "time,uv index,pm25\n2024-03-15T01:00Z,30,2"]
)
def test_a_second_header_moves_the_columns(read, more):
    assert read("time,pm25,no2\n2024-03-15T00:00Z,1,20\n" + more)["pm25"] == [1, 2]


def test_two_decimal_marks_in_one_file(read, refusal):
    assert "--decimal" in refusal(column("pm10", "1,5", "2.5", "1.234"))
    commas = [f"{number},5" for number in range(20)]
    assert read(column("pm10", "1.234", "2.5", *commas))["pm10"][:3] == [1234, 2.5, 0.5]


@pytest.mark.parametrize(
    ("heading", "cell"), [("unité de mesure", "ppb"), ("itemunit", "ppb"), ("Status/units", "P ppb")]
)
def test_units_under_any_heading(read, heading, cell):
    assert read(column(f"NO2;{heading}", f"10;{cell}"))["no2"] == [18.816]


@pytest.mark.parametrize(
    "text",
    [
        "All pollutants in μg/m3 except CO which is in 10μg/m3\n" + column("CO", "95"),
        column("CO (x10 ug/m3)", "95"),
    ],
)
def test_a_multiple_of_a_unit_is_asked(read, refusal, text):
    assert "steps of '10" in refusal(text)
    assert read(text, units={"co": "10 ug/m3"})["co"] == [0.95]


def test_gases_in_ppm_are_not_taken_for_masses(refusal):
    text = column("NO2;CO", "-1;-1", "0.4;3", *["0.03;0.5"] * 20)
    assert "--unit no2=UNIT" in refusal(text)
    assert "--unit co=UNIT" in refusal(text, units={"no2": "ppm"})


def test_one_parameter_in_two_spellings(read):
    assert read(column("parameter;value", "PM2.5 - Main;1", "pm2.5 – main;2"))["pm25"] == [1, 2]
