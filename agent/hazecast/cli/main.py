"""The `hazecast` command: finds a subcommand by name, loads it alone, and turns failures into exit codes."""

import os
import sys
from io import TextIOWrapper
from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hazecast import __version__
from hazecast.errors import HazecastError, InputError

COMMANDS = {
    "demo": "demo:demo",
    "init": "init:init",
    "run": "run:run",
    "doctor": "doctor:doctor",
    "status": "status:status",
    "watch": "watch:watch",
    "test-alert": "watch:test_alert",
    "maintenance": "maintenance:maintenance",
    "model": "model:model",
    "forecast": "forecast:forecast",
    "grade": "grade:grade",
    "backtest": "backtest:backtest",
    "convert": "convert:convert",
    "decode": "decode:decode",
    "replay": "replay:replay",
    "import": "history:import_history",
    "export": "history:export_history",
}


def _added_commands() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group="hazecast.commands")}


class LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return [*COMMANDS, *_added_commands()]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        path = f"hazecast.cli.{COMMANDS[cmd_name]}" if cmd_name in COMMANDS else _added_commands().get(cmd_name)
        if path is None:
            return None
        holder, target = typer.Typer(rich_markup_mode=None), resolve_name(path)
        if isinstance(target, typer.Typer):
            holder.add_typer(target, name=cmd_name)
        else:
            holder.command(cmd_name)(target)
        return typer.main.get_group(holder).commands[cmd_name]


app = typer.Typer(cls=LazyCommands, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"hazecast {__version__}")
        raise typer.Exit


@app.callback()
def hazecast(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Air-quality grades, forecasts and alerts, from a station's MQTT messages or files.

    \b
    Examples:
      hazecast demo                         see it work on a simulated station
      hazecast init --broker 192.168.1.20   find the sensors, write a configuration
      hazecast run --config hazecast.toml   start the agent
      hazecast forecast station.csv         forecast from a file's last hour
    """


def main() -> None:
    # Our matrices are tiny: a BLAS thread pool would only cost memory and start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Windows gives a pipe an old code page, which may lack a letter of a station's name.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="hazecast")
    except (HazecastError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
