"""Made-up values in the layouts that publishers use."""

import csv

import numpy as np
import pytest

from hazecast.errors import InputError
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import read_hours

AQS_HEADER = (
    "State Code,County Code,Site Num,Parameter Code,POC,Latitude,Longitude,Datum,Parameter Name,Date Local,"
    "Time Local,Date GMT,Time GMT,Sample Measurement,Units of Measure,MDL,Uncertainty,Qualifier,Method Type,"
    "Method Code,State Name,County Name,Date of Last Change\n"
)


def aqs_row(site, code, name, hour, value, unit, poc=1):
    return (
        f"08,031,{site},{code},{poc},39.7,-104.9,WGS84,{name},2024-06-01,{hour:02}:00,2024-06-01,{hour + 7:02}:00,"
        f"{value},{unit},0.005,,IT,FEM,087,Colorado,Denver,2024-09-12\n"
    )


def test_airdata_hourly_file(read, refusal):
    text = AQS_HEADER
    for hour in (0, 1):
        text += aqs_row("0002", 44201, "Ozone", hour, 0.04, "Parts per million")
        text += aqs_row("0026", 44201, "Ozone", hour, 0.09, "Parts per million")
        text += aqs_row("0002", 88101, "PM2.5 - Local Conditions", hour, 7, "Micrograms/cubic meter (LC)", 3)
        text += aqs_row("0002", 62101, "Outdoor Temperature", hour, 68, "Degrees Fahrenheit")
        text += aqs_row("0002", 61103, "Wind Speed - Resultant", hour, 10, "Knots")
    text += aqs_row("0002", 88101, "PM2.5 - Local Conditions", 0, 9, "Micrograms/cubic meter (LC)", 4)
    assert "2 stations; pick one with --site" in refusal(text)
    result = read(text, site="08-031-0002")
    assert result.times == ["2024-06-01T00:00:00-07:00", "2024-06-01T01:00:00-07:00"]
    assert (result["o3"], result["pm25"]) == ([78.523] * 2, [7, 7])
    assert (result["temperature"], result["wind_speed"]) == ([20, 20], [5.144] * 2)
    assert read(text, site="26")["o3"] == [176.676] * 2


def test_aqs_api_leaves_out_daily_filter_samples(read):
    result = read("""
        site_number,parameter_code,poc,parameter,date_gmt,time_gmt,sample_measurement,units_of_measure,sample_duration
        0002,88101,1,PM2.5 - Local Conditions,2024-06-01,07:00,50,Micrograms/cubic meter (LC),24 HOUR
        0002,88101,3,PM2.5 - Local Conditions,2024-06-01,07:00,8,Micrograms/cubic meter (LC),1 HOUR
        0002,88101,3,PM2.5 - Local Conditions,2024-06-01,08:00,9,Micrograms/cubic meter (LC),1 HOUR
    """)
    assert result["pm25"] == [8, 9]
    assert "dropped 1 row of means over more than an hour" in result.notes


def test_openaq_archive_stamps_the_end(read):
    result = read("""
        location_id,sensors_id,location,datetime,lat,lon,parameter,units,value
        7,71,Park-7,2024-03-01T01:00:00-07:00,35.1,-106.5,pm10,µg/m³,21.0
        7,71,Park-7,2024-03-01T02:00:00-07:00,35.1,-106.5,pm10,µg/m³,22.0
        7,72,Park-7,2024-03-01T01:00:00-07:00,35.1,-106.5,co,ppm,0.5
        7,73,Park-7,2024-03-01T01:00:00-07:00,35.1,-106.5,nox,ppm,0.05
    """)
    assert result.lines == [
        "time,pm10,co",
        "2024-03-01T00:00:00-07:00,21,0.572802",
        "2024-03-01T01:00:00-07:00,22,",
    ]


