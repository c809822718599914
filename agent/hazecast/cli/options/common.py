"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hazecast.errors import InputError

USUAL_CONFIG = Path("hazecast.toml")


def _usual_config() -> Path:
    if not USUAL_CONFIG.is_file():
        raise InputError(f"there is no {USUAL_CONFIG} here; name one with --config, or write one with `hazecast init`")
    return USUAL_CONFIG


ConfigOption = Annotated[
    Path,
    Option(
        "--config",
        "-c",
        metavar="FILE",
        default_factory=_usual_config,
        show_default=False,
        help=f"The agent's configuration; by default ./{USUAL_CONFIG}.",
    ),
]
StationOption = Annotated[str, Option("--station", metavar="ID", help="A station of the configuration.")]
StandardOption = Annotated[
    str,
    Option(
        "--standard",
        metavar="NAME",
        help="cn-2026, cn-2012, us-epa, in-naqi, eu-eea, uk-daqi, fine, or the path of your own table.",
    ),
]
ModelOption = Annotated[
    Path | None, Option("--model", metavar="DIR", help="A model bundle; by default the starter model.")
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
