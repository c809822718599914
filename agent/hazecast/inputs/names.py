"""Which quantity a device's field or a file's column holds, judged by its name."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from hazecast.air.quantities import POLLUTANTS
from hazecast.air.units import MOLAR_MASSES, find_unit

MAX_NAME_LENGTH = 200
SECOND_BEST = 100  # the lowest rank of a corrected or raw form

# Every pattern is matched against plain_name(name): lower case, no accents, words apart by single spaces.
_DUST = r"(?:pm|mp|mc|particulate matter|particulates?|particulas|particules|feinstaub|dust)(?: conc\w*)?"
_OF = r"(?: d[aeio]? ?| )"
NAMES = {
    "pm25": rf"{_DUST} ?(?:2 ?(?:[pd_] ?|dot ?)?5|02)|fine (?:suspended )?partic\w+(?: matter)?|fsp"
    "|p m ?2 ?5|pm ae ug 2 5|acceptable pm2 5 aqi speciation mass"
    "|细颗粒物|細懸浮微粒|微小粒子状物質|초미세먼지",
    "pm10": rf"{_DUST} ?10(?: ?p? ?0)?(?! 2 5)|rspm?|respirable suspended particulates|pm ae ug 10 0"
    "|可吸入颗粒物|미세먼지",
    "so2": rf"so ?2|sul(?:ph|f)ur ?dioxide|schwefeldioxid|zwaveldioxide|svaveldioxid|dwutlenek siarki"
    rf"|[bd]io(?:xido|xyde|ssido){_OF}(?:azufre|soufre|zolfo|enxofre)|диоксид серы"
    "|二氧化硫|二酸化硫黄|아황산가스",
    "no2": rf"no ?2|nitrogen ?dioxide|stickstoffdioxid|stikstofdioxide|kvavedioxid|dwutlenek azotu"
    rf"|[bd]io(?:xido|xyde|ssido){_OF}(?:nitrogen[oi]o?|azot[eo])|диоксид азота"
    "|二氧化氮|二酸化窒素|이산화질소",
    "co": rf"co(?! 2)|carbon ?monoxide|kohlen(?:stoff)?monoxid|koolmonoxide|kolmonoxid|tlenek wegla"
    rf"|mono(?:xido|xyde|ssido){_OF}carbon(?:o|e|io)|оксид углерода|一氧化碳|一酸化炭素|일산화탄소",
    "o3": "o ?3|ozon[eo]?|ozonio|озон|臭氧|오존",
    "wind_direction": r"wind ?(?:dir|direc|direction|bearing|deg|richtung|richting)|w ?dir|kierunek wiatru"
    r"|dire\w+ (?:del |du |do )?vi?ento?|направление ветра|风向|風向|풍향",
    "wind_speed": r"wind ?(?:speed|spd|velocity|geschwindigkeit|snelheid)|wsp[dm]|predkosc wiatru"
    r"|(?:velocid?\w+|vitesse) (?:del |du |do )?vi?ento?|скорость ветра|风速|風速|풍속",
    "humidity": r"(?:rel(?:ative)?)?humidity|humid|humi?|r ?hum|relhum|rh|(?:luft)?feuchte|humedad|humidite"
    r"|(?:luft)?feuchtigkeit|umidita|h?umidade|wilgotnosc|luchtvochtigheid|влажность|(?:相对|相對)?[湿濕]度|습도",
    "temperature": r"(?:air|luft)?temperatu+r[ea]?|(?:air)?temp[cf]?|atmp|air ?t[cf]?|t ?air|температура"
    "|气温|气象温度|温度|溫度|気温|기온|온도",
    "pressure": r"pressure|press?|barom?|barometer|(?:luft|lucht)druc?k|presion|pression|pressione|pressao"
    "|cisnienie|давление|大?气压|気圧|기압",
    "rain": r"rain|rainfall|precip|precipitations?|prcp|niederschlag|neerslag|precipitacion|lluvia|pluie"
    "|pioggia|chuva|opady?|осадки|降[水雨]量?|雨量|강수량",
}
# These mean a quantity only at the start of a name that says nothing else but a unit or a statistic.
INITIALS = {
    "pm25": r"(?:(?:sds|pms|sps|npm|ips|sen5 x) ?\d* )?p2",
    "pm10": r"(?:(?:sds|pms|sps|npm|ips|sen5 x) ?\d* )?p1",
    "temperature": "t|at|ta|tmp|t2 m",
    "humidity": "hr|ur",
    "pressure": "bp|prb",
    "wind_speed": "ws|wind|vv",
    "wind_direction": "wd|dv",
    "rain": "rf|prec",
}
_PLAIN_WORDS = (
    r"avg|average|mean|smp|tot|wvt|s|d1|value|val|conc|concentration|mass|weight|atm|env|current|air|ambient"
    r"|outdoor|rel|relative|[um]g|[um]?g?m3?|3|pp[bm]|deg|degrees?|[cf]|k?h?|h?k?pa|mb|mbar|mm|mmhg|hg"
    r"|ms|mps|mph|km|kmh|kph|knots"
)
# What is said about a quantity, or derived from it, but is not its present value.
_NOT_A_VALUE = (
    r"i?aqi|caqi|daqi|index|indice|idx|grade|category|class|status|state|flags?|qc|qa|qualifier"
    r"|valid\w*|units?|method|code|id|name|type|date|stamp|count|cnt|number|num\d*|nc|pcs|dl|samples?|n"
    r"|resistance|res|[km]?ohms?|rs|r0|ratio|volts?|voltage|[mu]?v|adc|we|ae|aux|op ?[12]|ticks|pt08"
    r"|max|maximum|(?<!\d )min|minimum|peak|std|stdev|stddev|sd\d?|sigma|variance|uncertainty|error|err|fault"
    r"|alarm|alert|threshold|limit|setpoint|target|offset|gain|slope|zero|span|calibration|baseline|trend"
    r"|delta|change|diff|forecast|nowcast|rolling|running|daily|day|today|week\w*|month\w*|year\w*|annual"
    r"|(?:[2-9]|[1-9]\d) ?(?:h|hrs?|hours?|小时\w*)|volatile|nox|oxides|coarse|flow|size|above"
    r"|detected|life|age|(?<!air )quality|batt\w*|rssi|signal|lat|latitude|lon|lng|longitude|particles|cnts?|counts"
    r"|alarms|alerts|warn\w*|thresh\w*|limits|exceed\w*|trigger\w*|hysteresis|enabled?|disabled?|switch|relay"
    r"|display|led|mode|setting|sensitivity|precision|accuracy|resolution|interval|factor|coef\w*|comfort"
    r"|percentile|capture|completeness|coverage|predicted|guideline|score|rating|elevation|altitude"
    r"|(?<!real )time|settings|config\w*|cfg|options?|setpoints|targets|offsets|forecasts|[cd]m3|easting|northing"
)
# These make a setting or a flag of a name only beside the quantity, or at its end: High Street is a place.
_SETTING = (
    r"high|low|hi|lo|upper|lower|over|under|is|has|ok|on|off|active|available|present|set|reset|auto|show|select|scale"
    r"|good|moderate|critical|danger|calibrate|correction|compensation"
)
# What may follow a pollutant and leave it a measurement: a channel, a chip, a short mean, a method.
_HARMLESS = (
    r"\d+ (?:m|min|minutes?)|1 (?:h|hr|hour)|[a-z]+\d\w*|\d|[abm]|um|ch|channel|in|out|outside|indoor|inside|sensor"
    r"|last|latest|now|live|real time|actual|instant\w*|hourly(?: measured)?|median|filtered|smoothed|cal|epa|ref"
    r"|measurement|reading|data|density|per|micrograms?|gas|particle|particulates?|matter|atmospheric|environmental"
    r"|quality|pms|sds|sps|sen|opc|bam|teom|fem|frm|aqin|ae|sp|ec|gt|mc"
)
# Weather consoles write a unit straight after the name, as in `windspeedmph` and `baromabsin`.
_GLUED = re.compile(
    r"\b(?:(temp|temperature)([cfk])|(wind ?spee?d)(mph|kmh|kph|ms|kts)|(co|ozone)(pp[bm])"
    r"|(pressure|baro)(h?pa|kpa|mb|inhg)|(barom)(abs|rel)?(in|hpa)|(?:hourly)?(rain)(?:rate)?(in|mm))\b"
)
_NOT_THE_WEATHER = (
    r"cpu|mcu|soc|chip|core|esp32|device|board|pcb|internal\d*|inside|indoor|box|case|cabinet|shelter|room|rack"
    r"|panel|logger|batt\w*|heater|cell|lamp|sample|inlet|filter|soil|water|dew\w*|wet|feels|apparent|chill"
    r"|colou?r|specific|vapou?r|gusts?|vertical|cumulative|total|accumulated"
)
# The same quantity in a form that is only used when the plain one is absent.
_SECOND_BEST = r"cf ?1?|standard|raw|comp\w*|corr\w*|calibrated|alt|sea\w*|modell?ed|\d+ minutes?"
# ESPHome's pm_2_5um counts particles, but "PM2.5 um mass" weighs them.
_PARTICLE_COUNT = re.compile(r"(?!.*(?:conc|mass|weight|ug)).*pm ?(?:2 ?5|10 ?0?) um.*")
# ESPHome made `10m` of both "<1.0µm" and "<10µm". Its manual writes the second only before "weight".
_LOST_POINT = re.compile(r"(?:pm|matter) ?10 m\b(?! weight)")
_CHANNEL = re.compile(r"(?<!site)(?<!station)(?: (?:ch|channel))? [ab](?= ug m3$|$)")


class _Meaning(NamedTuple):
    quantity: str | None = None
    rank: int = 0
    doubtful: bool = False


def _whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{pattern})(?!\w)")


_NAMES = {quantity: _whole_words(pattern) for quantity, pattern in NAMES.items()}
_INITIALS = {q: re.compile(rf"(?:{pattern})(?: (?:{_PLAIN_WORDS}))*") for q, pattern in INITIALS.items()}
_not_a_value, _not_the_weather = _whole_words(_NOT_A_VALUE), _whole_words(_NOT_THE_WEATHER)
_plain_words, _second_best, _harmless = _whole_words(_PLAIN_WORDS), _whole_words(_SECOND_BEST), _whole_words(_HARMLESS)


def quantity_named(name: str) -> str | None:
    """Return the quantity that a name means; None for an index, a particle count, CO2, a maximum and the like."""
    return _understand(name).quantity if len(name) <= MAX_NAME_LENGTH else None


def name_rank(name: str) -> int:
    """Return a rank by which, of several names for one quantity, the plainest measurement is lowest."""
    return _understand(name).rank


def is_doubtful(name: str) -> bool:
    """Return whether a pollutant's name may mean something else, by an unknown ending or a lost decimal point."""
    return _understand(name).doubtful


