"""`hazecast verify`."""

from math import inf
from pathlib import Path
from typing import Annotated

from typer import Option

from hazecast.air.hours import HOUR
from hazecast.air.quality import LOOKBACK
from hazecast.api.arguments import to_time
from hazecast.cli.options.common import ConfigOption, JsonOption
from hazecast.cli.outputs import check_outputs, print_json, write_text
from hazecast.cli.state import opened
from hazecast.cli.views.scores import print_scores
from hazecast.config.loading import load_config
from hazecast.config.schema import Config
from hazecast.config.stations import Station, StationRegistry
from hazecast.errors import InputError
from hazecast.storage.database import FILE_NAME
from hazecast.storage.store import Store
from hazecast.verification.issued import Verification
from hazecast.verification.issued_tables import (
    as_values,
    episode_table,
    forecast_lines,
    network_summary,
    station_table,
    summary,
)
from hazecast.verification.report import record_html
from hazecast.verification.tables import LEGEND, all_tables

BEFORE, AFTER = LOOKBACK + 72, 5 * 24  # hours; those after reach past an outlook's last day


def verify(
    config: ConfigOption,
    station: Annotated[str | None, Option(metavar="ID", help="Only this station, in more detail.")] = None,
    since: Annotated[str | None, Option("--from", metavar="DATE", help="The first origin.")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="Only origins before this.")] = None,
    report: Annotated[Path | None, Option(metavar="HTML", help="Write a page with charts here.")] = None,
    forecasts: Annotated[Path | None, Option(metavar="CSV", help="Write one station's issued forecasts here.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Score the forecasts, outlooks and alerts that the agent issued, and list the episodes.

    It is safe beside a running agent.

    \b
    Examples:
      hazecast verify --config hazecast.toml
      hazecast verify --config hazecast.toml --station yard --from 2026-11-01 --until 2026-12-01 --report november.html
    """
    settings = load_config(config)
    check_outputs([config, settings.state_dir / FILE_NAME], [report, forecasts])
    with opened(settings, read_only=True) as store:
        registry = StationRegistry(settings, store.stations.of_devices())
        stations = [registry.station(station)] if station else list(registry.stations.values())
        if forecasts and len(stations) != 1:
            raise InputError("--forecasts is for one station; name it with --station")
        records = {one.id: _read(store, settings, one, since, until) for one in stations}
    if forecasts:
        write_text(forecasts, forecast_lines(records[stations[0].id]))
    if report:
        write_text(report, [record_html(records, {one.id: one.name for one in stations})])
    if as_json:
        values = [{"station": name, **as_values(record)} for name, record in records.items()]
        print_json({"schema": 1, "stations": values})
        return
    if len(stations) == 1:
        ((name, record),) = records.items()
        line, tables = f"{name}: {summary(record)}", all_tables(record)
    else:
        line, tables = (
            network_summary(records) if records else "No device has been heard yet.",
            [station_table(records)],
        )
    legend = [LEGEND] * any(record.scored for record in records.values())
    print_scores([line, *legend], [*tables, episode_table(records)])


def _read(store: Store, config: Config, station: Station, since: str | None, until: str | None) -> Verification:
    name, zone, record = station.id, station.zone, store.record
    first, stop = to_time(since, zone, "since") if since else -inf, to_time(until, zone, "until") if until else inf
    if first >= stop:
        raise InputError("--from must be before --until")
    forecasts = record.forecasts(name, first, stop)
    # Only the hours around the forecasts are read, with enough before them for any mean and for quality control.
    start, last = (forecasts[0].origin, forecasts[-1].origin) if forecasts else (0, 0)
    hours = store.hours.span(name, last + AFTER * HOUR, (last - start) // HOUR + 1 + BEFORE + AFTER, zone)
    rules = [rule for rule in config.rules if rule.applies_to(name)]
    outlooks = record.outlook_indices(name, config.standard.name)
    return Verification(config.standard, rules, hours, first, stop, forecasts, outlooks, record.alerts(name))
