"""The one mapper: from a record's fields, whatever the format, to quantities in our units."""

import math
import re
from contextlib import suppress
from functools import lru_cache

from hazecast.air.details import PARTICLES
from hazecast.air.quality import CODES, value_fault
from hazecast.air.quantities import POLLUTANTS, QUANTITIES, UNITS
from hazecast.air.readings import COUNTING, TWINS_DISAGREE, reads
from hazecast.air.units import MASSES, MIXING_RATIOS, MOLAR_MASSES, convert, find_unit, scales
from hazecast.errors import InputError
from hazecast.inputs.devices.corrections import twins_disagree
from hazecast.inputs.devices.formats import Format
from hazecast.inputs.devices.payload import UNIT_KEYS, Cell, Path, number, text
from hazecast.inputs.devices.source import Source
from hazecast.inputs.devices.status import known_status, stated_status
from hazecast.inputs.names import is_doubtful, name_rank, pm1_names, quantity_named, unit_named, without_channel

Cells = dict[Path, Cell]

SATURATED = "saturated"
PASCALS_FROM = 30_000  # no air pressure is this high in any other unit
STATUS_NAMES = ("status", "state", "mode")
_VALID_NAMES = ("valid", "isvalid", "is_valid")
# In a message these are as likely a time, or the particle counts of an old airrohr.
_UNSAFE_NAMES = ("t", "at", "hr", "p1", "p2", "P1", "P2")


def locate(cells: Cells, wanted: str) -> Path | None:
    """Return the field that a setting names: `BME280/Pressure`, `BME280.Pressure`, or only the end of its path."""
    wanted = "/" + re.sub(r"[./]value$", "", wanted.lower()).replace(".", "/").lstrip("/")
    matches = [path for path in cells if f"/{'/'.join(path)}".lower().replace(".", "/").endswith(wanted)]
    return min(matches, key=len, default=None)


def stated(cells: Cells, wanted: str) -> object:
    """Return the value of the field that a setting names, or None."""
    path = locate(cells, wanted)
    return cells[path].value if path else None


def map_values(
    cells: Cells, source: Source, form: Format, problems: list[str]
) -> tuple[dict[str, float], dict[str, str]]:
    """Return a record's values, and why some of them must not count."""
    values, status = {}, {}
    for quantity, paths in _choose(cells, source, problems).items():
        try:
            channels = [_measure(quantity, path, cells, source, form) for path in paths]
        except InputError as error:
            problems.append(f"{quantity}: {error}")
            continue
        values[quantity] = sum(value / len(channels) for value, _ in channels)
        faults = [fault for _, fault in channels if fault]
        fault = next((fault for fault in faults if fault not in COUNTING), None)
        twins = _twin_values(cells, paths) if quantity in PARTICLES else None
        if not fault and twins and twins_disagree(*twins):
            fault = TWINS_DISAGREE
        elif not fault and SATURATED in faults:
            fault = "saturated_twice" if twins else SATURATED  # the twin confirms it
        if fault or faults:
            status[quantity] = fault or faults[0]
    if status.get("pm25") == TWINS_DISAGREE and "pm10" in values:
        status["pm10"] = TWINS_DISAGREE  # both sizes come from the same laser
    return values, status | _statuses(cells, source, values)


def assumed_units(cells: Cells, source: Source, form: Format) -> dict[str, str]:
    """Return the units that are taken for a record's quantities although nothing states or fixes them."""
    assumed = {}
    for quantity, (path, *_) in _choose(cells, source, []).items():
        if not _stated_unit(quantity, path, cells, source, form) and (quantity in form.units or not form.fixed_units):
            with suppress(InputError):
                assumed[quantity] = _usual_unit(quantity, path, number(cells[path].value) or 0, form)
    return assumed


def best_fields(cells: Cells) -> dict[str, list[Path]]:
    """Return the fields that could hold each quantity, the best first."""
    ranked: dict[str, list[tuple[int, Path]]] = {}
    pm1 = pm1_names([path[-1] for path in cells if path])
    for path in filter(None, cells):
        quantity, rank = _meaning(path)
        if quantity and path[-1] not in pm1:
            ranked.setdefault(quantity, []).append((rank, path))
    return {q: [path for _, path in sorted(found, key=lambda pair: pair[0])] for q, found in ranked.items()}


def _choose(cells: Cells, source: Source, problems: list[str]) -> dict[str, list[Path]]:
    """Return the field that holds each quantity, or the two of twin channels."""
    only_named = source.format == "json" and source.fields
    candidates = {} if only_named else best_fields(cells)
    chosen = {}
    for quantity in (q for q in QUANTITIES if q not in source.ignore):
        if quantity in source.fields:
            found = [path for wanted in source.fields[quantity] if (path := locate(cells, wanted))]
        else:
            found = _sure_fields(quantity, candidates.get(quantity, []), cells, problems)
        numeric = [path for path in found if number(cells[path].value) is not None]
        if numeric:
            chosen[quantity] = numeric if quantity in source.fields else _with_twin(quantity, numeric)
        elif found and cells[found[0]].value is not None:
            problems.append(f"{quantity}: {cells[found[0]].value!r:.40} is not a finite number")
    return chosen