@lru_cache(maxsize=256)
def unit_named(name: str, quantity: str) -> str | None:
    """Return the unit that a name carries, as `no2_ppb` and `baromabsin` do."""
    text = _apart(plain_name(name))
    return "inHg" if quantity == "pressure" and text.endswith(" in") else find_unit(text, quantity)


def pm1_names(names: Collection[str]) -> set[str]:
    """Return the names that only look like PM10: without its decimal point, `pm10` beside `pm100` is PM1.0."""
    dust = {name for name in names if "10" in name and quantity_named(name) == "pm10"}
    hundreds = {name for name in dust if re.search(r"(?:pm|matter|mc) ?100\b", plain_name(name))}
    return dust - hundreds if hundreds else set()


@lru_cache(maxsize=256)
def without_channel(name: str) -> str:
    """Return a name's words without the letter of a twin channel, so that `pm2_5_atm_b` is like `pm2_5_atm`."""
    return _CHANNEL.sub("", plain_name(name))


@lru_cache(maxsize=2048)
def _understand(name: str) -> _Meaning:
    text = _apart(plain_name(name))
    found = {quantity: match for quantity, pattern in _NAMES.items() if (match := pattern.search(text))}
    if not found:
        return _Meaning(next((quantity for quantity, pattern in _INITIALS.items() if pattern.fullmatch(text)), None), 1)
    quantity, match = next(iter(found.items()))
    if quantity in POLLUTANTS and re.search(r"\b(?:corr|comp)", text):  # as in pm25_humidity_corrected
        text = _NAMES["humidity"].sub("", _NAMES["temperature"].sub("", text))
        found = {q: found[q] for q in found if q in POLLUTANTS}
        match = _NAMES[quantity].search(text) or match
    rest, before, after = _NAMES[quantity].sub("", text), text[: match.start()], text[match.end() :]
    ending = _plain_words.sub("", _NAMES[quantity].sub("", after))
    setting = any(re.fullmatch(_SETTING, word) for word in before.split()[-1:] + ending.split()[-1:])
    if len(found) > 1 or setting or _not_a_value.search(rest) or _rules_out(quantity, text, rest.split()):
        return _Meaning()
    second_best = _second_best.search(rest) or (quantity == "pressure" and re.search(r"\brel", rest))
    unknown = _harmless.sub("", _second_best.sub("", ending)).strip()
    doubtful = quantity in POLLUTANTS and bool(unknown or _LOST_POINT.search(text))
    return _Meaning(quantity, SECOND_BEST * bool(second_best) + len(_plain_words.sub("", rest).split()), doubtful)