def test_eea_download_with_pollutant_codes(read, refusal):
    text = """
        Samplingpoint,Pollutant,Start,End,Value,Unit,AggType,Validity,Verification,ResultTime,DataCapture
        AT/SPO.1_8,8,2024-01-01 00:00:00,2024-01-01 01:00:00,11.5,ug.m-3,hour,1,1,2025-02-01 10:00:00,
        AT/SPO.1_8,8,2024-01-01 01:00:00,2024-01-01 02:00:00,0,ug.m-3,hour,-1,1,2025-02-01 10:00:00,
        AT/SPO.1_8,8,2024-01-01 02:00:00,2024-01-01 03:00:00,0.5,ug.m-3,hour,2,1,2025-02-01 10:00:00,
        AT/SPO.2_8,8,2024-01-01 00:00:00,2024-01-01 01:00:00,40,ug.m-3,hour,1,1,2025-02-01 10:00:00,
    """
    assert "--site NAME" in refusal(text, "+01:00")
    assert read(text, "+01:00", site="SPO.1_8")["no2"] == [11.5, None, 0.5]


def test_uk_air_with_many_pollutants(read):
    result = read("""
        Data supplied by UK-AIR on 3/2/2025
        All Data GMT hour ending
        Status: R =Ratified P=Provisional,P*=As supplied
        ,,Town Centre
        Date,time,"PM<sub>10</sub> particulate matter (Hourly measured)",status,unit,"Nitric oxide",status,unit,\
"Nitrogen oxides as nitrogen dioxide",status,unit,"Volatile PM<sub>2.5</sub> (Hourly measured)",status,unit,\
"Carbon monoxide",status,unit,"Nitrogen dioxide",status,unit

        01-02-2024,23:00,14.5,R,ugm-3 (FIDAS),3,S,ugm-3,60,R,ugm-3,2,R,ugm-3,0.2,P,mgm-3,31,R,ugm-3
        01-02-2024,24:00,15.5,S,ugm-3 (FIDAS),3,R,ugm-3,60,R,ugm-3,2,R,ugm-3,,,,32,P*,ugm-3
    """)
    assert result.lines == [
        "time,pm10,no2,co",
        "2024-02-01T22:00:00+00:00,14.5,31,0.2",
        "2024-02-01T23:00:00+00:00,,32,",
    ]


def test_uk_air_with_sites_side_by_side(read, refusal):
    text = """
        All Data GMT hour ending
        Site Name,,North Road,,,,South Park,
        Date,Time,Ozone,Status,Nitrogen dioxide,Status,Ozone,Status
        2024-01-01,01:00:00,50,V ugm-3,20,N ugm-3,60,V ugm-3
        2024-01-01,02:00:00,51,S ugm-3,21,P ugm-3,No data,V ugm-3
        End
    """
    assert "'North Road', 'South Park'" in refusal(text)
    assert [read(text, site="north road")[gas] for gas in ("o3", "no2")] == [[50, None], [20, 21]]
    assert read(text, site="South").lines == ["time,o3", "2024-01-01T00:00:00+00:00,60"]


def test_cpcb_quarter_hours(read):
    header = "Timestamp,PM2.5 (µg/m³),NO (µg/m³),NOx (ppb),CO (mg/m³),Ozone (µg/m³),AT (°C),RH (%),WS (m/s),"
    header += "WD (deg),RF (mm),TOT-RF (mm),SR (W/mt2),BP (mmHg),VWS (m/s)\n"
    rows = [
        f"2024-01-01 00:{15 * i:02}:00,{100 + i},5,9,1.5,NA,12,80,1,{350 + 20 * (i % 2) - 360 * (i % 2)},0.5,9,3,750,7"
        for i in range(4)
    ]
    assert read(header + "\n".join(rows), "Asia/Kolkata").lines == [
        "time,pm25,co,temperature,humidity,pressure,wind_speed,wind_direction,rain,pm25_end",
        "2024-01-01T00:00:00+05:30,101.5,1.5,12,80,999.918,1,0,2,103",
    ]


