import pytest

from hazecast.air.quantities import QUANTITIES
from hazecast.inputs.names import name_rank, quantity_named

SPELLINGS = {
    "pm25": "PM2.5|pm2_5|pm_2_5|PM 2,5|pm02|pm2p5|PM25_Avg|pm2.5_cf_1|PM2.5 - Principal|PM₂.₅|SDS_P2|P2"
    "|massConcentrationPm2p5|particulate_matter__2_5__m_concentration|Pył zawieszony PM2.5|细颗粒物"
    "|PM<sub>2.5</sub> particulate matter (Hourly measured)|PM2.5 - Local Conditions|pm25ugm3|PM2.5浓度|FSP",
    "pm10": "PM10|pm10_0_atm|pm100_env|PM10 (µg/m³)|P1|SPS30_P1|MP10|Particulate matter < 10 µm (aerosol)",
    "so2": "SO2|Sulphur dioxide|Sulfur Dioxide|Dióxido de Azufre|二氧化硫",
    "no2": "NO2(GT)|no2_ppb|Nitrogen dioxide|Dioxyde d'azote|Stickstoffdioxid|NO₂|Biossido di Azoto",
    "co": "CO|CO(GT)|CO_Avg|Carbon monoxide|tlenek węgla|CO (mg/m3)",
    "o3": "O3|Ozone|Ozono|ozon|오존",
    "temperature": "T|TEMP|AirTC_Avg|AirT_Avg|atmp|current_temp_f|BME280_temperature|AT (degree C)"
    "|TempC_SHT|temperature_1|Température|气温",
    "humidity": "RH|rhum|RH (%)|relativeHumidity|Hum_SHT|Luftfeuchtigkeit",
    "pressure": "PRES|BP (mmHg)|barometric_pressure_2|Luftdruck",
    "wind_speed": "WS|WS_ms_Avg|WSPM|windSpeed|Modelled Wind Speed|WS (m/s)|Velocidad del viento",
    "wind_direction": "wd|WindDir_D1_WVT|WD (deg)|Windrichtung",
    "rain": "RAIN|Rain_mm_Tot|RF (mm)|precipitation",
}
OTHER_THINGS = (
    "co2|CO2_Avg|rco2|CO₂|co_2|eCO2|NOx|noxIndex|NO|No|Nitric oxide|Nitrogen oxides as nitrogen dioxide|NO3"
    "|pm1|pm01|pm1_0|PM1.0|pm_1_0|PM4|pm02Count|pm_2_5um|pm_10_0um|p_2_5_um|PB2.5|CF2.5|pm2.5_aqi|PM10-2.5"
    "|PM2.5 number concentration|Particulate Matter >2.5µm|Non-volatile PM10|PM25_Max|PM25_Std|pm25_24h"
    "|O3_8h|PT08.S1(CO)|PT08.S5(O3)|no2_resistance|no2_we|NO2 status|pm25_unit|durP1|ratioP2|SPS30_N25"
    "|PM2.5/PM10|DEWP|DewPoint|AH|AHum|TempUnit|PressureUnit|cpu_temp|PTemp_C|soil_temperature|wind_gust"
    "|Countrycode|timestamp|TOT-RF|Raw Conc.|no2_raw|co_detected|pm10_quality|pms_pm_2_5um|"
)


@pytest.mark.parametrize("quantity", QUANTITIES)
def test_knows_the_spellings_of_a_quantity(quantity):
    names = [quantity, *SPELLINGS[quantity].split("|")]
    assert {name: quantity_named(name) for name in names} == dict.fromkeys(names, quantity)


def test_never_takes_something_else_for_a_quantity():
    assert [name for name in OTHER_THINGS.split("|") if quantity_named(name)] == []


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ("pm2_5_atm", "pm2_5_cf_1"),
        ("pm02", "pm02Standard"),
        ("atmp", "atmpCompensated"),
        ("Pressure", "SeaPressure"),
    ],
)
def test_the_plain_measurement_ranks_first(plain, other):
    assert name_rank(plain) < name_rank(other)
