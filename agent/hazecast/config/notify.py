"""The `[[notify]]` tables, and the routes that they come to. docs/notifications.md explains them."""

import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import time, tzinfo
from hashlib import blake2b
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, model_validator

from hazecast.air.hours import load_zone
from hazecast.alerts.episodes import State
from hazecast.errors import InputError
from hazecast.messages.envelope import Message
from hazecast.notifications.active_hours import EVERY_DAY, ActiveHours, parse_days, parse_hours
from hazecast.text import decode_text, read_bytes
from hazecast.validation import ExistingPath

MAX_ROUTES = 200
MAX_URL_BYTES = 1_000_000
_URL = re.compile(r"([a-zA-Z][a-zA-Z0-9+]{0,30})://[^\r\n]*")
_URL_ADVICE = "must be one Apprise URL, such as ntfys://HOST/TOPIC; give each service its own [[notify]]"

Line = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^\P{Cc}*$")]
Minutes = Annotated[float, Field(ge=0, le=60)]
Listed = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)


class NotifyConfig(BaseModel):
    """One [[notify]] table."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True, defer_build=True)

    url: SecretStr | None = None
    url_file: ExistingPath | None = None
    url_env: str | None = Field(default=None, pattern=r"^\w+$")
    name: Line | None = None
    title: Line | None = None
    stations: Annotated[tuple[str, ...] | None, Listed] = Field(default=None, min_length=1)
    rules: Annotated[tuple[str, ...] | None, Listed] = Field(default=None, min_length=1)
    states: Annotated[tuple[State, ...] | None, Listed] = Field(default=None, min_length=1)
    hours: Annotated[tuple[time, time] | None, BeforeValidator(parse_hours)] = None
    days: Annotated[frozenset[int], BeforeValidator(parse_days)] = EVERY_DAY
    timezone: Annotated[tzinfo | None, BeforeValidator(lambda name: load_zone(str(name)))] = None
    wait: Minutes = 0
    gather: Minutes = 5
    everything: bool = False

    @model_validator(mode="after")
    def _has_one_url(self) -> Self:
        if sum(given is not None for given in (self.url, self.url_file, self.url_env)) != 1:
            raise ValueError("give one of url, url_file and url_env")
        if self.url is not None and not _URL.fullmatch(self.secret()):
            raise ValueError(f"url {_URL_ADVICE}")
        return self

    def secret(self) -> str:
        """Return the URL."""
        if self.url_file:
            data = read_bytes(self.url_file, MAX_URL_BYTES)
            return decode_text(data, json.detect_encoding(data), errors="replace")[0].strip()
        if self.url_env and self.url_env not in os.environ:
            raise InputError(f"the environment variable {self.url_env} is not set")
        return (self.url.get_secret_value() if self.url is not None else os.environ[self.url_env or ""]).strip()

    def covers(self, message: Message) -> bool:
        """Return whether an alert is of one of the route's stations and rules."""
        wanted = ((message["station"], self.stations), (message["rule"], self.rules))
        return all(allowed is None or name in allowed for name, allowed in wanted)


@dataclass(frozen=True)
class NotifyRoute:
    """One way of reaching people. Logs and messages call it by its `label`, and the database by its `key`."""

    label: str
    key: str
    url: str = field(repr=False)
    settings: NotifyConfig
    active: ActiveHours


def notify_routes(tables: Sequence[NotifyConfig], zones: Mapping[str, tzinfo]) -> Iterator[NotifyRoute]:
    """Yield each table's route, with its URL read. `zones` has those of the configured stations, in order."""
    seen: Counter[str] = Counter()
    for number, table in enumerate(tables, 1):
        try:
            url = table.secret()
        except InputError as error:
            raise InputError(f"notify[{number}]: {error}") from None
        if not (found := _URL.fullmatch(url)):
            raise InputError(f"notify[{number}]: what {table.url_file or table.url_env} holds {_URL_ADVICE}")
        # Two bytes let a route keep its memory when the file is reordered, and are too few to give the URL away.
        digest = blake2b(url.encode(), digest_size=2).hexdigest()
        seen[digest] += 1
        own = [zones[name] for name in table.stations or () if name in zones]
        active = ActiveHours(table.timezone or next(iter(own or zones.values())), table.hours, table.days)
        yield NotifyRoute(
            f"notify[{number}] ({table.name or found[1]})", f"{digest}-{seen[digest]}", url, table, active
        )


def unknown_names(
    tables: Sequence[NotifyConfig], stations: Collection[str] | None, rules: Collection[str]
) -> list[str]:
    """Return a line for each station or rule that a route waits for in vain. With None, any station may appear."""
    problems = []
    for number, table in enumerate(tables, 1):
        strangers = [name for name in table.stations or () if stations is not None and name not in stations]
        problems += [f"notify[{number}].stations: there is no station {name!r}" for name in strangers]
        problems += [
            f"notify[{number}].rules: there is no rule {name!r}; use {', '.join(rules)}"
            for name in table.rules or ()
            if name not in rules
        ]
    return problems
