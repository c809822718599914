"""Scores the hourly forecasts at several stations, beside persistence.

    python benchmarks/accuracy.py DATA/station.csv@2019-07-01 ... [--models DIR] [--forecasts DIR] [--hardships]

The date after a station file is its first origin; earlier hours are only history.
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from hazecast.air.hours import Hours
from hazecast.air.quantities import COLUMN, DISPLAY_NAMES, POLLUTANTS
from hazecast.api.arguments import to_time
from hazecast.api.frames import forecasts_frame
from hazecast.aqi.standards import load_standard
from hazecast.cli.views.csv import csv_parts
from hazecast.forecasting.bundle import load_bundle
from hazecast.forecasting.distribution import LEADS
from hazecast.inputs.files.options import FileOptions
from hazecast.inputs.files.read import read_hours
from hazecast.pipeline.run import Pipeline
from hazecast.verification.backtest import run_backtest
from hazecast.verification.scores import ForecastCases, Score, forecast_cases

STANDARD = load_standard("fine")
NEW_STATION_EVERY = 151  # hours; not whole days, so that first days begin at every time of day


def station_of(argument: str) -> tuple[str, Hours, float | None]:
    """The name, hours and first origin of FILE[@DATE]."""
    path, _, date = argument.partition("@")
    hours = read_hours(Path(path), FileOptions()).hours
    return Path(path).stem, hours, to_time(date, hours.zone, "since") if date else None


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    header = list(header)
    print(*(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)), "", sep="\n", flush=True)


def by_lead(cases: ForecastCases) -> list[Score]:
    return [cases.score(cases.at_lead(lead)) for lead in range(1, LEADS + 1)]


def skill(station: Iterable[ForecastCases]) -> float:
    """In percent, with equal weight for each pollutant and lead."""
    return 100 * np.nanmean([score.skill for cases in station if cases.scored.any() for score in by_lead(cases)])


def only_pm25(raw: Hours) -> Hours:
    return replace(raw, values=np.where(np.arange(raw.values.shape[1]) == COLUMN["pm25"], raw.values, np.nan))


def with_gaps(raw: Hours) -> Hours:
    return replace(raw, values=np.where(np.random.default_rng(0).random((len(raw), 1)) < 0.2, np.nan, raw.values))


def first_days(pipeline: Pipeline, raw: Hours, since: float | None) -> list[ForecastCases]:
    """Return the cases of a station's first 24 hours, as if it were installed anew again and again."""
    days: dict[str, list[ForecastCases]] = {}
    for first in range(raw.row(since or raw.start), len(raw) - 24 - LEADS, NEW_STATION_EVERY):
        result = pipeline.run_one(raw.rows(first, first + 24 + LEADS), range(24))
        for name in result.checked.hours.rows(0, 24).pollutants():
            days.setdefault(name, []).append(forecast_cases(name, result.checked.hours, result.forecasts, None))
    arrays = ("ranges", "chances", "observed", "last")
    return [
        replace(parts[0], **{name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays})
        for parts in days.values()
    ]


def show_stations(stations: dict[str, list[ForecastCases]]) -> None:
    def row(station: list[ForecastCases]) -> list[str]:
        scores = {cases.pollutant: cases.score(cases.scored) for cases in station}
        skills = [f"{100 * scores[name].skill:.1f}" if name in scores else "" for name in POLLUTANTS]
        return [*skills, f"{skill(station):.1f}", f"{np.mean([score.coverage for score in scores.values()]):.1%}"]

    header = ["skill", *(DISPLAY_NAMES[name] for name in POLLUTANTS), "mean", "coverage"]
    table(header, ([name, *row(station)] for name, station in stations.items()))


def show_leads(everything: list[ForecastCases]) -> None:
    """Each station and pollutant has equal weight. Persistence is in brackets."""

    def row(scores: Iterable[Score]) -> list[str]:
        each = [(s.skill, *vars(s.accuracy).values(), *vars(s.rps).values(), s.coverage) for s in scores]
        gain, right, naive_right, rps, naive_rps, inside = np.nanmean(each, axis=0)
        return [
            f"{100 * gain:.1f}",
            f"{right:.1%} ({naive_right:.1%})",
            f"{rps:.3f} ({naive_rps:.3f})",
            f"{inside:.0%}",
        ]

    leads = zip(*map(by_lead, everything), strict=True)
    rows = [[f"{lead} h", *row(scores)] for lead, scores in enumerate(leads, 1)]
    rows.append(["worst 5% of hours", *row(cases.score(cases.worst()) for cases in everything)])
    table(["lead", "skill", "grade right", "RPS", "coverage"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stations", nargs="+", metavar="FILE[@DATE]")
    parser.add_argument("--models", type=Path, help="holds a bundle for each station, named as its file")
    parser.add_argument("--forecasts", type=Path, help="write each station's forecasts here")
    parser.add_argument("--hardships", action="store_true", help="also with PM2.5 alone, with gaps, and on a first day")
    arguments = parser.parse_args()
    stations, hardships = {}, []
    for name, raw, since in map(station_of, arguments.stations):
        pipeline = Pipeline(STANDARD, load_bundle(arguments.models / name if arguments.models else None))
        backtest = run_backtest(pipeline, raw, since=since)
        stations[name] = backtest.scored
        if arguments.forecasts:
            arguments.forecasts.mkdir(parents=True, exist_ok=True)
            rows = forecasts_frame(backtest.result)[["origin", "pollutant", "lead", "q10", "q50", "q90"]]
            (arguments.forecasts / f"{name}.csv").write_text("".join(csv_parts(rows)))
        if arguments.hardships:
            poorer = [run_backtest(pipeline, spoil(raw), since=since).cases for spoil in (only_pm25, with_gaps)]
            hardships.append([name, *(f"{skill(each):.1f}" for each in (*poorer, first_days(pipeline, raw, since)))])
    show_stations(stations)
    show_leads([cases for station in stations.values() for cases in station])
    if hardships:
        table(["skill", "PM2.5 alone", "20% of hours missing", "first 24 hours"], hardships)


if __name__ == "__main__":
    main()
