"""Which quantity a device's field or a file's column holds, judged by its name."""

import re
import unicodedata
from functools import lru_cache

from hazecast.air.quantities import POLLUTANTS
from hazecast.air.units import MOLAR_MASSES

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
    "wind_speed": r"wind ?(?:speed|spd|velocity|geschwindigkeit|snelheid)(?:mph|kmh)?|wsp[dm]|predkosc wiatru"
    r"|(?:velocid?\w+|vitesse) (?:del |du |do )?vi?ento?|скорость ветра|风速|風速|풍속",
    "humidity": r"(?:rel(?:ative)?)?humidity|humid|humi?|r ?hum|relhum|rh|(?:luft)?feuchte|humedad|humidite"
    r"|(?:luft)?feuchtigkeit|umidita|h?umidade|wilgotnosc|luchtvochtigheid|влажность|(?:相对|相對)?[湿濕]度|습도",
    "temperature": r"(?:air|luft)?temperatu+r[ea]?|(?:air)?temp[cf]?|atmp|air ?t[cf]?|t ?air|температура"
    "|气温|气象温度|温度|溫度|気温|기온|온도",
    "pressure": r"pressure|press?|baro|barometer|(?:luft|lucht)druc?k|presion|pression|pressione|pressao"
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
    r"|valid\w*|units?|method|code|id|name|type|time|date|stamp|count|cnt|number|num\d*|nc|pcs|dl|samples?|n"
    r"|resistance|res|[km]?ohms?|rs|r0|ratio|volts?|voltage|[mu]?v|adc|we|ae|aux|op ?[12]|ticks|pt08"
    r"|max|maximum|(?<!\d )min|minimum|peak|std|stdev|stddev|sd\d?|sigma|variance|uncertainty|error|err|fault"
    r"|alarm|alert|threshold|limit|setpoint|target|offset|gain|slope|zero|span|calibration|baseline|trend"
    r"|delta|change|diff|forecast|nowcast|rolling|running|daily|day|today|week\w*|month\w*|year\w*|annual"
    r"|(?:8|12|24) ?(?:h|hr|hours?|小时\w*)|volatile|nox|oxides|co2|coarse|flow|size|above"
    r"|detected|life|age|(?<!air )quality"
)
_NOT_THE_WEATHER = (
    r"cpu|mcu|soc|chip|core|esp32|device|board|pcb|internal\d*|inside|indoor|box|case|cabinet|shelter|room|rack"
    r"|panel|logger|batt\w*|heater|cell|lamp|sample|inlet|filter|soil|water|dew\w*|wet|feels|apparent|chill"
    r"|colou?r|abs|absolute|specific|vapou?r|altitude|gusts?|vertical|cumulative|total|accumulated"
)
# The same quantity in a form that is only used when the plain one is absent.
_SECOND_BEST = r"cf ?1?|standard|raw|comp\w*|corr\w*|calibrated|alt|sea\w*|modell?ed|\d+ minutes?"
# ESPHome's pm_2_5um counts particles, but "PM2.5 um mass" weighs them.
_PARTICLE_COUNT = re.compile(r"(?!.*(?:conc|mass|weight|ug)).*pm ?(?:2 ?5|10(?: 0)?) um.*")


def _whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{pattern})(?!\w)")


_NAMES = {quantity: _whole_words(pattern) for quantity, pattern in NAMES.items()}
_INITIALS = {q: re.compile(rf"(?:{pattern})(?: (?:{_PLAIN_WORDS}))*") for q, pattern in INITIALS.items()}
_not_a_value, _not_the_weather = _whole_words(_NOT_A_VALUE), _whole_words(_NOT_THE_WEATHER)
_plain_words, _second_best = _whole_words(_PLAIN_WORDS), _whole_words(_SECOND_BEST)


def quantity_named(name: str) -> str | None:
    """Return the quantity that a name means; None for an index, a particle count, CO2, a maximum and the like."""
    return _understand(name)[0] if len(name) <= MAX_NAME_LENGTH else None


def name_rank(name: str) -> int:
    """Return a rank by which, of several names for one quantity, the plainest measurement is lowest."""
    return _understand(name)[1]


@lru_cache(maxsize=2048)
def _understand(name: str) -> tuple[str | None, int]:
    text = plain_name(name)
    found = [quantity for quantity, pattern in _NAMES.items() if pattern.search(text)]
    if not found:
        return next((quantity for quantity, pattern in _INITIALS.items() if pattern.fullmatch(text)), None), 1
    quantity = found[0]
    rest = _NAMES[quantity].sub("", text)
    if len(found) > 1 or _not_a_value.search(rest) or _PARTICLE_COUNT.fullmatch(text):
        return None, 0
    if quantity not in POLLUTANTS and (_not_the_weather.search(rest) or f" {text}".endswith(" a hum")):
        return None, 0
    if quantity in MOLAR_MASSES and "raw" in rest.split():  # a gas cell's signal, not yet a concentration
        return None, 0
    return quantity, SECOND_BEST * bool(_second_best.search(rest)) + len(_plain_words.sub("", rest).split())


def plain_name(name: str) -> str:
    """Return a name as plain words: `PM₂.₅Avg (µg/m³)` becomes `pm2 5 avg ug m3`."""
    text = unicodedata.normalize("NFKD", re.sub(r"</?su[bp]>", "", name).replace(">", " above "))
    text = unicodedata.normalize("NFC", "".join(c for c in text if not unicodedata.combining(c)))
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\d)(?=[^\W\d])|(?<=[^\0-\x7f])(?=[A-Z])", " ", text.replace("μ", "u"))
    return " ".join(re.findall(r"[^\W_]+", text.lower()))
