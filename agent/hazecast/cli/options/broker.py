"""The one way in which the field commands are told which broker to use, and how to log in."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError
from typer import Option

from hazecast.cli.options.common import USUAL_CONFIG
from hazecast.cli.options.groups import option_group
from hazecast.config.loading import load_config
from hazecast.config.schema import BrokerConfig
from hazecast.errors import InputError
from hazecast.field.target import Target
from hazecast.validation import describe_problems

PASSWORD_VARIABLE = "HAZECAST_PASSWORD"  # noqa: S105
PASSWORD_KEYS = ("password", "password_file", "password_env")
ADDRESS = re.compile(
    r"(?:(?P<scheme>mqtts?|tcp|ssl)://)?(?:\[(?P<v6>[\w:.%]+)\]|(?P<host>[\w.-]+))(?::(?P<port>\d{1,5}))?/?",
    re.IGNORECASE,
)

BrokerOptions = dict[str, Any]  # keys of [broker]
OptionalConfig = Annotated[
    Path | None,
    Option("--config", "-c", metavar="FILE", help="The agent's configuration; without --broker, ./hazecast.toml."),
]


def _file_option(purpose: str) -> Any:
    return Option(metavar="FILE", exists=True, dir_okay=False, resolve_path=True, help=purpose)


def _broker_options(
    broker: Annotated[
        str | None, Option(metavar="HOST[:PORT]", help="The MQTT broker; by default this machine's.")
    ] = None,
    username: Annotated[
        str | None,
        Option(metavar="NAME", help=f"Log in. The password is asked for, unless {PASSWORD_VARIABLE} is set."),
    ] = None,
    password_file: Annotated[Path | None, _file_option("Holds the password.")] = None,
    tls: Annotated[bool, Option("--tls", help="Use TLS, by default on port 8883.")] = False,
    ca_file: Annotated[Path | None, _file_option("Use TLS, and trust this authority.")] = None,
    cert_file: Annotated[Path | None, _file_option("Use TLS with this client certificate.")] = None,
    key_file: Annotated[Path | None, _file_option("The client certificate's key.")] = None,
) -> BrokerOptions:
    given: BrokerOptions = {
        "username": username,
        "password_file": password_file,
        "tls": tls,
        "ca_file": ca_file,
        "cert_file": cert_file,
        "key_file": key_file,
    }
    if username and not password_file:
        given["password"] = os.environ.get(PASSWORD_VARIABLE) or ask_password(username)
    return {key: value for key, value in given.items() if value} | (parse_address(broker) if broker else {})


reaches_broker = option_group("options", _broker_options)


def ask_password(username: str) -> str:
    """Ask for a password, if there is a terminal to ask at."""
    if not sys.stdin.isatty():
        return ""
    return str(typer.prompt(f"Password of {username}", "", hide_input=True, show_default=False, err=True))


def parse_address(text: str) -> BrokerOptions:
    """Return the keys of [broker] that --broker gives. An error never quotes the text, which may hold a password."""
    parts = ADDRESS.fullmatch(text.strip())
    if parts is None or not 1 <= int(parts["port"] or 1) <= 65535:
        raise InputError(
            "--broker takes HOST or HOST:PORT, such as 192.168.1.20:1883 or [::1]:1883; a login goes in --username"
        )
    address: BrokerOptions = {"host": parts["v6"] or parts["host"]}
    if parts["port"]:
        address["port"] = int(parts["port"])
    if (parts["scheme"] or "").lower() in ("mqtts", "ssl"):
        address["tls"] = True
    return address


def broker_config(options: BrokerOptions, configured: BrokerConfig | None = None) -> BrokerConfig:
    """Return the broker that is `configured`, with the options in place of its keys."""
    table = configured.model_dump() if configured else {}
    if "host" in options:
        table["embedded"] = False
    if options.keys() & {"username", *PASSWORD_KEYS}:
        table |= dict.fromkeys(PASSWORD_KEYS)
    try:
        return BrokerConfig.model_validate(table | options)
    except ValidationError as error:
        raise InputError(f"the broker's options do not fit: {describe_problems(error)[0]}") from None


def find_target(config: Path | None, options: BrokerOptions) -> Target:
    """Return the broker and the configuration that the options point at."""
    if config is None and "host" not in options and USUAL_CONFIG.is_file():
        config = USUAL_CONFIG
    settings = load_config(config) if config else None
    return Target(broker_config(options, settings.broker if settings else None), settings)