def test_cpcb_report_that_goes_on_below_with_other_columns(read):
    text = """
        CENTRAL POLLUTION CONTROL BOARD,,,
        Parameter,"PM2.5,NO,NO2,CO",,
        From Date,To Date,PM2.5,NO
        01-04-2020 00:00,01-04-2020 01:00,9,1
        01-04-2020 01:00,01-04-2020 02:00,None,2
        ,,,
        Prescribed Standards,,0-80,0-4
        From Date,To Date,NO2,CO
        01-04-2020 00:00,01-04-2020 01:00,30,0.5
        01-04-2020 01:00,01-04-2020 02:00,31,0.6
    """
    assert read(text, "Asia/Kolkata").lines == [
        "time,pm25,no2,co",
        "2020-04-01T00:00:00+05:30,9,30,0.5",
        "2020-04-01T01:00:00+05:30,,31,0.6",
    ]


def test_chinese_headings_in_a_windows_code_page(read):
    text = "监测时间(北京时间),站点名称,AQI,首要污染物,细颗粒物(微克/立方米),二氧化氮,一氧化碳(mg/m3),臭氧8小时,臭氧\n"
    text += "2024年3月1日 8时,高新西区,99,PM2.5,74,40,1.1,20,15\n2024年3月1日 9时,高新西区,102,PM10,76,—,1.2,21,18\n"
    assert read(text.encode("gbk")).lines == [
        "time,pm25,no2,co,o3",
        "2024-03-01T08:00:00+08:00,74,40,1.1,15",
        "2024-03-01T09:00:00+08:00,76,,1.2,18",
    ]


def test_parameters_in_rows_and_stations_in_columns(read, refusal):
    text = "date,hour,type,1001A,1002A\n"
    for hour in (0, 1):
        for name, value in (("AQI", 99), ("PM2.5", 70), ("PM2.5_24h", 60), ("O3", 9), ("O3_8h", 30)):
            text += f"20190105,{hour},{name},{value},{value + hour + 1}\n"
    assert "'1001A', '1002A'" in refusal(text, "Asia/Shanghai")
    result = read(text, "Asia/Shanghai", site="1002A")
    assert result.lines == [
        "time,pm25,o3",
        "2019-01-05T00:00:00+08:00,71,10",
        "2019-01-05T01:00:00+08:00,72,11",
    ]


def test_airgradient_dashboard(read):
    result = read("""
        Location ID,Location Name,Location Type,Sensor ID,Local Date/Time,UTC Date/Time,# of aggregated records,\
PM2.5 (μg/m³) raw,PM2.5 (μg/m³) corrected,0.3μm particle count,CO2 (ppm) raw,Temperature (°C) raw,\
Temperature (°C) corrected,Heat Index (°C),NOX index,PM1 (μg/m³),PM10 (μg/m³)
        5,Roof,Outdoor,ag:1,2025-09-17 10:00:00,2025-09-17T03:00:00.000Z,60,34,21,900,450,31,29,36,1,20,38
        5,Roof,Outdoor,ag:1,2025-09-17 09:00:00,2025-09-17T02:00:00.000Z,60,33,20,900,450,30,28,36,1,20,37
    """)
    assert result.lines[:2] == ["time,pm25,pm10,temperature", "2025-09-17T09:00:00+07:00,20,37,28"]
    assert "--column pm25=NAME" in result.notes


