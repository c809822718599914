"""What the headings of columns mean, other than those of quantities."""

import re
from functools import lru_cache

from hazecast.inputs.names import MAX_NAME_LENGTH, plain_name, quantity_named

_SITE = r"site|stations?|location|city|estacion?|estacao|stazione|stacj[ai]|messstelle|standort|ort|monitor"
_LABEL = r"id|name|code|num|number|no|nr|aqs|aqsid|eo ?i ?code|kod|nazwa|nom|nombre|codigo|full|local"
_TIME = (
    r"date|time|\w*datetime\w*|timestamp|stamp|ts|dt|epoch|unix|utc|gmt|created at|last changed|last updated"
    r"|\w*datum\w*|zeit\w*|uhrzeit|fecha|data|czas|tijd\w*|tid|horodatage|дата|время"
    r"|\w*(?:时间|時間|日期|日時|일시)\w*"
)
# A whole heading must match, after `words`. The first role that does is taken.
ROLES = {
    "zone": r"time ?zone|tz|(?:(?:utc|gmt|time ?zone|tz) )?offset(?: (?:lst|utc|seconds|hours))?",
    "duration": r"(?:sample )?duration|averaging (?:time|period)|avg ?period|agg type|interval|period",
    "year": "year|yr|yyyy|jahr|ano|anno|annee|rok|год|年份?",
    "month": "month|m|mo|mon|monat|mes|mese|mois|miesiac|месяц|月份?",
    "day": "day|d|dy|dd|tag|dia|giorno|jour|dzien|день|日",
    "hour": r"(?:(?:start|end|local|utc) )?"
    r"(?:hour|hh|stunde|hora|ora|heure|godzina|uur|час|小?时|時|时刻|時刻)"
    r"(?: (?:of day|ending|beginning|local|utc|gmt|lst))?",
    "minute": "minute|minuto|minuta|分钟?",
    "unit": r"(?:(?:conc|concentration|reporting|param|parameter|value) )?"
    r"(?:units?(?: of measure\w*)?|uom|einheit|unidad\w*|unite|unita|jednostka|eenheid|单位|單位)(?: \d+)?",
    "flag": r"(?:(?:data|value|is|has|flag info has) )?"
    r"(?:status|flags?|flagged|q[ac]|qa ?qc|quality|(?:in)?valid\w*|gultig\w*|stato|estado|标识|标记|状态)"
    r"(?: (?:code|name|flag|status|id|units?))?(?: \d+)?",
    "parameter": r"(?:air )?(?:param(?:eter|etro|etre)?|pollutant|polluant|contaminante|inquinante|poluente"
    r"|schadstoff|[ck]omponente?|magnitud|species|variable|field|metric|entity|item|wskaznik|type)"
    rf"(?: (?:{_LABEL}))?|污染物|项目|測項",
    "value": r"(?:(?:raw|sample|hourly|arithmetic|measured|param|parameter) )?(?:value|conc|concentration"
    r"|measurement|mean|average|avg|reading|result|state|(?:mess)?wert|valore?|valeur(?: brute)?|wartosc|waarde"
    r"|浓度|数值|监测值)(?: (?:numeric|[um]g ?m ?3|pp[bm]))?",
    "site": rf"(?:(?:air quality|{_LABEL}) )*(?:{_SITE}) ?(?:{_LABEL})?|(?:state|county) code|aqsid"
    r"|(?:监测)?(?:站点|点位?)(?:名称|编码|编号)?|城市|測站|측정소(?:명|코드)",
    "instrument": rf"poc|sampling ?point(?: id)?|(?:sensors?|device|node|logger) ?(?:{_LABEL}|index)?"
    r"|serial ?(?:no|number)?|mac(?: address)?",
    "time": rf"(?:.* )?(?:{_TIME})(?: .*)?|start|begin|end|from|to|von|bis",
}
# In one letter case, AirPollutant is a single word. The words for times are too short to allow that.
_ROLES = {role: re.compile(text if role == "time" else re.sub(r" (?!\?)", " ?", text)) for role, text in ROLES.items()}


@lru_cache(maxsize=8192)
def words(text: str) -> str:
    """Return a text in lower case, without accents or punctuation, with single spaces between its words."""
    return plain_name(text[:MAX_NAME_LENGTH])


def run_together(text: str) -> str:
    """Return a text's words with nothing between them."""
    return words(text).replace(" ", "")


def says(text: str, pattern: str) -> bool:
    """Return whether whole words of the text match the pattern."""
    return bool(re.search(rf"\b(?:{pattern})\b", words(text)))


@lru_cache(maxsize=8192)
def role_of(heading: str) -> str | None:
    """Return the one of ROLES that a heading names, if any."""
    return next((role for role, pattern in _ROLES.items() if pattern.fullmatch(words(heading))), None)


def header_score(row: list[str]) -> int:
    """Return how much a row looks like a table's header."""
    names = [cell for cell in row if cell.strip()[:1] not in "0123456789-"]
    roles = [role_of(name) for name in names]
    quantities = sum(quantity_named(name) is not None for name in names)
    timed = any(role in ("time", "hour") for role in roles)
    return 2 * quantities + sum(role is not None for role in roles) + timed if len(names) > 1 else 0
