"""The agent's configuration file."""

import os
import re
from collections import Counter
from datetime import tzinfo
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from hazecast.air.hours import load_zone
from hazecast.air.quantities import POLLUTANTS
from hazecast.air.standards import Standard, load_standard
from hazecast.alerts.rules import Rule, check_rule
from hazecast.errors import InputError
from hazecast.inputs.devices import Source
from hazecast.inputs.text import read_toml

DEVICE = "{device}"
MOST_STATIONS = 20_000
LOOPBACK = ("127.0.0.1", "localhost", "::1")


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", Path()) / path.expanduser())


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist; paths count from the configuration file's folder")
    return path


def _topic_level(name: str) -> str:
    if not re.fullmatch(r"[^/+#_$\s][^/+#\s]{0,63}", name) or not name.isprintable():
        raise ValueError(
            "is part of a topic, so it takes 1 to 64 characters, none of them a space, / + or #, "
            "and does not start with _ or $; a station's `name` takes any text"
        )
    return name


def _zone(name: object) -> tzinfo:
    try:
        return name if isinstance(name, tzinfo) else load_zone(str(name))
    except InputError as error:
        raise ValueError(str(error)) from None


def _standard(name: object, info: ValidationInfo) -> Standard:
    try:
        if isinstance(name, Standard):
            return name
        return load_standard(str(name), (info.context or {}).get("folder", Path()))
    except InputError as error:
        raise ValueError(str(error)) from None


def _pollutant(name: str) -> str:
    pollutant = name.strip().lower().replace(".", "")
    if pollutant not in POLLUTANTS:
        raise ValueError(f"{name!r} is not one of {', '.join(POLLUTANTS)}")
    return pollutant


RelativePath = Annotated[Path, AfterValidator(_beside_file)]
ExistingPath = Annotated[RelativePath, AfterValidator(_existing)]
TopicLevel = Annotated[str, AfterValidator(_topic_level)]
Port = Annotated[int, Field(ge=1, le=65535)]
Host = Annotated[str, Field(pattern=r"^[\w.:%-]+$", max_length=253)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True)


class BrokerConfig(Section):
    host: Host = "127.0.0.1"
    port: Port | None = None
    protocol: Annotated[Literal["3.1.1", "5"], BeforeValidator(str)] = "3.1.1"
    username: str | None = None
    password: SecretStr | None = None
    password_file: ExistingPath | None = None
    password_env: str | None = None
    tls: bool = False
    ca_file: ExistingPath | None = None
    cert_file: ExistingPath | None = None
    key_file: ExistingPath | None = None
    embedded: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        passwords = [p for p in (self.password, self.password_file, self.password_env) if p is not None]
        if len(passwords) > 1:
            raise ValueError("give one of password, password_file and password_env")
        if passwords and not self.username:
            raise ValueError("a password needs a username")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.embedded and self.host not in LOOPBACK and not passwords:
            raise ValueError("the embedded broker listens beyond loopback only with a username and a password")
        if self.embedded and (self.secure or self.protocol == "5"):
            raise ValueError("the embedded broker has neither TLS nor MQTT 5; use Mosquitto for those")
        return self

    @property
    def secure(self) -> bool:
        """Naming a certificate turns TLS on, so that a forgotten `tls = true` cannot expose the password."""
        return self.tls or self.ca_file is not None or self.cert_file is not None

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.secure else 1883)

    def secret(self) -> str | None:
        """The password as it is now: a changed file takes effect at the next connection."""
        if self.password_file:
            return self.password_file.read_text("utf-8-sig").strip("\r\n")
        if self.password_env and self.password_env not in os.environ:
            raise InputError(f"broker.password_env: the environment variable {self.password_env} is not set")
        if self.password_env:
            return os.environ[self.password_env]
        return self.password.get_secret_value() if self.password else None


class WebConfig(Section):
    host: Host = "127.0.0.1"
    port: Port = 8480


