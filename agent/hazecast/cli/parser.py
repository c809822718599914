"""Parses the command line: finds a subcommand by name, and loads it alone."""

from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from hazecast import __version__

# Each command's function and its line in `hazecast --help`, which is quick because it imports none of them.
COMMANDS = {
    "demo": ("demo:demo", "See it work on a simulated station, in fast time."),
    "init": ("init:init", "Find the sensors, and write a configuration."),
    "run": ("run:run", "Run the agent."),
    "doctor": ("doctor:doctor", "Check the set-up, and say what to fix."),
    "status": ("status:status", "Show each station's air, forecast, alerts and faults."),
    "watch": ("watch:watch", "Follow grades, forecasts and alerts as they come."),
    "test-alert": ("trial_alert:send_test_alert", "Send an alert that is marked as a test."),
    "maintenance": ("maintenance:maintenance", "Keep a station's values out while you work on it."),
    "model": ("model:model", "Show, install or roll back the agent's model."),
    "forecast": ("forecast:forecast", "Forecast the six hours after a file's last one."),
    "grade": ("grade:grade", "Print a file's hourly index and grades as CSV."),
    "backtest": ("backtest:backtest", "Score the forecasts and alerts that a file would have had."),
    "verify": ("verify:verify", "Score the forecasts and alerts that the agent issued."),
    "convert": ("convert:convert", "Print a file as a station file."),
    "decode": ("decode:decode", "Show what one MQTT payload is read as."),
    "replay": ("replay:replay", "Publish a file as readings, to try out an agent."),
    "import": ("import_:import_history", "Load a station's history into the agent's store."),
    "export": ("export:export_history", "Print a station's stored hours as a station file."),
    "backup": ("backup:backup", "Save the database, models and id in one file."),
    "restore": ("backup:restore", "Put a backup in place."),
    "station": ("station:station", "Rename or retire a station."),
    "agent": ("agent:agent", "Make the broker forget an agent that was replaced."),
}


def _added_commands() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group="hazecast.commands")}


class LazyCommands(TyperGroup):
    """Imports a command only to run it or to show its own help."""

    _listing = False

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        self._listing = True
        super().format_commands(ctx, formatter)
        self._listing = False

    def list_commands(self, ctx: Any) -> list[str]:
        return [*COMMANDS, *_added_commands()]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if self._listing and cmd_name in COMMANDS:
            return TyperCommand(cmd_name, help=COMMANDS[cmd_name][1])
        own = COMMANDS.get(cmd_name)
        path = f"hazecast.cli.commands.{own[0]}" if own else _added_commands().get(cmd_name)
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