def _rules_out(quantity: str, text: str, rest: list[str]) -> bool:
    """Return whether the other words of a name show that it is not of this quantity, though they could be of others."""
    if quantity in MOLAR_MASSES:  # a gas cell's signal is not yet a concentration
        return "raw" in rest or "co2" in rest
    if quantity in POLLUTANTS:
        return bool(_PARTICLE_COUNT.fullmatch(text))
    if quantity in ("temperature", "humidity") and re.search(r"\b(?:abs|absolute|a hum$|in$)\b", text):
        return True  # `temp_in` is a console's own, indoors
    return bool(_not_the_weather.search(" ".join(rest)))


def _apart(text: str) -> str:
    return _GLUED.sub(lambda glued: " ".join(filter(None, glued.groups())), text)


def plain_name(name: str) -> str:
    """Return a name as plain words: `PM₂.₅Avg (µg/m³)` becomes `pm2 5 avg ug m3`."""
    text = unicodedata.normalize("NFKD", re.sub(r"</?su[bp]>", "", name).replace(">", " above "))
    text = unicodedata.normalize("NFC", "".join(c for c in text if not unicodedata.combining(c)))
    text = text.replace("μ", "u").replace("\N{GREEK CAPITAL LETTER MU}G", "UG")
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\d)(?=[^\W\d])|(?<=[^\0-\x7f])(?=[A-Z])", " ", text)
    return " ".join(re.findall(r"[^\W_]+", text.lower()))