def test_purpleair_card_and_map(read):
    card = "UTCDateTime,mac_address,current_temp_f,current_humidity,current_dewpoint_f,pressure,pm2_5_cf_1,"
    card += "pm2_5_atm,pm2.5_aqi_atm,p_2_5_um,pm2_5_atm_b\n"
    card += "".join(f"2024/05/01T10:{minute:02}:07z,aa:bb,77,40,50,1001,45,36,102,3,37\n" for minute in range(0, 60, 2))
    assert read(card).lines == [
        "time,pm25,temperature,humidity,pressure,pm25_end",
        "2024-05-01T10:00:00+00:00,36.5,25,40,1001,36.5",
    ]
    graph = '"DateTime","Average","Porch A","Porch B"\n"2024-05-01 10:00:00",,12,13\n"2024-05-01 11:00:00",,14,15\n'
    assert read(graph, "UTC", columns={"pm25": "Porch B"})["pm25"] == [13, 15]


def test_home_assistant_states_last_until_they_change(read):
    result = read("""
        entity_id,state,last_changed
        sensor.yard_pm2_5,10,2025-01-05T08:00:00.000Z
        sensor.yard_pm2_5,40,2025-01-05T09:44:59.123Z
        sensor.yard_pm2_5,unavailable,2025-01-05T10:20:00.456Z
        sensor.yard_pm2_5,20,2025-01-05T11:00:00.000Z
        sensor.yard_pm2_5,21,2025-01-05T12:00:00.000Z
        sensor.yard_co2,450,2025-01-05T08:00:00.000Z
    """)
    assert result["pm25"] == [10, 17.5, None, 20]


def test_open_meteo(read):
    result = read("""
        latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation
        52.5,13.4,38.0,7200,Europe/Berlin,GMT+2

        time,pm10 (μg/m³),pm2_5 (μg/m³),carbon_monoxide (μg/m³),european_aqi (EAQI),dust (μg/m³)
        2024-07-01T00:00,12.1,8.2,150.0,22,1
        2024-07-01T01:00,12.4,NaN,148.0,22,1
    """)
    assert result.lines[1:] == [
        "2024-07-01T00:00:00+02:00,8.2,12.1,0.15",
        "2024-07-01T01:00:00+02:00,,12.4,0.148",
    ]


def test_logger_with_stations_above_units_below_and_a_summary(read):
    text = """
        Report Type: Average;;;
        ;Harbour;;Hill
        Date & Time;PM10;SO2;PM10
        ;µg/m3;ppb;µg/m3
        23:00 14/02/2024;30,5;1;12
        24:00 14/02/2024;Calib;2;13
        Minimum;30,5;1;12
        MinDate;14/02/2024;14/02/2024;14/02/2024
    """
    result = read(text, "+02:00", site="Harbour")
    assert (result.times[0], result["pm10"]) == ("2024-02-14T22:00:00+02:00", [30.5, None])
    assert result["so2"] == [2.62, 5.241]


def test_influx_query_result(read):
    result = read("""
        #datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string
        ,result,table,_start,_stop,_time,_value,_field,_measurement
        ,_result,0,2024-01-01T00:00:00Z,2024-02-01T00:00:00Z,2024-01-09T05:00:00Z,7.5,pm25,air
        ,_result,0,2024-01-01T00:00:00Z,2024-02-01T00:00:00Z,2024-01-09T06:00:00Z,8.5,pm25,air
    """)
    assert result.lines[1:] == ["2024-01-09T05:00:00+00:00,7.5", "2024-01-09T06:00:00+00:00,8.5"]


def test_real_exports_give_the_expected_values(shared):
    folder = shared / "data" / "exports"
    for case in csv.DictReader((folder / "expected.csv").read_text(encoding="utf-8").splitlines()):
        options = FileOptions(timezone=case["timezone"] or None)
        if not case["quantity"]:
            with pytest.raises(InputError, match="stations; pick one with `site="):
                read_hours(folder / case["file"], options)
            continue
        hours = read_hours(folder / case["file"], options).hours
        rows = np.flatnonzero(np.isfinite(hours[case["quantity"]]))
        assert f"{np.datetime64(hours.time(rows[0]), 's')}"[:16] + "Z" == case["first_hour_start"], case
        assert hours[case["quantity"]][rows[0]] == pytest.approx(float(case["first_value"]), rel=2e-3), case
        assert len(rows) == int(case["hours_with_a_value"] or len(rows)), case


