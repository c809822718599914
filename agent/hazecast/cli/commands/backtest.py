"""`hazecast backtest`."""

import os
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

import pandas as pd
from typer import Argument, Option

from hazecast.alerts.rules import Rule
from hazecast.api.arguments import ReadOptions, to_options
from hazecast.api.backtest_result import BacktestResult
from hazecast.api.networks import by_station, each_station
from hazecast.api.runs import score_history
from hazecast.api.sites import Site
from hazecast.aqi import DEFAULT_STANDARD
from hazecast.aqi.standards import load_standard
from hazecast.cli.options.common import JsonOption, ModelOption, StandardOption
from hazecast.cli.options.files import reads_files
from hazecast.cli.outputs import check_outputs, print_json, write_text
from hazecast.cli.reading import file_name, print_notes, reading_site
from hazecast.cli.state import find_station
from hazecast.cli.views.csv import csv_parts
from hazecast.cli.views.network import skill_table
from hazecast.cli.views.scores import print_scores
from hazecast.config.loading import load_config
from hazecast.config.schema import Config
from hazecast.config.stations import Station
from hazecast.errors import InputError
from hazecast.forecasting.bundle import load_bundle
from hazecast.inputs.files.options import FileOptions
from hazecast.pipeline.batch import StationInfo
from hazecast.pipeline.run import Pipeline
from hazecast.storage.model_registry import EVERY_STATION, ModelRegistry
from hazecast.verification.tables import LEGEND

NOTHING_TO_SCORE = "No hour follows an origin to score it."
FIRST_COLUMNS = ["origin", "pollutant", "lead", "q10", "q50", "q90", "grade", "observed"]


@reads_files
def backtest(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A station's history, a network folder, or - for standard input.")
    ],
    file_options: ReadOptions,
    since: Annotated[
        str | None, Option("--from", metavar="DATE", help="The first origin; earlier hours are only history.")
    ] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="Use only the hours before this.")] = None,
    forecasts: Annotated[Path | None, Option(metavar="CSV", help="Write every hourly forecast here.")] = None,
    outlooks: Annotated[Path | None, Option(metavar="CSV", help="Write every daily outlook here.")] = None,
    report: Annotated[Path | None, Option(metavar="HTML", help="Write a page with charts here.")] = None,
    compare: Annotated[
        Path | None, Option(metavar="CSV", help="Also score these forecasts, in the columns of --forecasts.")
    ] = None,
    config: Annotated[
        Path | None,
        Option("--config", "-c", metavar="FILE", help="Use this configuration's alert rules, standard and model."),
    ] = None,
    station: Annotated[
        str | None, Option(metavar="ID", help="With --config: use this station's own model and rules.")
    ] = None,
    standard: StandardOption = "",
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score the forecasts, outlooks and alerts that each hour of a file would have had.

    The standard is us-epa, unless --standard or --config names another.

    \b
    Examples:
      hazecast backtest station.csv --from 2025-01-01 --report report.html
      hazecast backtest station.csv --config hazecast.toml --forecasts forecasts.csv
      hazecast backtest station.csv --compare my-forecasts.csv --json
      hazecast backtest network/ --site roof      with its neighbours; without --site, every station
    """
    check_outputs([file, config, compare], [forecasts, outlooks, report])
    chosen, info = load_standard(standard or DEFAULT_STANDARD), None
    rules: list[Rule] | None = None
    if config:
        settings = load_config(config)
        own = _station(settings, station)
        chosen = chosen if standard else settings.standard
        info = StationInfo(own.id, own.config.pollutants) if own else None
        rules = (
            [rule for rule in settings.alerts if not station or rule.applies_to(station)] if settings.alerts else None
        )
        model = model or ModelRegistry(settings.state_dir, settings.model).resolve(own.id if own else EVERY_STATION)
    elif station:
        raise InputError(
            "--station names a station of a configuration; add --config, or use --site for one in the file"
        )
    if outlooks and not chosen.has_index:
        raise InputError(f"{chosen.name} has no daily index for --outlooks; choose another --standard")

    pipeline, options = Pipeline(chosen, load_bundle(model)), to_options(file_options, chosen.celsius)
    score = partial(score_history, pipeline, options=options, since=since, until=until, rules=rules, compare=compare)
    if file.is_dir() and not options.site:
        if outlooks or report or compare or station:
            raise InputError("--outlooks, --report, --compare and --station are for one station; pick it with --site")
        _score_network(file, options, score, forecasts, as_json=as_json)
        return
    with reading_site(file, options) as site:
        result = score(site, station=info)
    if forecasts:
        write_text(forecasts, csv_parts(_forecast_columns(result)))
    if outlooks:
        write_text(outlooks, csv_parts(result.outlooks))
    if report:
        write_text(report, [result.to_html(site.id if site.network else file_name(file, file.name))])
    if as_json:
        print_json(result.to_dict())
    else:
        legend = NOTHING_TO_SCORE if result.summary.empty else LEGEND
        print_scores([result.description, legend], result.tables())


def _score_network(
    folder: Path,
    options: FileOptions,
    score: Callable[[Site], BacktestResult],
    forecasts: Path | None,
    *,
    as_json: bool,
) -> None:
    """Score one station after another, keeping only the scores, so that a large network takes little more memory."""
    notes: list[str] = []
    summaries: dict[str, pd.DataFrame] = {}
    scores = {}
    with (forecasts or Path(os.devnull)).open("w", encoding="utf-8", newline="") as file:
        for name, result in each_station(folder, options, score, notes):
            if forecasts:
                file.writelines(islice(csv_parts(by_station({name: _forecast_columns(result)})), bool(summaries), None))
            summaries[name], scores[name] = result.summary, result.to_dict() if as_json else None
    if notes:
        print_notes([f"{folder}:", *notes])
    if as_json:
        print_json({"schema": 1, "stations": scores})
    elif (summary := by_station(summaries)).empty:
        print(NOTHING_TO_SCORE)
    else:
        print_scores([], [skill_table(summary)])


def _forecast_columns(result: BacktestResult) -> pd.DataFrame:
    return result.forecasts[[*FIRST_COLUMNS, *result.forecasts.filter(regex=r"^p\d+$")]]


def _station(config: Config, name: str | None) -> Station | None:
    """Return the station that is named, or else the configuration's only one."""
    if name is None and len(config.stations) == 1 and not config.stations[0].per_device:
        name = config.stations[0].id
    return None if name is None else find_station(config, name)
