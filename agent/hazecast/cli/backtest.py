"""`hazecast backtest`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hazecast.cli.files import load, parse_moment, reads_files
from hazecast.cli.options import DEFAULT_STANDARD, ModelOption, StandardOption
from hazecast.errors import InputError

if TYPE_CHECKING:
    from hazecast.inputs.files import FileOptions
    from hazecast.verification.backtest import Backtest

WIDTH = 140  # room for any table, since a narrow terminal would cut digits off


@reads_files
def backtest(
    file: Annotated[Path, Argument(metavar="FILE", help="A station's history.")],
    file_options: "FileOptions",
    since: Annotated[
        str | None, Option("--from", metavar="DATE", help="The first origin; earlier hours are only history.")
    ] = None,
    forecasts: Annotated[Path | None, Option(metavar="CSV", help="Write every hourly forecast here.")] = None,
    outlooks: Annotated[Path | None, Option(metavar="CSV", help="Write every daily outlook here.")] = None,
    report: Annotated[Path | None, Option(metavar="HTML", help="Write a page with charts here.")] = None,
    config: Annotated[
        Path | None,
        Option("--config", "-c", metavar="FILE", help="Use this configuration's alert rules, standard and model."),
    ] = None,
    standard: StandardOption = "",
    model: ModelOption = None,
) -> None:
    """Score the forecasts, outlooks and alerts that each hour of a file would have had.

    The standard is us-epa, unless --standard or --config names another.

    \b
    Examples:
      hazecast backtest station.csv --from 2025-01-01 --report report.html
      hazecast backtest station.csv --config hazecast.toml --forecasts forecasts.csv
    """
    from hazecast.air.standards import load_standard
    from hazecast.alerts.rules import Rule, default_rules
    from hazecast.forecast.bundle import load_bundle
    from hazecast.verification.backtest import run_backtest

    _check_outputs([file, config], [forecasts, outlooks, report])
    chosen = load_standard(standard or DEFAULT_STANDARD)
    rules: tuple[Rule, ...] = ()
    if config:
        from hazecast.service.config import load_config

        settings = load_config(config)
        chosen, rules, model = (
            chosen if standard else settings.standard,
            settings.alerts,
            model or settings.model,
        )
    if outlooks and not chosen.has_index:
        raise InputError(f"{chosen.name} has no daily index for --outlooks; choose another --standard")

    bundle, hours = load_bundle(model), load(file, file_options, celsius=chosen.celsius)
    first = None if since is None else parse_moment(since, hours.zone)
    result = run_backtest(hours, bundle, chosen, rules or default_rules(chosen), first)
    if forecasts:
        _write(forecasts, result.forecast_lines())
    if outlooks and result.outlooks:
        _write(outlooks, [result.outlooks.csv()])
    if report:
        from hazecast.verification.report import report_html

        _write(report, [report_html(result, file.name)])
    _show(result)


def _check_outputs(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    """Before the work is done, and so that no input is overwritten."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path} is already an input or another output; choose another name")
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"cannot write {path}; name a file in a folder that exists")
        taken.add(path.resolve())


def _write(path: Path, parts: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(parts)


def _show(result: "Backtest") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from hazecast.verification import tables

    console = Console(width=WIDTH, markup=False, highlight=False, emoji=False)
    console.print(tables.summary(result), soft_wrap=True)
    console.print(tables.LEGEND if result.scored else "No hour follows an origin to score it.", soft_wrap=True)
    overall = [tables.worst_table(result), tables.outlook_table(result), tables.rule_table(result)]
    for table in [*map(tables.lead_table, result.scored), *overall]:
        if not table.rows:
            continue
        columns = [Column(heading, justify="right", no_wrap=True) for heading in table.header[1:]]
        shown = Table(
            Column(table.header[0], overflow="fold"),
            *columns,
            box=box.SIMPLE_HEAD,
            show_edge=False,
            pad_edge=False,
        )
        for row in table.rows:
            shown.add_row(*row)
        console.print(f"\n{table.title}", style="bold")
        console.print(shown)
        if table.note:
            console.print(table.note, style="dim", soft_wrap=True)
