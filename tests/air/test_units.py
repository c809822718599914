import numpy as np
import pytest

from hazecast.air.units import convert, find_unit, per_ppb
from hazecast.errors import InputError


@pytest.mark.parametrize(
    ("quantity", "amount", "unit", "expected"),
    [
        ("no2", 21, "ppb", 39.514),
        ("so2", 2, "PPB", 5.241),
        ("o3", 0.035, "ppm", 68.71),
        ("co", 0.6, "Parts per million", 0.6874),
        ("co", 900, "\N{MICRO SIGN}g/m³", 0.9),
        ("pm25", 9, "\N{GREEK SMALL LETTER MU}g m⁻³", 9),
        ("pm25", 9, "?g/m3", 9),
        ("pm25", 9, "㎍/㎥", 9),
        ("pm10", 0.02, "mg/m^3", 20),
        ("pm25", 2.1e-8, "kg/m3", 21),
        ("temperature", 50, "°F", 10),
        ("temperature", 283.15, "K", 10),
        ("temperature", 7, "Deg C", 7),
        ("humidity", 77, "%RH", 77),
        ("pressure", 100870, "Pa", 1008.7),
        ("pressure", 750, "mmHg", 999.92),
        ("wind_speed", 36, "km/h", 10),
        ("wind_direction", 90, "°", 90),
        ("rain", 1, "in", 25.4),
    ],
)
def test_converts_to_our_unit(quantity, amount, unit, expected):
    assert convert(quantity, amount, unit) == pytest.approx(expected, rel=2e-4)


def test_converts_arrays_and_keeps_gaps():
    np.testing.assert_allclose(convert("pressure", np.array([1e5, np.nan]), "Pa"), [1000, np.nan])


def test_a_ppb_weighs_more_in_cooler_air():
    assert per_ppb("no2", 20) / per_ppb("no2") == pytest.approx(1.017, abs=0.001)


@pytest.mark.parametrize(("quantity", "unit"), [("pm25", "ppb"), ("no2", "kOhm"), ("co", ""), ("o3", "C")])
def test_refuses_a_unit_that_is_unknown_or_unfit(quantity, unit):
    with pytest.raises(InputError, match=f"not a unit of {quantity}; use one of"):
        convert(quantity, 1.0, unit)


@pytest.mark.parametrize(
    ("text", "quantity", "unit"),
    [
        ("PM2.5 (ug/m3)", None, "ug/m3"),
        ("V ugm-3 (BAM)", None, "ug/m3"),
        ("no2_ppb", None, "ppb"),
        ("co_mg_m3", None, "mg/m3"),
        ("Temp [°C]", None, "C"),
        ("current_temp_f", "temperature", "F"),
        ("AirTF_Avg", "temperature", "F"),
        ("pressureHPa", "pressure", "hPa"),
        ("pressure_Pa", "pressure", "Pa"),
        ("BP_mmHg", "pressure", "mmHg"),
        ("pm25_c", "pm25", None),
        ("CO(GT)", "co", None),
        ("Measured in the park", None, None),
    ],
)
def test_finds_the_unit_in_a_heading(text, quantity, unit):
    assert find_unit(text, quantity) == unit
