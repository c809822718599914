"""Reads the configuration file, and reports every problem in it under its key."""

from collections import Counter
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from hazecast.alerts.rules import SENSOR_RULE, threshold_of
from hazecast.config.notify import unknown_names
from hazecast.config.schema import Config
from hazecast.errors import InputError
from hazecast.text import read_toml
from hazecast.validation import Place, describe_problems


def load_config(path: Path) -> Config:
    """Return the configuration in a TOML file, or raise an InputError that lists all its problems."""
    table = read_toml(path)
    problems = [*_repeated_ids(table, "station"), *_repeated_ids(table, "alert")]
    try:
        config = Config.model_validate(table, context={"folder": path.resolve().parent})
    except ValidationError as error:
        problems += describe_problems(error, _keys_at)
    else:
        problems += _unfit_rules(config)
        fixed = not any(station.per_device for station in config.stations)
        stations = {station.id for station in config.stations} if fixed else None
        problems += unknown_names(config.notify, stations, [*(rule.id for rule in config.rules), SENSOR_RULE])
    if problems:
        raise InputError("\n  ".join([f"{path} cannot be used:", *problems]))
    return config


def _keys_at(place: Place) -> list[str]:
    """Return the keys that the table at a place allows; none if there is no table there."""
    model: Any = Config
    for key in (part for part in place if isinstance(part, str)):
        kinds = [field.annotation for name, field in model.model_fields.items() if key == (field.alias or name)]
        kinds += [inner for kind in kinds for inner in get_args(kind)]
        if not (model := next((kind for kind in kinds if isinstance(kind, type(BaseModel))), None)):
            return []
    return [field.alias or name for name, field in model.model_fields.items()]


def _repeated_ids(table: dict[str, Any], key: str) -> list[str]:
    entries = table[key] if isinstance(table.get(key), list) else []
    ids = Counter(str(entry["id"]) for entry in entries if isinstance(entry, dict) and "id" in entry)
    return [f"{key}.id: {name!r} is used {count} times; give each its own" for name, count in ids.items() if count > 1]


def _unfit_rules(config: Config) -> list[str]:
    problems = []
    known = {station.id for station in config.stations}
    for number, rule in enumerate(config.alerts, 1):
        try:
            threshold_of(rule, config.standard)
        except InputError as error:
            problems.append(f"alert[{number}]: {error}")
        if not any(station.per_device for station in config.stations):
            strangers = [name for name in rule.stations or () if name not in known]
            problems += [f"alert[{number}].stations: there is no station {name!r}" for name in strangers]
    return problems
