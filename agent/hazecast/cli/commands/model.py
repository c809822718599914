"""`hazecast model info`, `install` and `rollback`."""

import json
from collections.abc import Iterator
from pathlib import Path
from textwrap import shorten
from typing import Annotated, Any

from typer import Argument, Option, Typer

from hazecast.cli.options.common import ConfigOption, JsonOption
from hazecast.cli.state import find_station
from hazecast.config.loading import load_config
from hazecast.config.schema import Config
from hazecast.forecasting.bundle import load_bundle
from hazecast.storage.model_registry import EVERY_STATION, ModelRegistry

model = Typer(help="Show, install or roll back the agent's model.", no_args_is_help=True, rich_markup_mode=None)

OneStation = Annotated[str | None, Option("--station", metavar="ID", help="This station alone, not all.")]


@model.command()
def info(
    bundle: Annotated[Path | None, Argument(metavar="[DIR]", help="A bundle; by default the one in use.")] = None,
    config: Annotated[Path | None, Option("--config", "-c", metavar="FILE", help="The agent's configuration.")] = None,
    station: OneStation = None,
    as_json: JsonOption = False,
) -> None:
    """Verify a bundle and describe it. With no bundle and no configuration, the starter.

    \b
    Example:
      hazecast model info --config hazecast.toml --station yard
    """

    if bundle is None and config:
        settings = load_config(config)
        bundle = ModelRegistry(settings.state_dir, settings.model).resolve(_scope(settings, station))
    loaded = load_bundle(bundle)
    if as_json:
        print(json.dumps(loaded.manifest, indent=2))
        return
    print(f"{loaded.name} in {loaded.folder}: checksums and known output are right")
    print("\n".join(_lines({key: value for key, value in loaded.manifest.items() if key not in ("name", "checksums")})))


@model.command()
def install(
    bundle: Annotated[Path, Argument(metavar="BUNDLE", help="A bundle's folder, or a zip or tar archive of one.")],
    config: ConfigOption,
    station: OneStation = None,
) -> None:
    """Verify a bundle and switch to it. A running agent follows within seconds.

    \b
    Example:
      hazecast model install yard-model.zip --config hazecast.toml --station yard
    """

    settings = load_config(config)
    registry = ModelRegistry(settings.state_dir)
    installed = registry.install(bundle, _scope(settings, station))
    print(f"{station or 'all stations'}: now on {installed.name}")
    if station is None and (own := registry.stations_with_own_model()):
        print(f"these keep a model of their own: {', '.join(own)}")


@model.command()
def rollback(config: ConfigOption, station: OneStation = None) -> None:
    """Go back to the model that was in use before the last install.

    \b
    Example:
      hazecast model rollback --config hazecast.toml --station yard
    """

    settings = load_config(config)
    scope = _scope(settings, station)
    registry = ModelRegistry(settings.state_dir, settings.model)
    registry.roll_back(scope)
    print(f"{station or 'all stations'}: back on {load_bundle(registry.resolve(scope)).name}")


def _lines(facts: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in facts.items():
        if isinstance(value, dict) and len(json.dumps(value)) > 90:
            yield f"{indent}{key}:"
            yield from _lines(value, indent + "  ")
        else:
            yield shorten(f"{key}: {json.dumps(value)}", 110, initial_indent=indent, placeholder=" ...")


def _scope(config: Config, station: str | None) -> str:

    return EVERY_STATION if station is None else find_station(config, station).id