def test_a_column_for_each_hour(read):
    header = "ESTACION;MAGNITUD;ANO;MES;DIA;" + ";".join(f"H{hour:02};V{hour:02}" for hour in range(1, 25))
    cells = ";".join(f"{hour:05};{'N' if hour == 2 else 'V'}" for hour in range(1, 25))
    result = read(f"{header}\n4;8;2024;01;05;{cells}\n4;7;2024;01;05;{cells}\n", "Europe/Madrid")
    assert result.lines[:2] == ["time,no2", "2024-01-05T00:00:00+01:00,1"]
    assert result["no2"] == [1, None, *range(3, 25)]

    hours = ",".join(f"{hour:02}" for hour in range(24))
    result = read(f"測站,日期,測項,{hours}\n中山,2024/01/05 00:00:00,PM2.5,{hours}\n", "Asia/Taipei")
    assert (result.times[0], result["pm25"]) == ("2024-01-05T00:00:00+08:00", list(range(24)))


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_headings_in_any_order_and_case(read, case):
    header = case("datetimeLocal,value,location_name,unit,datetimeUtc,parameter,location_id\n")
    rows = "2025-04-01T04:00+03:00,7,Port,ug/m3,2025-04-01T01:00Z,pm10,5\n"
    rows += "2025-04-01T05:00+03:00,8,New Port,ug/m3,2025-04-01T02:00Z,pm10,5\n"
    assert read(header + rows).lines[1:] == ["2025-04-01T03:00:00+03:00,7", "2025-04-01T04:00:00+03:00,8"]
    header = case("Time (LST),Date (UTC),Date (LST),Time (UTC),PM10\n")
    assert read(header + "21:00,8/14/2019,8/13/2019,2:00,3").times == ["2019-08-13T21:00:00-05:00"]


@pytest.mark.parametrize(
    "text",
    [
        "AQSID,SiteName,GMTOffset,ValidDate,ValidTime,PM25_AQI,PM25_Measured,PM25,PM25_Unit\n"
        "1,Park,2,07/05/24,14:00,50,1,9.5,UG/M3",
        "sensor_id;sensor_type;location;lat;lon;timestamp;P1;P2\n1;SDS011;9;51;7;2024-07-05T14:00:00;20;9.5",
        "Site,Species,ReadingDateTime,Value,Units,Provisional or Ratified\nKC1,PM2.5,05/07/2024 14:00,9.5,ug m-3,P",
    ],
    ids=["AirNow", "Sensor.Community", "London Air"],
)
def test_publishers_that_write_utc_without_saying_so(read, refusal, text):
    assert "--timezone" in refusal(text)
    assert read(text, "Europe/Berlin").lines[1].startswith("2024-07-05T16:00:00+02:00,9.5")


def test_openaq_with_one_gas_in_two_units(read):
    text = "location_id,parameter,value,unit,datetimeUtc\n"
    for value, unit in ((20, "µg/m³"), (10.6, "ppb")):
        text += "".join(f"7,no2,{value},{unit},2025-03-01T0{hour}:00:00Z\n" for hour in range(3))
    assert read(text)["no2"] == [20] * 3
    assert read(text, columns={"no2": "no2 / ppb"})["no2"] == [19.945] * 3


def test_clarity_gives_its_calibrated_mass(read):
    pm = "pm2_5ConcMass1HourMean"
    result = read(
        f"""
        startOfPeriod,{pm}.raw,{pm}.value,{pm}.status,pm2_5ConcNum1HourMean.value,no2Conc1HourMean.value
        2024-03-15T00:00:00Z,20,12,calibrated-ready,30,10
    """,
        units={"no2": "ppb"},
    )
    assert (result["pm25"], result["no2"]) == ([12], [18.816])
