"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

ConfigOption = Annotated[Path, Option("--config", "-c", metavar="FILE", help="The agent's configuration.")]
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
