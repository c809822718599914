"""The keys of the configuration file, and what makes each valid. docs/configuration.md explains them."""

import os
import re
from datetime import tzinfo
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from hazecast.air.hours import load_zone
from hazecast.air.positions import Position
from hazecast.air.quantities import POLLUTANTS, parse_quantity
from hazecast.alerts.rules import Rule, default_rules
from hazecast.aqi import DEFAULT_STANDARD
from hazecast.aqi.standards import Standard, load_standard
from hazecast.config.notify import MAX_ROUTES, NotifyConfig, NotifyRoute, notify_routes
from hazecast.errors import InputError
from hazecast.forecasting.neighbours.selection import MAX_NEIGHBOURS
from hazecast.inputs.devices import Source
from hazecast.notifications.cap_types import CapConfig
from hazecast.validation import ExistingPath, RelativePath

DEVICE = "{device}"
MAX_STATIONS = 20_000
LOOPBACK = ("127.0.0.1", "localhost", "::1")


def _topic_level(name: str) -> str:
    if not re.fullmatch(r"[^/+#_$\s][^/+#\s]{0,63}", name) or not name.isprintable():
        raise ValueError(
            "is part of a topic, so it takes 1 to 64 characters, none of them a space, / + or #, "
            "and does not start with _ or $; a station's `name` takes any text"
        )
    return name


def _zone(name: object) -> tzinfo:
    return name if isinstance(name, tzinfo) else load_zone(str(name))


def _standard(name: object, info: ValidationInfo) -> Standard:
    return name if isinstance(name, Standard) else load_standard(str(name), (info.context or {}).get("folder", Path()))


def _pollutant(name: str) -> str:
    return parse_quantity(name, POLLUTANTS)


TopicLevel = Annotated[str, AfterValidator(_topic_level)]
Port = Annotated[int, Field(ge=1, le=65535)]
Host = Annotated[str, Field(pattern=r"^[\w.:%-]+$", max_length=253)]


class Section(BaseModel):
    """A table of the file, in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True)


class BrokerConfig(Section):
    """The table [broker]."""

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
        """Return the password as it is now: a changed file takes effect at the next connection."""
        if self.password_file:
            return self.password_file.read_text("utf-8-sig").strip("\r\n")
        if self.password_env and self.password_env not in os.environ:
            raise InputError(f"broker.password_env: the environment variable {self.password_env} is not set")
        if self.password_env:
            return os.environ[self.password_env]
        return self.password.get_secret_value() if self.password else None


class WebConfig(Section):
    """The table [web]."""

    host: Host = "127.0.0.1"
    port: Port = 8480


class StationConfig(Section):
    """One [[station]] table."""

    id: TopicLevel
    name: Annotated[str, Field(max_length=200)] | None = None
    timezone: Annotated[tzinfo, BeforeValidator(_zone)]
    latitude: Annotated[float, Field(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Field(ge=-180, le=180)] | None = None
    neighbours: Annotated[tuple[TopicLevel, ...], Field(max_length=MAX_NEIGHBOURS)] | None = None
    pollutants: tuple[Annotated[str, AfterValidator(_pollutant)], ...] = ()
    wait: Annotated[float, Field(ge=0, le=110)] | None = None
    max_devices: Annotated[int, Field(ge=1, le=MAX_STATIONS)] = 100
    sources: tuple[Source, ...] = Field(default=(), alias="source")

    @model_validator(mode="after")
    def _devices_have_a_source(self) -> Self:
        if self.per_device and not self.sources:
            raise ValueError(f"an id with {DEVICE} needs a [[station.source]] that hears the devices")
        return self

    @model_validator(mode="after")
    def _position_is_whole(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("give both latitude and longitude, or neither")
        if self.neighbours and not self.position:
            raise ValueError("neighbours need the station's latitude and longitude")
        if self.per_device and self.position:
            raise ValueError(f"an id with {DEVICE} stands for many stations, so it takes no latitude and longitude")
        return self

    @property
    def position(self) -> Position | None:
        return None if self.latitude is None or self.longitude is None else Position(self.latitude, self.longitude)

    @property
    def uses_neighbours(self) -> bool:
        return self.position is not None and self.neighbours != ()

    @property
    def per_device(self) -> bool:
        return DEVICE in self.id


class Config(Section):
    """The whole file."""

    state_dir: RelativePath = Field(default=Path("state"), validate_default=True)
    standard: Annotated[Standard, BeforeValidator(_standard)] = Field(default=DEFAULT_STANDARD, validate_default=True)
    agent_id: TopicLevel | None = None
    model: ExistingPath | None = None
    keep_days: Annotated[int, Field(ge=60, le=36_500)] = 3660
    home_assistant: bool = False
    broker: BrokerConfig = BrokerConfig()
    web: WebConfig | None = None
    stations: list[StationConfig] = Field(alias="station", min_length=1, max_length=MAX_STATIONS)
    alerts: tuple[Rule, ...] = Field(default=(), alias="alert")
    notify: tuple[NotifyConfig, ...] = Field(default=(), max_length=MAX_ROUTES)
    cap: CapConfig | None = None

    @cached_property
    def routes(self) -> tuple[NotifyRoute, ...]:
        """The notification routes. Their URLs are read on first use, so that only the commands that send need them."""
        return tuple(notify_routes(self.notify, {station.id: station.timezone for station in self.stations}))

    @property
    def needs_ssl(self) -> bool:
        """Whether the agent's own process uses TLS, or a library that cannot do without `ssl`."""
        urls = (source.url for station in self.stations for source in station.sources if source.url)
        return self.broker.secure or self.broker.embedded or any(not str(url).startswith("http://") for url in urls)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """The alert rules in force: those configured, or else the standard's own."""
        return self.alerts or default_rules(self.standard)
