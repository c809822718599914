"""A payload's bytes as JSON, numbers and flat fields, within limits of size and nesting."""

import math
import re
from codecs import BOM_UTF8
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic_core import from_json

from hazecast.errors import InputError
from hazecast.inputs.names import quantity_named

MAX_PAYLOAD_BYTES = 256 * 1024
MAX_DEPTH = 16
MAX_FIELDS = 2_000  # different ones in a message
MAX_READINGS = 2_000
MAX_KEY_LENGTH = 100

# Codecs and bridges often send {"name": "pm25", "value": 12, "unit": "ug/m3"} in place of "pm25": 12.
# Keys are compared in lower case. Beside a raw concentration, AirNow's `Value` is its NowCast.
VALUE_KEYS = ("rawconcentration", "value", "measurementvalue", "val", "concentration")
UNIT_KEYS = ("unit", "units", "unit_of_measurement", "uom")
_LABEL_KEY = re.compile(
    r"(value_?type|name|type|param(eter)?|component|pollutant|formula|species|variable|metric|measurand|quantity)"
    r"(_?(name|code|id))?"
)

Path = tuple[str, ...]


class Cell(NamedTuple):
    """A field's value, with its unit if that came beside it."""

    value: object
    unit: str | None = None


@dataclass(slots=True)
class Record:
    """What a message says about one moment, before any name or unit has been interpreted."""

    cells: dict[Path, Cell] = field(default_factory=dict)
    stamp: object = None
    age: float = 0  # seconds before arrival, for a device that has no clock
    period: float = 0
    device: str | None = None


def parse_json(payload: bytes) -> Any:
    """Return a payload's JSON document."""
    try:
        return from_json(payload.removeprefix(BOM_UTF8), cache_strings="keys")
    except ValueError as error:
        raise InputError(f"the payload is not JSON ({error}); check the source's format") from None


def limit_readings(count: int) -> None:
    """Refuse a payload with more than MAX_READINGS readings."""
    if count > MAX_READINGS:
        raise InputError(f"the payload holds more than {MAX_READINGS} readings; send smaller batches")


def number(value: object) -> float | None:
    """Return a finite number, also from text; None for anything else, such as true, "nan" or 1e999."""
    if isinstance(value, bool) or not isinstance(value, float | int | str):
        return None
    try:
        result = float(value)
    except (ValueError, OverflowError):
        return None
    return result if math.isfinite(result) else None


def dig(document: object, path: str) -> Any:
    """Return what lies at `a/b/c`, or None."""
    for key in filter(None, path.split("/")):
        if isinstance(document, list) and key == "0":
            document = next(iter(document), None)
        else:
            document = document.get(key) if isinstance(document, dict) else None
    return document


def first_of(document: object, paths: tuple[str, ...]) -> Any:
    """Return what lies at the first of the paths that holds anything."""
    return next((found for path in paths if (found := dig(document, path)) is not None), None)


def text(value: object) -> str | None:
    """Return a name, unit or status as short text; None if it is empty or no plain value."""
    return str(value)[:MAX_KEY_LENGTH].strip() or None if isinstance(value, str | int | float) else None


def flatten(node: object, path: Path = (), cells: dict[Path, Cell] | None = None) -> dict[Path, Cell]:
    """Return every plain value of a document, by its path."""
    cells = {} if cells is None else cells
    if len(path) > MAX_DEPTH:
        raise InputError(f"the payload is nested more than {MAX_DEPTH} levels deep; send a flatter one")
    if isinstance(node, list):
        for index, item in enumerate(node):
            flatten(item, (*path, _label(item) or str(index)), cells)
    elif not isinstance(node, dict):
        cells[path] = Cell(node)
    else:
        value_key = _value_key(node)
        for key, child in node.items():
            if key == value_key:
                cells[_value_path(path, _label(node), key)] = Cell(child, _own_unit(node))
            else:
                flatten(child, (*path, key[:MAX_KEY_LENGTH]), cells)
    return cells


def _value_key(node: dict[str, Any]) -> str | None:
    keys = {key.lower(): key for key, child in node.items() if not isinstance(child, dict | list)}
    return next((keys[key] for key in VALUE_KEYS if key in keys), None)


def _value_path(path: Path, label: str | None, key: str) -> Path:
    """Return the path that names a labelled value: its object's own, unless only the label says what it is."""
    if label and quantity_named(label) and not any(map(quantity_named, path)):
        return (*path, label)
    return path or (label or key,)


def _label(item: object) -> str | None:
    """Return what an object with a value says that it is of. The label may be an object too, with a name."""
    if not isinstance(item, dict) or not _value_key(item):
        return None
    found = (label for key, label in item.items() if _LABEL_KEY.fullmatch(key.lower()))
    labels = [name for label in found if (name := text(label) or text(dig(label, "name")))]
    return min(labels, key=lambda name: not quantity_named(name), default=None)


def _own_unit(node: dict[str, Any]) -> str | None:
    units = (text(unit) for key, unit in node.items() if key.lower() in UNIT_KEYS)
    return next(filter(None, units), None) or text(dig(node, "parameter/units"))