class StationConfig(Section):
    id: TopicLevel
    name: Annotated[str, Field(max_length=200)] | None = None
    timezone: Annotated[tzinfo, BeforeValidator(_zone)]
    pollutants: tuple[Annotated[str, AfterValidator(_pollutant)], ...] = ()
    wait: Annotated[float, Field(ge=0, le=110)] | None = None
    max_devices: Annotated[int, Field(ge=1, le=MOST_STATIONS)] = 100
    sources: tuple[Source, ...] = Field(default=(), alias="source")

    @model_validator(mode="after")
    def _devices_have_a_source(self) -> Self:
        if self.per_device and not self.sources:
            raise ValueError(f"an id with {DEVICE} needs a [[station.source]] that hears the devices")
        return self

    @property
    def per_device(self) -> bool:
        return DEVICE in self.id


class Config(Section):
    state_dir: RelativePath = Field(default=Path("state"), validate_default=True)
    standard: Annotated[Standard, BeforeValidator(_standard)] = Field(default="us-epa", validate_default=True)
    agent_id: TopicLevel | None = None
    model: ExistingPath | None = None
    keep_days: Annotated[int, Field(ge=60, le=36_500)] = 3660
    home_assistant: bool = False
    broker: BrokerConfig = BrokerConfig()
    web: WebConfig | None = None
    stations: list[StationConfig] = Field(alias="station", min_length=1, max_length=MOST_STATIONS)
    alerts: tuple[Rule, ...] = Field(default=(), alias="alert")


_TABLES: dict[str, type[BaseModel]] = {
    "broker": BrokerConfig,
    "web": WebConfig,
    "station": StationConfig,
    "source": Source,
    "alert": Rule,
}


def load_config(path: Path) -> Config:
    """Raises InputError with every problem, each under its key."""
    table = read_toml(path)
    problems = [*_repeated_ids(table, "station"), *_repeated_ids(table, "alert")]
    try:
        config = Config.model_validate(table, context={"folder": path.resolve().parent})
    except ValidationError as error:
        problems += [_describe(problem) for problem in error.errors(include_url=False)]
    else:
        problems += _unfit_rules(config)
    if problems:
        raise InputError("\n  ".join([f"{path} cannot be used:", *problems]))
    return config


def _repeated_ids(table: dict[str, Any], key: str) -> list[str]:
    entries = table[key] if isinstance(table.get(key), list) else []
    ids = Counter(str(entry["id"]) for entry in entries if isinstance(entry, dict) and "id" in entry)
    return [f"{key}.id: {name!r} is used {count} times; give each its own" for name, count in ids.items() if count > 1]


def _unfit_rules(config: Config) -> list[str]:
    problems = []
    known = {station.id for station in config.stations}
    for number, rule in enumerate(config.alerts, 1):
        try:
            check_rule(rule, config.standard)
        except InputError as error:
            problems.append(f"alert[{number}]: {error}")
        if not any(station.per_device for station in config.stations):
            strangers = [name for name in rule.stations or () if name not in known]
            problems += [f"alert[{number}].stations: there is no station {name!r}" for name in strangers]
    return problems


def _describe(problem: ErrorDetails) -> str:
    """Never quotes the value that was given, since it may be a password."""
    place = problem["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    if problem["type"] == "extra_forbidden":
        table = next((part for part in reversed(place[:-1]) if isinstance(part, str)), "")
        allowed = [field.alias or name for name, field in _TABLES.get(table, Config).model_fields.items()]
        near = get_close_matches(str(place[-1]).lower(), allowed, n=1)
        return f"{key}: unknown key; " + (f"did you mean {near[0]}?" if near else f"use {', '.join(allowed)}")
    if problem["type"] in ("list_type", "tuple_type") and place[-1] in ("station", "source", "alert"):
        return f"{key}: write its heading with two pairs of brackets, as in [[{place[-1]}]]"
    reasons = {
        "missing": "is missing; add it",
        "string_pattern_mismatch": "has characters that it cannot take"
        + ("; give the bare name or address, without mqtt://" if place[-1:] == ("host",) else ""),
    }
    return f"{key}: {reasons.get(problem['type'], problem['msg'].removeprefix('Value error, '))}"