def _sure_fields(quantity: str, ranked: list[Path], cells: Cells, problems: list[str]) -> list[Path]:
    """Return the best field and its stand-ins: another chip or channel, but no field of another name."""
    sure = [path for path in ranked if not is_doubtful(path[-1]) or _states_a_concentration(path, cells)]
    if ranked and not sure:
        name = "/".join(ranked[0])
        problems.append(
            f"{name!r} may or may not be {quantity}; name the field that is, as in fields.{quantity} = {name!r}"
        )
    return [path for path in sure if path == sure[0] or without_channel(path[-1]) == without_channel(sure[0][-1])]


def _states_a_concentration(path: Path, cells: Cells) -> bool:
    return find_unit(cells[path].unit or path[-1]) in MASSES | MIXING_RATIOS


@lru_cache(maxsize=1024)
def _meaning(path: Path) -> tuple[str | None, int]:
    """Return a field's quantity and rank by its whole path: `wind/speed` is one, and `ESP32/Temperature` is none."""
    if path[-1] in _UNSAFE_NAMES or (path[-1].isdigit() and len(path[-1]) == 1):
        return None, 0
    name, parents = " ".join(path), " ".join(path[:-1])
    if quantity_named(parents):
        if quantity_named(path[-1]):  # pm10 inside an object called pm25_sensor
            name = path[-1]
        elif name_rank(name) > name_rank(parents):  # pm25/mean is the value, but pm25/accuracy is not
            return None, 0
    return quantity_named(name), name_rank(name) + len(path)


def _with_twin(quantity: str, paths: list[Path]) -> list[Path]:
    channels = [path for path in paths if path[:-1] == paths[0][:-1]]
    return channels[-2:] if quantity in PARTICLES else paths[:1]


def _twin_values(cells: Cells, paths: list[Path]) -> tuple[float, float] | None:
    if len(paths) == 1:  # AirGradient sends the mean, and each channel beside it
        paths = [("channels", channel, *paths[0]) for channel in "12"]
    one, other = (number(cells[path].value) if path in cells else None for path in paths)
    return None if one is None or other is None else (one, other)


def _measure(quantity: str, path: Path, cells: Cells, source: Source, form: Format) -> tuple[float, str | None]:
    raw = number(cells[path].value) or 0.0
    # A code must be seen before a unit or a gain disguises it.
    code = CODES.get(raw) if quantity in POLLUTANTS or raw < 0 else None
    if code and code not in COUNTING:
        return raw, code
    if raw == form.no_dust and quantity in PARTICLES:
        return raw, "sentinel"
    unit = _stated_unit(quantity, path, cells, source, form) or _usual_unit(quantity, path, raw, form)
    value = convert(quantity, raw, unit, source.gas_celsius)
    if not math.isfinite(value):
        return raw, "impossible"
    if value != raw and quantity in POLLUTANTS and raw.is_integer() and reads(raw) in COUNTING:
        code = reads(raw)
    return value, value_fault(quantity, value) or code


def _stated_unit(quantity: str, path: Path, cells: Cells, source: Source, form: Format) -> str | None:
    """Return the unit that the source, the payload or the field's name gives."""
    if unit := source.units.get(quantity) or cells[path].unit:
        return unit
    *parents, name = path
    beside: list[Path] = [(form.unit_fields.get(quantity, ""),)]
    if not form.fixed_units:
        beside += [(*parents, f"{name}_unit"), (*parents, f"{name}Unit"), (*parents, "units", name), ("units", name)]
    if unit := next((text(cells[place].value) for place in beside if place in cells), None):
        return unit
    if unit := find_unit(" ".join(path), quantity) or unit_named(name, quantity):
        return unit
    # One unit for a whole object applies to the quantities that it fits. An unknown one must not be missed.
    for place in ((*parents, key) for key in UNIT_KEYS):
        if place in cells and (unit := text(cells[place].value)):
            known = find_unit(unit)
            if known in scales(quantity) or (not known and quantity in POLLUTANTS):
                return unit
    return None


def _usual_unit(quantity: str, path: Path, raw: float, form: Format) -> str:
    if quantity in form.units:
        return form.units[quantity]
    if quantity in MOLAR_MASSES and not form.gases_in_our_units:
        raise InputError(f'{path[-1]!r} has no unit; give the source one, such as units.{quantity} = "ppb"')
    return "Pa" if quantity == "pressure" and raw >= PASCALS_FROM else UNITS[quantity]


def _statuses(cells: Cells, source: Source, values: dict[str, float]) -> dict[str, str]:
    """Return what the device itself says of its values. With no values, that withdraws earlier ones."""
    if source.status_field is None:
        return _plain_statuses(cells, values)
    fields = source.status_field
    wanted = dict.fromkeys(values or QUANTITIES, fields) if isinstance(fields, str) else fields
    words = {field: text(stated(cells, field)) for field in set(wanted.values())}
    return {
        quantity: status
        for quantity, field in wanted.items()
        if (word := words[field]) and (status := stated_status(word, source.status_good))
    }


def _plain_statuses(cells: Cells, values: dict[str, float]) -> dict[str, str]:
    """Return the statuses that unmistakable words in unmistakable fields give, with no setting."""
    found: dict[str, str] = {}
    for path, cell in cells.items():
        if cell.value is False and len(path) == 1 and path[0].lower() in _VALID_NAMES:
            found |= dict.fromkeys(values, "invalid")
        elif isinstance(cell.value, str) and (status := known_status(cell.value)):
            words = re.split("[ _]", " ".join(path).lower())
            rest = " ".join(word for word in words if word not in STATUS_NAMES)
            if any(word in STATUS_NAMES for word in words):
                found |= {q: status for q in values if not rest or q == quantity_named(rest)}
    return found
