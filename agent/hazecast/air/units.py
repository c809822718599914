"""Units as instruments and portals spell them, and their conversion to ours."""

import re
import unicodedata
from functools import lru_cache
from typing import TypeVar

from hazecast.air.quantities import POLLUTANTS
from hazecast.arrays import Floats
from hazecast.errors import InputError

Amount = TypeVar("Amount", float, Floats)

MOLAR_MASSES = {"so2": 64.066, "no2": 46.0055, "co": 28.010, "o3": 47.997}
LITRES_PER_MOLE_AT_25C = 24.45
ZERO_CELSIUS = 273.15

# Each table gives our unit's worth of one of its units; the first two count in ug/m3 and in ppb.
MASSES = {"ng/m3": 1e-3, "ug/m3": 1.0, "mg/m3": 1e3, "kg/m3": 1e9}
MIXING_RATIOS = {"ppt": 1e-3, "ppb": 1.0, "pphm": 10.0, "ppm": 1e3}
WEATHER_SCALES = {
    "temperature": {"C": 1.0, "F": 5 / 9, "K": 1.0},
    "humidity": {"%": 1.0, "ratio": 100.0},
    "pressure": {"hPa": 1.0, "Pa": 0.01, "kPa": 10.0, "bar": 1e3, "mmHg": 1.333224, "inHg": 33.86389},
    "wind_speed": {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 0.514444},
    "wind_direction": {"degrees": 1.0, "rad": 57.29577951},
    "rain": {"mm": 1.0, "cm": 10.0, "inches": 25.4},
}
SHIFTS = {"F": -160 / 9, "K": -ZERO_CELSIUS}

# As _words gives them, run together.
SPELLINGS = {
    "ng/m3": "ngm3",
    "ug/m3": "ugm3 ugm mcgm3 microgm3 microgramm3 microgramsm3 microgramcubicmeter microgramscubicmeter "
    "microgramscubicmetre microgramcubicmetre ugcum ugnm3 ugmc 微克立方米 мкгм3",
    "mg/m3": "mgm3 milligramsm3 milligramscubicmeter milligramscubicmetre mgcum mgnm3 mgmc 毫克立方米 мгм3",
    "kg/m3": "kgm3",
    "ppt": "ppt pptv",
    "ppb": "ppb ppbv partsbillion nmolmol",
    "pphm": "pphm",
    "ppm": "ppm ppmv partsmillion umolmol",
    "C": "c oc degc degreec degreesc cel celsius degcelsius degreecelsius degreescelsius centigrade "
    "degreescentigrade tc tempc",
    "F": "f degf degreef degreesf fahrenheit degreefahrenheit degreesfahrenheit tf tempf",
    "K": "k degk kelvin",
    "%": "% %rh rh% percent pct percentrelativehumidity",
    "ratio": "ratio fraction",
    "hPa": "hpa mb mbar mbars millibar millibars hectopascal hectopascals",
    "Pa": "pa pascal pascals",
    "kPa": "kpa",
    "bar": "bar",
    "mmHg": "mmhg torr",
    "inHg": "inhg incheshg",
    "m/s": "ms ms1 mps msec metersecond meterssecond metressecond",
    "km/h": "kmh kmh1 kmhr kph kmph kilometershour",
    "mph": "mph mileshour",
    "knots": "kn kt kts knot knots",
    "degrees": "° o deg degree degrees degreescompass degn",
    "rad": "rad radians",
    "mm": "mm mmh mmhr millimeters millimetres lm2",
    "cm": "cm",
    "inches": "in inch inches",
}
_UNIT_SPELLED = {spelling: unit for unit, spellings in SPELLINGS.items() for spelling in spellings.split()}
# Inside a longer text the other units' spellings are as likely to be initials or ordinary words.
_UNMISTAKABLE = {*MASSES, *MIXING_RATIOS, "%", "hPa", "kPa", "mmHg", "inHg", "m/s", "km/h", "mph"}
_MAX_SPELLING_WORDS = 4  # words


def per_ppb(pollutant: str, celsius: float = 25) -> float:
    """Return what one ppb of a gas is in our unit, at one atmosphere."""
    litres = LITRES_PER_MOLE_AT_25C * (ZERO_CELSIUS + celsius) / (ZERO_CELSIUS + 25)
    return MOLAR_MASSES[pollutant] / litres / (1e3 if pollutant == "co" else 1)


def scales(quantity: str, celsius: float = 25) -> dict[str, float]:
    """Return the units that `quantity` can come in, with the factor that turns each into ours."""
    if quantity not in POLLUTANTS:
        return WEATHER_SCALES[quantity]
    ours = MASSES["mg/m3" if quantity == "co" else "ug/m3"]
    factors = {unit: size / ours for unit, size in MASSES.items()}
    if quantity in MOLAR_MASSES:
        factors |= {unit: size * per_ppb(quantity, celsius) for unit, size in MIXING_RATIOS.items()}
    return factors


@lru_cache(maxsize=256)
def conversion(quantity: str, unit: str, celsius: float = 25) -> tuple[float, float]:
    """Return the factor and shift that turn `unit` into ours."""
    factors = scales(quantity, celsius)
    known = _spelled(unit)
    if known not in factors:
        raise InputError(f"{unit[:40]!r} is not a unit of {quantity}; use one of {', '.join(factors)}")
    return factors[known], SHIFTS.get(known, 0.0)


def convert(quantity: str, amount: Amount, unit: str, celsius: float = 25) -> Amount:
    """Return `amount` in our unit. `celsius` is the reference temperature for ppb and ppm."""
    factor, shift = conversion(quantity, unit, celsius)
    return amount * factor + shift


@lru_cache(maxsize=1024)
def find_unit(text: str, quantity: str | None = None) -> str | None:
    """Return the unit that a cell, column heading or field name states, in our spelling.

    Knowing the quantity lets short units count too, such as the f of `current_temp_f`.
    """
    for part in (text, *re.findall(r"[(\[]([^()\[\]]*)[)\]]", text)):
        if unit := _spelled(part):
            return unit
    wanted = _UNMISTAKABLE.union(scales(quantity)) - {"bar"} if quantity else _UNMISTAKABLE
    words = _words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
    for size in range(_MAX_SPELLING_WORDS, 0, -1):
        for first in range(len(words) - size, -1, -1):
            if (unit := _UNIT_SPELLED.get("".join(words[first : first + size]))) in wanted:
                return unit
    return None


def _spelled(text: str) -> str | None:
    return _UNIT_SPELLED.get("".join(_words(text)) or text.strip().replace("º", "°"))


def _words(text: str) -> list[str]:
    # NFKC gives both mu signs, superscripts and one-character units such as ℃ their plain forms.
    plain = unicodedata.normalize("NFKC", text.replace("º", "°")).lower().replace("μ", "u")
    plain = re.sub(r"(?:[?\ufffd]+|âu)(?=g)", "u", plain)  # a mu that a wrong encoding has mangled
    return [word for word in re.findall(r"[^\W_]+|%", plain) if word != "per"]
